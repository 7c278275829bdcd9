"""Tables that say which elements a pool's windows hold. A place is flat, within the pooled axes."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops.core.bound import Window
from rlxops.core.operands import Array, Shape
from rlxops.errors import DeviceError

_MOST_ENTRIES = 1 << 27


class Choices(NamedTuple):
    """Each row lists what goes into one result. An entry that is not `present` is 0."""

    places: Array
    present: Array


class Windows(NamedTuple):
    windows: Sequence[Window]
    # Of the pooled axes, in the input and in the result.
    lengths: Shape
    outputs: Shape

    def _axes(self) -> list[tuple[Window, int, int]]:
        return list(zip(self.windows, self.lengths, self.outputs, strict=True))

    @property
    def rooms(self) -> Shape:
        return tuple(map(Window.taps_in, self.windows, self.lengths))

    def _check(self, entries: int) -> None:
        if entries > _MOST_ENTRIES:
            raise DeviceError(
                f"on a graph back end, the windows of one plane hold at most {_MOST_ENTRIES:,} "
                f"elements in all, but these hold {entries:,}"
            )

    def _taps_along(self) -> list[Choices]:
        """A window's taps are numbered from its first one in the input."""
        self._check(math.prod(self.outputs) * math.prod(self.rooms))
        found = []
        for (kernel, stride, dilation, before, _), length, outputs in self._axes():
            starts = np.arange(outputs)[:, None] * stride - before
            room = np.arange(min(kernel, -(-length // dilation)))
            taps = np.maximum(0, -(starts // dilation)) + room
            places = starts + taps * dilation
            found.append(Choices(places, (taps < kernel) & (places < length)))
        return found

    def taps(self) -> Choices:
        return _crossed(self._taps_along(), self.lengths)

    def holders(self) -> tuple[Choices, Array]:
        """For each element, the windows that hold it, and which of their taps it is."""
        windows, turns = [], []
        for (places, present), length in zip(self._taps_along(), self.lengths, strict=True):
            order = np.argsort(places[present], kind="stable")
            elements = places[present][order]
            ranks = np.arange(len(elements)) - np.searchsorted(elements, elements)
            table = np.zeros((3, length, ranks.max() + 1), np.int64)
            table[:, elements, ranks] = *(each[order] for each in np.nonzero(present)), ranks >= 0
            windows.append(Choices(table[0], table[2] > 0))
            turns.append(Choices(table[1], table[2] > 0))
        self._check(math.prod(each.places.size for each in windows))
        return _crossed(windows, self.outputs), _crossed(turns, self.rooms).places

    def counts(self, counts_padding: bool) -> Array:
        """What each window's finish divides by."""
        each: list[Any] = []
        for (kernel, stride, dilation, before, after), length, outputs in self._axes():
            starts = np.arange(outputs) * stride - before
            ends = (-before, length + after) if counts_padding else (0, length)
            low, high = (np.clip(-((starts - end) // dilation), 0, kernel) for end in ends)
            each.append((high - low).astype(np.float32))
        counts: Array = functools.reduce(np.multiply.outer, each)
        return counts


def _crossed(axes: Sequence[Choices], lengths: Shape) -> Choices:
    places, present = np.zeros((1, 1), np.int64), np.ones((1, 1), bool)
    for axis, length in zip(axes, lengths, strict=True):
        shape = (len(places) * len(axis.places), -1)
        places = (places[:, None, :, None] * length + axis.places[:, None, :]).reshape(shape)
        present = (present[:, None, :, None] & axis.present[:, None, :]).reshape(shape)
    return Choices((places * present).astype(np.int32), present)
