"""The functions that `fuse` and `define` return."""

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from rlxops import _entry, _reductions
from rlxops._fusion import plans, recipes
from rlxops._fusion.program import Program
from rlxops._interop import dlpack_import, labels
from rlxops.base.device_names import DeviceLike
from rlxops.base.hints import did_you_mean
from rlxops.base.ops import bind_params
from rlxops.base.promotion import NUMPY, Rules
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import as_array
from rlxops.errors import ArgumentError, AxisError, ShapeError
from rlxops_codegen.expr.derive import NotDifferentiableError
from rlxops_codegen.program import gradients


class Fused:
    """Call it with its inputs by name, or in the order of `inputs`."""

    def __init__(self, recipe: str | Callable[[], str]) -> None:
        """A function gives the recipe when it is first needed: a file may hold thousands of ops."""
        self._make_recipe, self._rules = recipe, NUMPY
        if not callable(recipe):
            recipes.parse(recipe)

    @functools.cached_property
    def _recipe(self) -> str:
        return self._make_recipe() if callable(self._make_recipe) else self._make_recipe

    @functools.cached_property
    def _parsed(self) -> recipes.Parsed:
        return recipes.parse(self._recipe)

    @functools.cached_property
    def _forward(self) -> Program:
        return Program(self._recipe, rules=self._rules)

    @functools.cached_property
    def _params(self) -> dict[str, float]:
        return self._parsed.params

    @functools.cached_property
    def _inputs(self) -> tuple[str, ...]:
        return tuple(n for n in self._parsed.expression.names if n not in self._params)

    def _under(self, rules: Rules) -> "Fused":
        """The same function, promoting by other rules."""
        other = Fused(self._recipe)
        other._rules = rules
        return other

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
        return self._parsed.expression.masks

    @property
    def params(self) -> dict[str, float]:
        """The defaults. Only an own op has any."""
        return dict(self._params)

    def __call__(
        self, /, *arrays: Any, out: Any = None, device: DeviceLike = None, **named: Any
    ) -> Any:
        operands = self._bound(arrays, named)
        return _entry.run(plans.plan, self._forward, operands, (), out, device)[0]

    def backward(
        self,
        dy: Any = None,
        /,
        *arrays: Any,
        wrt: str | Iterable[str] | None = None,
        device: DeviceLike = None,
        **named: Any,
    ) -> dict[str, Any]:
        """The gradient of each input, or of those in `wrt`, summed over its broadcast axes."""
        # An input may be named dy too, and then has that keyword to itself.
        if dy is None and ("dy" in self._inputs or (dy := named.pop("dy", None)) is None):
            raise ArgumentError("backward takes dy, the gradient of the result, before the inputs")
        if hasattr(dy, "__dlpack__") and not hasattr(dy, "ndim"):
            # It has no way to take the reduced axes back, so it is borrowed for all passes.
            def work(ours: Mapping[str, Any], _: object) -> list[Any]:
                return [self.backward(ours["dy"], *arrays, wrt=wrt, device=device, **named)]

            by_name: dict[str, Any] = dlpack_import.run(work, {"dy": dy}, None)[0]
            return by_name
        operands, expression = self._bound(arrays, named), self._parsed.expression
        try:
            totals = gradients.totals(expression)
        except NotDifferentiableError as error:
            raise ArgumentError(f"{self._forward.label} has no backward: {error}") from None
        wanted = self._wanted(wrt)
        if labels.are_among(dy, *operands.values()):
            # Once for all passes, which then see no labels.
            return labels.gradients(
                lambda given: plans.plan(self._forward, given),
                lambda dy, given: self.backward(dy, wrt=wanted, device=device, **given),
                operands,
                dy,
            )

        def run(part: Literal["total", "gradient"], number: int) -> Any:
            program = self._forward._replace(part=part, number=number)
            return _entry.run(plans.plan, program, operands, (), None, device)[0]

        for number, total in enumerate(totals):
            operands[f"the total '{total.name}'"] = run("total", number)
        if (reducing := expression.reducing) and not reducing.keepdims:
            dy = _with_axes(dy, reducing.axis)
        operands["the first argument" if "dy" in operands else "dy"] = dy
        return {n: run("gradient", expression.names.index(n)) for n in wanted}

    def _wanted(self, wrt: str | Iterable[str] | None) -> list[str]:
        numbers = [name for name in self._inputs if name not in self.conditions]
        if wrt is None:
            return numbers
        names = list(wrt) if np.iterable(wrt) and not isinstance(wrt, str) else [wrt]
        for name in names:
            if not isinstance(name, str) or name not in numbers:
                raise ArgumentError(
                    f"wrt has {name!r}, but the gradients are: {', '.join(numbers)}"
                )
        return list(map(str, names))

    def _bound(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """The inputs and then the params, in order."""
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
        return {
            name: given[name] if name in given else named[name] for name in self._inputs
        } | params

    def _misuse(self, fault: str) -> ArgumentError:
        return ArgumentError(
            f"{self._forward.label} {fault}; its inputs are: {', '.join(self._inputs)}"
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
            self._parsed.expression.namespace,
            lambda name, unit: DefinedOp(recipes.for_op(name, unit)),
            device,
            bind_params(self.name, self._params, params),
        )

    def __repr__(self) -> str:
        params = [f"{name}={default!r}" for name, default in self._params.items()]
        return f"<rlxops op {self.name}({', '.join([*self._inputs, *params])})>"


def _with_axes(dy: Any, axis: int | tuple[int, ...] | None) -> Any:
    """A view with the reduced axes put back. A scalar needs none."""
    if axis is None or type(dy) in (int, float):
        return dy
    if not (hasattr(dy, "ndim") and hasattr(dy, "__getitem__")):
        dy = as_array(dy, "dy")
    if dy.ndim == 0:
        return dy
    ndim = dy.ndim + (len(axis) if isinstance(axis, tuple) else 1)
    try:
        axes, extents = _reductions.axes_of(axis, ndim), iter(dy.shape)
    except AxisError:
        fault = f"which no reduction over axis={axis} gives"
        raise ShapeError(f"dy has shape {tuple(dy.shape)}, {fault}") from None
    if isinstance(dy, DeviceArray):
        shape = tuple(1 if index in axes else next(extents) for index in range(ndim))
        storage = dy.storage.reshape(shape) if hasattr(dy.storage, "reshape") else dy.storage
        return DeviceArray(shape, dy.dtype, dy.device, storage)
    return dy[tuple(None if index in axes else slice(None) for index in range(ndim))]
