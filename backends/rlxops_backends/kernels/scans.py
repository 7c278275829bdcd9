"""Plans a scan: the totals of short blocks, the scan of those, and then each block's own."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.dtypes import of_element
from rlxops.base.ops import REDUCE
from rlxops.base.totals import TOTAL
from rlxops.core.operands import Shape
from rlxops.errors import DeviceError
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.description import SCAN_BLOCK, Kernel, dtype_code, kernel_for
from rlxops_backends.kernels.index_ranges import Box, Walk
from rlxops_backends.kernels.plans import Plan, Slot
from rlxops_codegen.expr import rows
from rlxops_codegen.program.graph import Node

# With these, the offsets of one launch differ by less than 2^32.
_MOST_RESULTS, _FARTHEST = 1 << 25, 1 << 31


class Extents(NamedTuple):
    outer: int
    length: int
    inner: int


def extents_around(shape: Shape, axes: Sequence[int]) -> Extents:
    """The axes are neighbours, but for some of one element."""
    first, stop = min(axes, default=0), max(axes, default=-1) + 1
    return Extents(*map(math.prod, (shape[:first], shape[first:stop], shape[stop:])))


def add(plan: Plan, node: Node, extents: Extents, source: Slot, result: Slot) -> None:
    _, length, inner = extents
    if not math.prod(extents):
        return
    if max(length, min(length, SCAN_BLOCK) * inner) > _FARTHEST:
        raise DeviceError(
            f"on {plan.device}, a scan has at most 2**31 steps, and {SCAN_BLOCK} of them span at "
            f"most 2**31 elements, but here {length:,} steps are {inner:,} elements apart"
        )
    kernel = kernel_for(plan.label, "reduce", REDUCE.find(node.label), node.type, 2)
    _Level(plan, kernel._replace(shape="scan"), extents, node.operation == rows.SUFFIX).scan(
        source, result
    )


class _Level(NamedTuple):
    plan: Plan
    kernel: Kernel
    extents: Extents
    is_reversed: bool

    def scan(self, source: Slot, result: Slot) -> None:
        before, blocks = None, self.extents._replace(length=-(-self.extents.length // SCAN_BLOCK))
        if blocks.length > 1:
            dtype = TOTAL if self.kernel.linear else of_element(self.kernel.element)
            totals, before = (self.plan.temporary(math.prod(blocks), dtype) for _ in range(2))
            self._add(source, totals, SCAN_BLOCK, None)
            self._replace(extents=blocks).scan(totals, before)
        self._add(source, result, 1, before)

    def _add(self, source: Slot, result: Slot, span: int, before: Slot | None) -> None:
        """Each result stands for `span` elements, and joins its block up to the last of those."""
        plan, (outer, length, inner), carry = self.plan, self.extents, None
        kernel = self.kernel._replace(
            merges=source.dtype == TOTAL,
            narrows=self.kernel.element == "f64" and result.dtype.itemsize < 8,
        )
        shape, blocks = (outer, -(-length // span), inner), -(-length // SCAN_BLOCK)
        most = min(plan.most_results(kernel, SCAN_BLOCK), plan.segment_bytes // TOTAL.itemsize)
        most, dense = (
            min(most, _MOST_RESULTS),
            Walk(index_ranges.dense_strides(shape), result.segment),
        )
        for box in index_ranges.split(shape, [dense], most, len(shape)):
            first, stop = self._blocks(box, shape[1], span)
            taps = range(first * SCAN_BLOCK, min(length, stop * SCAN_BLOCK))
            parts = [self._parts("input_0", source, length, box, taps)]
            if before:
                parts.append(
                    self._parts("input_1", before, blocks, box, range(max(0, first - 1), stop))
                )
            launches = list(itertools.zip_longest(*parts))
            if len(launches) > 1 and not carry:
                carry = plan.temporary(min(most, result.size), TOTAL)
            values = {
                "taps": SCAN_BLOCK,
                "row_length": length,
                "blocks": blocks,
                "outputs": shape[1],
                "span": span,
                "inner": inner,
                "is_reversed": self.is_reversed,
                "finishes": result.dtype != TOTAL,
                "start": box.starts[1],
                "extent_0": box.extents[2],
                "extent_1": box.extents[1],
                "carry_offset": carry.lead if carry else 0,
            }
            for turn, launch in enumerate(launches):
                own = values | {"resumes": turn > 0, "suspends": turn < len(launches) - 1}
                bound = {"carry": (carry.position, 0)} if carry else {}
                for name, binding, fields in filter(None, launch):
                    bound[name] = binding
                    own |= {f"{name}_{field}": value for field, value in fields.items()}
                offset = dense.offset(box.starts)
                plan.launch(kernel, own, bound, result, offset, box.size, SCAN_BLOCK)

    def _blocks(self, box: Box, outputs: int, span: int) -> tuple[int, int]:
        """Those that the box's results lie in, counted in the order of the scan."""
        first = outputs - box.starts[1] - box.extents[1] if self.is_reversed else box.starts[1]
        return first * span // SCAN_BLOCK, (first + box.extents[1] - 1) * span // SCAN_BLOCK + 1

    def _parts(
        self, name: str, array: Slot, length: int, box: Box, turns: range
    ) -> list[tuple[str, tuple[int, int], dict[str, int]]]:
        """For each of the array's buffers that holds some of these turns."""
        low, high = turns.start, turns.stop - 1
        low, high = (length - 1 - high, length - 1 - low) if self.is_reversed else (low, high)
        walk = Walk(index_ranges.dense_strides(self.extents._replace(length=length)), array.segment)
        (outer, _, inner), (outers, _, inners) = box
        first = walk.offset((outer, low, inner)) // array.segment
        last = walk.offset((outer + outers - 1, high, inner + inners - 1)) // array.segment
        return [
            (
                name,
                (array.position, segment),
                {
                    "dtype": dtype_code(array.dtype),
                    "lead": array.lead,
                    "offset": walk.offset((outer, 0, inner)) - segment * array.segment,
                    "elements": min(array.segment, array.size - segment * array.segment),
                },
            )
            for segment in range(first, last + 1)
        ]
