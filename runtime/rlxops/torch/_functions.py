"""An op as a function of tensors. torch.compile traces all that a call runs here."""

import enum
import os
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor

from rlxops._api import user_code
from rlxops._api.fused import Fused
from rlxops._api.row_ops import DefinedRowOp
from rlxops._api.traced_functions import FusedFunction
from rlxops.base.hints import did_you_mean
from rlxops.base.ops import UNARY, behind_keywords, bind_params
from rlxops.core.built_in import built_in
from rlxops.errors import ArgumentError, DTypeError, UnknownOpError
from rlxops.torch import _autograd, _operations, _operators
from rlxops_codegen.keywords import Keywords, targets
from rlxops_generated import functions

Source: TypeAlias = enum.Enum | Fused | str

_ACTIVATIONS = tuple(family.enum for family in UNARY.families)
_NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat)


class Function:
    """An activation, fused expression or own op, with autograd.

    Call it with its inputs by name or in the order of `inputs`, and its params by name. As in
    PyTorch, an activation takes its params and then `inplace` by position too.
    """

    # The class for row ops and pointwise ops, which take options too.
    for_rows: ClassVar[type["Function"]]
    # What may follow the inputs by position.
    _settings: tuple[str, ...] = ()
    _keywords: Keywords = MappingProxyType({})

    def __new__(cls, op: Any = None, *_: Any, **__: Any) -> "Function":
        is_composite = cls is Function and isinstance(resolved(op), DefinedRowOp | str)
        return super().__new__(cls.for_rows if is_composite else cls)

    def __init__(self, op: Source) -> None:
        self.op = resolved(op)
        if isinstance(self.op, enum.Enum):
            self._key = self.__name__ = self.op.value
            self.__doc__ = getattr(functions, self._key).__doc__
            self._keywords = built_in().spec.project.keywords.get(self._key, {})
            self._settings = (*UNARY.find(self.op).info.params, *self._keywords, "inplace")
            others = {*targets(self._keywords)} - {self._key}
            self._behind = {name: Function(_member(name)) for name in others}
        elif isinstance(self.op, Fused):
            self._key = self.op.recipe
            name = getattr(self.op, "name", None) or getattr(self.op, "__name__", None)
            self.__name__ = name or repr(" ".join(self.op.text.split()))
            if isinstance(self.op, FusedFunction):
                self.__doc__, self.__signature__ = self.op.__doc__, self.op.__signature__
        self._optional_inputs = dict(getattr(self.op, "defaults", {}))
        self.inputs, self._defaults, results = _operations.signature(self._key)
        self._count = results if results > 1 else 0

    @property
    def params(self) -> dict[str, float]:
        """The defaults."""
        return dict(self._defaults)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        if named or len(inputs) != len(self.inputs) or self._defaults:
            if self._settings:
                inputs, named = inputs[:1], self._by_name(inputs[1:], named)
                meant, named = self._meant(named)
                if meant is not self:
                    return meant(*inputs, **named)
                if named.pop("inplace", False):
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

    def _by_name(self, settings: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Any]:
        if len(settings) > len(self._settings):
            raise self._misuse("was given too many arguments")
        found = dict(named)
        for name, value in zip(self._settings, settings, strict=False):
            if name in named:
                raise self._misuse(f"was given '{name}' twice")
            found[name] = value
        if type(found.get("inplace", False)) is not bool:
            raise self._misuse("takes True or False for inplace")
        return found

    def _meant(self, named: dict[str, Any]) -> tuple["Function", dict[str, Any]]:
        """The function that the keywords choose, and what is left for that one."""
        if not self._keywords:
            return self, named
        name, rest = behind_keywords(self._key, self._keywords, named)
        return self._behind.get(name, self), rest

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
                hint = did_you_mean(name, [*self.inputs, *self._defaults, *self._settings])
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
        keywords = [f"{name}=None" for name in self._keywords]
        return f"({', '.join([*self.inputs, *params, *keywords])})"

    def __reduce__(self) -> tuple[object, ...]:
        return Function if type(self) is self.for_rows else type(self), (self.op,)

    def __repr__(self) -> str:
        return f"<rlxops.torch function {self.__name__}{self._signature()}>"


def _member(name: str) -> enum.Enum:
    return UNARY.find(name).family.enum(name)


def resolved(op: object) -> Source:
    """Only a built-in row op or pointwise op stays a name."""
    if isinstance(op, _ACTIVATIONS):
        return op
    # An own op wins over an activation of its name.
    if isinstance(op, str) and op in UNARY.by_name and not user_code.defined(op):
        return _member(op)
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
            did_you_mean(op.lower(), [*UNARY.by_name, *built_in().composites])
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
