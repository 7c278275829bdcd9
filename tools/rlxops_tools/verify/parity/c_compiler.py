"""Runs a spec's C header as if it were a device."""

import functools
from typing import Any

import rlxops as rx
from rlxops_backends import shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.session import Session
from rlxops_tools.verify.host_emulation import compilers, cpp
from rlxops_tools.verify.host_emulation.host_driver import HostDriver, Program, by_addresses

# What the header asks for, and the usual optimization.
_OPTIONS = ("-x", "c", "-std=c99", "-O2", "-ffp-contract=off")


def find(need: str) -> str:
    return compilers.find("c", need)


def _path() -> str:
    return find("--spec compiles the C header, for the CPU and to compare IEEE devices with it")


def version() -> str:
    return compilers.version(_path())


@functools.cache
def session() -> Session:
    driver = HostDriver(_program, cpp.GROUP_SIZE)
    # Wide kernels wait at barriers, which C lacks.
    driver.limits = driver.limits._replace(wide_from=1 << 62)
    return Session(rx.DeviceRef(rx.Device.CPU), driver)


def _program(kernel: Kernel) -> Program:
    # The opcode comes at run time, so that one build serves a whole switch.
    return by_addresses(_entry_point(kernel._replace(opcode=0)), kernel.opcode)


@functools.cache
def _entry_point(kernel: Kernel) -> Any:
    text = shaders.source("shaders/c", "c", kernel, cpp.GROUP_SIZE, "opcode")
    return compilers.loaded(_path(), _OPTIONS, text)[shaders.ENTRY_POINT]
