"""Finds the axes that the kernels of a pool walk."""

import math

from rlxops.base.dtypes import element_of
from rlxops.base.ops import REDUCE
from rlxops.core.bound import Pass, Reduction
from rlxops.core.operands import Shape
from rlxops.errors import DeviceError
from rlxops_backends.kernels import folds, gathers
from rlxops_backends.kernels.arguments import FOLD_AXES
from rlxops_backends.kernels.description import kernel_for
from rlxops_backends.kernels.folds import NO_WINDOW, Axis, Fold
from rlxops_backends.kernels.plans import Plan
from rlxops_backends.kernels.user_spec import OwnSwitch
from rlxops_codegen.program.nodes import COUNTS, SPREAD

_WIDEST_WINDOW = 2**31


def add(plan: Plan, each: Pass, own: OwnSwitch | None) -> None:
    """The arrays of a gather are dense, in C order."""
    reduction, shape = each.reduction, each.shape
    assert reduction is not None
    first = len(shape) - len(reduction.windows)
    # An array that has a value for each window.
    pooled = (each.inputs if reduction.gather == SPREAD else each.outputs)[0].shape
    if reduction.gather == COUNTS:
        pooled = shape[:first] + pooled
    windowed = _windowed(plan, reduction, shape, pooled)
    inputs, result = [plan.slots[v.slot] for v in each.inputs], plan.slots[each.outputs[0].slot]
    if reduction.gather:
        padded = [Axis(1, 1)] * (FOLD_AXES - len(windowed)) + windowed
        fold = Fold(math.prod(shape[:first]), tuple(padded))
        gathers.add(plan, reduction.gather, fold, inputs, result)
        return
    axes = [*map(_plain, shape[:first]), *windowed]
    walked = list(zip(axes, inputs[0].along(shape, len(shape)), strict=True))
    if result.strides:
        strides = result.along(pooled, len(shape))
        walked = [walked[i] for i in sorted(range(len(shape)), key=lambda i: -strides[i])]
    (batch, *axes), steps = zip(*_merged(walked), strict=True)
    op = own or REDUCE.find(reduction.op)
    kernel = kernel_for(plan.label, "pool", op, element_of(result.dtype), 1)
    folds.add(plan, kernel, Fold(batch.length, tuple(axes)), steps, inputs[0], result)


def _plain(length: int) -> Axis:
    return Axis(length, length, NO_WINDOW, range(length))


def _windowed(plan: Plan, reduction: Reduction, shape: Shape, pooled: Shape) -> list[Axis]:
    axes = []
    for axis, window in enumerate(reduction.windows, len(shape) - len(reduction.windows)):
        if window.kernel * window.dilation > _WIDEST_WINDOW:
            raise DeviceError(f"on {plan.device}, a window spans at most 2**31: {window}")
        counted = range(shape[axis])
        if reduction.count_include_pad:
            counted = range(-window.pad_before, shape[axis] + window.pad_after)
        axes.append(Axis(shape[axis], pooled[axis], window, counted))
    return axes


def _merged(walked: list[tuple[Axis, int]]) -> list[tuple[Axis, int]]:
    """Each axis with its step. The first has no window, and there is at least one more."""
    found = [(_plain(1), 0)]
    for axis, step in walked:
        outer, outer_step = found[-1]
        are_plain = axis.window == outer.window == NO_WINDOW
        if are_plain and (outer.length == 1 or outer_step == step * axis.length):
            found[-1] = _plain(outer.length * axis.length), step
        elif axis != _plain(1):
            found.append((axis, step))
    return found if len(found) > 1 else [(_plain(1), 0), *found]
