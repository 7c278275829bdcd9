"""Runs OpenCL C."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlxops.backend import require
from rlxops.errors import DeviceError
from rlxops_backends.opencl.driver import OpenClDriver, translated
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer, Role
from rlxops_tools.verify.user_kernels.runners import described, uploaded
from rlxops_tools.verify.user_kernels.runners.sources import JoinedSource

# A sign is left out, since it changes no value that both types hold.
_SCALARS = {"float": "f32", "double": "f64"} | {
    sign + name: f"i{8 << index}"
    for index, name in enumerate(("char", "short", "int", "long"))
    for sign in ("", "u")
}


class OpenClRunner(OpenClDriver):
    def __init__(self, device: str, scratch: Path) -> None:
        # Before the probe, which then leaves PoCL the handler for a kernel's division by zero.
        require("pyopencl", "oneapi")
        found, self.about = described(device)
        super().__init__(found.index)

    def build(self, build: Build) -> Any:
        # Only the kernel's own flags, so that it computes what it does in its own runtime.
        self._options = ["-w", "-cl-kernel-arg-info", *build.flags]
        with translated():
            program = self._built(JoinedSource(build).text)
            if build.entry not in (names := program.kernel_names.split(";")):
                raise DeviceError(f"it has no kernel {build.entry}, only {', '.join(names)}")
            kernel = self._opencl.Kernel(program, build.entry)
            self._check(kernel, build.parameters)
        return kernel

    def _check(self, kernel: Any, parameters: Sequence[Parameter]) -> None:
        if kernel.num_args != len(parameters):
            raise DeviceError(
                f"it takes {kernel.num_args} arguments, and the file lists {len(parameters)}"
            )
        info, spaces = self._opencl.kernel_arg_info, self._opencl.kernel_arg_address_qualifier
        roles = {spaces.PRIVATE: (Role.SCALAR, Role.STRUCT), spaces.LOCAL: (Role.LOCAL,)}
        for index, parameter in enumerate(parameters):
            space = kernel.get_arg_info(index, info.ADDRESS_QUALIFIER)
            type = kernel.get_arg_info(index, info.TYPE_NAME)
            fits = parameter.role in roles.get(space, (Role.BUFFER, Role.STORAGE))
            if not fits or (
                type in _SCALARS and _SCALARS[type] != parameter.type.replace("u", "i")
            ):
                name = kernel.get_arg_info(index, info.NAME)
                listed = parameter.type or parameter.role.value
                raise DeviceError(f"argument {index + 1} is {type} {name}; the file says {listed}")

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        with uploaded(self, launch.buffers) as buffers, translated():
            for index, value in enumerate(launch.values):
                if isinstance(value, Pointer):
                    program.set_arg(index, buffers[value.buffer])
                elif parameters[index].role is Role.BUFFER:
                    program.set_arg(index, None)
                else:
                    is_local = isinstance(value, int)
                    program.set_arg(index, self._opencl.LocalMemory(value) if is_local else value)
            total = tuple(a * b for a, b in zip(launch.grid, launch.group, strict=True))
            self._opencl.enqueue_nd_range_kernel(self._queue, program, total, launch.group)
        return launch.buffers


connect = OpenClRunner
