"""The exam of a reduction or a pool."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rlxops.errors import ArgumentError
from rlxops_codegen.model import Op
from rlxops_tools.verify.oracle import bounds, folds, formats, inputs
from rlxops_tools.verify.oracle.folds import Groups
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels import allowances, shapes
from rlxops_tools.verify.user_kernels.exam import Meaning, Measured, crude, kinds_of, shown
from rlxops_tools.verify.user_kernels.memory import Trial
from rlxops_tools.verify.user_kernels.model import INPUT, OUTPUT, SHAPE_NAMES, UserKernel

_SPECIALS = (math.nan, math.inf, -math.inf, -0.0)
_ULP = 2.0**-23
_CRUDE = 2.0**-12
_MOST_ELEMENTS = 1 << 22
_SHOWN_ELEMENTS = 6
_EXTREME, _HUGE = 8.0, 2.0**100
# Where a warp, a work group or a tile may end.
_EDGES = tuple(2**power + step for power in range(5, 11) for step in (-1, 0))


class FoldExam:
    def __init__(
        self, kernel: UserKernel, meaning: Meaning, generator: np.random.Generator
    ) -> None:
        assert isinstance(meaning.op, Op)
        self._kernel, self._meaning, self._op = kernel, meaning, meaning.op
        self.dtype, given = kernel.dtype(OUTPUT), kernel.dtype(INPUT)
        found = shapes.shapes(kernel)
        if not found or any(shapes.sizes(kernel, s)[0] > _MOST_ELEMENTS for s in found):
            raise ArgumentError(
                f"the 'fixed' sizes leave no window in the input, or over {_MOST_ELEMENTS} elements"
            )

        def elements(shape: shapes.Shape) -> Array:
            return inputs.near_one(generator, given, *shapes.sizes(kernel, shape))

        cases = [(shape, elements(shape)) for shape in found]
        # All of one sign, which shows a wrong start, or padding that takes part.
        cases += [(s, np.abs(elements(s)) * sign) for s in found[:2] for sign in (-1, 1)]
        # In a result such as a maximum, only one element shows, so each edge gets its turn.
        self._picks = not meaning.op.ulp
        if self._picks and kernel.call == "reduce":
            cases += [(s, x) for s in found for x in _with_extremes_at_edges(s, elements(s))]
        self._count = len(cases)
        first = found[0]
        for special in _SPECIALS:
            some, step = elements(first), shapes.sizes(kernel, first)[1] + 2
            some[1 % len(some) :: step] = special
            cases += [(first, some), (first, np.full_like(some, special))]
        if self._picks:
            # A start such as -1e9 passes for an infinity until the elements are beyond it.
            huge = min(_HUGE, float(formats.limits_of(given).max) / 4)
            cases += [(first, np.abs(elements(first)) * each) for each in (-huge, huge)]
        self._cases = cases = [(shape, formats.rounded(x, given)) for shape, x in cases]
        self._groups = self._grouped(len(cases), kernel.count_include_pad)
        counts = [len(groups.counts) for groups in self._groups]
        self._starts = [0, *itertools.accumulate(counts)]
        self.trials = [Trial({"input": x}, s, n) for (s, x), n in zip(cases, counts, strict=True)]
        self.ordinary: int = self._starts[self._count]
        self.specials: Array = np.concatenate(list(map(_specials, self._groups)))
        self.finite: Array = ~np.isin(self.specials, ["NaN", "inf", "-inf"])
        self.plain: Array = np.arange(len(self.finite)) < self.ordinary
        self.built_ins: list[str] = []

    def _grouped(self, count: int, count_include_pad: bool) -> list[Groups]:
        return [
            shapes.grouped(self._kernel, shape, formats.widened(x), count_include_pad)
            for shape, x in self._cases[:count]
        ]

    def _folded(self, meaning: Meaning, groups: list[Groups]) -> Array:
        assert isinstance(meaning.op, Op)
        return np.concatenate([folds.fold(meaning.oracle, meaning.op, each) for each in groups])

    def _magnitudes(self, groups: list[Groups]) -> Array:
        op, oracle = self._op, self._meaning.oracle
        return np.concatenate([folds.magnitudes(oracle, op, each) for each in groups])

    def expected(self, meaning: Meaning) -> Array:
        return self._folded(meaning, self._groups[: self._count])

    def misreadings(self) -> Iterator[tuple[str, Array]]:
        if self._kernel.call != "pool":
            return
        meaning, other = self._meaning, not self._kernel.count_include_pad
        name = f"{meaning.name} with count_include_pad {str(other).lower()}"
        yield name, self._folded(meaning, self._grouped(self._count, other))
        with_zeros = [
            Groups(np.where(g.present, g.values, 0), np.ones_like(g.present), g.counts)
            for g in self._groups[: self._count]
        ]
        yield f"{meaning.name} with the padding read as zeros", self._folded(meaning, with_zeros)

    def echoes(self) -> Iterator[tuple[str, Array]]:
        for name, step in (("first", 1), ("last", -1)):
            picked = [
                g.values[:, ::step][np.arange(len(g.counts)), g.present[:, ::step].argmax(axis=1)]
                for g in self._groups[: self._count]
            ]
            yield f"the {name} element of its input", np.concatenate(picked)

    def rough_mistake(self, got: Array) -> None:
        return None

    def slack(self) -> Array:
        return self._magnitudes(self._groups) * (crude(self.dtype, _CRUDE) if self._op.ulp else 0)

    def allowance(self) -> Array:
        truth = self._folded(self._meaning, self._groups)
        lengths = np.concatenate([each.present.sum(axis=1) for each in self._groups])
        rounding = allowances.of_a_sum(lengths) * _ULP * self._magnitudes(self._groups)
        allowed = allowances.of_storing(truth, self.dtype) + (rounding if self._op.ulp else 0)
        return np.where(self.finite, allowed, np.inf)

    def measure(self, got: Array, ulp: float | None, ieee: bool) -> Measured:
        bound = bounds.fold(self._op, self.dtype, ieee=ieee)
        truth = self._folded(self._meaning, self._groups)
        units, limit = self._magnitudes(self._groups) * _ULP, bound.limit / _ULP
        if not bound.is_relative:
            # A 16-bit result is a float32 one, rounded.
            units, limit = bound.units(truth) + units * bounds.SUM_SHARE / _ULP, bound.limit
        bound = replace(bound, limit=limit if ulp is None else ulp, is_relative=False)
        return Measured(bound.errors(got, truth, units if limit else None), truth, bound.limit)

    def regions(self) -> Array:
        return np.repeat(list(map(self._shape, self.trials)), np.diff(self._starts))

    def _shape(self, trial: Trial) -> str:
        """In the names that the kernel's rules read."""
        values = {**trial.shape, "size": len(trial.arrays["input"]), "results": trial.results}
        told = (f"{name} {value}" for name, value in values.items() if name in self._kernel.names)
        return ", ".join(told) or "its fixed shape"

    def input(self, place: int) -> str:
        index = int(np.searchsorted(self._starts, place, side="right")) - 1
        row, groups = place - self._starts[index], self._groups[index]
        values = groups.values[row][groups.present[row]]
        listed = ", ".join(map(shown, values[:_SHOWN_ELEMENTS]))
        more = f" and {len(values) - _SHOWN_ELEMENTS} more" * (len(values) > _SHOWN_ELEMENTS)
        if more and self._picks:
            more += f", the least at {values.argmin()} and the greatest at {values.argmax()}"
        return f"result {row} of {self._shape(self.trials[index])}, over [{listed}{more}]"


def _with_extremes_at_edges(shape: shapes.Shape, x: Array) -> Iterator[Array]:
    """Enough inputs for each edge of a row to hold its greatest element once, and its least."""
    outer, length, inner = (shape[name] for name in SHAPE_NAMES["reduce"])
    edges = np.unique([0, length - 1, *(edge for edge in _EDGES if edge < length)])
    outers, inners = np.indices((outer, inner)).reshape(2, -1)
    for first in range(0, len(edges), outer * inner):
        rows, turns = x.reshape(outer, length, inner).copy(), first + np.arange(outer * inner)
        for shift, value in enumerate((_EXTREME, -_EXTREME)):
            rows[outers, edges[(turns + shift) % len(edges)], inners] = value
        yield rows.ravel()


def _specials(groups: Groups) -> Array:
    """A trial has only one kind of them."""
    kinds = np.where(groups.present, kinds_of(groups.values), "")
    return np.asarray(kinds[np.arange(len(kinds)), (kinds != "").argmax(axis=1)])
