"""An op as an nn.Module, and a class of those for each activation in the spec."""

from collections.abc import Iterator
from typing import Any

import torch

from rlxops.base.ops import UNARY
from rlxops.errors import ArgumentError
from rlxops.torch._functions import Function, Source


class Module(torch.nn.Module):  # type: ignore[misc]
    """A layer that calls `op` with these keywords. One that is an nn.Parameter is learnt."""

    # The inputs that it holds as parameters or buffers.
    _tensors: tuple[str, ...] = ()

    def __init__(self, op: "Function | Source", /, **named: Any) -> None:
        super().__init__()
        self.function = function = op if isinstance(op, Function) else Function(op)
        named = function._by_name((), named) if function._settings else named
        held = {n: named.pop(n) for n in (*function.inputs, *function._settings[-1:]) if n in named}
        self._tensors = tuple(n for n, value in held.items() if isinstance(value, torch.Tensor))
        for name in self._tensors:
            if hasattr(self, name):
                raise ArgumentError(f"a module has its own '{name}'; rename that input")
            is_learnt = isinstance(held[name], torch.nn.Parameter)
            (self.register_parameter if is_learnt else self.register_buffer)(name, held.pop(name))
        meant, rest = function._meant(named)
        keywords = {n: value for n, value in named.items() if n in function._keywords}
        self.params = keywords | meant._with_defaults(rest) | held

    def forward(self, /, *inputs: Any, **named: Any) -> Any:
        tensors = {name: getattr(self, name) for name in self._tensors}
        return self.function(*inputs, **{**self.params, **tensors, **named})

    def extra_repr(self) -> str:
        name = [] if isinstance(self, _Named) else [self.function.__name__]
        return ", ".join([*name, *self._tensors, *(f"{k}={v!r}" for k, v in self.params.items())])


class _Named(Module):
    _function: Function

    def __init__(self, /, *settings: Any, **named: Any) -> None:
        named = self._function._by_name(settings, named)
        super().__init__(self._function, **{k: v for k, v in named.items() if v or k != "inplace"})


def activations(package: str) -> Iterator[tuple[str, object]]:
    """By name, each one's function and its class: gelu_approx and GeluApprox."""
    for name, op in UNARY.by_name.items():
        function = Function(op.family.enum(name))
        title = "".join(word.capitalize() for word in name.split("_"))
        members = {"_function": function, "__doc__": function.__doc__, "__module__": package}
        yield name, function
        yield title, type(title, (_Named,), members)
