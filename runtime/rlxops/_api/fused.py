"""The functions that `fuse` and `define` return."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rlxops._api import gradients, recipes, traces
from rlxops._api.entry import call
from rlxops._binding.request import Request
from rlxops.base.device_names import DeviceLike
from rlxops.base.hints import did_you_mean
from rlxops.base.ops import bind_params
from rlxops.errors import ArgumentError


class Fused:
    """Call it with its inputs by name, or in the order of `inputs`."""

    # For the inputs that a call may leave out.
    defaults: Mapping[str, float] = {}

    def __init__(
        self, recipe: str | Callable[[], str], parsed: recipes.Parsed | None = None
    ) -> None:
        """A function gives the recipe when it is first needed: a file may hold thousands of ops."""
        self._make_recipe = recipe
        # For a call with nothing but this many arrays. The first one sets these.
        self._plain_call: Callable[..., Any] = call
        self._plain_count = -1
        if parsed or not callable(recipe):
            self._parsed = parsed or recipes.parse(self._recipe)

    @functools.cached_property
    def _recipe(self) -> str:
        return self._make_recipe() if callable(self._make_recipe) else self._make_recipe

    @functools.cached_property
    def _parsed(self) -> recipes.Parsed:
        return recipes.parse(self._recipe)

    @functools.cached_property
    def _forward(self) -> Request:
        return self._parsed.request

    @functools.cached_property
    def _params(self) -> dict[str, float]:
        return self._parsed.params

    @functools.cached_property
    def _inputs(self) -> tuple[str, ...]:
        return tuple(n for n in self._parsed.program.names if n not in self._params)

    @property
    def recipe(self) -> str:
        """Text from which any process can make this function again."""
        return self._recipe

    @property
    def text(self) -> str:
        return self._parsed.text

    @property
    def inputs(self) -> tuple[str, ...]:
        """Their names, in the order in which the text first uses them."""
        return self._inputs

    @property
    def conditions(self) -> frozenset[str]:
        """The inputs that must be bool, and have no gradient."""
        return frozenset(self._inputs[place] for place in self._parsed.program.conditions)

    @property
    def params(self) -> dict[str, float]:
        """The defaults. Only an own op has any."""
        return dict(self._params)

    def __call__(
        self, /, *arrays: Any, out: Any = None, device: DeviceLike = None, **named: Any
    ) -> Any:
        """Several results come as a tuple, and `out` is then a tuple too."""
        if traces.active and (trace := traces.among((*arrays, *named.values()))):
            return self._traced(trace, arrays, named)
        if len(arrays) == self._plain_count and out is None and device is None and not named:
            return self._plain_call(*arrays)
        return call(self._forward, None, out, device, *self._bound(arrays, named))

    def _traced(self, trace: traces.Trace, arrays: Sequence[Any], named: Mapping[str, Any]) -> Any:
        program = self._parsed.program
        if program.format_1:
            raise ArgumentError("a traced function cannot call text of format 1; fuse it anew")
        trace.use(program.namespace.own)
        return trace.inlined(
            self.text, dict(zip(program.names, self._bound(arrays, named), strict=True))
        )

    def backward(
        self,
        dy: Any = None,
        /,
        *arrays: Any,
        wrt: str | Iterable[str] | None = None,
        device: DeviceLike = None,
        **named: Any,
    ) -> dict[str, Any]:
        """The gradient of each input, or of those in `wrt`, summed over its broadcast axes.

        With several results, dy is a tuple, in which None stands for a result with no gradient.
        """
        # An input may be named dy too, and then has that keyword to itself.
        if dy is None and ("dy" in self._inputs or (dy := named.pop("dy", None)) is None):
            raise ArgumentError("backward takes dy, the gradient of the result, before the inputs")
        request, operands = self._request(arrays, named)
        return gradients.backward(request, operands, dy, gradients.places_of(request, wrt), device)

    def _request(
        self, arrays: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Request, Sequence[Any]]:
        return self._forward, self._bound(arrays, named)

    def _bound(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """The inputs and then the params, in order."""
        if self._plain_call is call and not self._params:
            self._plain_call = functools.partial(call, self._forward, None, None, None)
            self._plain_count = len(self._inputs)
        if len(arrays) == self._plain_count and not named:
            return tuple(arrays)
        if len(arrays) + len(named) == len(self._inputs):
            with contextlib.suppress(KeyError):
                rest = map(named.__getitem__, self._inputs[len(arrays) :])
                return (*arrays, *rest, *self._params.values())
        given = dict(zip(self._inputs, arrays, strict=False))
        others = {name: value for name, value in named.items() if name not in self._inputs}
        if len(arrays) > len(given):
            raise self._misuse(f"was given {len(arrays)} arrays")
        if others and not self._parsed.op:
            name = next(iter(others))
            raise self._misuse(f"has no input '{name}'{did_you_mean(name, self._inputs)}")
        params = bind_params(self._parsed.op.name, self._params, others) if self._parsed.op else {}
        for name in self._inputs:
            if (name in given) == (name in named):
                raise self._misuse(
                    f"was given '{name}' twice" if name in given else f"lacks '{name}'"
                )
        return (*arrays, *(named[name] for name in self._inputs[len(arrays) :]), *params.values())

    def _misuse(self, fault: str) -> ArgumentError:
        return ArgumentError(
            f"{self._parsed.label} {fault}; its inputs are: {', '.join(self._inputs)}"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._recipe,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fused) and other._recipe == self._recipe

    def __hash__(self) -> int:
        return hash(self._recipe)

    def __repr__(self) -> str:
        return f"rlxops.fuse({self.text!r})"


class DefinedOp(Fused):
    """An own op. Its params are keywords."""

    @property
    def name(self) -> str:
        assert self._parsed.op is not None
        return self._parsed.op.name

    def check(self, /, *, device: DeviceLike = "cpu", **params: float) -> Any:
        """Holds its float32 results and gradients to their bounds. Needs `rlxops[parity]`.

        The result is true if it passed. Print it for the worst inputs and a better `kernel`.
        """
        return importlib.import_module("rlxops_tools.verify.user_op_check.result").check(
            self,
            self._parsed.op,
            self._parsed.program.namespace,
            lambda name, unit: DefinedOp(recipes.for_op(name, unit)),
            device,
            bind_params(self.name, self._params, params),
        )

    def __repr__(self) -> str:
        params = [f"{name}={default!r}" for name, default in self._params.items()]
        return f"<rlxops op {self.name}({', '.join([*self._inputs, *params])})>"
