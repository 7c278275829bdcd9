"""Stands in for a device that this machine lacks, to check what can be checked of its kernels."""

import contextlib
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import rlxops as rx
from rlxops.backend import ALL_DTYPES, SHADER_DTYPES
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.hip import compiler as hiprtc
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.session import Session
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import compilers, cpp
from rlxops_tools.verify.host_emulation.host_driver import HostDriver, Program, by_addresses
from rlxops_tools.verify.host_emulation.installing import installed

# An H100 and an MI200.
_COMPILERS: dict[str | None, tuple[Any, str]] = {
    "cuda": (nvrtc, "sm_90"),
    "hip": (hiprtc, "gfx90a"),
}
# By label: a module here, and its function that gives an adapter and a session.
_STAND_INS = {
    "ane": ("graphs", "by_value_inference"),
    "directx": ("hlsl", "on_vulkan"),
    "hexagon": ("hexagon", "under_qemu"),
    "tpu": ("graphs", "on_xla_cpu"),
}
# The stand-ins that run another language than their device does.
LANGUAGES = {"directx": "hlsl"}


def best_way(device: str) -> str | None:
    """A key of the evidence file's WAYS, or None where only the device itself will do."""
    label = rx.parse_device_list(device)[0].kind.label
    if rx.is_available(device):
        return None
    if DEVICES[label].language in cpp.PRELUDES:
        return "cpp"
    return "emulated" if label in _STAND_INS else None


def emulation(device: str) -> contextlib.AbstractContextManager[None]:
    kind = rx.parse_device(device)
    module, function = _STAND_INS[kind.label]
    stand_in = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    return installed(kind, *stand_in(rx.DeviceRef(kind)))


def as_cpp(device: str) -> contextlib.AbstractContextManager[None]:
    """Within this, the device's kernels run on the host as C++, with a run-time opcode."""
    kind = _kind(device, list(cpp.PRELUDES), "run as C++")

    def build(kernel: Kernel) -> Program:
        return by_addresses(cpp.launcher(kind.label, kernel), kernel.opcode)

    return _installed(kind, compilers.version(cpp.compiler()), build)


def compile_only(device: str) -> contextlib.AbstractContextManager[None]:
    """Within this, the device's kernels go through its own compiler, and results mean nothing."""
    kind = _kind(device, list(_COMPILERS), "be compiled without their device")
    compiler, architecture = _COMPILERS[DEVICES[kind.label].language]

    def build(kernel: Kernel) -> Program:
        compiler.build(compiler.source(kernel), architecture)
        return lambda *_: None

    return _installed(kind, f"{compiler.version()} for {architecture}", build)


def compiled(language: str, text: str) -> object:
    """By the compiler that `compile_only` uses."""
    compiler, architecture = _COMPILERS[language]
    return compiler.build(text, architecture)


def _kind(device: str, languages: Sequence[str | None], action: str) -> rx.Device:
    kind = rx.parse_device(device)
    if DEVICES[kind.label].language not in languages:
        able = ", ".join(label for label, info in DEVICES.items() if info.language in languages)
        raise rx.ArgumentError(f"the kernels of {kind} cannot {action}; those of {able} can")
    return kind


def _installed(
    kind: rx.Device, name: str, build: Callable[[Kernel], Program]
) -> contextlib.AbstractContextManager[None]:
    is_shader = DEVICES[kind.label].language == "msl"
    adapter = rx.Adapter(name, True, SHADER_DTYPES if is_shader else ALL_DTYPES, not is_shader)
    return installed(kind, adapter, Session(rx.DeviceRef(kind), HostDriver(build, cpp.GROUP_SIZE)))
