"""A driver whose buffers are in host memory, and whose programs are Python functions."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops.backend import Bytes, Limits, host_memory_bytes
from rlxops_backends.kernels.description import Kernel

# Of the buffers, the arguments and the number of groups.
Program = Callable[[Sequence[Bytes], bytes, int], object]


def by_addresses(function: Callable[..., object], opcode: int) -> Program:
    """For a native function of the opcode, the buffers' addresses, the arguments and the groups."""

    def program(buffers: Sequence[Bytes], arguments: bytes, groups: int) -> Any:
        addresses = (ctypes.c_void_p * len(buffers))(*(buffer.ctypes.data for buffer in buffers))
        return function(opcode, addresses, arguments, groups)

    return program


class HostDriver:
    def __init__(self, build: Callable[[Kernel], Program], group_size: int) -> None:
        memory = host_memory_bytes()
        self.limits = Limits(memory, 2**22 // group_size, group_size, memory)
        self._build = build

    def allocate(self, size: int) -> Bytes:
        return np.zeros(size, np.uint8)

    def free(self, buffer: Bytes) -> None:
        """It goes with its last reference."""

    def write(self, buffer: Bytes, data: Bytes) -> None:
        buffer[: data.size] = data

    def read(self, buffer: Bytes, data: Bytes) -> None:
        data[:] = buffer[: data.size]

    def compile(self, kernel: Kernel) -> Program:
        return self._build(kernel)

    def unload(self, program: Program) -> None:
        """It goes with its last reference."""

    def launch(
        self, program: Program, buffers: Sequence[Bytes], arguments: bytes, groups: int
    ) -> None:
        program(buffers, arguments, groups)

    def synchronize(self) -> None:
        """A launch has ended when it returns."""
