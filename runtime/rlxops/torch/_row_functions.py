"""A row op or a pointwise op as a function of tensors. torch.compile traces all of a call."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from rlxops._api.row_ops import DefinedRowOp
from rlxops.base.hints import did_you_mean
from rlxops.core.built_in import built_in
from rlxops.errors import ArgumentError, AxisError
from rlxops.torch import _autograd, _operations
from rlxops.torch._functions import Function, Source, resolved

# As PyTorch calls them.
_ALIASES = {"dim": "axis", "keepdim": "keepdims"}


class RowFunction(Function):
    """It takes what the op takes in rlxops. `dim` and `keepdim` may stand for its own keywords."""

    def __init__(self, op: Source) -> None:
        self.op = resolved(op)
        self._key = self.op.recipe if isinstance(self.op, DefinedRowOp) else str(self.op)
        model = _operations.composite(self._key)[1]
        self.__name__, self.__doc__ = model.name, model.summary
        self.inputs = tuple(each.name for each in model.operands)
        self._defaults, self._taken = dict(model.params), model.signature
        self._names, self._options = tuple(self._taken), tuple(model.options)
        self._optional = tuple(each.name for each in model.operands if each.default)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        if len(inputs) > len(self._names):
            raise self._misuse(f"was given {len(inputs)} arguments")
        given = dict(self._taken)
        for place, value in enumerate(inputs):
            given[self._names[place]] = value
        for name, value in self._with_defaults(named).items() if named else ():
            if self._names.index(name) < len(inputs):
                raise self._misuse(f"was given '{name}' twice")
            given[name] = value
        for name, value in given.items():
            if value is ...:
                raise self._misuse(f"lacks '{name}'")
        options = [_literal(name, given[name]) for name in self._options]
        for name in self._optional:
            options.append(given[name] is None)
            given[name] = False if given[name] is None else given[name]
        operands = tuple([given[name] for name in self.inputs])
        for each in operands:
            if type(each) is not Tensor:
                self._check(operands)
                break
        params = [self._number(name, given[name]) for name in self._defaults]
        key = _operations.key_with_options(self._key, options)
        return _autograd.apply(key, 0, (*operands, *params))

    def _with_defaults(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Only checks the names, since a call may give the rest by position."""
        found = {}
        for name, value in params.items():
            own = name if name in self._taken else _ALIASES.get(name, name)
            if own not in self._taken:
                raise self._misuse(f"has no argument '{name}'{did_you_mean(name, self._names)}")
            if own in found:
                raise self._misuse(f"was given '{own}' twice")
            found[own] = value
        return found

    def _number(self, name: str, value: Any) -> Any:
        if not isinstance(value, (float, int, torch.SymFloat, torch.SymInt)):
            raise self._misuse(f"takes a number for '{name}', not {type(value).__name__}")
        return float(value) if isinstance(value, float) else value

    def _signature(self) -> str:
        listed = [n if v is ... else f"{n}={v!r}" for n, v in self._taken.items()]
        return f"({', '.join(listed)})"


def _literal(name: str, value: Any) -> Any:
    """One whose text reads back as itself."""
    if value is None or type(value) in (int, bool, str):
        return value
    if isinstance(value, torch.dtype):
        return str(value).removeprefix("torch.")
    if name != "axis":
        raise ArgumentError(f"{name} cannot be a {type(value).__name__}")
    try:
        is_sequence = isinstance(value, (tuple, list))
        return tuple([operator.index(v) for v in value]) if is_sequence else operator.index(value)
    except TypeError:
        raise AxisError(f"axis is an integer, a tuple of them or None, not {value!r}") from None


Function.for_rows = RowFunction


def built_ins() -> dict[str, Function]:
    return {name: Function(name) for name in built_in().composites}
