"""The exam of a row op or its backward, or of a pointwise op."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rlxops_codegen.model import Composite, Kind
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import formats, hard_rows, row_trials, row_truths
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Layout, Maker
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.user_kernels import allowances
from rlxops_tools.verify.user_kernels.exam import Meaning, Measured, crude, kinds_of, shown
from rlxops_tools.verify.user_kernels.memory import Trial
from rlxops_tools.verify.user_kernels.model import INPUT, OUTPUT, RESULT, UserKernel
from rlxops_tools.verify.user_kernels.row_mistakes import Mistakes
from rlxops_tools.verify.user_kernels.slots import round_up

# Each leaves another tail. The last is longer than a large group's first trips.
_LENGTHS, _HARD_LENGTHS = (5, 33, 258, 1031, 4099), (19, 1031)
_ORDINARY = (hard_rows.ORDINARY, "narrow", "one sign", "small mean", "rising")
# Past these, the squares of a plain kernel leave the range.
_LEAST, _MOST = 2.0**-40, 2.0**40
# A mistake is named if it explains this share of the wrong rows, to within this factor.
_LIKENESS, _LEEWAY = 0.6, 16
_SHOWN_ELEMENTS = 4


class RowExam:
    def __init__(self, kernel: UserKernel, meaning: Meaning, random: np.random.Generator) -> None:
        assert isinstance(meaning.op, Composite)
        self._kernel, self._meaning, self._op, self._random = kernel, meaning, meaning.op, random
        self._namespace, self.dtype = Namespace(meaning.oracle.spec), kernel.dtype(OUTPUT)
        self._maker = Maker(self._op, kernel.dtype(INPUT), random)
        self._is_of_rows = self._op.kind is Kind.ROW
        ordinary, hard = self._rows() if self._is_of_rows else self._elements()
        self._count, self._cases = len(ordinary), list(map(self._as_given, ordinary + hard))
        self._truths = [self._truth(each) for each in self._cases]
        self._values = self._joined(lambda case, truth: formats.widened(truth.values))
        self._starts = [0, *itertools.accumulate(each.values.size for each in self._truths)]
        self.ordinary: int = self._starts[self._count]
        self.trials = list(map(self._trial, self._cases, self._truths))
        self.finite: Array = self._by_row(lambda x: np.isfinite(x).all(axis=1))
        self._is_usual = self._by_row(_is_usual)
        self.specials: Array = np.where(self._is_usual & self.finite, "", self.regions())
        self._has_ties = self._by_row(_has_ties) & (self._truths[0].sizes is None)
        if self._is_of_rows:
            self.specials = np.where(self._has_ties, "ties", self.specials)
        self.plain: Array = np.arange(len(self._values)) < self.ordinary

    def _rows(self) -> tuple[list[row_trials.Trial], list[row_trials.Trial]]:
        kernel, dtype = self._kernel, self._maker.dtype

        def trial(
            make: Callable[..., dict[str, Array]], length: int, *kinds: str
        ) -> Iterator[row_trials.Trial]:
            most = kernel.max_length // kernel.multiple * kernel.multiple
            length = kernel.fixed.get("length", min(round_up(length, kernel.multiple), most))
            made = make(self._random, dtype, length)
            names = [name for name in kinds if name in made] or list(made)
            count = kernel.fixed.get("rows", len(names))
            for first in range(0, len(names), count):
                rows = {name: made[name] for name in names[first : first + count]}
                yield self._maker.of_rows(Layout((count, length), (1,)), rows)

        ordinary = [each for n in _LENGTHS for each in trial(hard_rows.finite, n, *_ORDINARY)]
        hard = [each for length in _HARD_LENGTHS for each in trial(hard_rows.finite, length)]
        if dtype in formats.FLOATS:
            hard += trial(hard_rows.not_finite, _HARD_LENGTHS[0])
        return ordinary, hard

    def _elements(self) -> tuple[list[row_trials.Trial], list[row_trials.Trial]]:
        def sized(trial: row_trials.Trial, size: int) -> row_trials.Trial:
            places = np.arange(round_up(size, self._kernel.multiple)) % trial.layout.shape[1]
            operands = {name: lines[:, places].T for name, lines in trial.operands.items()}
            layout = Layout((len(places), 1), (1,))
            return replace(trial, layout=layout, operands=operands, dy=trial.dy[:, places].T)

        hard = next(self._maker.usual())
        moderate = {
            each.name: self._maker.moderate(each.role, hard.layout.shape)
            for each in self._op.operands
        }
        ordinary = [sized(replace(hard, operands=moderate), size) for size in (1031, 70, 1)]
        return ordinary, [sized(hard, hard.layout.shape[1])]

    def _array_of(self, operand: str) -> str:
        return INPUT if operand == self._op.operands[0].name else operand

    def _as_given(self, trial: row_trials.Trial) -> row_trials.Trial:
        """With only the operands that the kernel takes, each rounded as it gets them."""
        kernel = self._kernel
        numbers = {each.name for each in self._op.operands if each.role.has_gradient}
        operands = {
            name: lines.astype(formats.dtype_of(kernel.dtype(array))) if name in numbers else lines
            for name, lines in trial.operands.items()
            if (array := self._array_of(name)) in (INPUT, *kernel.arrays)
        }
        options = trial.options | ({"dtype": self.dtype} if self._op.converts else {})
        trial = replace(trial, operands=operands, options=options)
        return trial.without_subnormals() if kernel.language in allowances.LOOSE else trial

    def _truth(self, case: row_trials.Trial) -> Truth:
        if self._kernel.by:
            gradients = row_truths.gradients(self._namespace, case)
            truth = next(each for each in gradients if self._array_of(each.by) == self._kernel.by)
        else:
            truth = row_truths.forward(self._namespace, case)
        return truth._replace(dtype=self.dtype) if self.dtype in formats.FLOATS else truth

    def _trial(self, case: row_trials.Trial, truth: Truth) -> Trial:
        arrays = {self._array_of(name): lines for name, lines in case.operands.items()}
        if self._kernel.by:
            arrays |= {"dy": case.dy, RESULT: row_truths.forward(self._namespace, case).values}
        shape = dict(zip(("rows", "length"), case.layout.lines, strict=True))
        return Trial(arrays, shape if self._is_of_rows else {}, truth.values.size)

    def _joined(self, of: Callable[[row_trials.Trial, Truth], Array], count: int = 0) -> Array:
        """Of the first `count` cases, or of all."""
        pairs = list(zip(self._cases, self._truths, strict=True))[: count or None]
        return np.concatenate([np.ravel(of(*pair)) for pair in pairs])

    def _spread(self, by_row: Callable[[row_trials.Trial], Array]) -> Array:
        """For each result, its row's value. A weight's gradient has its case's least."""

        def spread(case: row_trials.Trial, truth: Truth) -> Array:
            values = np.asarray(by_row(case))
            if self._kernel.by not in (None, INPUT):
                return np.full(truth.values.size, min(values.tolist()))
            return np.repeat(values, truth.values.size // len(values))

        return self._joined(spread)

    def _by_row(self, of: Callable[[Array], Any]) -> Array:
        return self._spread(lambda case: of(_first(case)))

    def _ordinary(self, results: Callable[[row_trials.Trial], Array]) -> Array:
        return self._joined(lambda case, truth: formats.widened(results(case)), self._count)

    def expected(self, meaning: Meaning) -> Array:
        other, nothing = meaning.op, np.full(self.ordinary, math.nan)
        if other is self._op:
            return np.where(
                self._has_ties[: self.ordinary], math.nan, self._values[: self.ordinary]
            )
        assert isinstance(other, Composite)
        given = set(list(self._cases[0].operands)[1:])
        needed = {each.name for each in other.operands[1:] if not each.default}
        is_alike = other.is_total == self._op.is_total and self._is_of_rows and not self._kernel.by
        if not (is_alike and needed <= given <= {each.name for each in other.operands}):
            return nothing

        def results(case: row_trials.Trial) -> Array:
            first, *rest = case.operands.items()
            operands = dict([(other.operands[0].name, first[1]), *rest])
            params = {name: value for name, value in self._op.params if name in dict(other.params)}
            trial = replace(case, op=other, operands=operands, params=params)
            return row_truths.forward(Namespace(meaning.oracle.spec), trial).values

        return self._ordinary(results)

    def _mistakes(self) -> Mistakes | None:
        is_forward = self._is_of_rows and not self._kernel.by
        has_floats = is_forward and self._maker.dtype in formats.FLOATS
        return Mistakes(self._namespace, self._op, self._cases[0]) if has_floats else None

    def misreadings(self) -> Iterator[tuple[str, Array]]:
        if mistakes := self._mistakes():
            for words, mistake in mistakes.exact():
                yield f"{self._meaning.name} {words}", self._ordinary(mistake)
        if self._op.has_one_axis and not (self._op.is_total or self._kernel.by):
            earlier = self._values[: self.ordinary] - self._ordinary(_first)
            yield f"{self._meaning.name} without each place's own element", earlier

    def rough_mistake(self, got: Array) -> tuple[str, Array] | None:
        if not (mistakes := self._mistakes()):
            return None
        allowed, rows = self.allowance(), self._spread(self._row_numbers)

        def errors(results: Array) -> Array:
            """Of those that are wrong. The others have 0."""
            gaps = np.nan_to_num(np.abs(results - self._values), nan=math.inf, posinf=math.inf)
            return np.where(np.isfinite(allowed) & (gaps > allowed), gaps, 0)

        def worst(results: Array) -> Array:
            by_row = np.zeros(rows.max() + 1)
            np.maximum.at(by_row, rows, errors(results))
            return by_row

        seen, best = worst(got), (_LIKENESS, "")
        for words, mistake in mistakes.rough("exp" in self.built_ins) if seen.any() else ():
            due = worst(np.concatenate([mistake(case).ravel() for case in self._cases]))
            # A NaN is what any large error can end in.
            explained = (seen > 0) & (due > 0) & ((seen <= _LEEWAY * due) | np.isinf(seen))
            best = max(best, (explained.sum() / ((seen > 0) | (due > 0)).sum(), words))
        return (f"{self._meaning.name} {best[1]}", errors(got) > 0) if best[1] else None

    def _row_numbers(self, case: row_trials.Trial) -> Array:
        first = self._starts[[each is case for each in self._cases].index(True)]
        return first + np.arange(case.layout.lines[0])

    @property
    def built_ins(self) -> list[str]:
        return allowances.built_ins(self._namespace.spec, self._op.formula)

    def echoes(self) -> Iterator[tuple[str, Array]]:
        if len(x := self._ordinary(_first)) == self.ordinary and not self._op.converts:
            yield "its input", x

    def _sizes(self) -> Array:
        return self._joined(lambda _, t: 0 * t.values if t.sizes is None else t.sizes).astype(float)

    def slack(self) -> Array:
        slack = crude(self.dtype) * self._sizes() + self.allowance()
        return np.where(self._has_ties, math.inf, slack)

    def allowance(self) -> Array:
        is_masked = self._by_row(lambda x: _is_usual(np.where(x == -math.inf, 0, x)))
        is_judged = self._is_usual | (is_masked & ("exp" in self.built_ins))
        is_judged &= ~(self._has_ties & self._is_of_rows)
        if self.dtype not in formats.FLOATS:
            # No language says what a float becomes that the integer cannot hold.
            fits = self._by_row(lambda x: (np.abs(x) < np.iinfo(self.dtype).max).all(axis=1))
            fits &= self._by_row(lambda x: (x >= np.iinfo(self.dtype).min).all(axis=1))
            is_judged &= fits | self._is_of_rows
            return np.where(is_judged, 0.0, math.inf)
        allowed = allowances.of_storing(self._values, self.dtype)
        if self._op.ulp or self._kernel.by:
            lengths = self._spread(lambda case: np.full(case.layout.lines[0], case.layout.lines[1]))
            allowed = allowed + allowances.of_a_sum(lengths) * allowances.ULP * self._sizes()
            allowed = allowed + 4 * self._joined(self._sensitivity)
            # Written with built-ins, a logarithm of a sum near 1 has an absolute error.
            allowed = allowed + ("log1p" in self.built_ins) * lengths * allowances.ULP
        largest = float(formats.limits_of(self.dtype).max)
        return np.where(is_judged & (np.abs(self._values) < largest), allowed, math.inf)

    def _sensitivity(self, case: row_trials.Trial, truth: Truth) -> Array:
        """How far the results of a row move if its elements are rounded once more."""
        first, x, moves = next(iter(case.operands)), _first(case), []
        for period in (2, 3):
            signs = np.where(np.arange(x.shape[1]) % period, 1, -1)
            nudged = {first: x * (1 + 2 * allowances.ULP * signs)}
            moved = self._truth(replace(case, operands=case.operands | nudged)).values
            moves.append(np.nan_to_num(np.abs(moved - truth.values)))
        most = np.max(moves, axis=0)
        return np.broadcast_to(
            most.max(axis=-1, keepdims=True) if most.ndim > 1 else most, most.shape
        )

    def measure(self, got: Array, ulp: float | None, ieee: bool) -> Measured:
        errors = []
        for truth, part in zip(self._truths, np.split(got, self._starts[1:-1]), strict=True):
            part = part.reshape(truth.values.shape)
            wide = truth._replace(values=formats.widened(truth.values))
            errors.append(wide.errors(part, ieee).ravel())
        first = self._truths[0]
        limit = 0 if first.sizes is None else first.bound(ieee).limit if ulp is None else ulp
        return Measured(np.concatenate(errors), self._values, limit)

    def regions(self) -> Array:
        if self._is_of_rows:
            return self._spread(lambda case: np.array(case.kinds))
        return self._by_row(lambda x: kinds_of(x[:, 0], "a number"))

    def input(self, place: int) -> str:
        index = int(np.searchsorted(self._starts, place, side="right")) - 1
        case, (count, length) = self._cases[index], self._cases[index].layout.lines
        place -= self._starts[index]
        if not self._is_of_rows:
            return ", ".join(f"{n} = {shown(float(a[place, 0]))}" for n, a in case.operands.items())
        if self._kernel.by not in (None, INPUT):
            return f"column {place} of {count} rows of {length}"
        row, column = divmod(place, self._truths[index].values.size // count)
        listed = ", ".join(map(shown, _first(case)[row, :_SHOWN_ELEMENTS]))
        where = f"place {column} of " * (not self._op.is_total)
        more = ", ..." * (length > _SHOWN_ELEMENTS)
        return f"{where}a row of {length} ({case.kinds[row]}) [{listed}{more}]"


def _first(case: row_trials.Trial) -> Array:
    return formats.widened(next(iter(case.operands.values())))


def _is_usual(x: Array) -> Array:
    size = np.abs(x).max(axis=1)
    return np.asarray((size == 0) | ((size > _LEAST) & (size < _MOST)))


def _has_ties(x: Array) -> Array:
    ends = (x.max(axis=1, keepdims=True), x.min(axis=1, keepdims=True))
    return np.asarray(sum((x == end).sum(axis=1) > 1 for end in ends) > 0)
