"""Plans a reduction as passes, each along one axis.

A pass cuts its axis into taps, each tap into chunks, and each chunk among a team of invocations.
So neighbouring invocations read neighbouring elements, on whichever axis they lie. Each chunk's
team leaves one total, and the next pass merges those.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rlxops.base.dtypes import FLOAT32, FLOAT64, DType, computed, element_of
from rlxops.base.totals import TOTAL
from rlxops_backends.kernels import index_ranges, maps, spaces, teams, widening
from rlxops_backends.kernels.arguments import MAP_AXES
from rlxops_backends.kernels.description import PART_CODES, Kernel
from rlxops_backends.kernels.index_ranges import Box, Walk
from rlxops_backends.kernels.plans import Plan, Slot, per_word, skew_of
from rlxops_backends.kernels.spaces import Placed, Space
from rlxops_backends.kernels.teams import Teams

# The most elements that an invocation joins into one total: in a wide kernel, and in a general one.
_MOST_JOINED, _JOINED_ALONE = 256, 64
# A stored total has four words. With this, all of them take a 32nd of what their elements do.
_FEWEST_IN_CHUNK = 128
# An invocation takes at least the first of these many taps. Up to the second, one more pass would
# cost more than it gains.
_FEWEST_TAPS, _FEW_TAPS = 4, 16
# Long work is spread over this many times the invocations that fill the device, so that its
# last groups leave little of it idle.
_ROUNDS = 4
# The indices of one launch differ by less than this.
_FARTHEST = 1 << 30


class _Cut(NamedTuple):
    """How a pass divides its axis."""

    chunks: int
    teams: Teams
    # The neighbours that an invocation loads at a time, along the axis and across it.
    run: int = 1
    lanes: int = 1
    is_wide: bool = False


def _typed(kernel: Kernel, source: DType) -> Kernel:
    """No element is rounded to the result's dtype before it is joined."""
    if kernel.element != "f32" or (not kernel.term and source.itemsize < FLOAT32.itemsize):
        return kernel
    values = kernel.term.element if kernel.term else element_of(source)
    if values[0] != "f" and not kernel.term:
        kernel = kernel._replace(term=Kernel("map", "", kernel.opcode, values))
    return kernel._replace(element="f64") if values.endswith("64") else kernel


def add(
    plan: Plan, kernel: Kernel, space: Space, slots: Sequence[Slot], result: Slot, part: str = ""
) -> None:
    """The longest axis first. Only that pass reads the inputs, and computes the kernel's term."""
    if not result.size:
        return
    size = space.size // result.size
    if size <= 1:
        # Each result has one element or none, and is still started and finished.
        kept = space.extents if size else [result.size]
        strides = [[*each, 0] if size else [0, 0] for each in space.strides]
        space = Space([*kept, size], [False] * len(kept) + [True], strides)
    kernel = _typed(kernel, slots[0].dtype)
    held = FLOAT64 if kernel.element == "f64" else computed(result.dtype)
    values = {"rounds_again": result.dtype.itemsize < held.itemsize or result.dtype == TOTAL}
    finish = {
        "finishes": result.dtype != TOTAL,
        "size_low_word": size,
        "size_high_word": size >> 32,
        "part": PART_CODES[part],
    }
    while True:
        pending = [axis for axis, is_reduced in enumerate(space.is_reduced) if is_reduced]
        axis = max(pending, key=space.extents.__getitem__)
        cut = _cut(plan, kernel, space, axis, slots, result.dtype)
        extents = (*space.extents[:axis], cut.chunks, *space.extents[axis + 1 :])
        if math.prod(extents) == result.size:
            last = kernel._replace(narrows=held == FLOAT64 and result.dtype.itemsize < 8)
            _Pass(plan, last, space, axis, cut, slots, result, values | finish).add()
            return
        totals = plan.temporary(math.prod(extents), TOTAL)
        _Pass(plan, kernel, space, axis, cut, slots, totals, values).add()
        dense = index_ranges.dense_strides(extents)
        space, slots = spaces.merged(extents, [dense], pending, range(len(extents))), [totals]
        kernel = kernel._replace(inputs=1, params=0, term=None, immediates=(), merges=True)


def _cut(
    plan: Plan, kernel: Kernel, space: Space, axis: int, slots: Sequence[Slot], result: DType
) -> _Cut:
    limits, length = plan.limits, max(1, space.extents[axis])
    most_joined = min(_MOST_JOINED, plan.most_values(kernel) // per_word(result))
    if not (space.size and plan.widens(kernel, space.size)):
        return _Cut(-(-length // min(most_joined, _JOINED_ALONE)), teams.alone(limits))
    inputs, inner = list(map(Placed, slots, space.strides)), math.prod(space.extents[axis + 1 :])
    whole, last = Box((0,) * len(space.extents), tuple(space.extents)), len(space.extents) - 1
    width = widening.lanes_for(each.slot.dtype for each in inputs if each.strides[-1])
    if "vector" not in (widening.way_along(each, whole, last, width) for each in inputs):
        width = 1
    if axis == last:
        run, lanes = width, 1
        found = teams.for_rows(limits, space.size // length, length, run, 1)
    else:
        run, lanes = 1, 1 if inner % width else width
        found = teams.for_columns(limits, space.size // length // lanes, length, inner // lanes)
    taps = -(-length // (found.sharers * run))
    each_taps = space.size // (run * lanes) // limits.invocations
    each_taps = max(_FEWEST_TAPS, min(each_taps, _FEW_TAPS), each_taps // _ROUNDS)
    each_taps = max(each_taps, _FEWEST_IN_CHUNK // (found.sharers * run))
    most_taps = max(1, min(most_joined, plan.most_values(kernel) // lanes) // run)
    chunks = -(-taps // min(most_taps, taps if taps <= _FEW_TAPS else each_taps))
    return _Cut(chunks, found, run, lanes, is_wide=True)


class _Pass:
    """Its index space has three axes in the reduced one's place: taps, chunks and a chunk's share.

    Its results lie along the other axes and the chunks. Those are the kept axes.
    """

    def __init__(
        self,
        plan: Plan,
        kernel: Kernel,
        space: Space,
        axis: int,
        cut: _Cut,
        slots: Sequence[Slot],
        result: Slot,
        values: Mapping[str, int],
    ) -> None:
        self._plan, self._kernel, self._axis, self._cut = plan, kernel, axis, cut
        self._length, self._share = space.extents[axis], cut.teams.sharers * cut.run
        self._tap_span = cut.chunks * self._share
        self._taps = max(1, -(-self._length // self._tap_span))
        before, after = space.extents[:axis], space.extents[axis + 1 :]
        self._shape = [*before, self._taps, cut.chunks, self._share, *after]
        self._inputs = list(map(Placed, slots, map(self._in_three, space.strides)))
        self._index = Walk(
            self._in_three([i == axis for i in range(len(space.extents))]), _FARTHEST
        )
        self._result = Placed(result, self._strides(0))
        self._values = {
            **values,
            **cut.teams.arguments,
            **{f"input_{i}_step": strides[axis] for i, strides in enumerate(space.strides)},
            "share": self._share,
            "tap_span": min(self._tap_span, 2 * _FARTHEST),
        }

    def _in_three(self, strides: Sequence[int]) -> list[int]:
        step = strides[self._axis]
        own = (step * self._tap_span, step * self._share, step)
        return [*strides[: self._axis], *own, *strides[self._axis + 1 :]]

    def _kept(self, numbers: Sequence[int]) -> tuple[int, ...]:
        return (*numbers[: self._axis], numbers[self._axis + 1], *numbers[self._axis + 3 :])

    def _strides(self, first: int) -> list[int]:
        """Of a dense array that has the kept axes from this one on."""
        joined = (self._axis, self._axis + 2)
        moves = [axis >= first and axis not in joined for axis in range(len(self._shape))]
        return spaces.strides_along(self._shape, moves)

    def _is_whole(self, box: Box) -> bool:
        return box.extents[self._axis] * box.extents[self._axis + 2] == self._taps * self._share

    def add(self) -> None:
        """Where a buffer ends among a total's elements, it waits in a carry between launches."""
        carry, boxes = None, self._boxes([])
        if not all(map(self._is_whole, boxes)):
            slot = self._plan.temporary(math.prod(self._kept(self._shape)[self._axis :]), TOTAL)
            carry = Placed(slot, self._strides(self._axis))
            boxes = self._boxes([carry])
        for box in boxes:
            for part in self._launchable(box):
                self._add_box(part, None if self._is_whole(box) else carry)

    def _boxes(self, more: Sequence[Placed]) -> list[Box]:
        walks = [self._index, *(each.walk for each in (self._result, *self._inputs, *more))]
        shape = self._shape
        return list(index_ranges.split(shape, walks, math.prod(shape), len(shape)))

    def _launchable(self, box: Box) -> Iterator[Box]:
        """Only the kept axes are cut."""
        axis, (taps, _, width) = self._axis, box.extents[self._axis : self._axis + 3]
        most = self._plan.most_results(self._kernel, taps * width, self._cut.teams.sharers)
        for starts, extents in index_ranges.split(self._kept(box.extents), [], most, MAP_AXES):
            moved = (*starts[:axis], 0, starts[axis], 0, *starts[axis + 1 :])
            yield Box(
                tuple(map(sum, zip(box.starts, moved, strict=True))),
                (*extents[:axis], taps, extents[axis], width, *extents[axis + 1 :]),
            )

    def _add_box(self, box: Box, carry: Placed | None) -> None:
        axis, run = self._axis, self._cut.run
        (tap, _, first), (taps, _, width) = (each[axis : axis + 3] for each in box)
        kept = Box((0,) * (len(box.starts) - 2), self._kept(box.extents))
        result, *inputs = (
            Placed(each.slot, self._kept(each.strides), each.offset(box.starts))
            for each in (self._result, *self._inputs)
        )
        left = self._length - self._index.offset(box.starts)
        values = self._values | {
            "chunk_axis": kept.axes.index(axis) if axis in kept.axes else MAP_AXES,
            "width": width,
            "stop": max(0, min(left, taps * self._tap_span, _FARTHEST)),
            "is_ragged": bool(left % run or width % run),
            "resumes": tap + first > 0,
            "suspends": tap + taps < self._taps or first + width < self._share,
        }
        blocks = {}
        if carry:
            blocks["carry"], values["carry_offset"] = carry.slot.find(carry.offset(box.starts))
        kernel = self._widened(box, kept, inputs, result) if self._cut.is_wide else self._kernel
        maps.launch(self._plan, kernel, kept, inputs, result, values, blocks, taps * width)

    def _widened(self, box: Box, kept: Box, inputs: Sequence[Placed], result: Placed) -> Kernel:
        _, found, run, lanes, _ = self._cut
        lanes = max(lanes, per_word(result.slot.dtype))
        if run > 1:
            ways = [widening.way_along(each, box, self._axis + 2, run) for each in self._inputs]
        else:
            skew = skew_of(result.slot, result.start, lanes)
            steps = (each.strides[self._axis + 2] for each in self._inputs)
            ways = [
                widening.way_in_order(each, kept, lanes, skew, [step])
                for each, step in zip(inputs, steps, strict=True)
            ]
        return widening.widened(
            self._kernel, kept, inputs, ways, result, lanes, run, found.sharers > 1
        )
