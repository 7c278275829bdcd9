"""Plans a pass with rows as one kernel, in which the lanes of a work group share a row."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.dtypes import INT32, of_element
from rlxops.core.bound import Pass, View, Work
from rlxops.core.row_layout import by_row
from rlxops_backends.kernels import index_ranges, spaces, terms
from rlxops_backends.kernels.description import WORD_BYTES, Kernel, RowLayout, dtype_code
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.plans import Plan, per_word
from rlxops_backends.kernels.row_stages import RowStages, stages_for
from rlxops_backends.kernels.spaces import Placed

# The elements of a row that one invocation takes: as a rule, and at most.
_USUAL_SHARE, _LARGEST_SHARE = 8, 256
# Where rows lie across memory, a group takes at least this many, so that its loads are whole lines.
_ROWS_ACROSS = 16
_STEPS_PER_VALUE = 4


class Copy(NamedTuple):
    """A result that waits in a wider dtype, since its rows would share words."""

    type: str
    source: View
    result: View


def add(plan: Plan, work: Work, each: Pass) -> list[Copy] | None:
    """None, with nothing launched, if a row is too long or lies in several buffers."""
    assert each.graph is not None
    if not math.prod(each.shape):
        return None
    stages = stages_for(work.namespace, each.graph, work.label, plan.label, by_row(each))
    layout = _Layout(plan, each, stages)
    if not layout.fits():
        return None
    copies = layout.widen_results()
    kernel, boxes = layout.kernel(), layout.boxes()
    if boxes is None or terms.lack_of_room(plan, kernel):
        return None
    plan.operands = layout.inputs
    for box in boxes:
        layout.launch(kernel, box)
    return copies


class _Layout:
    """Its axes are the outer ones, and then those of a row."""

    def __init__(self, plan: Plan, each: Pass, stages: RowStages) -> None:
        self._plan, self._pass, self._stages = plan, each, stages
        views = [*(each.inputs[place] for place in stages.read), *each.outputs]
        space = spaces.merged(each.shape, [view.shape for view in views], each.row_axes or ())
        order = sorted(range(len(space.extents)), key=space.is_reduced.__getitem__)
        # A first axis of one element, so that there is always one to cut.
        self._extents = [1, *(space.extents[axis] for axis in order)]
        self._outer = 1 + space.is_reduced.count(False)
        self._strides = [[0, *(strides[axis] for axis in order)] for strides in space.strides]
        self._length = math.prod(self._extents[self._outer :])
        self._is_across = not space.is_reduced[-1]
        types = [stages.graph.inputs[place] for place in stages.read]
        self.inputs = [
            terms.as_loaded(plan.slots[view.slot], type)
            for view, type in zip(views, types, strict=False)
        ]
        self._results = [plan.slots[view.slot] for view in each.outputs]
        size = plan.limits.group_size
        most = max(1, size // _ROWS_ACROSS) if self._is_across else size
        self._lanes = min(1 << (most.bit_length() - 1), _power_from(self._length / _USUAL_SHARE))
        self._rows = (1 << (size.bit_length() - 1)) // self._lanes

    def fits(self) -> bool:
        stages, share = self._stages, -(-self._length // self._lanes)
        # Each sweep takes a trip for an element, and each total some for its merging.
        trips = (share + WORD_BYTES + 1) * stages.sweeps * (stages.trips + 2)
        trips += stages.total_count * (self._lanes.bit_length() + 1) + stages.trips
        return share <= _LARGEST_SHARE and trips <= self._plan.limits.trips

    def widen_results(self) -> list[Copy]:
        copies, (_, per_row) = [], by_row(self._pass)
        for place, (slot, view) in enumerate(zip(self._results, self._pass.outputs, strict=True)):
            type, is_whole = self._stages.graph.result_types[place], True
            if per_word(slot.dtype) > 1:
                is_whole = not (place in per_row or self._is_across)
                is_whole &= not self._extents[-1] % per_word(slot.dtype)
            if not is_whole or (type == "f64" and slot.dtype.itemsize < 8):
                dtype = of_element(type) if type[0] == "f" else INT32
                wide = self._results[place] = self._plan.temporary(slot.size, dtype)
                copies.append(Copy(type, View(wide.position, view.shape), view))
        return copies

    @property
    def _arrays(self) -> list[Placed]:
        return list(map(Placed, [*self.inputs, *self._results], self._strides))

    def kernel(self) -> Kernel:
        inputs, slots = self.inputs, [*self.inputs, *self._results]
        layout = RowLayout(
            self._outer - 1,
            len(self._extents) - self._outer,
            tuple(dtype_code(slot.dtype) for slot in slots),
            tuple(index for index, slot in enumerate(inputs) if slot.counts),
            max(per_word(slot.dtype) for slot in self._results),
        )
        return Kernel(
            "rows",
            "",
            0,
            "f32",
            len(inputs),
            immediates=tuple(index for index, slot in enumerate(inputs) if slot.is_immediate),
            program=self._stages,
            results=len(self._results),
            loaded=tuple(self._stages.graph.inputs[place] for place in self._stages.read),
            rows=layout,
        )

    def boxes(self) -> list[Box] | None:
        limits, found = self._plan.limits, []
        rows = limits.queued_values // (self._length * self._weight)
        most = max(1, min(rows, limits.groups * self._rows)) * self._length
        walks = [array.walk for array in self._arrays]
        for box in index_ranges.split(self._extents, walks, most, len(self._extents)):
            if math.prod(box.extents[self._outer :]) < self._length:
                return None
            found.append(box)
        return found

    @property
    def _weight(self) -> int:
        return max(1, len(self._stages.graph.nodes) // _STEPS_PER_VALUE)

    def launch(self, kernel: Kernel, box: Box) -> None:
        rows, lane_bits = box.size // self._length, self._lanes.bit_length() - 1
        values = {
            "rows": rows,
            "row_length": self._length,
            "lanes": self._lanes,
            "group_rows": self._rows,
            # Neighbouring invocations take neighbouring elements, of one row or of several.
            "lane_shift": self._rows.bit_length() - 1 if self._is_across else 0,
            "row_shift": 0 if self._is_across else lane_bits,
        }
        values |= _by_axis("extent", box.extents)
        names, blocks = [*(f"input_{i}" for i in range(kernel.inputs)), *kernel.written], {}
        for name, array in zip(names, self._arrays, strict=True):
            if not array.slot.is_immediate:
                offset = array.walk.offset(box.starts)
                blocks[name], values[f"{name}_offset"] = array.slot.find(offset)
                values |= _by_axis(f"{name}_stride", array.strides)
        self._plan.add(kernel, values, blocks, -(-rows // self._rows), box.size * self._weight)


def _by_axis(name: str, numbers: Sequence[int]) -> dict[str, int]:
    """A kernel counts its axes from the innermost."""
    return {f"{name}_{axis}": number for axis, number in enumerate(reversed(numbers))}


def _power_from(least: float) -> int:
    return 1 << (math.ceil(least) - 1).bit_length()
