"""Python's operators for DeviceArray. Each means what the op of its name does."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from rlxops._dtypes import DType

_Method = Callable[[Any, Any], Any]


def _call(kind: str, op: str, *operands: Any, out: Any = None) -> Any:
    # Late, since the calls import DeviceArray.
    from rlxops import _elementwise

    return getattr(_elementwise, kind)(op, *operands, out=out)


def _method(kind: str, op: str, reflected: bool = False, in_place: bool = False) -> _Method:
    def method(self: Any, other: Any) -> Any:
        is_array = hasattr(other, "__array__") or hasattr(other, "__dlpack__")
        if not is_array and not isinstance(other, numbers.Number | list | tuple):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        return _call(kind, op, *operands, out=self if in_place else None)

    return method


def _forms(op: str) -> tuple[_Method, _Method, _Method]:
    return (
        _method("binary", op),
        _method("binary", op, reflected=True),
        _method("binary", op, in_place=True),
    )


class Operators:
    __slots__ = ()

    __add__, __radd__, __iadd__ = _forms("add")
    __sub__, __rsub__, __isub__ = _forms("sub")
    __mul__, __rmul__, __imul__ = _forms("mul")
    __truediv__, __rtruediv__, __itruediv__ = _forms("div")
    __mod__, __rmod__, __imod__ = _forms("mod")
    __pow__, __rpow__, __ipow__ = _forms("pow")
    __and__, __rand__, __iand__ = _forms("bit_and")
    __or__, __ror__, __ior__ = _forms("bit_or")
    __xor__, __rxor__, __ixor__ = _forms("bit_xor")
    __lshift__, __rlshift__, __ilshift__ = _forms("shl")
    __rshift__, __rrshift__, __irshift__ = _forms("shr")

    __eq__, __ne__ = _method("compare", "eq"), _method("compare", "ne")
    __lt__, __le__ = _method("compare", "lt"), _method("compare", "le")
    __gt__, __ge__ = _method("compare", "gt"), _method("compare", "ge")
    __hash__ = object.__hash__

    def __neg__(self) -> Any:
        return _call("unary", "neg", self)

    def __pos__(self) -> Any:
        """A new array, as in NumPy."""
        return _call("binary", "max", self, self)

    def __abs__(self) -> Any:
        return _call("unary", "abs", self)

    def __invert__(self: Any) -> Any:
        dtype: DType = self.dtype
        return _call("binary", "bit_xor", self, np.asarray(-1).astype(dtype))
