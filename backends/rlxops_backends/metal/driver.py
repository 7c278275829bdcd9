"""Arrays live in private buffers, and reach the host by a blit through a shared one."""

import contextlib
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from rlxops.backend import SHADER_DTYPES, Adapter, Bytes, Limits, require
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import shaders
from rlxops_backends.kernels.description import Kernel

GROUP_SIZE = 128
_MOST_GROUPS = (2**32 - 1) // GROUP_SIZE
_STAGING_BYTES = 64 << 20
# Every Metal device has 31 entries, and the arguments take one.
_BUFFERS = 30


def source(kernel: Kernel) -> str:
    return shaders.source("metal", "msl", kernel, GROUP_SIZE)


def _metal() -> Any:
    if sys.platform != "darwin" and "Metal" not in sys.modules:
        raise DeviceUnavailableError("Metal exists only on macOS")
    return require("Metal", "metal")


def _devices() -> list[Any]:
    # MTLCreateSystemDefaultDevice gives nothing in a program that does not link Core Graphics.
    return sorted(_metal().MTLCopyAllDevices(), key=lambda device: device.isLowPower())


def probe(label: str) -> list[Adapter]:
    if not (devices := _devices()):
        raise DeviceUnavailableError("this Mac has no Metal device")
    return [Adapter(str(device.name()), False, SHADER_DTYPES, False) for device in devices]


class MetalDriver:
    def __init__(self, index: int) -> None:
        self._metal, self._objc = _metal(), require("objc", "metal")
        self._device = device = _devices()[index]
        self._queue = device.newCommandQueue()
        self._pending: deque[Any] = deque()
        memory = device.recommendedMaxWorkingSetSize()
        self.limits = Limits(device.maxBufferLength(), _MOST_GROUPS, GROUP_SIZE, memory, _BUFFERS)

    def _new_buffer(self, size: int, storage_mode: int) -> Any:
        buffer = self._device.newBufferWithLength_options_(size, storage_mode)
        if buffer is None:
            raise OutOfMemoryError(f"Metal cannot allocate {size:,} bytes")
        return buffer

    def allocate(self, size: int) -> Any:
        return self._new_buffer(size, self._metal.MTLResourceStorageModePrivate)

    def free(self, buffer: Any) -> None:
        """It goes with its last reference, and a command buffer holds one while it needs it."""

    @contextlib.contextmanager
    def _commands(self) -> Iterator[Any]:
        """Metal orders command buffers that use the same buffer."""
        # A Python thread has no run loop that would release what Metal autoreleases.
        with self._objc.autorelease_pool():
            commands = self._queue.commandBuffer()
            yield commands
            commands.commit()
            self._pending.append(commands)
        self._reap()

    def _reap(self) -> None:
        failed = self._metal.MTLCommandBufferStatusError
        ended = (self._metal.MTLCommandBufferStatusCompleted, failed)
        while self._pending and self._pending[0].status() in ended:
            if (commands := self._pending.popleft()).status() == failed:
                error = commands.error()
                lacks_memory = error.code() == self._metal.MTLCommandBufferErrorOutOfMemory
                kind = OutOfMemoryError if lacks_memory else DeviceError
                raise kind(f"Metal failed: {error.localizedDescription()}")

    def _staged(self, data: Bytes) -> Iterator[tuple[int, memoryview, Any]]:
        for offset in range(0, data.size, _STAGING_BYTES):
            part = data[offset : offset + _STAGING_BYTES].data
            yield (
                offset,
                part,
                self._new_buffer(len(part), self._metal.MTLResourceStorageModeShared),
            )

    def _copy(self, source: Any, start: int, target: Any, place: int, size: int) -> None:
        with self._commands() as commands:
            blit = commands.blitCommandEncoder()
            blit.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_(
                source, start, target, place, size
            )
            blit.endEncoding()

    def write(self, buffer: Any, data: Bytes) -> None:
        for offset, part, staging in self._staged(data):
            staging.contents().as_buffer(len(part))[:] = part
            self._copy(staging, 0, buffer, offset, len(part))

    def read(self, buffer: Any, data: Bytes) -> None:
        for offset, part, staging in self._staged(data):
            self._copy(buffer, offset, staging, 0, len(part))
            self.synchronize()
            part[:] = staging.contents().as_buffer(len(part))

    def compile(self, kernel: Kernel) -> Any:
        with self._objc.autorelease_pool():
            return self._pipeline(kernel)

    def _pipeline(self, kernel: Kernel) -> Any:
        options = self._metal.MTLCompileOptions.new()
        # From macOS 15 this sets mathMode to safe, and the functions to precise.
        options.setFastMathEnabled_(False)
        device = self._device
        library, error = device.newLibraryWithSource_options_error_(source(kernel), options, None)
        if library is not None:
            function = library.newFunctionWithName_(shaders.ENTRY_POINT)
            pipeline, error = device.newComputePipelineStateWithFunction_error_(function, None)
            if pipeline is not None:
                return pipeline
        raise DeviceError(f"Metal cannot compile a kernel:\n{error.localizedDescription()}")

    def unload(self, program: Any) -> None:
        """It goes with its last reference, as a buffer does."""

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        with self._commands() as commands:
            encoder = commands.computeCommandEncoder()
            encoder.setComputePipelineState_(program)
            encoder.setBytes_length_atIndex_(arguments, len(arguments), 0)
            for index, buffer in enumerate(buffers, 1):
                encoder.setBuffer_offset_atIndex_(buffer, 0, index)
            encoder.dispatchThreadgroups_threadsPerThreadgroup_((groups, 1, 1), (GROUP_SIZE, 1, 1))
            encoder.endEncoding()

    def synchronize(self) -> None:
        for commands in self._pending:
            commands.waitUntilCompleted()
        self._reap()


def connect(label: str, index: int) -> MetalDriver:
    return MetalDriver(index)
