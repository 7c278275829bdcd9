"""What a Dask worker does: a call on one block, and the joining of the blocks' totals."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops._binding import axes
from rlxops._binding.dispatch import Dispatch, means_cpu
from rlxops._binding.shapes import broadcast
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import FLOAT32, FLOAT64, DType, is_float
from rlxops.base.ops import REDUCE
from rlxops.base.totals import TOTAL, part_of
from rlxops.core.bound import Bound, Pass, Reduction, Slot, Window, one_pass
from rlxops.core.operands import Array, Shape, as_array
from rlxops.core.policy import CPU
from rlxops.core.sessions import session_for
from rlxops.errors import DTypeError, ShapeError


class Part(NamedTuple):
    """Unfinished totals. Their first axis has one row, or none if no element went into them."""

    totals: Array
    # The elements in each total.
    elements: int


def taken_axes(each: Pass, index: int) -> tuple[int, ...]:
    """Those along which one of its outputs has a single element."""
    if each.reduction:
        return () if index else each.reduction.axes
    return () if each.outputs[index].shape == each.shape else each.row_axes or ()


class GatherTask:
    """One pass of a pool's indices or gradient, on blocks that hold whole planes."""

    def __init__(self, bound: Bound, each: Pass, device: DeviceLike) -> None:
        self._work, self._pass, self._device = bound.work, each, device
        self._dtype = bound.slots[each.outputs[0].slot].dtype

    def __call__(self, *blocks: Any) -> Array:
        each, arrays = self._pass, [as_array(block, "a block") for block in blocks]
        assert each.reduction is not None
        lead = arrays[0].shape[: len(each.shape) - len(each.reduction.windows)] if arrays else ()
        shape, result = (lead + own[len(lead) :] for own in (each.shape, each.outputs[0].shape))
        slots = [Slot(array.shape, array.dtype.newbyteorder("=")) for array in arrays]
        bound = one_pass(
            self._work, None, shape, slots, [Slot(result, self._dtype)], each.reduction
        )
        made: Array = Dispatch(bound).run(arrays, None, self._device)[0]
        return made


class Task:
    """One pass. `constants` has None for each input that comes as a block."""

    def __init__(
        self,
        bound: Bound,
        each: Pass,
        constants: Sequence[Array | None],
        is_split: bool,
        device: DeviceLike,
    ) -> None:
        self._work, self._pass, self._constants = bound.work, each, constants
        self._is_split, self._device = is_split, device
        self._declared = [bound.slots[view.slot].dtype for view in (*each.inputs, *each.unread)]
        self.dtypes = [bound.slots[view.slot].dtype for view in each.outputs]
        self._reduction = each.reduction or Reduction("sum")
        self._op = REDUCE.find(self._reduction.op)
        if is_split and not self._op.info.partial:
            raise ShapeError(
                f"the {self._op.name} of several chunks cannot be joined, since no op of the spec "
                "is its formula without the finish; rechunk the reduced axes into one"
            )

    def __call__(self, *blocks: Any) -> list[Array | Part]:
        given = iter(blocks)
        arrays = [
            as_array(next(given), "a block") if each is None else each for each in self._constants
        ]
        for block, declared in zip(arrays, self._declared, strict=True):
            if not (is_float(declared) or np.can_cast(block.dtype, declared)):
                raise DTypeError(
                    f"a block has dtype {block.dtype}, but its Dask array declares {declared}; "
                    "correct the dtype= or meta= that it was made with"
                )
        shape, reduction = self._shape_of(arrays), self._pass.reduction
        results = [
            Slot(axes.reduced(shape, taken_axes(self._pass, index), keepdims=True), dtype)
            for index, dtype in enumerate(self.dtypes)
        ]
        if reduction:
            results[0] = Slot(
                self._kept(shape), self._total_dtype() if self._is_split else self.dtypes[0]
            )
        if reduction and self._is_split:
            reduction = reduction._replace(op=self._op.info.partial, part="")
        elif reduction:
            axes.check_not_empty(self._op, shape, reduction.axes)
        count = math.prod(shape[axis] for axis in self._reduction.axes)
        if self._is_split and not count:
            totals, *others = [np.empty(*slot) for slot in results]
            return [Part(totals[None][:0], 0), *others]
        inputs = arrays[: len(self._pass.inputs)]
        slots = [Slot(array.shape, array.dtype.newbyteorder("=")) for array in inputs]
        bound = one_pass(
            self._work, self._pass.graph, shape, slots, results, reduction, self._pass.row_axes
        )
        first, *others = Dispatch(bound).run(inputs, None, self._device)
        return [Part(first[None], count) if self._is_split else first, *others]

    def _shape_of(self, arrays: Sequence[Any]) -> Shape:
        """Where lengths were unknown, a block of one element must not pass for a broadcast."""
        shape = broadcast({str(index): array.shape for index, array in enumerate(arrays)})
        for array, view in zip(arrays, (*self._pass.inputs, *self._pass.unread), strict=True):
            extents = zip(array.shape, shape[len(shape) - array.ndim :], view.shape, strict=True)
            if any(own != whole and declared != 1 for own, whole, declared in extents):
                listed = " and ".join(str(each.shape) for each in arrays)
                raise ShapeError(f"blocks of shapes {listed} do not line up")
        return shape

    def _kept(self, shape: Shape) -> Shape:
        if count := len(self._reduction.windows):
            return shape[:-count] + self._pass.outputs[0].shape[-count:]
        return axes.reduced(shape, self._reduction.axes, keepdims=True)

    def _total_dtype(self) -> DType:
        """As wide as what the device keeps within one call."""
        dtype = self.dtypes[0]
        if is_float(dtype) and self._op.info.linear:
            return TOTAL
        if is_float(dtype) and self._op.info.ulp:
            return FLOAT64 if dtype == FLOAT64 or means_cpu(self._device) else FLOAT32
        return dtype

    def merge(self, parts: Any, **_: object) -> Part:
        totals, counts = zip(*_leaves(parts), strict=True)
        rows = np.concatenate(totals)
        if len(rows) > 1:
            rows = self._down_rows(self._op.info.partial, rows, _widest(rows.dtype))[None]
        return Part(rows, sum(counts))

    def finish(self, parts: Any, **_: object) -> Array:
        (rows, count), name, dtype = self.merge(parts), self._op.name, self.dtypes[0]
        if not count and not self._op.info.allows_empty:
            raise ShapeError(f"the {name} of no elements is undefined")
        if part := self._reduction.part:
            return part_of(self._down_rows(name, rows, TOTAL), part, dtype)
        if not count or name == self._op.info.partial:
            return self._down_rows(name, rows, dtype)
        # The op's own finish, on a window in which all but the total is padding that counts.
        column, window = rows[0, ..., None], Window(count, 1, 1, 0, count - 1)
        return self._reduced(
            column, Reduction(name, (), (window,), True), Slot(column.shape, dtype)
        )[..., 0]

    def _down_rows(self, op: str, rows: Array, dtype: DType) -> Array:
        return self._reduced(rows, Reduction(op, (0,)), Slot((1, *rows.shape[1:]), dtype))[0, ...]

    def _reduced(self, array: Array, reduction: Reduction, result: Slot) -> Array:
        bound = one_pass(
            self._work, None, array.shape, [Slot(array.shape, array.dtype)], [result], reduction
        )
        made: Array = session_for(CPU).prepare(bound).run([array], [None], False)[0]
        return made


def _widest(dtype: DType) -> DType:
    return FLOAT64 if is_float(dtype) and dtype != TOTAL else dtype


def _leaves(nested: Any) -> Iterator[Part]:
    if isinstance(nested, list):
        for each in nested:
            yield from _leaves(each)
    else:
        yield nested


def pick(index: int, results: Sequence[Any]) -> Any:
    return results[index]


def unchanged(part: Part, **_: object) -> Part:
    return part
