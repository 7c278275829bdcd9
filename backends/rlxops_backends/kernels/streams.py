"""The order of our work against other libraries', on a device whose buffers are addresses."""

import abc
import ctypes
from typing import Any

# Our own work goes there. CUDA also calls it 1.
DEFAULT_STREAM = 0


class Streams(abc.ABC):
    """A driver's `streams`. Its `launch` then also takes a stream, after the other arguments."""

    def __init__(self) -> None:
        # A wait takes the event as it is at that moment, so one event serves all waits.
        self._event = self._new_event()

    def precede(self, stream: int) -> None:
        """Later work on that stream waits for our work so far."""
        self._order(DEFAULT_STREAM, stream)

    def follow(self, stream: int) -> None:
        """Our later work waits for the work so far on that stream."""
        self._order(stream, DEFAULT_STREAM)

    def _order(self, first: int, then: int) -> None:
        if first != then:
            self._record(self._event, first)
            self._wait(then, self._event)

    def mark(self) -> Any:
        """Stands for our work so far."""
        self._record(event := self._new_event(), DEFAULT_STREAM)
        return event

    @abc.abstractmethod
    def is_done(self, mark: Any) -> bool:
        """Work that has failed is over too, and the next wait reports it."""

    @abc.abstractmethod
    def discard(self, mark: Any) -> None: ...

    @abc.abstractmethod
    def precede_all(self) -> None:
        """Later work on every stream waits for our work so far."""

    @abc.abstractmethod
    def follow_all(self) -> None:
        """Our later work waits for the work so far on every stream."""

    @abc.abstractmethod
    def copy(self, target: int, source: int, size: int) -> None: ...

    @abc.abstractmethod
    def shared_word(self) -> tuple[int, ctypes.c_uint32]:
        """Host memory that kernels can write: its address on the device, and the word itself."""

    @abc.abstractmethod
    def _new_event(self) -> Any: ...

    @abc.abstractmethod
    def _record(self, event: Any, stream: int) -> None: ...

    @abc.abstractmethod
    def _wait(self, stream: int, event: Any) -> None: ...
