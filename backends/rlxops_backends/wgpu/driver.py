"""One queue on one of wgpu's adapters."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from rlxops.backend import (
    ARGUMENT_BYTES,
    SHADER_DTYPES,
    Adapter,
    Bytes,
    Limits,
    host_memory_bytes,
    require,
)
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _gl_context, _mesa, shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_generated.devices import DEVICES

_GROUP_SIZE = 256
# Not OpenGL: it repeats the same GPUs, and takes over the thread's context.
_APIS = ("Vulkan", "Metal", "D3D12")
_RANKS = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
_OTHER_RANK = 2


def _wgpu() -> Any:
    return require("wgpu", "wgpu")


def _is_software(adapter: Any) -> bool:
    return bool(adapter.info["adapter_type"] == "CPU")


@functools.cache
def _all_adapters() -> list[Any]:
    wgpu = _wgpu()
    # wgpu starts OpenGL too. Its adapters are dropped in here, since that also takes the context.
    with _mesa.starting(), _gl_context.kept():
        adapters = [
            each
            for each in wgpu.gpu.enumerate_adapters_sync()
            if each.info["backend_type"] in _APIS
        ]
    return sorted(adapters, key=lambda a: _RANKS.get(a.info["adapter_type"], _OTHER_RANK))


def adapters_of(label: str) -> list[Any]:
    pinned = DEVICES[label].api
    if pinned == "D3D12" and sys.platform != "win32":
        raise DeviceUnavailableError("Direct3D 12 exists only on Windows")
    apis = (pinned,) if pinned else _APIS
    if found := [each for each in _all_adapters() if each.info["backend_type"] in apis]:
        return found
    raise DeviceUnavailableError(
        f"wgpu has no adapter on {' or '.join(apis)}; install the GPU's driver (on Debian, "
        "mesa-vulkan-drivers)"
    )


def probe(label: str) -> list[Adapter]:
    name = "{device}, {description}, on {backend_type}".format_map
    return [
        Adapter(name(a.info), _is_software(a), SHADER_DTYPES, False) for a in adapters_of(label)
    ]


class WgpuDriver:
    def __init__(self, adapter: Any) -> None:
        self._wgpu = _wgpu()
        with self._translated(), _mesa.starting():
            self._device = adapter.request_device_sync()
            self._arguments = self._device.create_buffer(
                size=ARGUMENT_BYTES, usage="UNIFORM|COPY_DST|COPY_SRC"
            )
        self._queue, limits = self._device.queue, self._device.limits
        self.limits = Limits(
            min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"]) // 4 * 4,
            limits["max-compute-workgroups-per-dimension"],
            _GROUP_SIZE,
            host_memory_bytes() if _is_software(adapter) else None,
            limits["max-storage-buffers-per-shader-stage"],
        )
        if _is_software(adapter):
            self.limits = self.limits.on_host()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._wgpu.GPUError as error:
            lacks_memory = isinstance(error, MemoryError) or "enough memory" in str(error)
            raise (OutOfMemoryError if lacks_memory else DeviceError)(f"wgpu: {error}") from error

    def allocate(self, size: int) -> Any:
        with self._translated():
            return self._device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")

    def free(self, buffer: Any) -> None:
        with self._translated():
            # Sends on any write that still waits for a submission.
            self._queue.submit([])
            buffer.destroy()

    def write(self, buffer: Any, data: Bytes) -> None:
        with self._translated():
            self._queue.write_buffer(buffer, 0, data)

    def read(self, buffer: Any, data: Bytes) -> None:
        with self._translated():
            data.data[:] = self._queue.read_buffer(buffer, 0, data.size)

    def compile(self, kernel: Kernel) -> Any:
        text = shaders.source("wgpu", "wgsl", kernel, _GROUP_SIZE)
        with self._translated():
            module = self._device.create_shader_module(code=text)
            stage = {"module": module, "entry_point": shaders.ENTRY_POINT}
            pipeline = self._device.create_compute_pipeline(layout="auto", compute=stage)
            return pipeline, pipeline.get_bind_group_layout(0)

    def unload(self, program: Any) -> None:
        """It goes with its last reference, and a submission holds one while it needs it."""

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        pipeline, layout = program
        entries = [
            {"binding": binding, "resource": {"buffer": buffer, "offset": 0, "size": buffer.size}}
            for binding, buffer in enumerate((self._arguments, *buffers))
        ]
        with self._translated():
            self._queue.write_buffer(self._arguments, 0, arguments)
            commands = self._device.create_command_encoder()
            compute = commands.begin_compute_pass()
            compute.set_pipeline(pipeline)
            compute.set_bind_group(
                0, self._device.create_bind_group(layout=layout, entries=entries)
            )
            compute.dispatch_workgroups(groups)
            compute.end()
            self._queue.submit([commands.finish()])

    def synchronize(self) -> None:
        with self._translated():
            # A read waits for all that came before it.
            self._queue.read_buffer(self._arguments, 0, 4)


def connect(label: str, index: int) -> WgpuDriver:
    return WgpuDriver(adapters_of(label)[index])
