"""Checks one row op or pointwise op, forward or backward, in one dtype."""

from collections.abc import Iterable, Iterator

import numpy as np

from rlxops_codegen.model import Kind
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import formats, hard_rows, row_trials, row_truths
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Maker, Trial
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.parity import native_math
from rlxops_tools.verify.parity.cases import CompositeCase, Outcome, Status, Worst, judged
from rlxops_tools.verify.parity.targets import Target


def trials(case: CompositeCase) -> Iterator[Trial]:
    """Layouts are common to all ops and dtypes, which so take turns."""
    maker = Maker(case.op, case.dtype, case.generator())
    yield from maker.usual()
    if case.dtype == "float32" or case.op.converts:
        yield from maker.others()
    if case.op.kind is Kind.ROW:
        layouts = list(filter(maker.takes, row_trials.OTHER_LAYOUTS))
        yield from (maker.in_layout(layouts[i]) for i in case.share(len(layouts), least=1))
        if case.dtype == "float32":
            yield from map(maker.in_layout, row_trials.LONG_ROWS)


def truths(namespace: Namespace, trial: Trial, is_backward: bool, place: str) -> list[Truth]:
    if is_backward:
        return row_truths.gradients(namespace, trial)
    return [row_truths.forward(namespace, trial, place)]


def results(
    namespace: Namespace, case: CompositeCase, target: Target, tried: Iterable[Trial]
) -> Iterator[tuple[Trial, Truth, Array]]:
    """Each array that the target gives, of the trials that it can run."""
    for trial in filter(None, map(target.adapted, tried)):
        wanted = truths(namespace, trial, case.is_backward, target.place)
        made = trial.options.get("dtype", trial.dtype)
        is_offered = {made, *(truth.dtype for truth in wanted)} <= target.dtypes
        if is_offered and (made in formats.FLOATS or not case.is_backward):
            pairs = zip(wanted, target.call_composite(case, trial, wanted), strict=True)
            yield from ((trial, *pair) for pair in pairs)


def check(namespace: Namespace, case: CompositeCase, target: Target) -> Outcome:
    found, checked, faults = [], 0, list[str]()
    for trial, truth, got in results(namespace, case, target, trials(case)):
        checked += got.size
        found.append(worst_of(trial, truth, got, target.ieee))
        if not namespace.spec.project.has_bounds:
            faults += _strays(trial, truth, got)
    if not found:
        # That is what a sum of narrower integers is.
        return Outcome(case, Status.LACKING, reasons=("int64",))
    if target.only_compiles:
        return Outcome(case, Status.COMPILED)
    worst = max(found, key=lambda each: each.share)
    is_bound = namespace.spec.project.has_bounds or not worst.unit
    return judged(case, checked, worst if is_bound else native_math.lifted(worst), [], faults[:1])


def worst_of(trial: Trial, truth: Truth, got: Array, ieee: bool) -> Worst:
    is_float = truth.sizes is not None
    errors = truth.errors(formats.widened(got) if is_float else got, ieee)
    place, bound = int(errors.argmax()), truth.bound(ieee)
    return Worst(
        float(errors.flat[place]),
        bound.limit if is_float else 0,
        bound.unit if is_float else "",
        _place(trial, truth, place),
        formats.shown(got.flat[place]),
        formats.shown(truth.values.flat[place]),
    )


def _strays(trial: Trial, truth: Truth, got: Array) -> list[str]:
    """Why the results of ordinary rows are not even roughly those of the op."""
    is_ordinary = _rows(trial, truth, np.array(trial.kinds) == hard_rows.ORDINARY)
    if truth.sizes is None or is_ordinary is None:
        return []
    judged = np.where(is_ordinary & (truth.sizes >= 0), truth.values, np.nan).ravel()
    place = native_math.first_stray(formats.widened(got).ravel(), judged, truth.dtype)
    if place is None:
        return []
    at, shown = _place(trial, truth, place), formats.shown(got.flat[place])
    return [native_math.complaint(at, shown, float(judged[place]))]


def _rows(trial: Trial, truth: Truth, by_row: Array) -> Array | None:
    """A value for each row, at each of the truth's places. None where a place is in no one row."""
    layout, shape = trial.layout, truth.values.shape
    if not len(trial.kinds) or shape not in (layout.shape, layout.kept):
        return None
    if shape == layout.shape:
        return layout.spread(np.broadcast_to(by_row[:, None], layout.lines))
    return by_row.reshape(shape)


def _place(trial: Trial, truth: Truth, place: int) -> str:
    op = trial.op
    parts = [f"{name}={value}" for name, value in trial.keywords.items()]
    if op.kind is Kind.POINTWISE and truth.values.shape == trial.layout.shape:
        given = {n: np.broadcast_to(a, trial.layout.shape) for n, a in trial.operands.items()}
        parts[:0] = (f"{name} = {formats.shown(a.flat[place])}" for name, a in given.items())
    else:
        kinds = _rows(trial, truth, np.array(trial.kinds))
        kind = "" if kinds is None else f" ({kinds.flat[place]})"
        parts.insert(0, f"result {place}{kind} for shape {trial.layout.shape}")
    return ", ".join(parts) + f" (d{truth.by})" * bool(truth.by)
