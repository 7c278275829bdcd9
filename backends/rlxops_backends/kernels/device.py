"""One GPU in use: its driver, its memory and its compiled kernels, behind one lock."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from rlxops import env
from rlxops.backend import Driver
from rlxops.base import default_rounding
from rlxops.base.device_names import DeviceRef
from rlxops.core import log, probing
from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_backends.kernels.alarm import Alarm
from rlxops_backends.kernels.allocator import Allocator, Block
from rlxops_backends.kernels.description import WORD_BYTES, Kernel

_Result = TypeVar("_Result")

# Each takes up to 3 MB on a software driver.
_MOST_PROGRAMS = 128


class Gpu:
    # An array may outlive this module's globals.
    _is_finalizing = staticmethod(sys.is_finalizing)

    def __init__(self, device: DeviceRef, driver: Driver) -> None:
        self.device, self.label, self.driver = device, device.kind.label, driver
        self.allocator = Allocator(driver, env.get("RLX_DEVICE_POOL_MIB") << 20)
        # Guarded arrays that the current call has made.
        self.guarded: list[Any] = []
        self.alarm = Alarm(device, driver, self.allocator)
        # Launched since a plan last waited for the device.
        self.queued_values = 0
        # The least recently used comes first. Plans name kernels, so only this holds a program.
        self._programs: dict[Kernel, Any] = {}
        # Those that are never unloaded, since another library's captured graph may launch them.
        self._lasting: dict[Kernel, Any] = {}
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

    def launch_all(self, launches: Iterable[tuple[Any, ...]], stream: int) -> None:
        """On another library's stream, with no other call to the driver: it may be capturing."""
        if os.getpid() != self._process:
            raise DeviceUnavailableError(f"{self.device} is not available: {probing.FORKED}")
        launch: Callable[..., None] = self.driver.launch
        with self._lock:
            for each in launches:
                launch(*each, stream)

    def synchronize(self) -> None:
        """Also for the work that has gone to other libraries' streams."""
        if self._lasting and self.allocator.streams:
            self.allocator.streams.follow_all()
        self.driver.synchronize()
        self.alarm.check()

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

    def program(self, kernel: Kernel) -> Any:
        """It may be unloaded when another kernel is asked for."""
        programs = self._programs
        if (program := programs.get(kernel)) is None:
            return self._lasting.get(kernel) or self._compiled(kernel)
        del programs[kernel]
        programs[kernel] = program
        return program

    def lasting_program(self, kernel: Kernel) -> Any:
        self._lasting[kernel] = self.program(kernel)
        self._programs.pop(kernel, None)
        return self._lasting[kernel]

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
