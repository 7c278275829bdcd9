"""An op or a fused function, as a function of JAX's arrays."""

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from rlxops._api import user_code
from rlxops.base.promotion import is_number
from rlxops.base.tracers import Tracer
from rlxops.errors import ArgumentError
from rlxops.jax import _primitive


class _Held(Tracer):
    def __init__(self, array: Any) -> None:
        self.array, self.shape = array, np.shape(array)
        self.dtype = jax.numpy.result_type(array)

    def __getitem__(self, index: Any) -> "_Held":
        return _Held(self.array[index])

    def reshape(self, shape: Sequence[int]) -> "_Held":
        return _Held(self.array.reshape(shape))

    def take_call(self, request: Any, options: Any, operands: Sequence[Any]) -> Any:
        given = (each.array if isinstance(each, _Held) else each for each in operands)
        found = _primitive.call(
            request, [v if is_number(v) else jax.numpy.asarray(v) for v in given]
        )
        return tuple(found) if request.gives_tuple else found[0]


def _held(value: Any) -> Any:
    return _Held(value) if isinstance(value, jax.Array | np.ndarray) else value


class Function:
    """It takes what `op` takes, but for `out` and `device`, and gives JAX's arrays."""

    def __init__(self, op: Callable[..., Any]) -> None:
        if not (hasattr(op, "recipe") or getattr(op, "__module__", "") == "rlxops"):
            raise ArgumentError("expected a function of rlxops, or what fuse or define returned")
        self.op, self.__doc__ = op, op.__doc__
        self.__name__: str = getattr(op, "__name__", getattr(op, "name", "fused"))
        self.__signature__ = inspect.signature(op)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        given, by_name = list(map(_held, args)), {k: _held(v) for k, v in named.items()}
        if not any(isinstance(each, _Held) for each in (*given, *by_name.values())):
            if not args:
                raise ArgumentError(f"{self.__name__} needs at least one array")
            given[0] = _Held(args[0])
        return self.op(*given, **by_name)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.op,)

    def __repr__(self) -> str:
        return f"<rlxops.jax function {self.__name__}>"


def fuse(source: str | Callable[..., Any]) -> Function:
    """`rlxops.fuse`, for JAX."""
    return Function(user_code.fuse(source))


def define(name: str, formula: str | None = None, **keys: Any) -> Function:
    """`rlxops.define`, for JAX."""
    return Function(user_code.define(name, formula, **keys))


def load(path: str | os.PathLike[str]) -> dict[str, Function]:
    """`rlxops.load`, for JAX."""
    return {name: Function(op) for name, op in user_code.load(path).items()}
