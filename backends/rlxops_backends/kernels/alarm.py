"""The word that a kernel sets when it meets a place outside its row."""

import ctypes

import numpy as np

from rlxops.backend import Driver
from rlxops.base.device_names import DeviceRef
from rlxops.errors import PlaceError
from rlxops_backends.kernels.allocator import Allocator
from rlxops_backends.kernels.description import WORD_BYTES

# Where reading it waits, a program that never waits is made to after so many calls.
_MOST_UNCHECKED = 256


class Alarm:
    def __init__(self, device: DeviceRef, driver: Driver, allocator: Allocator) -> None:
        self._device, self._driver, self._unchecked = device, driver, 0
        self._shared: ctypes.c_uint32 | None = None
        if allocator.streams:
            self.buffer, self._shared = allocator.streams.shared_word()
        else:
            self.buffer = allocator.take(WORD_BYTES).buffer
        self._clear()

    def _clear(self) -> None:
        if self._shared is None:
            self._driver.write(self.buffer, np.zeros(WORD_BYTES, np.uint8))
        else:
            self._shared.value = 0

    def watch(self) -> None:
        """After each call that can set it. A word in host memory is read without a wait."""
        self._unchecked += 1
        if self._shared is not None or self._unchecked > _MOST_UNCHECKED:
            self.check()

    def check(self) -> None:
        """Whoever waits for the device calls this."""
        if self._is_set():
            self._clear()
            raise PlaceError.on(self._device)

    def _is_set(self) -> bool:
        if self._shared is not None:
            return bool(self._shared.value)
        word = np.zeros(WORD_BYTES, np.uint8)
        if self._unchecked:
            self._driver.read(self.buffer, word)
            self._unchecked = 0
        return bool(word.any())
