"""Runs WGSL."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlxops_backends.wgpu.driver import WgpuDriver, adapters_of
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer
from rlxops_tools.verify.user_kernels.runners import described, interfaces, uploaded, wgsl
from rlxops_tools.verify.user_kernels.runners.sources import JoinedSource

# Our own kernels need none of these.
_FEATURES = {"shader-f16", "subgroup", "subgroup-barrier"}


class WgpuRunner(WgpuDriver):
    def __init__(self, device: str, scratch: Path) -> None:
        found, self.about = described(device)
        super().__init__(adapter := adapters_of(found.kind.label)[found.index])
        with self._translated():
            features = sorted(_FEATURES & adapter.features)
            self._device = adapter.request_device_sync(required_features=features)
        self._queue = self._device.queue

    def allocate(self, size: int) -> Any:
        with self._translated():
            return self._device.create_buffer(size=size, usage="STORAGE|UNIFORM|COPY_SRC|COPY_DST")

    def build(self, build: Build) -> Any:
        text = JoinedSource(build).text
        with self._translated():
            module = self._device.create_shader_module(code=text)
        interfaces.check(wgsl.reflect(text, build.entry), build)
        with self._translated():
            stage = {
                "module": module,
                "entry_point": build.entry,
                "constants": {name: value for name, _, value in build.constants},
            }
            return self._device.create_compute_pipeline(layout="auto", compute=stage)

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        with uploaded(self, launch.buffers) as buffers, self._translated():
            sets: dict[int, list[Any]] = {}
            for parameter, value in zip(parameters, launch.values, strict=True):
                assert isinstance(value, Pointer)
                buffer = buffers[value.buffer]
                resource = {"buffer": buffer, "offset": 0, "size": buffer.size}
                entry = {"binding": parameter.binding, "resource": resource}
                sets.setdefault(parameter.set, []).append(entry)
            groups = {
                number: self._device.create_bind_group(
                    layout=program.get_bind_group_layout(number), entries=entries
                )
                for number, entries in sets.items()
            }
            commands = self._device.create_command_encoder()
            compute = commands.begin_compute_pass()
            compute.set_pipeline(program)
            for number, group in groups.items():
                compute.set_bind_group(number, group)
            compute.dispatch_workgroups(*launch.grid)
            compute.end()
            self._queue.submit([commands.finish()])
        return launch.buffers


connect = WgpuRunner
