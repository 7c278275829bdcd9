"""Plans a reduction as passes, each along one axis.

A pass cuts its axis into taps, each as long as the row of totals that it leaves. So neighbouring
invocations read neighbouring elements, on whichever axis they lie.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from rlxops.base.dtypes import FLOAT32, FLOAT64, DType, computed, element_of
from rlxops.base.totals import TOTAL
from rlxops_backends.kernels import index_ranges, maps, spaces, widening
from rlxops_backends.kernels.description import FAN_IN, MAP_AXES, MOST_LANES, PART_CODES, Kernel
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.plans import Plan, Slot, per_word
from rlxops_backends.kernels.spaces import Placed, Space

# From this length, the first pass along a row leaves totals that fill whole vectors.
_SHORTEST_ROW = 4 * MOST_LANES
# A pass that computes its values is there to save memory, and a linear op's totals have four words.
# With this they take under a 32nd of what the values would.
_COMPUTED_FAN_IN = 160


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
    kernel, is_first = _typed(kernel, slots[0].dtype), True
    held = FLOAT64 if kernel.element == "f64" else computed(result.dtype)
    passed_on = TOTAL if kernel.linear else held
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
        extents = list(space.extents)
        fan_in = min(FAN_IN, plan.most_values(kernel) // per_word(result.dtype))
        if kernel.linear and kernel.term and kernel.term.switch:
            fan_in = max(fan_in, min(_COMPUTED_FAN_IN, plan.most_values(kernel) // MOST_LANES))
        extents[axis] = max(1, -(-extents[axis] // fan_in))
        is_row = axis == len(extents) - 1 and space.extents[axis] >= _SHORTEST_ROW
        if is_first and is_row and space.size >= plan.limits.wide_from:
            extents[axis] += -extents[axis] % MOST_LANES
        if math.prod(extents) == result.size:
            last = kernel._replace(narrows=held == FLOAT64 and result.dtype.itemsize < 8)
            _Pass(plan, last, space, axis, extents[axis], slots, result, values | finish).add()
            return
        totals = plan.temporary(math.prod(extents), passed_on)
        _Pass(plan, kernel, space, axis, extents[axis], slots, totals, values).add()
        space, slots = spaces.merged(tuple(extents), [tuple(extents)], pending), [totals]
        kernel = kernel._replace(inputs=1, params=0, term=None, immediates=())
        kernel, is_first = kernel._replace(merges=bool(kernel.linear)), False


class _Pass:
    """Its index space has two axes in the reduced one's place: the taps, then the totals."""

    def __init__(
        self,
        plan: Plan,
        kernel: Kernel,
        space: Space,
        axis: int,
        totals: int,
        slots: Sequence[Slot],
        result: Slot,
        values: Mapping[str, int],
    ) -> None:
        self._plan, self._kernel, self._axis = plan, kernel, axis
        length = space.extents[axis]
        self._taps = max(1, -(-length // totals))
        # The other totals lack the last tap.
        self._full = length - (self._taps - 1) * totals
        self._shape = [*space.extents[:axis], self._taps, totals, *space.extents[axis + 1 :]]
        self._inputs = [
            Placed(slot, [*strides[:axis], strides[axis] * totals, *strides[axis:]])
            for slot, strides in zip(slots, space.strides, strict=True)
        ]
        self._result = Placed(result, self._strides(range(len(self._shape))))
        self._values = {
            **values,
            **{f"input_{i}_tap_stride": each.strides[axis] for i, each in enumerate(self._inputs)},
        }

    def _strides(self, axes: range) -> list[int]:
        moves = [axis in axes and axis != self._axis for axis in range(len(self._shape))]
        return spaces.strides_along(self._shape, moves)

    def add(self) -> None:
        """Where a buffer ends among a total's taps, the total waits in a carry between launches."""
        carry = None
        parts = self._boxes([])
        if any(box.extents[self._axis] < self._taps for box in parts):
            slot = self._plan.temporary(math.prod(self._shape[self._axis + 1 :]), TOTAL)
            carry = Placed(slot, self._strides(range(self._axis, len(self._shape))))
            parts = self._boxes([carry])
        for box in parts:
            taps = box.extents[self._axis]
            for totals in self._launchable(box.part(self._axis, 0, 1)):
                self._add_box(totals, taps, carry if taps < self._taps else None)

    def _boxes(self, more: Sequence[Placed]) -> list[Box]:
        walks = [each.walk for each in (self._result, *self._inputs, *more)]
        return list(index_ranges.split(self._shape, walks, math.prod(self._shape), MAP_AXES))

    def _launchable(self, box: Box) -> Iterator[Box]:
        most = self._plan.most_results(self._kernel, self._taps)
        for part in index_ranges.split(box.extents, [], most, len(box.extents)):
            yield Box(tuple(map(sum, zip(box.starts, part.starts, strict=True))), part.extents)

    def _add_box(self, box: Box, taps: int, carry: Placed | None) -> None:
        ragged, first = self._axis + 1, box.starts[self._axis]
        is_last = first + taps == self._taps
        pieces = [(self._kernel, box)]
        if not carry and self._plan.widens(self._kernel, box.size * taps):
            edge = self._full - box.starts[ragged] if box.axes[:1] == [ragged] else 0
            operands = (self._inputs, self._result)
            # A term that only reads has no say in whether the pass can be wide.
            term = self._kernel.term
            judged = self._kernel if term and term.switch else self._kernel._replace(term=None)
            pieces = widening.pieces(judged, box, *operands, [self._axis], edge)
            pieces = [(kernel._replace(term=term), piece) for kernel, piece in pieces]
        for kernel, piece in pieces:
            full = max(0, self._full - piece.starts[ragged]) if is_last else piece.extents[ragged]
            values = self._values | {
                "taps": taps,
                "full_totals": full,
                "ragged_axis": piece.axes.index(ragged) if ragged in piece.axes else MAP_AXES,
                "resumes": first > 0,
                "suspends": not is_last,
            }
            blocks = {}
            if carry:
                place = carry.slot.find(carry.walk.offset(piece.starts))
                blocks["carry"], values["carry_offset"] = place
            maps.launch(self._plan, kernel, piece, self._inputs, self._result, values, blocks)
