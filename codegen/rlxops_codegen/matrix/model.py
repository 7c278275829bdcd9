"""A checked matrix, and the cells that it expands to."""

import fnmatch
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rlxops_codegen.diagnostics import UsageError, suggestion
from rlxops_codegen.matrix import pairwise as covering
from rlxops_codegen.matrix.cells import Cell, Combination, Item
from rlxops_codegen.matrix.predicates import Predicate

DEFAULT_TIMEOUT = 600.0
DEFAULT_THRESHOLD = 10.0


class UnknownNameError(UsageError, LookupError):
    """Not an axis, an item or a variable of the matrix."""


@dataclass(frozen=True)
class Variable:
    name: str
    category: str
    values: tuple[str, ...]
    # What the program does while it is unset. None where that is none of the values.
    default: str | None
    notes: str
    applies_to: Predicate
    changes_results: bool = True


@dataclass(frozen=True)
class Skip:
    when: Predicate
    reason: str


@dataclass(frozen=True)
class Metric:
    name: str
    # Its first group, or else all of its match, is the number.
    pattern: str
    # "higher" or "lower". With None, a change either way is a regression.
    better: str | None = None
    # In percent.
    threshold: float = DEFAULT_THRESHOLD
    optional: bool = False


@dataclass(frozen=True)
class Tolerance:
    relative: float = 0.0
    absolute: float = 0.0


@dataclass(frozen=True)
class Matrix:
    path: Path
    summary: str
    axes: Mapping[str, tuple[Item, ...]]
    variables: tuple[Variable, ...]
    # What no cell inherits: all variables, also those that a selection leaves out, and aliases.
    cleared: tuple[str, ...]
    skips: tuple[Skip, ...] = ()
    command: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    expect: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    metrics: tuple[Metric, ...] = ()
    skip_status: int | None = None
    # With None, a stored result depends on the files that its command names.
    depends_on: tuple[str, ...] | None = None
    # The env.yaml that it takes variables from.
    catalog: Path | None = None
    # With None, outputs are compared as text.
    tolerance: Tolerance | None = None
    repeats: int = 1

    @property
    def name(self) -> str:
        return self.path.stem

    def variable(self, name: str) -> Variable:
        """By its exact name."""
        named = {variable.name: variable for variable in self.variables}
        if name not in named:
            raise UnknownNameError(f"{self.name} has no variable '{name}'{_hint(name, named)}")
        return named[name]

    def select(
        self,
        axes: Mapping[str, str | Iterable[str]] | None = None,
        variables: str | Iterable[str] | None = None,
        categories: str | Iterable[str] | None = None,
    ) -> "Matrix":
        """The part with these ids and names. They may hold `*`, and each must match something."""
        kept = dict(self.axes)
        for axis, patterns in (axes or {}).items():
            if axis not in kept:
                raise UnknownNameError(f"{self.name} has no axis '{axis}'{_hint(axis, kept)}")
            ids = self._matching(patterns, [item["id"] for item in kept[axis]], axis)
            kept[axis] = tuple(item for item in kept[axis] if item["id"] in ids)
        chosen = self.variables
        if variables is not None or categories is not None:
            names = self._matching(variables or (), [v.name for v in chosen], "variable")
            groups = self._matching(categories or (), [v.category for v in chosen], "category")
            chosen = tuple(v for v in chosen if v.name in names or v.category in groups)
        return replace(self, axes=kept, variables=chosen)

    def _matching(self, patterns: str | Iterable[str], names: list[str], what: str) -> set[str]:
        found: set[str] = set()
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
            if not matches:
                hint = _hint(pattern, names)
                raise UnknownNameError(f"{self.name} has no {what} '{pattern}'{hint}")
            found.update(matches)
        return found

    def _with_reasons(self) -> Iterator[tuple[Combination, str | None]]:
        for items in itertools.product(*self.axes.values()):
            at = dict(zip(self.axes, items, strict=True))
            yield at, next((skip.reason for skip in self.skips if skip.when.holds(at)), None)

    def combinations(self) -> list[Combination]:
        """Of one item of each axis, less the skipped ones."""
        return [at for at, reason in self._with_reasons() if reason is None]

    def skipped(self) -> list[tuple[Combination, str]]:
        return [(at, reason) for at, reason in self._with_reasons() if reason is not None]

    def applying(self, at: Combination) -> list[Variable]:
        return [variable for variable in self.variables if variable.applies_to.holds(at)]

    def cells(self, *, pairwise: bool = False) -> list[Cell]:
        """For each combination: its baseline, and then each value of each variable alone.

        With `pairwise`: cells in which every two values meet that can, each after its baseline.
        """
        if pairwise:
            return self._pairwise_cells(self.combinations())
        return [
            Cell(at, env)
            for at in self.combinations()
            for env in ({}, *({v.name: x} for v in self.applying(at) for x in v.values))
        ]

    def _pairwise_cells(self, combinations: Sequence[Combination]) -> list[Cell]:
        applying = list(map(self.applying, combinations))
        settings = [
            # The dot keeps an axis apart from a variable of the same name.
            {f".{axis}": [item["id"]] for axis, item in at.items()}
            | {v.name: [*v.values, *[None] * (v.default not in v.values)] for v in variables}
            for at, variables in zip(combinations, applying, strict=True)
        ]
        rows = list(covering.cover(settings)) or [(n, {}) for n in range(len(combinations))]
        cells = []
        for number, row in sorted(rows, key=lambda each: each[0]):
            env = {v.name: x for v in applying[number] if (x := row[v.name]) is not None}
            cells += [Cell(combinations[number], {}), Cell(combinations[number], env)]
        return list(dict.fromkeys(cells))


def _hint(word: str, names: Iterable[str]) -> str:
    return suggestion(word, set(names), or_list=True)
