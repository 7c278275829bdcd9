"""The calls of rlxops behind a key, which is an activation's name or a fused function's recipe."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import torch

import rlxops
from rlxops import _elementwise
from rlxops._call import Call
from rlxops.base.dtypes import DType, is_float, parse
from rlxops.base.ops import UNARY
from rlxops.base.promotion import Rules

_REMEMBERED = 512


class Kernel(Protocol):
    """`values` has the inputs and then the params."""

    inputs: tuple[str, ...]
    params: dict[str, float]

    def plan(self, values: Sequence[Any]) -> Call: ...

    def forward(self, values: Sequence[Any]) -> Any: ...

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]: ...


class _Activation:
    def __init__(self, name: str, default: torch.dtype) -> None:
        op = UNARY.find(name)
        self._float = None if op.info.takes_integers else default
        self._name, self.inputs, self.params = name, op.family.args, op.info.params

    def _params(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.params, values[1:], strict=True))

    def plan(self, values: Sequence[Any]) -> Call:
        [x, *_] = values
        if self._float and not is_float(x.dtype):
            x = x.astype(_numpy_dtype(self._float))
        return _elementwise._plan(self._name, {"x": x}, "unary", self._params(values))

    def forward(self, values: Sequence[Any]) -> Any:
        [x, *_] = values
        if self._float and not x.is_floating_point() and not x.is_complex():
            x = x.to(self._float)
        return rlxops.unary(self._name, x, **self._params(values))

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]:
        return [rlxops.unary_backward(self._name, values[0], dy, **self._params(values))]


class _Expression:
    def __init__(self, recipe: str, default: torch.dtype, scalars: tuple[int, ...]) -> None:
        fused = rlxops.Fused(recipe)
        self.inputs, self.params = fused.inputs, fused.params
        self._names = (*self.inputs, *self.params)
        named = frozenset(self._names[place] for place in scalars)
        self._fused = fused._under(Rules(_numpy_dtype(default), named))

    def _named(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self._names, values, strict=True))

    def plan(self, values: Sequence[Any]) -> Call:
        # It brings the generator with it, which activations do without.
        from rlxops._fusion import plans

        return plans.plan(self._fused._forward, self._named(values))

    def forward(self, values: Sequence[Any]) -> Any:
        return self._fused(**self._named(values))

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]:
        names = [self._names[place] for place in wanted]
        gradients = self._fused.backward(dy, wrt=names, **self._named(values))
        return [gradients[name] for name in names]


def _numpy_dtype(dtype: torch.dtype) -> DType:
    return parse(str(dtype).removeprefix("torch."))


def find(key: str, scalars: tuple[int, ...] = ()) -> Kernel:
    """`scalars` are the places of the tensors that had no axes until vmap gave them one."""
    return _found(key, torch.get_default_dtype(), scalars)


@functools.lru_cache(_REMEMBERED)
def _found(key: str, default: torch.dtype, scalars: tuple[int, ...]) -> Kernel:
    return _Activation(key, default) if key.isidentifier() else _Expression(key, default, scalars)
