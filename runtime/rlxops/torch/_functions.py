"""An op as a function of tensors. torch.compile traces all that a call runs here."""

import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor

from rlxops._api import user_code
from rlxops._api.fused import Fused
from rlxops._api.row_ops import DefinedRowOp
from rlxops._api.traced_functions import FusedFunction
from rlxops.base.hints import did_you_mean
from rlxops.base.ops import UNARY, bind_params
from rlxops.core.built_in import built_in
from rlxops.errors import ArgumentError, DTypeError, UnknownOpError
from rlxops.torch import _autograd, _operations, _operators
from rlxops_generated import functions
from rlxops_generated.opcodes import Activation

Source: TypeAlias = Activation | Fused | str

_NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)


class Function:
    """An activation, fused expression or own op, with autograd.

    Call it with its inputs by name or in the order of `inputs`, and its params by name.
    """

    # The class for row ops and pointwise ops, which take options too.
    for_rows: ClassVar[type["Function"]]
    _takes_inplace = False

    def __new__(cls, op: Any = None, *_: Any, **__: Any) -> "Function":
        is_composite = cls is Function and isinstance(resolved(op), DefinedRowOp | str)
        return super().__new__(cls.for_rows if is_composite else cls)

    def __init__(self, op: Source) -> None:
        self.op = resolved(op)
        if isinstance(self.op, Activation):
            self._key = self.__name__ = self.op.value
            self.__doc__ = getattr(functions, self._key).__doc__
        elif isinstance(self.op, Fused):
            self._key = self.op.recipe
            name = getattr(self.op, "name", None) or getattr(self.op, "__name__", None)
            self.__name__ = name or repr(" ".join(self.op.text.split()))
            if isinstance(self.op, FusedFunction):
                self.__doc__, self.__signature__ = self.op.__doc__, self.op.__signature__
        self._optional_inputs = dict(getattr(self.op, "defaults", {}))
        self._takes_inplace = isinstance(self.op, Activation)
        self.inputs, self._defaults, results = _operations.signature(self._key)
        self._count = results if results > 1 else 0

    @property
    def params(self) -> dict[str, float]:
        """The defaults."""
        return dict(self._defaults)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        if named or len(inputs) != len(self.inputs) or self._defaults:
            if self._takes_inplace and named.pop("inplace", False):
                return self._in_place(inputs, named)
            inputs, params = self._bound(inputs, named)
            self._check(inputs)
            inputs = (*inputs, *params.values())
        else:
            for value in inputs:
                if type(value) is not Tensor:
                    self._check(inputs)
                    break
        return _autograd.apply(self._key, self._count, inputs)

    def _in_place(self, inputs: tuple[Any, ...], named: Mapping[str, Any]) -> Any:
        inputs, params = self._bound(inputs, named)
        self._check(inputs)
        [x] = inputs
        # The backward pass needs the input as it was.
        result = self(x.clone() if x.requires_grad and torch.is_grad_enabled() else x, **params)
        if result.dtype != x.dtype:
            raise DTypeError(f"{self.__name__} gives {result.dtype}, which a {x.dtype} cannot hold")
        return x.copy_(result)

    def _check(self, inputs: tuple[Any, ...]) -> None:
        has_tensor = False
        for name, value in zip(self.inputs, inputs, strict=True):
            if isinstance(value, _operators.TENSORS):
                has_tensor = True
            elif type(value) not in _NUMBERS:
                kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
                raise DTypeError(f"{name} must be a tensor or a Python number, not {kind}")
        if not has_tensor:
            raise self._misuse("needs at least one tensor")

    def _bound(
        self, inputs: tuple[Any, ...], named: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, float]]:
        if len(inputs) > len(self.inputs):
            raise self._misuse(f"was given {len(inputs)} inputs")
        lacking = [name for name in self.inputs[len(inputs) :] if name in self._optional_inputs]
        named = {**{name: self._optional_inputs[name] for name in lacking}, **named}
        params = self._with_defaults({k: v for k, v in named.items() if k not in self.inputs})
        for place, name in enumerate(self.inputs):
            if (place < len(inputs)) == (name in named):
                raise self._misuse(
                    f"was given '{name}' twice" if name in named else f"lacks '{name}'"
                )
        return (*inputs, *[named[name] for name in self.inputs[len(inputs) :]]), params

    def _with_defaults(self, params: Mapping[str, Any]) -> dict[str, float]:
        for name, value in params.items():
            if name not in self._defaults:
                hint = did_you_mean(name, [*self.inputs, *self._defaults])
                raise self._misuse(f"has no input or param '{name}'{hint}")
            if isinstance(value, Tensor):
                raise ArgumentError(
                    f"{name} is a param of {self.__name__}, so it is a number and has no gradient; "
                    "to pass a tensor, write the formula with fuse, where it is an input"
                )
        return bind_params(self.__name__, self._defaults, params)

    def _misuse(self, fault: str) -> ArgumentError:
        return ArgumentError(f"{self.__name__} {fault}; it takes {self._signature()}")

    def _signature(self) -> str:
        params = [f"{name}={default!r}" for name, default in self._defaults.items()]
        return f"({', '.join([*self.inputs, *params])})"

    def __reduce__(self) -> tuple[object, ...]:
        return Function if type(self) is self.for_rows else type(self), (self.op,)

    def __repr__(self) -> str:
        return f"<rlxops.torch function {self.__name__}{self._signature()}>"


def resolved(op: object) -> Source:
    """Only a built-in row op or pointwise op stays a name."""
    if isinstance(op, Activation):
        return op
    # An own op wins over an activation of its name.
    if isinstance(op, str) and op in UNARY.family.ops and not user_code.defined(op):
        return Activation(op)
    if isinstance(op, Fused):
        return op
    if not isinstance(op, str):
        raise UnknownOpError(
            "expected an Activation, the name of one or of an own op, or what fuse or define "
            f"returned, not {type(op).__name__}"
        )
    if (own := user_code.defined(op)) is None:
        if op in built_in().composites:
            return op
        hint = (
            did_you_mean(op.lower(), [*UNARY.family.ops, *built_in().composites])
            if op.isidentifier()
            else ""
        )
        hint = hint or "; for an expression, use fuse"
        raise UnknownOpError(f"no activation or own op is named {op!r}{hint}")
    return own


def fuse(text: str | Callable[..., Any]) -> Function:
    """`rlxops.fuse`, for tensors."""
    return Function(user_code.fuse(text))


def define(name: str, formula: str | None = None, **keys: Any) -> Function:
    """`rlxops.define`, for tensors."""
    return Function(user_code.define(name, formula, **keys))


def load(path: str | os.PathLike[str]) -> dict[str, Function]:
    """`rlxops.load`, for tensors."""
    return {name: Function(op) for name, op in user_code.load(path).items()}
