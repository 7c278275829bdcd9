"""Turns each call into maps, reductions and folds."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from rlxops._call import Call
from rlxops._gpu import folds, maps, reductions, spaces
from rlxops._gpu.folds import Axis, Fold
from rlxops._gpu.kernels import FOLD_AXES, Kernel, kernel_for
from rlxops._gpu.plans import Plan, Slot
from rlxops._gpu.user_spec import OwnSwitch
from rlxops.base.dtypes import computed
from rlxops.base.ops import REDUCE, Op
from rlxops.base.totals import TOTAL
from rlxops.errors import DeviceError

if TYPE_CHECKING:
    from rlxops._fusion.program import Program

_WIDEST_WINDOW = 2**31


def kind_of(call: Call) -> tuple[Hashable, ...]:
    """All that `planned` reads of a call, but for its inputs' shapes."""
    work = (call.name, call.op and call.op.name, call.program, call.dtype)
    results = (call.result_shapes, call.first_result, call.part)
    return *work, *results, call.axes, call.windows, call.count_include_pad


def planned(plan: Plan, call: Call, own: OwnSwitch | None = None) -> Plan:
    inputs, results = plan.slots[: len(call.inputs)], plan.slots[len(call.inputs) :]
    if call.program:
        _fused(plan, call, call.program, inputs, results[0])
        return plan
    op = own or call.named_op
    if call.name == "binary_backward":
        for index, result in enumerate(results, call.first_result):
            _gradient(plan, call, op, index, result)
    elif call.name == "pool":
        _pool(plan, call, op, inputs[0], results[0])
    elif call.name == "reduce":
        kernel = _reducing(plan, op, None, results[0])
        reductions.add(plan, kernel, _space(call, call.axes), inputs, results[0])
    else:
        part = "backward" if call.name == "unary_backward" else ""
        kernel = kernel_for(plan.label, call.name, op, call.dtype, len(inputs), part)
        maps.add(plan, kernel, _space(call), inputs, results[0])
    return plan


def _space(call: Call, axes: Sequence[int] = ()) -> spaces.Space:
    return spaces.merged(call.shape, [array.shape for array in call.inputs], axes)


def _fused(
    plan: Plan, call: Call, program: "Program", inputs: Sequence[Slot], result: Slot
) -> None:
    # Not at the top, since it brings in the generator.
    from rlxops._gpu import fused

    kernel = fused.kernel_for(program, call.dtype, inputs)
    if call.op:
        kernel = _reducing(plan, call.op, kernel, result)
    fused.check(plan, program, kernel, result)
    if call.op:
        reductions.add(plan, kernel, _space(call, call.axes), inputs, result, call.part)
    else:
        maps.add(plan, kernel, _space(call), inputs, result)


def _reducing(plan: Plan, op: Op | OwnSwitch, term: Kernel | None, result: Slot) -> Kernel:
    kernel = kernel_for(plan.label, "reduce", op, result.dtype, 1)
    if term is None:
        return kernel
    return kernel._replace(
        inputs=term.inputs, params=term.params, immediates=term.immediates, term=term
    )


def _gradient(plan: Plan, call: Call, op: Op | OwnSwitch, index: int, result: Slot) -> None:
    inputs, names = (
        plan.slots[: len(call.inputs)],
        op.family.args if isinstance(op, Op) else op.args,
    )
    term = kernel_for(
        plan.label, call.name, op, call.dtype, len(inputs), f"backward_{names[index]}"
    )
    shape, own, total = (
        call.shape,
        call.result_shapes[index - call.first_result],
        REDUCE.find("sum"),
    )
    padded = (1,) * (len(shape) - len(own)) + own
    axes = [axis for axis, extent in enumerate(shape) if padded[axis] != extent]
    if not axes and result.dtype != TOTAL:
        maps.add(plan, term, _space(call), inputs, result)
    elif math.prod(shape) >= plan.limits.wide_from and plan.limits.buffers >= len(inputs) + 2:
        kernel = _reducing(plan, total, term, result)
        reductions.add(plan, kernel, _space(call, axes), inputs, result)
    else:
        # A small temporary costs less than compiling a sum for this op alone.
        terms = plan.temporary(math.prod(shape), computed(call.dtype))
        maps.add(plan, term, _space(call), inputs, terms)
        space = spaces.merged(shape, [shape], axes)
        reductions.add(plan, _reducing(plan, total, None, result), space, [terms], result)


def _pool(plan: Plan, call: Call, op: Op | OwnSwitch, source: Slot, result: Slot) -> None:
    shape, first = call.inputs[0].shape, call.inputs[0].ndim - len(call.windows)
    axes = [Axis(1, 1)] * (FOLD_AXES - len(call.windows))
    for axis, window in enumerate(call.windows, first):
        if window.kernel * window.dilation > _WIDEST_WINDOW:
            raise DeviceError(f"on {plan.device}, a window spans at most 2**31: {window}")
        counted = range(shape[axis])
        if call.count_include_pad:
            counted = range(-window.pad_before, shape[axis] + window.pad_after)
        axes.append(Axis(shape[axis], call.result_shapes[0][axis], window, counted))
    kernel = kernel_for(plan.label, call.name, op, call.dtype, 1)
    folds.add(plan, kernel, Fold(math.prod(shape[:first]), tuple(axes)), source, result)
