"""Checks one reduction or pool in one dtype."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops_codegen.model import Linear, Op
from rlxops_tools.verify.oracle import bounds, folds, formats, inputs
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.folds import Groups, Window
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.parity import native_math, wrong_opcodes
from rlxops_tools.verify.parity.cases import Case, Outcome, Status, Worst, judged
from rlxops_tools.verify.parity.layouts import LENGTHS
from rlxops_tools.verify.parity.targets import Target

Shape = tuple[int, ...]

_AXES: tuple[tuple[Shape, Shape], ...] = (
    ((257, 33), (0,)),
    ((3, 65, 5), (1,)),
    ((4, 9, 17), (0, 2)),
    ((300, 3), (1,)),
    ((7, 5), ()),
)
# Longer than the 65,535 loop trips that some drivers allow.
_LONG_ROW = 70_001
_SPECIAL_ROW = 67


class _Pool(NamedTuple):
    shape: Shape
    windows: tuple[Window, ...]
    ceil_mode: bool = False
    count_include_pad: bool = False


_POOLS = (
    _Pool((2, 3, 8, 10), (Window(2, 2), Window(2, 2))),
    _Pool((1, 2, 17, 33), (Window(3, 2, (1, 1)), Window(3, 2, (1, 1)))),
    _Pool((2, 9, 10), (Window(3, 2, (1, 1)), Window(3, 2, (1, 1))), True, True),
    _Pool((3, 257), (Window(4, 3, (2, 0), 2),), ceil_mode=True),
    _Pool((2, 5, 6, 7), (Window(2, 1), Window(3, 2, (0, 1)), Window(2, 2, (1, 1))), False, True),
    _Pool((2, 2100), (Window(2049, 17),)),
)


class FoldTrial(NamedTuple):
    x: Array
    keywords: dict[str, Any]
    groups: Groups


def result_dtype(case: Case) -> str:
    assert case.op.reduction is not None
    if case.dtype in formats.FLOATS:
        return case.dtype
    if not case.op.function.integer:
        return "float64"
    if case.op.reduction.widens:
        return "uint64" if case.dtype.startswith("u") else "int64"
    return "int8" if case.dtype == "bool" and case.op.booleans != "keep" else case.dtype


def check(oracle: Oracle, case: Case, target: Target) -> Outcome:
    dtype, extra = result_dtype(case), {}
    if dtype not in target.dtypes:
        if case.call != "reduce" or dtype not in ("int64", "uint64"):
            return Outcome(case, Status.LACKING, reasons=(dtype,))
        dtype = dtype.replace("64", "32")
        extra = {"dtype": dtype}
    tried = [*trials(case), *_out_of_range(case)]
    results = [
        target.call(case, [trial.x], [trial.groups.counts.shape], dtype, trial.keywords | extra)[0]
        for trial in tried
    ]
    if target.only_compiles:
        return Outcome(case, Status.COMPILED)
    judge, pairs = FoldJudge(oracle, dtype, target.ieee), list(zip(tried, results, strict=True))
    worst = max((judge.worst(case.op, *pair) for pair in pairs if pair[1].size), key=_error)
    checked = sum(result.size for result in results)
    if dtype in formats.FLOATS and not oracle.spec.project.has_bounds:
        return judged(case, checked, native_math.lifted(worst), [], judge.strays(case.op, pairs))

    def agreement(op: Op) -> float:
        if dtype not in formats.FLOATS and not op.function.integer:
            return 0
        errors = np.concatenate([judge.errors(op, *pair)[0].ravel() for pair in pairs])
        return float(np.mean(errors <= judge.limit(op)))

    diagnosis = [] if worst.passed else wrong_opcodes.name_impostor(case, target, agreement)
    return judged(case, checked, worst, diagnosis)


def trials(case: Case) -> Iterator[FoldTrial]:
    return _reductions(case) if case.call == "reduce" else _pools(case)


def _error(worst: Worst) -> float:
    return worst.error


def _elements(case: Case, generator: np.random.Generator, shape: Shape, length: int) -> Array:
    return inputs.near_one(generator, case.dtype, math.prod(shape), length).reshape(shape)


def _reductions(case: Case) -> Iterator[FoldTrial]:
    assert case.op.reduction is not None
    generator = case.generator()

    def trial(x: Array, axes: Shape) -> FoldTrial:
        return FoldTrial(x, {"axis": axes}, folds.along_axes(x, axes))

    lengths = {LENGTHS[index] for index in case.share(len(LENGTHS), least=2)} | {0}
    for length in sorted(lengths if case.op.reduction.allows_empty else lengths - {0}):
        yield trial(_elements(case, generator, (3, length), length), (1,))
    for shape, axes in _AXES:
        length = math.prod(shape[axis] for axis in axes)
        yield trial(_elements(case, generator, shape, length), axes)
    yield trial(_elements(case, generator, (33, 18), 33)[::-1, ::2].T, (1,))
    # All of one sign, so that a running total which rounds is seen to drift.
    yield trial(np.abs(_elements(case, generator, (_LONG_ROW,), _LONG_ROW)), (0,))
    yield trial(_special_rows(case, generator), (1,))


def _pool_trial(x: Array, pool: _Pool) -> FoldTrial:
    keywords: dict[str, Any] = {
        name: tuple(getattr(window, name) for window in pool.windows) for name in Window._fields
    }
    flags = {"ceil_mode": pool.ceil_mode, "count_include_pad": pool.count_include_pad}
    return FoldTrial(x, keywords | flags, folds.in_windows(x, pool.windows, **flags))


def _pools(case: Case) -> Iterator[FoldTrial]:
    generator = case.generator()
    for pool in _POOLS:
        length = math.prod(window.kernel for window in pool.windows)
        yield _pool_trial(_elements(case, generator, pool.shape, length), pool)
    rows = _special_rows(case, generator)
    yield _pool_trial(rows, _Pool(rows.shape, (Window(_SPECIAL_ROW, 1, (1, 1)),)))


def _out_of_range(case: Case) -> Iterator[FoldTrial]:
    """Only a `linear` op promises these. The oracle's own float64 has room for their steps."""
    linear = case.op.reduction and case.op.reduction.linear
    if not linear or case.dtype not in ("float32", "bfloat16"):
        return
    big, other = (3e38, -2.9e38) if linear is Linear.JOINTLY else (1e30, 1e-30)
    x = formats.rounded(list(itertools.permutations([big, big, other, other])), case.dtype)
    if case.call == "reduce":
        yield FoldTrial(x, {"axis": (1,)}, folds.along_axes(x, (1,)))
    else:
        yield _pool_trial(x, _Pool(x.shape, (Window(4, 4),)))


def _special_rows(case: Case, generator: np.random.Generator) -> Array:
    """For each pair of special values, a row that holds the two and a row of nothing else."""
    if case.dtype in formats.FLOATS:
        edges = formats.rounded([0.0, -0.0, math.inf, -math.inf, math.nan, 1.0], case.dtype)
    else:
        edges = inputs.specials(case.dtype)[[0, 1, -1]]
    first, second = (grid.reshape(-1, 1) for grid in np.meshgrid(edges, edges))
    shape = (len(first), _SPECIAL_ROW)
    places = generator.permuted(np.broadcast_to(np.arange(_SPECIAL_ROW), shape), axis=1)
    others = np.where(places == 1, second, _elements(case, generator, shape, _SPECIAL_ROW))
    return np.concatenate([np.where(places == 0, first, rest) for rest in (others, second)])


def _place(trial: FoldTrial, place: int) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in trial.keywords.items() if value)
    return f"result {place} for shape {trial.x.shape}, {settings or 'no axis'}"


class FoldJudge(NamedTuple):
    oracle: Oracle
    dtype: str
    ieee: bool

    def limit(self, op: Op) -> float:
        is_float = self.dtype in formats.FLOATS
        return bounds.fold(op, self.dtype, ieee=self.ieee).limit if is_float else 0

    def truth(self, op: Op, trial: FoldTrial) -> tuple[Array, Array | None]:
        """Each result's true value, and what counts as an error of 1 if it need not be exact."""
        if self.dtype not in formats.FLOATS:
            values = trial.groups.values.astype("uint8" if self.dtype == "bool" else self.dtype)
            truth = folds.fold(self.oracle, op, trial.groups._replace(values=values))
            return truth.astype(self.dtype), None
        groups = trial.groups._replace(values=formats.widened(trial.groups.values))
        bound = bounds.fold(op, self.dtype, ieee=self.ieee)
        truth = folds.fold(self.oracle, op, groups)
        if not bound.limit:
            return truth, None
        units = folds.magnitudes(self.oracle, op, groups)
        # A 16-bit result is a float32 one, rounded.
        return truth, units if bound.is_relative else bound.units(truth) + bounds.SUM_SHARE * units

    def errors(self, op: Op, trial: FoldTrial, got: Array) -> tuple[Array, Array]:
        """Each result's error, and its true value."""
        truth, units = self.truth(op, trial)
        if self.dtype not in formats.FLOATS:
            return np.asarray(formats.comparable(got) != truth, float), truth
        bound = bounds.fold(op, self.dtype, ieee=self.ieee)
        return bound.errors(formats.widened(got), truth, units), truth

    def strays(self, op: Op, pairs: Sequence[tuple[FoldTrial, Array]]) -> list[str]:
        """Why the results are not even roughly those of the op."""
        for trial, got in pairs:
            truth = self.truth(op, trial)[0].ravel()
            place = native_math.first_stray(formats.widened(got).ravel(), truth, self.dtype)
            if place is not None:
                at, shown = _place(trial, place), formats.shown(got.flat[place])
                return [native_math.complaint(at, shown, float(truth[place]))]
        return []

    def worst(self, op: Op, trial: FoldTrial, got: Array) -> Worst:
        errors, truth = self.errors(op, trial, got)
        place = int(errors.argmax())
        is_float = self.dtype in formats.FLOATS
        return Worst(
            float(errors.flat[place]),
            self.limit(op),
            bounds.fold(op, self.dtype, ieee=self.ieee).unit if is_float else "",
            _place(trial, place),
            formats.shown(got.flat[place]),
            formats.shown(truth.flat[place]),
        )
