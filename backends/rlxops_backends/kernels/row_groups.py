"""Plans a pass with rows as one kernel, in which a team of invocations shares each row."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.dtypes import INT32, of_element
from rlxops.core.bound import Pass, View, Work
from rlxops.core.row_layout import by_row
from rlxops_backends.kernels import index_ranges, spaces, teams, terms, widening
from rlxops_backends.kernels.description import WORD_BYTES, Kernel, RowLayout, Source, dtype_code
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.plans import Plan, Slot, per_word
from rlxops_backends.kernels.row_stages import RowStages, stages_for
from rlxops_backends.kernels.spaces import Placed

# The most elements of a row that one invocation takes.
_LARGEST_SHARE = 256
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
    launches = [(layout.kernel(box), box) for box in layout.boxes()]
    if not launches or terms.lack_of_room(plan, launches[0][0]):
        return None
    plan.operands = layout.inputs
    for kernel, box in launches:
        layout.launch(kernel, box)
    return copies


class _Layout:
    """Its axes are the outer ones, and then those of a row."""

    def __init__(self, plan: Plan, each: Pass, stages: RowStages) -> None:
        self._plan, self._pass, self._stages = plan, each, stages
        views = [*(each.inputs[place] for place in stages.read), *each.outputs]
        slots = [plan.slots[view.slot] for view in views]
        space = _space(each, views, slots)
        order = sorted(range(len(space.extents)), key=space.is_reduced.__getitem__)
        # A first axis of one element, so that there is always one to cut.
        self._extents = [1, *(space.extents[axis] for axis in order)]
        self._outer = 1 + space.is_reduced.count(False)
        self._strides = [[0, *(strides[axis] for axis in order)] for strides in space.strides]
        self._length = math.prod(self._extents[self._outer :])
        self._is_across = not space.is_reduced[-1]
        types = [stages.graph.inputs[place] for place in stages.read]
        self.inputs, self._results = list(map(terms.as_loaded, slots, types)), slots[len(types) :]
        size = math.prod(self._extents)
        self._is_wide = size >= plan.limits.wide_from
        moving = [array.slot.dtype for array in self._arrays if array.strides[-1]]
        self._run = widening.lanes_for(moving) if self._is_wide and not self._is_across else 1
        if self._extents[-1] % self._run:
            self._run = 1
        rows, neighbours = size // self._length, space.extents[-1] if self._is_across else 1
        self._teams = teams.for_rows(plan.limits, rows, self._length, self._run, neighbours)

    def fits(self) -> bool:
        stages, share = self._stages, -(-self._length // self._teams.sharers)
        # Each sweep takes a trip for an element, and each total some for its merging.
        trips = (share + WORD_BYTES + 1) * stages.sweeps * (stages.trips + 2)
        trips += stages.total_count * (self._teams.sharers.bit_length() + 1) + stages.trips
        return share <= _LARGEST_SHARE and trips <= self._plan.limits.trips

    def widen_results(self) -> list[Copy]:
        copies, (_, per_row) = [], by_row(self._pass)
        for place, (slot, view) in enumerate(zip(self._results, self._pass.outputs, strict=True)):
            type, strides = (
                self._stages.graph.result_types[place],
                self._strides[len(self.inputs) + place],
            )
            sharing, is_whole = per_word(slot.dtype), True
            if sharing > 1:
                is_whole = not (place in per_row or self._is_across) and strides[-1] == 1
                is_whole &= not (self._extents[-1] % sharing or slot.lead % sharing)
            if not is_whole or (type == "f64" and slot.dtype.itemsize < 8):
                dtype = of_element(type) if type[0] == "f" else INT32
                wide = self._results[place] = self._plan.temporary(slot.size, dtype, slot.strides)
                copies.append(Copy(type, View(wide.position, view.shape), view))
        return copies

    @property
    def _arrays(self) -> list[Placed]:
        return list(map(Placed, [*self.inputs, *self._results], self._strides))

    def _layout(self, box: Box) -> RowLayout:
        arrays, count = self._arrays, len(self.inputs)
        in_words = max(per_word(slot.dtype) for slot in self._results)
        run = max(self._run, in_words)
        ways = [widening.way_along(each, box, len(self._extents) - 1, run) for each in arrays]
        written = zip(arrays[count:], ways[count:], strict=True)
        if self._run == 1 or any(per_word(a.slot.dtype) > 1 and w != "vector" for a, w in written):
            run = in_words
            ways = ["index" if each.slot.counts else "each" for each in arrays[:count]]
            ways += ["vector" if per_word(slot.dtype) > 1 else "each" for slot in self._results]
        sources = tuple(map(Source, (dtype_code(each.slot.dtype) for each in arrays), ways))
        return RowLayout(self._outer - 1, len(self._extents) - self._outer, sources, run)

    def kernel(self, box: Box) -> Kernel:
        inputs = self.inputs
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
            rows=self._layout(box),
        )

    def boxes(self) -> list[Box]:
        """None at all, if one would hold part of a row."""
        limits, found = self._plan.limits, []
        rows = limits.queued_values // (self._length * self._weight)
        most = max(1, min(rows, limits.groups * self._teams.in_group)) * self._length
        walks = [array.walk for array in self._arrays]
        for box in index_ranges.split(self._extents, walks, most, len(self._extents)):
            if math.prod(box.extents[self._outer :]) < self._length:
                return []
            found.append(box)
        return found

    @property
    def _weight(self) -> int:
        return max(1, len(self._stages.graph.nodes) // _STEPS_PER_VALUE)

    def launch(self, kernel: Kernel, box: Box) -> None:
        rows = box.size // self._length
        values = {"rows": rows, "row_length": self._length, **self._teams.arguments}
        values |= _by_axis("extent", box.extents)
        names, blocks = [*(f"input_{i}" for i in range(kernel.inputs)), *kernel.written], {}
        for name, array in zip(names, self._arrays, strict=True):
            if not array.slot.is_immediate:
                offset = array.offset(box.starts)
                blocks[name], values[f"{name}_offset"] = array.slot.find(offset)
                values |= _by_axis(f"{name}_stride", array.strides)
        groups = -(-rows // self._teams.in_group)
        self._plan.add(kernel, values, blocks, groups, box.size * self._weight)


def _space(each: Pass, views: Sequence[View], slots: Sequence[Slot]) -> spaces.Space:
    """In the order of the largest array's memory."""
    shape, axes = each.shape, sorted(each.row_axes or ())
    strides = [slot.along(view.shape, len(shape)) for slot, view in zip(slots, views, strict=True)]
    order = list(range(len(shape)))
    if any(slot.strides for slot in slots):
        order.sort(key=spaces.leading(shape, strides).__getitem__, reverse=True)
    if any(slot.counts for slot in slots):
        # A place is counted in C order.
        in_c_order = iter(axes)
        order = [next(in_c_order) if axis in axes else axis for axis in order]
    return spaces.merged(shape, strides, axes, order)


def _by_axis(name: str, numbers: Sequence[int]) -> dict[str, int]:
    """A kernel counts its axes from the innermost."""
    return {f"{name}_{axis}": number for axis, number in enumerate(reversed(numbers))}
