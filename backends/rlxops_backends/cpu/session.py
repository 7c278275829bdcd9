"""The CPU as a device."""

import platform

import numpy as np

from rlxops.base.dtypes import NAMES
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, native_dtype
from rlxops.core.policy import CPU
from rlxops.core.probing import Adapter
from rlxops_backends.cpu import hot
from rlxops_backends.cpu.executable import Executable


def probe(label: str) -> list[Adapter]:
    return [Adapter(_name(), False, frozenset(NAMES), True)]


def connect(label: str, index: int) -> "Session":
    return Session()


def _name() -> str:
    try:
        with open("/proc/cpuinfo") as lines:
            return next(line.partition(":")[2].strip() for line in lines if "model name" in line)
    except (OSError, StopIteration):
        return platform.machine()


class Session:
    def prepare(self, bound: Bound) -> Executable:
        return Executable(bound)

    def upload(self, array: Array) -> DeviceArray:
        dtype = native_dtype(array)
        return DeviceArray(array.shape, dtype, CPU, np.array(array, dtype))

    def compile_programs(self) -> None:
        hot.compile_all()

    def synchronize(self) -> None:
        """A call has ended when it returns."""
