"""NumPy's protocols, and an array's usual methods, for a class that can make one NumPy call."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def _method(name: str) -> Callable[..., Any]:
    def method(self: "NumpyMethods", /, *args: Any, **named: Any) -> Any:
        return self._as_in_numpy(name, (self, *args), named)

    method.__name__, method.__doc__ = name, f"As numpy.{name}."
    return method


class NumpyMethods:
    __slots__ = ()

    def _as_in_numpy(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def __array_ufunc__(self, ufunc: Any, method: str, /, *args: Any, **named: Any) -> Any:
        if method != "__call__" or ufunc.nout != 1 or ufunc.signature:
            return NotImplemented
        return self._as_in_numpy(ufunc.__name__, args, named)

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        return self._as_in_numpy(function.__name__, args, named)

    def astype(self, dtype: Any) -> Any:
        """As `rlxops.cast`, so a float that an integer cannot hold saturates."""
        return self._as_in_numpy("cast", (self,), {"dtype": dtype})

    sum, mean, prod, max, min = map(_method, ("sum", "mean", "prod", "max", "min"))
    var, std, argmax, argmin = map(_method, ("var", "std", "argmax", "argmin"))
    cumsum, clip, round = map(_method, ("cumsum", "clip", "round"))
