"""What a Dask worker does: a call on one block, and the joining of the blocks' totals."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops import _cpu_calls, _dispatch, _reductions, _short_way
from rlxops._call import Call, Window
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import FLOAT32, FLOAT64, DType, is_float
from rlxops.base.ops import REDUCE, Op
from rlxops.base.totals import TOTAL, part_of
from rlxops.core.operands import Array, Shape, as_array
from rlxops.errors import DTypeError, ShapeError


class Part(NamedTuple):
    """Unfinished totals. Their first axis has one row, or none if no element went into them."""

    totals: Array
    # The elements in each total.
    elements: int


class Task:
    """`constants` has None for each input that comes as a block."""

    def __init__(
        self,
        call: Call,
        constants: Sequence[Array | None],
        reduced: Sequence[tuple[int, ...]],
        split: Sequence[bool],
        device: DeviceLike,
    ) -> None:
        self._call, self._constants, self._device = call._replace(inputs=[]), constants, device
        self._reduced, self._split = reduced, split
        # Which axes of each input span the call, as opposed to being broadcast.
        self._spans = [[extent != 1 for extent in array.shape] for array in call.inputs]
        self._dtypes = [array.dtype for array in call.inputs]
        self._op = call.op if call.op and call.axes else REDUCE.find("sum")
        if any(split) and not self._op.info.partial:
            raise ShapeError(
                f"the {self._op.name} of several chunks cannot be joined, since no op of the spec "
                "is its formula without the finish; rechunk the reduced axes into one"
            )

    def __call__(self, *blocks: Any) -> list[Array | Part]:
        given = iter(blocks)
        inputs = [
            as_array(next(given), "a block") if constant is None else constant
            for constant in self._constants
        ]
        for block, declared in zip(inputs, self._dtypes, strict=True):
            if not (is_float(declared) or np.can_cast(block.dtype, declared)):
                raise DTypeError(
                    f"a block has dtype {block.dtype}, but its Dask array declares {declared}; "
                    "correct the dtype= or meta= that it was made with"
                )
        call = self._call._replace(inputs=inputs)
        shape = self._shape_of(call)
        shapes = tuple(_result_shape(call, shape, axes) for axes in self._reduced)
        counts = [math.prod(shape[axis] for axis in axes) for axes in self._reduced]
        call = call._replace(result_shapes=shapes)
        if not any(self._split):
            _reductions.reduced(self._op, shape, call.axes, keepdims=True)
            return _dispatch.run(call, None, self._device)
        return [self._share(call, index, count) for index, count in enumerate(counts)]

    def _share(self, call: Call, index: int, count: int) -> Array | Part:
        """One of two gradients may need no joining although the other does."""
        call = call._replace(result_shapes=(call.result_shapes[index],), first_result=index)
        if not self._split[index]:
            whole: Array = _dispatch.run(call, None, self._device)[0]
            return whole
        call = self._unfinished(call)
        if not count:
            return Part(np.empty((0, *call.result_shapes[0]), call.result_dtype), 0)
        return Part(_dispatch.run(call, None, self._device)[0][None], count)

    def _shape_of(self, call: Call) -> Shape:
        """Where lengths were unknown, a block of one element must not pass for a broadcast."""
        shape = call.shape
        for array, spans in zip(call.inputs, self._spans, strict=True):
            extents = zip(array.shape, shape[len(shape) - array.ndim :], spans, strict=True)
            if any(own != whole and is_spanning for own, whole, is_spanning in extents):
                listed = " and ".join(str(each.shape) for each in call.inputs)
                raise ShapeError(f"blocks of shapes {listed} do not line up")
        return shape

    def _unfinished(self, call: Call) -> Call:
        """Gives totals as wide as those that the device keeps within one call."""
        dtype = call.result_dtype
        if is_float(dtype) and self._op.info.linear:
            call = call._replace(result_dtype=TOTAL, part="")
            if call.name == "binary_backward":
                # The library then computes in dy's dtype.
                a, b, dy = call.inputs
                computed = FLOAT64 if dtype == FLOAT64 else FLOAT32
                with np.errstate(over="ignore"):
                    return call._replace(inputs=[a, b, dy.astype(computed, copy=False)])
        elif is_float(dtype) and self._op.info.ulp:
            dtype = FLOAT64 if dtype == FLOAT64 or _short_way.means_cpu(self._device) else FLOAT32
            call = call._replace(
                result_dtype=dtype, dtype=call.dtype if call.name == "fused" else dtype
            )
        return call._replace(op=self._partial_op) if call.axes else call

    @property
    def _partial_op(self) -> Op:
        return REDUCE.find(self._op.info.partial)

    def merge(self, parts: Any, **_: object) -> Part:
        totals, counts = zip(*_leaves(parts), strict=True)
        rows = np.concatenate(totals)
        if len(rows) > 1:
            rows = _down_rows(self._partial_op, rows, _widest(rows.dtype))[None]
        return Part(rows, sum(counts))

    def finish(self, parts: Any, **_: object) -> Array:
        rows, count = self.merge(parts)
        dtype, part = self._call.result_dtype, self._call.part
        if not count and not self._op.info.allows_empty:
            raise ShapeError(f"the {self._op.name} of no elements is undefined")
        if part:
            return part_of(_down_rows(self._op, rows, TOTAL), part, dtype)
        if not count or self._op.name == self._op.info.partial:
            return _down_rows(self._op, rows, dtype)
        # The op's own finish, on a window in which all but the total is padding that counts.
        column = rows[0][..., None]
        call = Call("pool", self._op, [column], dtype, dtype, (column.shape,))
        call = call._replace(windows=(Window(count, 1, 1, 0, count - 1),), count_include_pad=True)
        return _cpu_calls.run(call, [None])[0][..., 0]


def _result_shape(call: Call, shape: Shape, axes: tuple[int, ...]) -> Shape:
    if count := len(call.windows):
        return shape[:-count] + call.result_shapes[0][-count:]
    return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))


def _widest(dtype: DType) -> DType:
    return FLOAT64 if is_float(dtype) and dtype != TOTAL else dtype


def _down_rows(op: Op, rows: Array, dtype: DType) -> Array:
    call = Call("reduce", op, [rows], dtype, dtype, (rows.shape[1:],), axes=(0,))
    return _cpu_calls.run(call, [None])[0]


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
