"""One GPU in use: its driver, its memory and its compiled kernels, behind one lock."""

import atexit
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from rlxops import env
from rlxops._call import Call
from rlxops._gpu import calls, reductions
from rlxops._gpu.allocator import Allocator, Block
from rlxops._gpu.kernels import Kernel
from rlxops._gpu.plans import Plan, slot_of
from rlxops._gpu.storage import WORD_BYTES, Storage, guarding
from rlxops._gpu.user_spec import OwnSwitch
from rlxops.backend import Driver
from rlxops.base import default_rounding
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import FLOAT32, FLOAT64, INT64, UINT64, DType
from rlxops.core import forks, log, probing
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Operand, native_dtype
from rlxops.errors import DeviceError, DeviceUnavailableError

_Result = TypeVar("_Result")

sessions: dict[DeviceRef, "Session"] = {}
_connecting = threading.Lock()
_MOST_PLANS = 1024
# Each takes up to 3 MB on a software driver.
_MOST_PROGRAMS = 128


class Session:
    # An array may outlive this module's globals.
    _is_finalizing = staticmethod(sys.is_finalizing)

    def __init__(self, device: DeviceRef, driver: Driver) -> None:
        self.device, self.label, self.driver = device, device.kind.label, driver
        self.allocator = Allocator(driver, env.get("RLX_DEVICE_POOL_MIB") << 20)
        # Guarded arrays that the current call has made.
        self.guarded: list[Storage] = []
        # Launched since a plan last waited for the device.
        self.queued_values = 0
        # The least recently used comes first. Plans name kernels, so only this holds a program.
        self._programs: dict[Kernel, Any] = {}
        self._plans: dict[object, Plan] = {}
        # A binding must have a buffer, and one that is read cannot also be written.
        self.unread, self.unwritten = (self.allocator.take(WORD_BYTES) for _ in range(2))
        self._lock, self._process = threading.Lock(), os.getpid()

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def locked(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Not a context manager: Ctrl-C can land inside a Python one, and leave the lock held."""
        if self.is_inherited:
            raise DeviceUnavailableError(f"{self.device} is not available: {probing.FORKED}")
        with self._lock:
            try:
                result = default_rounding.run(work, *arguments)
                while self.guarded:
                    self.guarded.pop().check_guards()
                return result
            finally:
                self.guarded = []
                self.allocator.collect()

    def give_back(self, blocks: Sequence[Block]) -> None:
        """From a finalizer, which may interrupt a call of this very thread, and so cannot wait."""
        self.allocator.returned.extend(blocks)
        if self.allocator.can_wait(blocks[0]) or self._is_finalizing() or self.is_inherited:
            return
        acquired: list[bool] = []
        try:
            # One call into C, so that Ctrl-C cannot come between taking the lock and noting it.
            acquired.extend(map(self._lock.acquire, [False]))
            if acquired == [True]:
                self.allocator.collect()
        finally:
            if acquired == [True]:
                self._lock.release()

    def upload(self, array: Array) -> DeviceArray:
        storage = self.locked(lambda: self._uploaded(array))
        return DeviceArray(array.shape, storage.dtype, self.device, storage)

    def run(
        self, call: Call, outs: Sequence[Any], stays: bool, own: OwnSwitch | None = None
    ) -> list[Any]:
        def work() -> list[tuple[Storage, Array | None]]:
            inputs = self.inputs(call)
            results = [
                self._result(out, shape, call.result_dtype, inputs)
                for out, shape in zip(outs, call.result_shapes, strict=True)
            ]
            arrays = [*inputs, *results]
            self.plan(call, arrays, own).run(arrays, scalar_bytes(call, inputs))
            return [(each, None if stays else reductions.read(call, each)) for each in results]

        delivered = zip(outs, call.result_shapes, self.locked(work), strict=True)
        return [self._deliver(out, shape, *done) for out, shape, done in delivered]

    def _uploaded(self, array: Array) -> Storage:
        storage = Storage(self, array.size, native_dtype(array))
        storage.write(array)
        return storage

    def inputs(self, call: Call) -> list[Storage | Array]:
        return [
            self._input(call, *pair) for pair in zip(call.inputs, call.input_dtypes, strict=True)
        ]

    def _input(self, call: Call, array: Operand, dtype: DType) -> Storage | Array:
        """A scalar from the host travels with the arguments, so that nothing waits for a copy."""
        if isinstance(array, DeviceArray):
            storage: Storage = array.storage
            return storage
        if array.ndim or call.name in ("reduce", "pool"):
            return self._uploaded(array)
        # The kernel compares a uint64 with a signed integer exactly, if it knows of it.
        is_mixed = (native_dtype(array), dtype) == (UINT64, INT64)
        return array.astype(UINT64 if is_mixed else dtype)

    def _result(
        self, out: object, shape: tuple[int, ...], dtype: DType, inputs: Sequence[Storage | Array]
    ) -> Storage:
        if isinstance(out, DeviceArray) and not any(map(out.storage.overlaps, inputs)):
            storage: Storage = out.storage
            return storage
        return self.new_storage(math.prod(shape), dtype)

    def plan(
        self, call: Call, arrays: Sequence[Storage | Array], own: OwnSwitch | None = None
    ) -> Plan:
        """Planning takes many times longer than launching, so plans are kept."""
        slots = [slot_of(index, array) for index, array in enumerate(arrays)]
        shapes = [array.shape for array in call.inputs]
        key = (*calls.kind_of(call), own, *shapes, *slots, self.driver.limits, guarding.get())
        if (plan := self._plans.get(key)) is None:
            plan = calls.planned(Plan(self, slots), call, own)
            if len(self._plans) >= _MOST_PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = plan
        return plan

    def _deliver(
        self, out: Any, shape: tuple[int, ...], result: Storage, values: Array | None
    ) -> Operand:
        if values is None and out is None:
            return DeviceArray(shape, result.dtype, self.device, result)
        if values is None:
            out.storage = out.storage.replaced_by(result)
        elif out is None:
            return values.reshape(shape)
        else:
            np.copyto(out, values.reshape(shape))
        delivered: Operand = out
        return delivered

    def new_storage(self, size: int, dtype: DType) -> Storage:
        storage = Storage(self, size, dtype)
        storage.write(None)
        return storage

    def program(self, kernel: Kernel) -> Any:
        """It may be unloaded when another kernel is asked for."""
        programs = self._programs
        if (program := programs.get(kernel)) is None:
            return self._compiled(kernel)
        del programs[kernel]
        programs[kernel] = program
        return program

    def _compiled(self, kernel: Kernel) -> Any:
        while len(self._programs) >= _MOST_PROGRAMS:
            self.driver.unload(self._programs.pop(next(iter(self._programs))))
        started = time.perf_counter()
        try:
            self._programs[kernel] = self.driver.compile(kernel)
        except OSError as error:
            raise DeviceError(f"{self.device} cannot compile {kernel.label}: {error}") from error
        log.info(
            f"{self.device}: prepared {kernel.label} "
            f"and {kernel.element} in {time.perf_counter() - started:.2f} s"
        )
        return self._programs[kernel]


def scalar_bytes(call: Call, inputs: Sequence[Storage | Array]) -> bytes:
    """The part of the arguments that may differ between two runs of a plan."""
    given = [b"" if isinstance(each, Storage) else each.tobytes() for each in inputs]
    if call.params:
        with np.errstate(over="ignore"):
            params = np.array(call.params, FLOAT64 if call.dtype == FLOAT64 else FLOAT32)
        given += [param.tobytes() for param in params]
    return b"".join([each.ljust(8, b"\0") for each in given])


def session_for(device: DeviceRef) -> Session:
    if device not in sessions:
        with _connecting:
            if device not in sessions:
                sessions[device] = default_rounding.run(_connected, device)
    return sessions[device]


def _connected(device: DeviceRef) -> Session:
    return Session(device, probing.backend(device.kind).connect(device.kind.label, device.index))


os.register_at_fork(after_in_child=lambda: forks.never_finalize(sessions))


# A driver that is torn down in the middle of its work can crash the process.
@atexit.register
def synchronize(only: DeviceRef | None = None) -> None:
    for device, session in list(sessions.items()):
        if only in (None, device) and not session.is_inherited:
            session.locked(session.driver.synchronize)
