"""Plans the launches of an elementwise kernel."""

from collections.abc import Mapping, Sequence

from rlxops_backends.kernels import index_ranges, widening
from rlxops_backends.kernels.arguments import MAP_AXES
from rlxops_backends.kernels.description import Kernel, dtype_code
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.plans import Binding, Plan, Slot, skew_of
from rlxops_backends.kernels.spaces import Placed, Space


def add(plan: Plan, kernel: Kernel, space: Space, slots: Sequence[Slot], result: Slot) -> None:
    inputs = list(map(Placed, slots, space.strides))
    target = Placed(result, index_ranges.dense_strides(space.extents))
    walks = [each.walk for each in (target, *inputs)]
    moving = [each.slot.dtype for each in inputs if each.strides[-1]]
    lanes = widening.lanes_for([result.dtype, *moving])
    for box in index_ranges.split(space.extents, walks, plan.most_results(kernel), MAP_AXES):
        chosen = kernel
        if plan.widens(kernel, box.size):
            skew = skew_of(result, target.offset(box.starts), lanes)
            ways = [widening.way_in_order(each, box, lanes, skew) for each in inputs]
            chosen = widening.widened(kernel, box, inputs, ways, target, lanes)
        launch(plan, chosen, box, inputs, target, {}, {})


def launch(
    plan: Plan,
    kernel: Kernel,
    box: Box,
    inputs: Sequence[Placed],
    result: Placed,
    more_values: Mapping[str, int],
    more_blocks: Mapping[str, Binding],
    taps: int = 1,
) -> None:
    """One invocation or team for each word or vector of the box's results."""
    values, blocks = {**more_values, "axes": len(box.axes)}, dict(more_blocks)
    values |= {f"extent_{i}": box.extents[axis] for i, axis in enumerate(box.axes)}
    for index, each in enumerate(inputs):
        name = f"input_{index}"
        values[f"{name}_dtype"] = dtype_code(each.slot.dtype)
        values[f"{name}_is_immediate"] = each.slot.is_immediate
        if not each.slot.is_scalar:
            offset = values[f"{name}_offset"] = each.offset(box.starts)
            if not each.slot.counts:
                blocks[name], values[f"{name}_offset"] = each.slot.find(offset)
            values |= {f"{name}_stride_{i}": each.strides[axis] for i, axis in enumerate(box.axes)}
    plan.launch(kernel, values, blocks, result.slot, result.offset(box.starts), box.size, taps)
