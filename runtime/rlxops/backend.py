"""What a GPU back end is made of, and all that it needs from the runtime.

A back end is a package `rlxops_backends.NAME` with two functions. Both take a device's label:
`probe(label)` gives its adapters, hardware first, or raises DeviceUnavailableError, and
`connect(label, index)` gives a Driver for one of them. A back end that launches none of the shared
kernels, such as the CPU's, gives a `Session` of `rlxops.core.sessions` in place of the Driver.
"""

import ctypes
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import NAMES
from rlxops.core.probing import Adapter as Adapter
from rlxops.errors import DeviceUnavailableError

# Contiguous, and a whole number of 32-bit words.
Bytes: TypeAlias = NDArray[np.uint8]

# No launch has more.
ARGUMENT_BYTES = 4096
# After these, Mesa's software drivers silently leave every loop.
_MESA_TRIPS = 65535

ALL_DTYPES = frozenset(NAMES)
SHADER_DTYPES = frozenset(("bool", "int32", "uint32", "float16", "bfloat16", "float32"))


class Limits(NamedTuple):
    # The largest buffer that can be both allocated and bound.
    buffer_bytes: int
    # The most work groups in one launch, and the invocations in each, a power of two.
    groups: int
    group_size: int
    # Of all buffers together. None leaves it to the driver to refuse.
    memory_bytes: int | None
    # The buffers that one kernel can bind.
    buffers: int = ARGUMENT_BYTES // 8
    # Of a kernel's arguments, with 8 for each buffer.
    argument_bytes: int = ARGUMENT_BYTES
    # From this many elements, work is worth a kernel that is compiled for its layout.
    wide_from: int = 0
    # About as many as a large GPU runs at once. Reductions are spread over at least these.
    invocations: int = 1 << 18
    # Of all loops of one invocation.
    trips: int = 1 << 62
    # The values that may be left to compute when the host waits. Ctrl-C cannot end a driver's
    # wait, so these should take a fraction of a second.
    queued_values: int = 1 << 32

    def on_host(self, *, cuts_loops: bool = True) -> "Limits":
        """For a software driver, which compiles slowly and gains less from a wide kernel."""
        trips = _MESA_TRIPS if cuts_loops else self.trips
        return self._replace(
            wide_from=1 << 20, invocations=1 << 8, trips=trips, queued_values=1 << 24
        )


class Driver(Protocol):
    """One device. Calls come one at a time, from any thread, and take effect in their order.

    A failure is a DeviceError, or an OutOfMemoryError that leaves the device usable.
    """

    limits: Limits

    def allocate(self, size: int) -> Any: ...

    def free(self, buffer: Any) -> None:
        """Earlier launches may still be using it."""

    def write(self, buffer: Any, data: Bytes) -> None:
        """Fills the start of the buffer. `data` may change once this returns."""

    def read(self, buffer: Any, data: Bytes) -> None:
        """Waits, and fills `data` from the start of the buffer."""

    def compile(self, kernel: Any) -> Any:
        """Takes a `Kernel` of `rlxops_backends.kernels.description`."""

    def unload(self, program: Any) -> None:
        """Frees what `compile` gave. Earlier launches may still be using it."""

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        """Does not wait. `buffers` and `arguments` are in the order that the kernel gives."""

    def synchronize(self) -> None: ...


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise DeviceUnavailableError(
            f"cannot import {module} ({error}); install rlxops with its extra '{extra}'"
        ) from error


def host_memory_bytes() -> int:
    """The limit for a software driver, whose allocations succeed until the process is killed."""
    if sys.platform == "win32":
        kibibytes = ctypes.c_uint64()
        is_known = ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(
            ctypes.byref(kibibytes)
        )
        return kibibytes.value << 10 if is_known else sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
