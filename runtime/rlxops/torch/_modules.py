"""An op as an nn.Module, and a class of those for each activation in the spec."""

from collections.abc import Iterator
from typing import Any

import torch

from rlxops.torch._functions import Function, Source
from rlxops_generated.opcodes import Activation


class Module(torch.nn.Module):  # type: ignore[misc]
    """A layer that calls `op` with these params. It has no weights."""

    def __init__(self, op: "Function | Source", /, **params: float) -> None:
        super().__init__()
        self.function = op if isinstance(op, Function) else Function(op)
        self.params = self.function._with_defaults(params)

    def forward(self, /, *inputs: Any, **named: Any) -> Any:
        return self.function(*inputs, **{**self.params, **named})

    def extra_repr(self) -> str:
        name = [] if isinstance(self, _Named) else [self.function.__name__]
        return ", ".join([*name, *(f"{key}={value!r}" for key, value in self.params.items())])


class _Named(Module):
    _function: Function

    def __init__(self, /, **params: float) -> None:
        super().__init__(self._function, **params)


def activations(package: str) -> Iterator[tuple[str, object]]:
    """By name, each one's function and its class: gelu_approx and GeluApprox."""
    for activation in Activation:
        function = Function(activation)
        name = "".join(word.capitalize() for word in activation.value.split("_"))
        members = {"_function": function, "__doc__": function.__doc__, "__module__": package}
        yield activation.value, function
        yield name, type(name, (_Named,), members)
