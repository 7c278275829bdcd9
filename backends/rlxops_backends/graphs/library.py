"""What a graph back end says of its library. It holds no op's math, only the library's names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from rlxops.base.dtypes import DType
from rlxops.core.operands import Array, Shape

# One of the library's values. It has a `shape`.
Tensor: TypeAlias = Any


class Library(NamedTuple):
    name: str
    # Elementwise, with NumPy's broadcasting, by the primitives' names. `div` takes floats, and
    # `quotient` integers that are not negative. A shift's count is in range. `rounded` keeps a
    # compiler from regrouping. A library without `bitcast` also lists the C library's functions.
    ops: Mapping[str, Callable[..., Tensor]]
    constant: Callable[[Array], Tensor]
    # As C converts. A float is in the integer's range.
    convert: Callable[[Tensor, DType], Tensor]
    # With this, ops are lowered from their kernels, and otherwise from their formulas.
    bitcast: Callable[[Tensor, DType], Tensor] | None
    reshape: Callable[[Tensor, Shape], Tensor]
    broadcast: Callable[[Tensor, Shape], Tensor]
    transpose: Callable[[Tensor, Sequence[int]], Tensor]
    # These two work on the middle one of three axes.
    slice: Callable[[Tensor, range], Tensor]
    concatenate: Callable[[Sequence[Tensor]], Tensor]
    # Along the first axis, by a tensor of int32 that are in range.
    take: Callable[[Tensor, Tensor], Tensor]
