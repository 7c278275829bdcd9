"""Runs an own op on hard inputs, and finds its worst result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rlxops import DefinedOp, to_device
from rlxops.base.device_names import DeviceRef
from rlxops.core.devices import describe_device
from rlxops.core.policy import CPU
from rlxops_codegen.expr.ir import Type
from rlxops_codegen.model import Op
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import bounds, formats, inputs
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import Samples, param_values
from rlxops_tools.verify.user_op_check.cautious_oracle import CautiousOracle

_DTYPE = "float32"
_WORST_REVISITED = 16
_NEARBY_EACH = 64
# Stands for an infinity where a limit is wanted, and rounds to it.
_FAR = 2.0**129


@dataclass(frozen=True)
class Measurement:
    """The worst result of the op, or of its gradient by one argument. Errors are in ULP."""

    # None for the op's own result.
    gradient: str | None
    error: float
    # 0 asks for the true value, rounded.
    bound: float
    input: dict[str, float]
    got: float
    expected: float
    checked: int
    # Of the inputs that were chosen before any result was seen.
    beyond_bound: int
    # On a device that promises the CPU's bits.
    unlike_cpu: int

    @property
    def passed(self) -> bool:
        return self.error <= self.bound and not self.unlike_cpu

    @property
    def place(self) -> str:
        return ", ".join(f"{name} = {_shown(value)}" for name, value in self.input.items())

    def __str__(self) -> str:
        label = "forward" if self.gradient is None else f"gradient by {self.gradient}"
        text = f"{label}: " + (f"{self.error:.3g} ULP at {self.place}" if self.error else "exact")
        if self.error > self.bound:
            promise = f"is over the bound of {self.bound:g}" if self.bound else "is not exact"
            text += f" {promise}: it gives {_shown(self.got)}, not {_shown(self.expected)}"
        elif self.error:
            text += f", within {self.bound:g}"
        if self.unlike_cpu:
            text += f"; {self.unlike_cpu} of {self.checked} results lack the CPU's bits"
        return text


def _shown(value: float) -> str:
    return str(formats.rounded(value, _DTYPE))


class UserOp(NamedTuple):
    call: DefinedOp
    model: Op
    # Holds the op, and all that it calls.
    namespace: Namespace


class Gauge:
    """Holds one op, or that op with other kernels, against its formula."""

    def __init__(self, op: UserOp, device: DeviceRef, params: Mapping[str, float]) -> None:
        self.device, self._params = device, dict(params)
        self.model, self.namespace = op.model, op.namespace
        self.oracle = CautiousOracle(self.namespace)
        self.param_values = param_values(self.model, self._params, _DTYPE)
        self._is_ieee = describe_device(device).ieee

    def measure(self, op: UserOp, derivative: int | None) -> Measurement:
        namespace, names = op.namespace, op.call.inputs
        spec = replace(namespace.spec, functions=namespace.functions)
        points = [*inputs.breakpoints(spec, op.model), *map(abs, self.param_values)]
        generator = np.random.default_rng(0)
        args = _hard_inputs(generator, len(names), points)
        # A second look, around the worst of the first.
        first = self._samples(op, derivative, args)
        errors = first.screened()[0]
        worst = np.argsort(-errors, kind="stable")[:_WORST_REVISITED]
        nearby = (_nearby(generator, arg[worst]) for arg in first.args)
        args = [np.concatenate(pair) for pair in zip(args, nearby, strict=True)]
        samples = self._samples(op, derivative, args)
        place, error, expected = samples.worst()
        unlike_cpu = 0
        if self._is_ieee and self.device != CPU:
            on_cpu = formats.widened(self._run(op, derivative, args, CPU))
            here = formats.widened(self._run(op, derivative, args, self.device))
            unlike_cpu = int(formats.differ(here, on_cpu).sum())
        return Measurement(
            gradient=None if derivative is None else names[derivative],
            error=error,
            bound=samples.bound.limit,
            input={name: float(a[place]) for name, a in zip(names, samples.args, strict=True)},
            got=float(samples.got[place]),
            expected=expected,
            checked=len(samples.got),
            beyond_bound=int((errors > samples.bound.limit).sum()),
            unlike_cpu=unlike_cpu,
        )

    def _run(
        self, op: UserOp, derivative: int | None, args: list[Array], device: DeviceRef
    ) -> Array:
        # Arrays that are on the device keep the call there, whatever the environment allows.
        held = [to_device(arg, device) for arg in args]
        params: dict[str, Any] = self._params
        if derivative is None:
            return np.asarray(op.call(*held, **params).numpy())
        name = op.call.inputs[derivative]
        return np.asarray(op.call.backward(1.0, *held, wrt=name, **params)[name].numpy())

    def _samples(self, op: UserOp, derivative: int | None, args: list[Array]) -> Samples:
        got = formats.widened(self._run(op, derivative, args, self.device))
        is_backward = derivative is not None
        bound = bounds.elementwise(op.model, _DTYPE, backward=is_backward, ieee=self._is_ieee)
        if self.model.function.results == (Type.BOOL,):
            bound = replace(bound, limit=0)
        wide = list(map(formats.widened, args))
        params = [np.full(len(got), value) for value in self.param_values]
        samples = Samples(
            self.oracle, self.model, derivative, bound, wide, params, np.ones(len(got)), got
        )
        return samples.at(~_gives_unstated_limit(samples))


def _gives_unstated_limit(samples: Samples) -> Array:
    """Where the formula is NaN at an infinity, its limit there is as good as that NaN."""
    found = np.asarray(np.isinf(samples.args).any(axis=0) & ~np.isnan(samples.got))
    part, function = samples.at(found), samples.op.function
    far = [np.clip(arg, -_FAR, _FAR) for arg in part.args]
    there, limit = (
        samples.oracle.screen(function, args + part.params, samples.derivative).values
        for args in (part.args, far)
    )
    is_limit = np.isclose(part.got, formats.rounded(limit, _DTYPE), rtol=2.0**-21, atol=2.0**-126)
    found[found.copy()] = np.isnan(there) & is_limit
    return found


def _hard_inputs(generator: np.random.Generator, arity: int, points: list[float]) -> list[Array]:
    """With more than two arguments, each takes its turn in a hard pair."""
    hard = inputs.hard_values(generator, _DTYPE, min(arity, 2), points)
    if arity <= 2:
        return hard
    count = len(hard[0])
    others = [
        np.where(
            generator.random(count) < 1 / arity,
            generator.permutation(hard[0]),
            inputs.moderate(generator, _DTYPE, count, octaves=4),
        )
        for _ in range(arity - 2)
    ]
    columns = generator.permuted(np.stack([*hard, *others]), axis=0)
    edges = generator.choice(inputs.specials(_DTYPE), (arity, count // 4))
    return list(np.concatenate([columns, edges], axis=1))


def _nearby(generator: np.random.Generator, values: Array) -> Array:
    shares = np.exp2(generator.uniform(-20, -1, (len(values), _NEARBY_EACH)))
    with np.errstate(invalid="ignore"):
        moved = values[:, None] * (1 + shares * generator.choice([-1, 1], shares.shape))
    return formats.rounded(moved.ravel(), _DTYPE)
