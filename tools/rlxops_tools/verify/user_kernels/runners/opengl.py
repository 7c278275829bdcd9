"""Runs GLSL on OpenGL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlxops.errors import DeviceError
from rlxops_backends.opengl.driver import OpenGlDriver
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer, Role
from rlxops_tools.verify.user_kernels.runners import described, uploaded
from rlxops_tools.verify.user_kernels.runners.sources import JoinedSource

# GL_INT, GL_UNSIGNED_INT, GL_FLOAT and GL_BOOL.
_TYPES = {0x1404: "i32", 0x1405: "u32", 0x1406: "f32", 0x8B56: "u32"}


class OpenGlRunner(OpenGlDriver):
    def __init__(self, device: str, scratch: Path) -> None:
        found, self.about = described(device)
        super().__init__(found.index)

    def build(self, build: Build) -> Any:
        joined = JoinedSource(build)
        try:
            with self._current():
                program = self._context.compute_shader(joined.text)
        except DeviceError as error:
            raise DeviceError(f"{str(error).strip()}\n{joined.legend()}") from error
        used = {name for name in program if type(program[name]).__name__ == "Uniform"}
        listed = {p.name: p.type for p in build.parameters if p.role is Role.PLAIN_UNIFORM}
        # The driver drops a uniform that this build does not use.
        if used - listed.keys():
            ours, theirs = (", ".join(sorted(names)) or "none" for names in (listed, used))
            raise DeviceError(f"the shader uses the uniforms {theirs}, and the file lists {ours}")
        for name in sorted(used):
            if _TYPES.get(program[name].gl_type) != listed[name]:
                raise DeviceError(f"the uniform {name} is not of the type {listed[name]}")
        return program

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        with uploaded(self, launch.buffers) as buffers, self._current():
            for parameter, value in zip(parameters, launch.values, strict=True):
                if not isinstance(value, Pointer):
                    if uniform := program.get(parameter.name, None):
                        uniform.write(value)
                elif parameter.role is Role.UNIFORM:
                    buffers[value.buffer].bind_to_uniform_block(parameter.binding)
                else:
                    buffers[value.buffer].bind_to_storage_buffer(parameter.binding)
            program.run(*launch.grid)
            self._context.memory_barrier()
        return launch.buffers


connect = OpenGlRunner
