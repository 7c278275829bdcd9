"""A context of its own, which is current only during a call."""

import contextlib
import functools
import gc
import itertools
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
from rlxops_backends import _gl_context, _mesa, _signals, shaders
from rlxops_backends.kernels.description import Kernel

_GROUP_SIZE = 256
# What OpenGL 4.3 promises.
_MOST_GROUPS = 65535
_LEAST_BUFFER_BYTES = 1 << 24
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader")


def _is_software(context: Any) -> bool:
    return any(name in context.info["GL_RENDERER"].lower() for name in _SOFTWARE_RENDERERS)


@contextlib.contextmanager
def _thread_borrowed() -> Iterator[None]:
    collects = gc.isenabled()
    try:
        # A finalizer of the caller's would delete our buffer that has the number of its own.
        gc.disable()
        with _gl_context.kept():
            yield
    finally:
        if collects:
            gc.enable()


@functools.cache
def _contexts() -> list[Any]:
    moderngl = require("moderngl", "opengl")
    # What `moderngl.get_context()` gives. Each new context takes its place.
    default = moderngl._store.default_context
    try:
        with _signals.deferred(), _mesa.starting(), _thread_borrowed():
            return _new_contexts(moderngl)
    finally:
        moderngl._store.default_context = default


def _new_contexts(moderngl: Any) -> list[Any]:
    contexts, reasons = [], []
    for index in itertools.count():
        try:
            context = moderngl.create_context(430, True, backend="egl", device_index=index)
        # glcontext raises plain Exception, also past the last device.
        except Exception as error:
            reasons.append(str(error))
            if "device index" in str(error) or len(reasons) > 8:
                break
            continue
        with context:
            # Read while the context is current; ModernGL then keeps it.
            context.info  # noqa: B018
        contexts.append(context)
    if not contexts:
        raise DeviceUnavailableError(
            f"EGL gives no OpenGL 4.3 context ({reasons[0]}); install a driver (on Debian, "
            "libegl1, libgl1, libegl-mesa0 and libgl1-mesa-dri)"
        )
    return sorted(contexts, key=_is_software)


def probe(label: str) -> list[Adapter]:
    return [
        Adapter(
            f"{c.info['GL_RENDERER']}, {c.info['GL_VERSION']}",
            _is_software(c),
            SHADER_DTYPES,
            False,
        )
        for c in _contexts()
    ]


class OpenGlDriver:
    def __init__(self, index: int) -> None:
        self._error = require("moderngl", "opengl").Error
        self._context = context = _contexts()[index]
        reported = context.info.get("GL_MAX_SHADER_STORAGE_BLOCK_SIZE", 0)
        memory = host_memory_bytes() if _is_software(context) else None
        size = max(reported, _LEAST_BUFFER_BYTES)
        # Binding 0 is not used.
        bindings = context.info["GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS"] - 1
        buffers = min(context.info["GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS"], bindings)
        limits = Limits(size, _MOST_GROUPS, _GROUP_SIZE, memory, buffers)
        self.limits = limits.on_host() if _is_software(context) else limits
        with self._current():
            self._arguments = context.buffer(reserve=ARGUMENT_BYTES, dynamic=True)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        with _thread_borrowed(), self._context:
            try:
                yield
            except self._error as error:
                raise DeviceError(f"OpenGL: {error}") from error
            # OpenGL raises nothing: a call that fails only sets this.
            status = self._context.error
        if status != "GL_NO_ERROR":
            kind = OutOfMemoryError if status == "GL_OUT_OF_MEMORY" else DeviceError
            raise kind(f"OpenGL failed with {status}")

    def allocate(self, size: int) -> Any:
        with self._current():
            return self._context.buffer(reserve=size)

    def free(self, buffer: Any) -> None:
        with self._current():
            buffer.release()

    def write(self, buffer: Any, data: Bytes) -> None:
        with self._current():
            buffer.write(data)

    def read(self, buffer: Any, data: Bytes) -> None:
        with self._current():
            buffer.read_into(data, data.size)

    def compile(self, kernel: Kernel) -> Any:
        text = shaders.source("opengl", "glsl", kernel, _GROUP_SIZE)
        # ModernGL's C code calls Python, and crashes if a signal's handler raises in there.
        with _signals.deferred(), self._current():
            return self._context.compute_shader(text)

    def unload(self, program: Any) -> None:
        with self._current():
            program.release()

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        with self._current():
            # A fresh store, so that the write does not wait for the last launch.
            self._arguments.orphan()
            self._arguments.write(arguments)
            self._arguments.bind_to_uniform_block(0)
            for binding, buffer in enumerate(buffers, 1):
                buffer.bind_to_storage_buffer(binding)
            program.run(groups)
            self._context.memory_barrier()

    def synchronize(self) -> None:
        with self._current():
            self._context.finish()


def connect(label: str, index: int) -> OpenGlDriver:
    return OpenGlDriver(index)
