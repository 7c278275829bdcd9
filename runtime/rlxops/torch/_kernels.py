"""The calls of rlxops behind a key, which is an activation's name or a fused function's recipe."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import rlxops
from rlxops import _elementwise
from rlxops._call import Call
from rlxops._ops import UNARY

_REMEMBERED = 512


class Kernel(Protocol):
    """`values` has the inputs and then the params."""

    inputs: tuple[str, ...]
    params: dict[str, float]

    def plan(self, values: Sequence[Any]) -> Call: ...

    def forward(self, values: Sequence[Any]) -> Any: ...

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]: ...


class _Activation:
    def __init__(self, name: str) -> None:
        op = UNARY.find(name)
        self._name, self.inputs, self.params = name, op.family.args, op.info.params

    def _params(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.params, values[1:], strict=True))

    def plan(self, values: Sequence[Any]) -> Call:
        return _elementwise._plan(self._name, {"x": values[0]}, "unary", self._params(values))

    def forward(self, values: Sequence[Any]) -> Any:
        return rlxops.unary(self._name, values[0], **self._params(values))

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]:
        return [rlxops.unary_backward(self._name, values[0], dy, **self._params(values))]


class _Expression:
    def __init__(self, recipe: str) -> None:
        self._fused = rlxops.Fused(recipe)
        self.inputs, self.params = self._fused.inputs, self._fused.params
        self._names = (*self.inputs, *self.params)

    def _named(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self._names, values, strict=True))

    def plan(self, values: Sequence[Any]) -> Call:
        # These bring the generator with them, which activations do without.
        from rlxops._fusion import plans, program

        return plans.plan(program.Program(self._fused.recipe), self._named(values))

    def forward(self, values: Sequence[Any]) -> Any:
        return self._fused(**self._named(values))

    def backward(self, values: Sequence[Any], dy: Any, wanted: Sequence[int]) -> list[Any]:
        names = [self._names[place] for place in wanted]
        gradients = self._fused.backward(dy, wrt=names, **self._named(values))
        return [gradients[name] for name in names]


@functools.lru_cache(_REMEMBERED)
def find(key: str) -> Kernel:
    return _Activation(key) if key.isidentifier() else _Expression(key)
