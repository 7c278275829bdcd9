"""Plans the passes that a pool's indices and its gradient are made of."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlxops.base.dtypes import element_of
from rlxops.base.ops import REDUCE
from rlxops.base.totals import TOTAL
from rlxops.errors import DeviceError
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.arguments import FOLD_AXES
from rlxops_backends.kernels.description import WORD_MASK, dtype_code, kernel_for
from rlxops_backends.kernels.folds import MOST_TAPS, Axis, Fold
from rlxops_backends.kernels.index_ranges import Box, Walk
from rlxops_backends.kernels.plans import Plan, Slot
from rlxops_codegen.program.nodes import COUNTS, PLACES, SPREAD, TAPS

_MOST_ELEMENTS = 2**31 - 1


def add(plan: Plan, gather: str, fold: Fold, inputs: Sequence[Slot], result: Slot) -> None:
    padded = (a.window.pad_before + a.length + a.window.pad_after for a in fold.axes)
    if (size := max(*padded, *(each.size for each in (*inputs, result)))) > _MOST_ELEMENTS:
        raise DeviceError(
            f"on {plan.device}, a pool's indices and gradient take arrays and padded axes of at "
            f"most {_MOST_ELEMENTS:,} elements, but here one has {size:,}"
        )
    _Gather(plan, gather, fold, inputs, result).add()


def _room(axis: Axis) -> int:
    return axis.window.taps_in(axis.length)


def _holders(axis: Axis) -> int:
    """The most windows that can span one element."""
    kernel, stride, dilation, *_ = axis.window
    return min(axis.outputs, (kernel - 1) * dilation // stride + 1)


class _Gather(NamedTuple):
    plan: Plan
    gather: str
    fold: Fold
    inputs: Sequence[Slot]
    result: Slot

    @property
    def _taps_of_input(self) -> int:
        """How many values a spread has for each window."""
        windows = self.fold.batch * math.prod(axis.outputs for axis in self.fold.axes)
        return self.inputs[0].size // windows if self.gather == SPREAD else 1

    def add(self) -> None:
        plan, gather, (batch, axes), inputs, result = self
        if not result.size:
            return
        kernel = kernel_for(plan.label, "pool", REDUCE.find("sum"), element_of(result.dtype), 0)
        loaded = tuple(element_of(each.dtype) for each in inputs)
        kernel = kernel._replace(shape="gather", gather=gather, inputs=len(inputs), loaded=loaded)
        shape = [1 if gather == COUNTS else batch]
        shape += [axis.length if gather == SPREAD else axis.outputs for axis in axes]
        shape += [math.prod(map(_room, axes))] * (gather == TAPS)
        turns = [
            {PLACES: _room(axis), SPREAD: min(axis.window.kernel, _holders(axis))}.get(gather, 1)
            for axis in axes
        ]
        parts = list(index_ranges.split(turns, [], MOST_TAPS, FOLD_AXES))
        most = min(plan.most_results(kernel, parts[0].size), plan.segment_bytes // TOTAL.itemsize)
        # The places' second input lies as the result does.
        alike = [result, inputs[1]] if gather == PLACES else [result]
        walks = [Walk(index_ranges.dense_strides(shape), each.segment) for each in alike]
        constants, carry = self._constants(), None
        for box in index_ranges.split(shape, walks, most, len(shape)):
            first = walks[0].offset(box.starts)
            launches = list(itertools.product(self._pieces(box), parts))
            if len(launches) > 1 and not carry:
                carry = plan.temporary(min(most, result.size), TOTAL)
            for turn, (piece, part) in enumerate(launches):
                values = constants | {"first": first, "offset": piece.start, "elements": len(piece)}
                values |= {"resumes": turn > 0, "suspends": turn < len(launches) - 1}
                for index, (start, extent) in enumerate(zip(*part, strict=True)):
                    values |= {f"turn_{index}": start, f"taps_{index}": extent}
                blocks = {}
                for index, each in enumerate(inputs):
                    name, at = (
                        f"input_{index}",
                        first if index and gather == PLACES else piece.start,
                    )
                    blocks[name], found = each.find(at)
                    values |= {
                        f"{name}_dtype": dtype_code(each.dtype),
                        f"{name}_offset": at - found,
                    }
                if carry:
                    blocks["carry"], values["carry_offset"] = (carry.position, 0), carry.lead
                plan.launch(kernel, values, blocks, result, first, box.size, part.size)

    def _constants(self) -> dict[str, int]:
        axes = self.fold.axes
        values = {"batch_step": math.prod(axis.length for axis in axes)}
        values["has_taps"] = self._taps_of_input > 1
        for index, axis in enumerate(axes):
            kernel, stride, dilation, before, _ = axis.window
            fields = {
                "length": axis.length,
                "outputs": axis.outputs,
                "stride": min(stride, WORD_MASK),
                "dilation": dilation,
                "room": _room(axis),
                "by_taps": kernel < _holders(axis),
                "low": before,
                "high": before + axis.length,
                "counted_taps": kernel,
                "counted_low": before + axis.counted.start,
                "counted_high": before + axis.counted.stop,
            }
            values |= {f"{name}_{index}": value for name, value in fields.items()}
        return values

    def _pieces(self, box: Box) -> list[range]:
        """The offsets that the box may read, cut where an input goes on in another buffer."""
        if self.gather == COUNTS:
            return [range(0)]
        axes, is_spread, taps = self.fold.axes, self.gather == SPREAD, self._taps_of_input
        shape = [self.fold.batch, *(axis.outputs if is_spread else axis.length for axis in axes)]
        walk = Walk(index_ranges.dense_strides([*shape, taps]), 0)
        nearest, farthest = zip(*self._reach(box), strict=True)
        start, stop = walk.offset(nearest), walk.offset(farthest) + taps
        cuts = {start, max(stop, start + 1)}
        for each in self.inputs if is_spread else self.inputs[:1]:
            cuts.update(range((start // each.segment + 1) * each.segment, stop, each.segment))
        return list(itertools.starmap(range, itertools.pairwise(sorted(cuts))))

    def _reach(self, box: Box) -> Iterator[tuple[int, int]]:
        """The first and the last coordinate that it reads, on each axis."""
        yield box.starts[0], box.starts[0] + box.extents[0] - 1
        for axis, first, extent in zip(
            self.fold.axes, box.starts[1:], box.extents[1:], strict=False
        ):
            kernel, stride, dilation, before, _ = axis.window
            span, last = (kernel - 1) * dilation, first + extent - 1
            if self.gather == SPREAD:
                ends, count = (
                    ((first + before - span) // stride, (last + before) // stride),
                    axis.outputs,
                )
            else:
                ends, count = (first * stride - before, last * stride - before + span), axis.length
            low, high = (min(max(end, 0), count - 1) for end in ends)
            yield low, high
