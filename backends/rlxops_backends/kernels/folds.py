"""Plans the launches of a fold: each result combines one window of the input."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlxops.base.totals import TOTAL
from rlxops.core.bound import Window
from rlxops_backends.kernels import index_ranges, widening
from rlxops_backends.kernels.description import WORD_MASK, Kernel, Source, Wide, dtype_code
from rlxops_backends.kernels.index_ranges import Box, Walk
from rlxops_backends.kernels.plans import Plan, Slot, skew_of

# Mesa 22 silently ends an invocation after 65,535 loop trips. One invocation makes up to four
# results, in nested loops.
MOST_TAPS = 1024
NO_WINDOW = Window(1, 1, 1, 0, 0)


class Axis(NamedTuple):
    length: int
    outputs: int
    window: Window = NO_WINDOW
    # The coordinates whose taps the finish counts.
    counted: range = range(1)


class Fold(NamedTuple):
    """The input is `batch` blocks. The axes are in the order of the result's memory."""

    batch: int
    axes: tuple[Axis, ...]


def add(
    plan: Plan, kernel: Kernel, fold: Fold, steps: Sequence[int], source: Slot, result: Slot
) -> None:
    """`steps` are the input's strides, the batch's first.

    A window that is too long, or lies in several buffers, takes several launches.
    """
    kernel = kernel._replace(window_axes=len(fold.axes))
    shape = [fold.batch, *(axis.outputs for axis in fold.axes)]
    strides = [steps[0], *(a.window.stride * s for a, s in zip(fold.axes, steps[1:], strict=True))]
    dense = Walk(index_ranges.dense_strides(shape), result.segment)
    taps = min(MOST_TAPS, math.prod(axis.window.kernel for axis in fold.axes))
    most = min(plan.most_results(kernel, taps), plan.segment_bytes // TOTAL.itemsize)
    constants = {
        "dtype": dtype_code(source.dtype),
        "lead": source.lead,
        "batch_step": steps[0],
    }
    carry = None
    for box in index_ranges.split(shape, [dense, Walk(strides, source.segment)], most, len(shape)):
        parts = list(_parts(fold, box, steps, source)) or [(0, {})]
        if len(parts) > 1 and not carry:
            carry = plan.temporary(min(most, result.size), TOTAL)
        shared, first = constants | _windows(fold, box, steps), dense.offset(box.starts)
        chosen = kernel
        if len(parts) == 1 and plan.widens(kernel, box.size * taps):
            chosen = kernel._replace(wide=_across_channels(fold, box, steps, source, result, first))
        for index, (segment, part) in enumerate(parts):
            values = shared | part | {"resumes": index > 0, "suspends": index < len(parts) - 1}
            blocks = {"input_0": (source.position, segment)}
            if carry:
                blocks["carry"], values["carry_offset"] = (carry.position, 0), carry.lead
            plan.launch(chosen, values, blocks, result, first, box.size, taps)


def _across_channels(
    fold: Fold, box: Box, steps: Sequence[int], source: Slot, result: Slot, first: int
) -> Wide | None:
    """Where the innermost axis has no window, neighbouring results read neighbouring elements."""
    lanes = widening.lanes_for([source.dtype, result.dtype])
    numbers = [*steps[:-1], source.lead, source.segment, box.starts[-1], box.extents[-1]]
    numbers.append(skew_of(result, first, lanes))
    if fold.axes[-1].window != NO_WINDOW or steps[-1] != 1 or any(n % lanes for n in numbers):
        return None
    read, written = (Source(dtype_code(each.dtype), "vector") for each in (source, result))
    return Wide(lanes, 0, (read,), written)


def _clamped(coordinate: int) -> int:
    return min(max(coordinate, 0), WORD_MASK)


def _origins(fold: Fold, box: Box) -> list[int]:
    """Where the box's first window starts on each axis, which may be in the padding."""
    starts = zip(fold.axes, box.starts[1:], strict=True)
    return [start * axis.window.stride - axis.window.pad_before for axis, start in starts]


def _windows(fold: Fold, box: Box, steps: Sequence[int]) -> dict[str, int]:
    values: dict[str, int] = {}
    for index, (axis, origin) in enumerate(zip(fold.axes, _origins(fold, box), strict=True)):
        fields = {
            "outputs": box.extents[index + 1],
            "stride": axis.window.stride,
            "dilation": axis.window.dilation,
            "step": steps[index + 1],
            "counted_taps": axis.window.kernel,
            "counted_low": _clamped(axis.counted.start - origin),
            "counted_high": _clamped(axis.counted.stop - origin),
        }
        values |= {f"{name}_{index}": value for name, value in fields.items()}
    return values


def _parts(
    fold: Fold, box: Box, steps: Sequence[int], source: Slot
) -> Iterator[tuple[int, dict[str, int]]]:
    """For each launch: a segment of the input, and the taps to take from it."""
    dilations = [axis.window.dilation for axis in fold.axes]
    spreads = [(n - 1) * a.window.stride for a, n in zip(fold.axes, box.extents[1:], strict=True)]
    origins, taps = [], []
    for axis, origin, spread in zip(fold.axes, _origins(fold, box), spreads, strict=True):
        # Leaves out the taps that are padding in every window.
        dilation = axis.window.dilation
        first = max(0, -((origin + spread) // dilation))
        stop = min(axis.window.kernel, -((origin - axis.length) // dilation))
        origins.append(origin + first * dilation)
        taps.append(max(0, stop - first))
    inputs = Walk(steps, source.segment)
    walk = Walk([d * step for d, step in zip(dilations, steps[1:], strict=True)], source.segment)
    for part in index_ranges.split(taps, [walk], MOST_TAPS, len(taps)):
        values, corner, nearest, farthest = {}, [], [], []
        for index, axis in enumerate(fold.axes):
            low = origins[index] + part.starts[index] * dilations[index]
            high = low + spreads[index] + (part.extents[index] - 1) * dilations[index]
            values[f"taps_{index}"] = part.extents[index]
            values[f"low_{index}"] = _clamped(-low)
            values[f"high_{index}"] = _clamped(axis.length - low)
            corner.append(low)
            nearest.append(max(low, 0))
            farthest.append(min(high, axis.length - 1))
        batch = box.starts[0]
        first = inputs.offset([batch, *nearest]) // source.segment
        last = inputs.offset([batch + box.extents[0] - 1, *farthest]) // source.segment
        for segment in range(first, last + 1):
            offset = inputs.offset([batch, *corner]) - segment * source.segment
            elements = min(source.segment, source.size - segment * source.segment)
            yield segment, values | {"offset": offset, "elements": elements}
