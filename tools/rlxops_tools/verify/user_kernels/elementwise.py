"""The exam of a unary or binary op, its derivative, or a comparison."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rlxops_codegen.expr import ir
from rlxops_codegen.model import Op
from rlxops_tools.verify.oracle import bounds, formats, inputs
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import Samples, param_values
from rlxops_tools.verify.user_kernels import allowances
from rlxops_tools.verify.user_kernels.exam import DTYPE, Meaning, Measured, crude, kinds_of, shown
from rlxops_tools.verify.user_kernels.memory import Trial
from rlxops_tools.verify.user_kernels.model import INPUTS, OUTPUT, UserKernel
from rlxops_tools.verify.user_kernels.slots import round_up

# None is a multiple of a work group, and each leaves another tail after vectors of four.
_SIZES = (1031, 70, 1)
_ORDINARY_REACH = 8.0
# Near a pole or a step, an honest result is that of a slightly different input.
_NUDGE = 2.0**-10
_LEAST_PLAIN = 2.0**-4
_SHIFTS = 32
_MOST_SETTLED = 64
_BANDS = {1: (-12, -1, 1, 3, 7), 2: (-4, 4)}


class ElementwiseExam:
    def __init__(
        self, kernel: UserKernel, meaning: Meaning, generator: np.random.Generator
    ) -> None:
        self._call, self._meaning, self._op = kernel.call, meaning, _op_of(meaning)
        self._names, self._language = INPUTS[kernel.call], kernel.language
        self._derivative = int(kernel.by == "b") if kernel.by else None
        arity, max_input = len(self._op.function.args), kernel.settings[meaning.name].max_input
        dtypes = [kernel.dtype(name) for name in self._names[:arity]]
        self.dtype = DTYPE if kernel.call == "compare" else kernel.dtype(OUTPUT)
        reach = min(_ORDINARY_REACH, max_input)
        sizes = [round_up(size, kernel.multiple) for size in _SIZES]
        parts = [self._ordinary(generator, arity, size, reach) for size in sizes]
        points = inputs.breakpoints(meaning.oracle.spec, self._op)
        hard = np.array(inputs.hard_values(generator, dtypes[0], arity, points))
        wide = formats.widened(hard)
        hard = hard[:, (~np.isfinite(wide) | (np.abs(wide) <= max_input)).all(axis=0)]
        parts.append(hard[:, np.arange(round_up(hard.shape[1], kernel.multiple)) % hard.shape[1]])
        parts = [
            np.array(
                [formats.widened(formats.rounded(*pair)) for pair in zip(p, dtypes, strict=True)]
            )
            for p in map(formats.widened, parts)
        ]
        self.ordinary: int = sum(sizes)
        self._args = formats.widened(np.concatenate(parts, axis=1))
        self._dy = np.ones(self._args.shape[1])
        if self._derivative is not None:
            # Powers of two, so that the product is exact.
            self._dy[: self.ordinary] = generator.choice([-2, -0.5, 0.5, 2], self.ordinary)
            dys = np.split(self._dy, np.cumsum(sizes))
            parts = [np.vstack(pair) for pair in zip(parts, dys, strict=True)]
        self.trials = [Trial(dict(zip(self._names, p, strict=True)), {}, p.shape[1]) for p in parts]
        self.finite: Array = np.asarray(np.isfinite(self._args).all(axis=0))
        magnitudes = np.abs(self._args)
        self.plain: Array = np.asarray(((magnitudes > _LEAST_PLAIN) & (magnitudes <= reach)).all(0))
        self.plain[: self.ordinary] = True
        is_special = (kinds_of(self._args) != "").any(axis=0)
        self.specials: Array = np.where(
            is_special, self._joined(kinds_of(self._args, "a number")), ""
        )

    def _ordinary(self, random: np.random.Generator, arity: int, size: int, reach: float) -> Array:
        shape = (arity, size)
        values = random.uniform(-reach, reach, shape) * random.choice([0.25, 1], shape)
        if self._call == "compare":
            values[1, ::4] = values[0, ::4]
        return formats.rounded(values, DTYPE)

    def _joined(self, texts: Array) -> Array:
        return functools.reduce(lambda a, b: np.strings.add(np.strings.add(a, ", "), b), texts)

    def _screen(self, meaning: Meaning, args: Array, by_other: bool = False) -> Array:
        op = _op_of(meaning)
        derivative = int(not self._derivative) if by_other else self._derivative
        given = [*args, *param_values(op, {}, DTYPE)]
        values = meaning.oracle.screen(op.function, given, derivative).values
        body = op.function.formula
        nodes = ir.nodes(body) if body else ()
        if any(isinstance(node, ir.Prim) and node.name in ("shl", "shr") for node in nodes):
            # Every language leaves other counts undefined.
            values = np.where((args[-1] >= 0) & (args[-1] < _SHIFTS), values, np.nan)
        return values * self._dy[: len(values)]

    def expected(self, meaning: Meaning) -> Array:
        return self._screen(meaning, self._args[:, : self.ordinary])

    def misreadings(self) -> Iterator[tuple[str, Array]]:
        meaning, args = self._meaning, self._args[:, : self.ordinary]
        if len(args) == 2 and self._derivative is not None:
            other = self._names[1 - self._derivative]
            yield f"the gradient of {meaning.name} by {other}", self._screen(meaning, args, True)
        if len(args) == 2:
            yield f"{meaning.name} with its operands swapped", self._screen(meaning, args[::-1])
        if self._derivative is not None:
            without_dy = self.expected(meaning) / self._dy[: self.ordinary]
            yield f"the derivative of {meaning.name}, without dy", without_dy

    def echoes(self) -> Iterator[tuple[str, Array]]:
        for name, values in zip(self._names, [*self._args, self._dy], strict=False):
            yield "its input" if name == "input" else f"its input {name}", values[: self.ordinary]

    def slack(self) -> Array:
        args, truth = self._args, self._screen(self._meaning, self._args)
        slack = crude(self.dtype) * (np.abs(truth) + 1)
        for index in range(len(args)) if self._call != "compare" else ():
            for factor in (1 - _NUDGE, 1 + _NUDGE):
                nudged = args.copy()
                nudged[index] *= factor
                slack = np.fmax(slack, 2 * np.abs(self._screen(self._meaning, nudged) - truth))
        return np.where(np.isnan(truth), np.inf, slack)

    def allowance(self) -> Array:
        spec, truth = self._meaning.oracle.spec, self._screen(self._meaning, self._args)
        allowed = allowances.elementwise(
            spec, self._op, self._derivative, [*self._args], self._language, self.dtype
        )
        is_defined = np.abs(truth) < float(formats.limits_of(self.dtype).max)
        allowed = allowed * np.abs(self._dy) + allowances.of_storing(truth, self.dtype)
        return np.where(is_defined, allowed, np.inf)

    @property
    def built_ins(self) -> list[str]:
        function = self._op.function
        found = allowances.built_ins(self._meaning.oracle.spec, function.formula)
        return [function.libm] if function.libm else found

    def rough_mistake(self, got: Array) -> None:
        return None

    def measure(self, got: Array, ulp: float | None, ieee: bool) -> Measured:
        op, oracle, is_backward = self._op, self._meaning.oracle, self._derivative is not None
        bound = bounds.elementwise(op, self.dtype, backward=is_backward, ieee=ieee)
        if self._call == "compare":
            bound = replace(bound, limit=0)
        elif ulp is not None:
            bound = replace(bound, limit=ulp, near_zero=bound.near_zero if ulp else 0)
        params = [np.full(len(got), value) for value in param_values(op, {}, DTYPE)]
        samples = Samples(oracle, op, self._derivative, bound, [*self._args], params, self._dy, got)
        errors, truth, doubtful = samples.screened()
        # Where the screen cannot judge, a result counts only once it is settled.
        doubts = np.flatnonzero(doubtful)
        doubts = doubts[np.argsort(errors[doubts] <= bound.limit, kind="stable")]
        errors[doubts] = 0
        for place in doubts[:_MOST_SETTLED]:
            _, errors[place], truth[place] = samples.at([place]).worst()
        return Measured(errors, truth, bound.limit)

    def regions(self) -> Array:
        edges = _BANDS[len(self._args)]
        names = [f"below 2^{edge}" for edge in edges] + [f"from 2^{edges[-1]}"]
        table = np.array([[f"{sign} {name}" for name in names] for sign in "+-"])
        bands = np.searchsorted(np.exp2(edges), np.abs(self._args), side="right")
        return self._joined(table[np.signbit(self._args).astype(int), bands])

    def input(self, place: int) -> str:
        names = [*(arg.name for arg in self._op.function.args), "dy"][: len(self._names)]
        values = [*self._args[:, place], self._dy[place]]
        return ", ".join(f"{n} = {shown(v)}" for n, v in zip(names, values, strict=False))


def _op_of(meaning: Meaning) -> Op:
    assert isinstance(meaning.op, Op)
    return meaning.op
