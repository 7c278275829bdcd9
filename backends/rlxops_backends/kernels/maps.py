"""Plans the launches of an elementwise kernel."""

from collections.abc import Mapping, Sequence

from rlxops_backends.kernels import index_ranges, widening
from rlxops_backends.kernels.description import MAP_AXES, Kernel, dtype_code
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.plans import Binding, Plan, Slot
from rlxops_backends.kernels.spaces import Placed, Space


def add(plan: Plan, kernel: Kernel, space: Space, slots: Sequence[Slot], result: Slot) -> None:
    inputs = [Placed(*each) for each in zip(slots, space.strides, strict=True)]
    target = Placed(result, index_ranges.dense_strides(space.extents))
    walks = [each.walk for each in (target, *inputs)]
    for box in index_ranges.split(space.extents, walks, plan.most_results(kernel), MAP_AXES):
        pieces = [(kernel, box)]
        if plan.widens(kernel, box.size):
            pieces = widening.pieces(kernel, box, inputs, target)
        for chosen, piece in pieces:
            launch(plan, chosen, piece, inputs, target, {}, {})


def launch(
    plan: Plan,
    kernel: Kernel,
    box: Box,
    inputs: Sequence[Placed],
    result: Placed,
    more_values: Mapping[str, int],
    more_blocks: Mapping[str, Binding],
) -> None:
    """One invocation for each word or vector of the box's results."""
    values, blocks = {**more_values, "axes": len(box.axes)}, dict(more_blocks)
    values |= {f"extent_{i}": box.extents[axis] for i, axis in enumerate(box.axes)}
    for index, each in enumerate(inputs):
        name = f"input_{index}"
        values[f"{name}_dtype"] = dtype_code(each.slot.dtype)
        values[f"{name}_is_immediate"] = each.slot.is_immediate
        if not each.slot.is_scalar:
            offset = values[f"{name}_offset"] = each.walk.offset(box.starts)
            if not each.slot.counts:
                blocks[name], values[f"{name}_offset"] = each.slot.find(offset)
            values |= {f"{name}_stride_{i}": each.strides[axis] for i, axis in enumerate(box.axes)}
    plan.launch(kernel, values, blocks, result.slot, result.walk.offset(box.starts), box.size)
