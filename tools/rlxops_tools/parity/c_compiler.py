"""Finds the C compiler, and runs a spec's C header as if it were a device."""

import ctypes
import functools
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import rlxops as rx
from rlxops._gpu.session import Session
from rlxops.backend import Kernel, cached
from rlxops_backends import _shaders
from rlxops_tools.stand_in import HostDriver, Program, cpp

_COMPILERS = ("cc", "gcc", "clang")
# What the header asks for, and the usual optimization.
_OPTIONS = ("-x", "c", "-std=c99", "-O2", "-ffp-contract=off", "-shared", "-fPIC")


def find(need: str) -> str:
    for name in _COMPILERS:
        if path := shutil.which(name):
            return path
    raise rx.LibraryError(
        f"{need}, and none of {', '.join(_COMPILERS)} is on the PATH; install GCC or Clang"
    )


def _path() -> str:
    return find("--spec compiles the C header, for the CPU and to compare IEEE devices with it")


def version() -> str:
    return _version(_path())


@functools.cache
def _version(path: str) -> str:
    reply = _run([path, "--version"], "").stdout
    return f"{reply.partition(chr(10))[0]}, {platform.machine()}"


def _run(command: list[str], text: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise rx.LibraryError(f"cannot run {command[0]}: {error.strerror}") from error


@functools.cache
def session() -> Session:
    driver = HostDriver(_program)
    # C has no vectors of words.
    driver.limits = driver.limits._replace(wide_from=1 << 62)
    return Session(rx.DeviceRef(rx.Device.CPU), driver)


def _program(kernel: Kernel) -> Program:
    # The opcode comes at run time, so that one build serves a whole switch.
    return functools.partial(_entry_point(kernel._replace(opcode=0)), kernel.opcode)


@functools.cache
def _entry_point(kernel: Kernel) -> Any:
    path, text = _path(), _shaders.source("_shaders/c", "c", kernel, cpp.GROUP_SIZE, "opcode")
    with tempfile.TemporaryDirectory(prefix="rlxops-header-") as folder:
        library = Path(folder, "kernel.so")

        def build() -> bytes:
            done = _run([path, *_OPTIONS, "-", "-o", str(library), "-lm"], text)
            if done.returncode:
                raise rx.DeviceError(f"{path} cannot compile {kernel.switch}:\n{done.stderr}")
            return library.read_bytes()

        library.write_bytes(cached(text, _OPTIONS, _version(path), build))
        try:
            return ctypes.CDLL(str(library))[_shaders.ENTRY_POINT]
        except OSError as error:
            raise rx.LibraryError(f"cannot load what {path} has built: {error}") from error
