"""The usual ways to get a row op wrong. Each is the op's own formula, evaluated amiss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlxops_codegen.expr.ir import Prim
from rlxops_codegen.model import Composite, Op
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import row_truths
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_domains import Rows
from rlxops_tools.verify.oracle.row_trials import Trial

# From a trial, the results with a row on each line.
Mistake = Callable[[Trial], Array]
# From a sum or a mean and the terms of one row on each line, the terms that are used instead.
_Change = Callable[[int, Array], Array]
_TILES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_LANES = 32


class _Amiss(Rows):
    """It counts the sums and means that it takes, from 0."""

    def __init__(self, namespace: Namespace, trial: Trial) -> None:
        super().__init__(namespace, trial.layout.lines)
        self.change: _Change = lambda number, terms: terms
        self.sums, self.maxima, self.has_maximum, self.beside_root = 0, 0, True, 0.0

    def total(self, op: Op, values: Array) -> Any:
        if op.picks_an_element:
            self.maxima += 1
            return super().total(op, values) if self.has_maximum else self.numbers(0)
        self.sums += 1
        return super().total(op, self.change(self.sums - 1, self.numbers(values)))

    def elementwise(self, prim: Prim, args: Sequence[Any]) -> Any:
        value = super().elementwise(prim, args)
        return value + self.beside_root if prim.name == "sqrt" else value

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        value = super().libm(name, args)
        return value if self.has_maximum else self.numbers(value.astype(np.float32))


class Mistakes:
    def __init__(self, namespace: Namespace, op: Composite, sample: Trial) -> None:
        self._namespace, self._op = namespace, op
        self._counted = _Amiss(namespace, sample)
        row_truths.values_in(self._counted, sample)

    def _with(self, params: dict[str, float] | None = None, **settings: Any) -> Mistake:
        def results(trial: Trial) -> Array:
            domain = _Amiss(self._namespace, trial)
            vars(domain).update(settings)
            return row_truths.values_in(domain, replace(trial, params=params or {}))

        return results

    def _of_the_last_sum(self, change: Callable[[Array], Array]) -> Mistake:
        last = self._counted.sums - 1
        return self._with(change=lambda number, terms: change(terms) if number == last else terms)

    def exact(self) -> Iterator[tuple[str, Mistake]]:
        """Those whose results can be told from the formula."""
        for name, value in self._op.params:
            if isinstance(value, float) and value:
                yield f"with {name} outside the root", self._with({name: 0}, beside_root=value)
                yield f"without {name}", self._with({name: 0})
        if not self._counted.sums:
            return
        for words, more in (("n - 1 for n", -1), ("n + 1 for n", 1)):
            yield f"with {words}", self._of_the_last_sum(_rescaled(more))
        for tile in _TILES:
            yield (
                f"with a skipped tail, past a multiple of {tile}",
                self._with(change=_cut(tile, True)),
            )
            yield (
                f"with a skipped tail, past the first {tile}",
                self._with(change=_cut(tile, False)),
            )

    def rough(self, has_exp: bool) -> Iterator[tuple[str, Mistake]]:
        """Those whose results are a matter of rounding. They show in which rows are wrong."""
        if self._counted.maxima and has_exp:
            yield "with no maximum subtracted", self._with(has_maximum=False)
        if self._counted.sums > 1 and not has_exp:
            yield "with a one-pass variance", self._in_one_pass
        if self._counted.sums:
            yield "with a half accumulator", self._with(change=_in_halves)

    def _in_one_pass(self, trial: Trial) -> Array:
        """The squares of the elements lose a bit, and the squared deviations inherit that."""
        x = next(iter(trial.operands.values())).astype(float)
        return self._of_the_last_sum(lambda terms: terms - 2.0**-23 * x * x)(trial)


def _rescaled(more: int) -> Callable[[Array], Array]:
    return lambda terms: terms * terms.shape[1] / (terms.shape[1] + more)


def _cut(tile: int, repeats: bool) -> _Change:
    def change(number: int, terms: Array) -> Array:
        length = terms.shape[1]
        return np.where(np.arange(length) < (length - length % tile if repeats else tile), terms, 0)

    return change


def _in_halves(number: int, terms: Array) -> Array:
    """Each lane's float16 total stands in its first term."""
    padded = np.pad(terms, ((0, 0), (0, -terms.shape[1] % _LANES))).astype(np.float16)
    lanes = np.cumsum(padded.reshape(len(terms), -1, _LANES), axis=1, dtype=np.float16)[:, -1]
    changed = np.zeros_like(terms)
    changed[:, 0] = lanes.sum(axis=1, dtype=np.float16)
    return changed
