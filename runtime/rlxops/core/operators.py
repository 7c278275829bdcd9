"""Python's operators for DeviceArray. Each means what it does in NumPy, and in fused text."""

import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from rlxops.base.dtypes import is_float

_Method = Callable[[Any, Any], Any]
_Work = Callable[..., Any]


class Calls(Protocol):
    """What the operators need of the public API, which needs DeviceArray in its turn."""

    def built_in(self, kind: str, op: str, /, *operands: Any, out: Any = None) -> Any: ...

    def fused(self, text: str, *operands: Any, out: Any = None) -> Any: ...

    def as_in_numpy(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any: ...

    def numpy_function(
        self, function: Any, args: Sequence[Any], named: Mapping[str, Any]
    ) -> Any: ...

    def rearranged(self, array: Any, change: Callable[[Any], Any]) -> Any: ...

    def indexed(self, array: Any, index: Any) -> Any: ...

    def reshaped(self, array: Any, shape: Sequence[Any]) -> Any: ...

    def rows(self, array: Any) -> Iterator[Any]: ...

    def exported(self, array: Any, *options: Any) -> Any: ...

    def dlpack_device(self, array: Any) -> tuple[int, int]: ...


def _call(kind: str, op: str, *operands: Any, out: Any = None) -> Any:
    return Operators.calls.built_in(kind, op, *operands, out=out)


def _sign(sign: str, op: str = "", is_the_op: Callable[[str], bool] = lambda kinds: False) -> _Work:
    """Where the operands' kinds make the sign mean `op`, no fused text needs to be read."""

    def work(a: Any, b: Any, out: Any) -> Any:
        if is_the_op(_kind(a) + _kind(b)):
            return _call("binary", op, a, b, out=out)
        return Operators.calls.fused(f"a {sign} b", a, b, out=out)

    return work


def _has_a_float(kinds: str) -> bool:
    return "f" in kinds


def _has_one_kind_of_integer(kinds: str) -> bool:
    """A signed integer and a uint64 would meet as floats."""
    return set(kinds) <= set("bin") or set(kinds) <= set("bun")


def _kind(value: Any) -> str:
    """NumPy's letter, `n` for a Python integer, or `?` where it is not plain to see."""
    if isinstance(dtype := getattr(value, "dtype", None), np.dtype):
        return "f" if is_float(dtype) else dtype.kind
    return {int: "n", float: "f"}.get(type(value), "?")


def _method(work: _Work, reflected: bool = False, in_place: bool = False) -> _Method:
    def method(self: Any, other: Any) -> Any:
        is_array = hasattr(other, "__array__") or hasattr(other, "__dlpack__")
        if not is_array and not isinstance(other, numbers.Number | list | tuple):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        return work(*operands, out=self if in_place else None)

    return method


def _forms(work: _Work) -> tuple[_Method, _Method, _Method]:
    return _method(work), _method(work, reflected=True), _method(work, in_place=True)


def _binary(op: str) -> _Work:
    return functools.partial(_call, "binary", op)


def _compare(op: str) -> _Work:
    return functools.partial(_call, "compare", op)


# By the name of NumPy's ufunc.
OF_TWO = {
    "add": _binary("add"),
    "subtract": _binary("sub"),
    "multiply": _binary("mul"),
    "divide": _sign("/", "div", _has_a_float),
    "floor_divide": _sign("//"),
    "remainder": _sign("%"),
    "power": _sign("**", "pow", _has_a_float),
    "bitwise_and": _sign("&", "bit_and", _has_one_kind_of_integer),
    "bitwise_or": _sign("|", "bit_or", _has_one_kind_of_integer),
    "bitwise_xor": _sign("^", "bit_xor", _has_one_kind_of_integer),
    "left_shift": _sign("<<", "shl", _has_one_kind_of_integer),
    "right_shift": _sign(">>", "shr", _has_one_kind_of_integer),
    "equal": _compare("eq"),
    "not_equal": _compare("ne"),
    "less": _compare("lt"),
    "less_equal": _compare("le"),
    "greater": _compare("gt"),
    "greater_equal": _compare("ge"),
}


class Operators:
    __slots__ = ()
    # Set when rlxops is imported.
    calls: ClassVar[Calls]

    __add__, __radd__, __iadd__ = _forms(OF_TWO["add"])
    __sub__, __rsub__, __isub__ = _forms(OF_TWO["subtract"])
    __mul__, __rmul__, __imul__ = _forms(OF_TWO["multiply"])
    __truediv__, __rtruediv__, __itruediv__ = _forms(OF_TWO["divide"])
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms(OF_TWO["floor_divide"])
    __mod__, __rmod__, __imod__ = _forms(OF_TWO["remainder"])
    __pow__, __rpow__, __ipow__ = _forms(OF_TWO["power"])
    __and__, __rand__, __iand__ = _forms(OF_TWO["bitwise_and"])
    __or__, __ror__, __ior__ = _forms(OF_TWO["bitwise_or"])
    __xor__, __rxor__, __ixor__ = _forms(OF_TWO["bitwise_xor"])
    __lshift__, __rlshift__, __ilshift__ = _forms(OF_TWO["left_shift"])
    __rshift__, __rrshift__, __irshift__ = _forms(OF_TWO["right_shift"])

    __eq__, __ne__ = _method(OF_TWO["equal"]), _method(OF_TWO["not_equal"])
    __lt__, __le__ = _method(OF_TWO["less"]), _method(OF_TWO["less_equal"])
    __gt__, __ge__ = _method(OF_TWO["greater"]), _method(OF_TWO["greater_equal"])
    __hash__ = object.__hash__

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __neg__(self) -> Any:
        return _call("unary", "neg", self)

    def __pos__(self) -> Any:
        """A new array, as in NumPy."""
        return _call("binary", "max", self, self)

    def __abs__(self) -> Any:
        return _call("unary", "abs", self)

    def __invert__(self) -> Any:
        return self.calls.fused("~a", self)
