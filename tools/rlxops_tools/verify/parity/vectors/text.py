"""The format of a file of vectors. docs/vectors.md describes it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlxops_codegen.model import Kind, Math
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import bounds, formats, inputs
from rlxops_tools.verify.oracle.bounds import Bound
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Maker, Trial
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.oracle.samples import param_values
from rlxops_tools.verify.parity import composites, elementwise, layouts, reductions
from rlxops_tools.verify.parity.cases import AnyCase, Case, CompositeCase
from rlxops_tools.verify.parity.layouts import ElementwiseTrial
from rlxops_tools.verify.parity.vectors import expected
from rlxops_tools.verify.parity.vectors.ranges import Expected

MAGIC, VERSION = "rlxops-vectors", 1
# An eighth of parity's own, which keeps the files small enough to commit.
_RANDOM = 128
_DATA_IN_A_LINE = 8
# Only float32 has the row that is long enough to show a drifting total.
_MOST_ELEMENTS = 1 << 16


def files(oracle: Oracle, case: AnyCase) -> dict[str, Iterator[str]]:
    """Each file's lines, by its name. They are computed as they are read."""
    if isinstance(case, CompositeCase):
        args = [each.name for each in case.op.operands if each.role.has_gradient]
    else:
        assert isinstance(case, Case)
        args = list(case.family.args)
    found = {}
    for by in args if case.is_backward else [""]:
        words = (case.family.name, case.op.name, case.call, by, case.dtype, "txt")
        found[".".join(filter(None, words))] = _lines(oracle, case, by)
    return found


def _lines(oracle: Oracle, case: AnyCase, by: str) -> Iterator[str]:
    if isinstance(case, CompositeCase):
        pairs = list(_composite_truths(oracle, case, by))
        result, body = pairs[0][1].dtype, _rows(pairs)
        limits = _bounds(result, pairs[0][1].bound)
    else:
        assert isinstance(case, Case)
        result, limits, body = _of_switch(oracle, case, by)
    yield f"{MAGIC} {VERSION}"
    yield from (f"family {case.family.name}", f"op {case.op.name}", f"call {case.call}")
    if by:
        yield f"by {by}"
    yield from (f"id {scheme} {number}" for scheme, number in case.op.ids.items())
    yield from (f"input {case.dtype}", f"result {result}")
    yield f"math {(oracle.spec.project.math if oracle.spec.bounds(case.op) else Math.NATIVE).value}"
    yield from limits
    count = 0
    for line in body:
        count += line.startswith("case ")
        yield line
    yield f"end {count}"


def _of_switch(oracle: Oracle, case: Case, by: str) -> tuple[str, Iterator[str], Iterator[str]]:
    """The result's dtype, the lines of the bounds, and those of the cases."""
    op, is_backward = case.op, case.is_backward
    if case.family.kind is Kind.REDUCE:
        result = reductions.result_dtype(case)
        limits = _bounds(result, lambda ieee: bounds.fold(op, result, ieee=ieee))
        return result, limits, _folds(oracle, case)
    result = elementwise.result_dtype(case)
    limits = _bounds(
        result,
        lambda ieee: bounds.elementwise(op, result, backward=is_backward, ieee=ieee),
        op.grad_zero,
    )
    return result, limits, _elements(oracle, case, case.family.args.index(by) if by else None)


def _bounds(
    result: str, bound_for: Callable[[bool], Bound], grad_zero: tuple[float, float] | None = None
) -> Iterator[str]:
    for name, ieee in (("ieee", True), ("shader", False)):
        if result not in formats.FLOATS:
            yield f"bound {name} exact"
            continue
        bound = bound_for(ieee)
        yield f"bound {name} " + (f"{bound.limit!r} {bound.unit}" if bound.limit else "exact")
        if bound.near_zero and grad_zero:
            yield f"absolute {name} {bound.near_zero!r} {grad_zero[0]!r} {grad_zero[1]!r}"


def _with_one_nan(values: Array) -> Array:
    """Platforms differ in the NaN that they make. Inputs go through this before the oracle."""
    same = np.array(values, order="C")
    if same.dtype.name in formats.FLOATS:
        same[np.isnan(same)] = formats.rounded(np.nan, same.dtype.name)
    return same


def _hex(values: Array) -> list[str]:
    """Row-major."""
    flat = _with_one_nan(values).ravel()
    return [f"{bits:0{2 * flat.itemsize}x}" for bits in formats.bits_of(flat).tolist()]


def _results(wanted: Expected) -> list[str]:
    columns = map(_hex, (wanted.right, *wanted.ieee, *wanted.shader))
    rows = [list(row) for row in zip(*columns, strict=True)]
    for places, (lows, highs) in wanted.flushed:
        for place, low, high in zip(places, _hex(lows), _hex(highs), strict=True):
            row = rows[place]
            if (low, high) not in zip(row[3::2], row[4::2], strict=True):
                row += low, high
    return [" ".join(row) for row in rows]


def _trials(oracle: Oracle, case: Case) -> Iterator[ElementwiseTrial]:
    generator, arity = case.generator(), case.family.kind.arity
    points = inputs.breakpoints(oracle.spec, case.op)
    hard = inputs.hard_values(generator, case.dtype, arity, points, _RANDOM)
    patterns = np.stack([formats.bits_of(arg) for arg in hard], axis=1)
    firsts = np.sort(np.unique(patterns, axis=0, return_index=True)[1])
    args = [_with_one_nan(arg[firsts]) for arg in hard]
    yield ElementwiseTrial(args, np.ones_like(args[0]) if case.is_backward else None, {})
    if case.is_backward or case.op.function.params:
        other = layouts.moderate(case, generator, [(_RANDOM,)] * arity)
        yield other._replace(params=layouts.other_params(case))


def _elements(oracle: Oracle, case: Case, derivative: int | None) -> Iterator[str]:
    computed_in = "float64" if case.dtype == "float64" else "float32"
    for trial in _trials(oracle, case):
        values = formats.rounded(param_values(case.op, trial.params, case.dtype), computed_in)
        for slot, ((name, _), value) in enumerate(
            zip(case.op.function.params, _hex(values), strict=True)
        ):
            yield f"param {slot} {name} {value}"
        operands = map(_hex, trial.args if trial.dy is None else [*trial.args, trial.dy])
        results = _results(expected.of_elements(oracle, case, trial, derivative))
        for *given, result in zip(*operands, results, strict=True):
            yield f"case {' '.join(given)} = {result}"


def _numbers(word: str, *numbers: int) -> str:
    return " ".join([word, *(str(int(number)) for number in numbers)])


def _folds(oracle: Oracle, case: Case) -> Iterator[str]:
    for trial in reductions.trials(case):
        if trial.x.size > _MOST_ELEMENTS and case.dtype != "float32":
            continue
        settings = trial.keywords
        yield _numbers("shape", *trial.x.shape)
        if case.call == "reduce":
            yield _numbers("axes", *settings["axis"])
        else:
            yield from (_numbers(key, *settings[key]) for key in ("kernel", "stride", "dilation"))
            befores, afters = zip(*settings["padding"], strict=True)
            yield from (_numbers("pad_before", *befores), _numbers("pad_after", *afters))
            yield from (_numbers(key, settings[key]) for key in ("ceil_mode", "count_include_pad"))
        yield _numbers("result_shape", *trial.groups.counts.shape)
        yield from _data(trial.x)
        for place, result in enumerate(_results(expected.of_fold(oracle, case, trial))):
            yield f"case {place} = {result}"


def _data(values: Array) -> Iterator[str]:
    data = _hex(values)
    for start in range(0, len(data), _DATA_IN_A_LINE):
        yield " ".join(["data", *data[start : start + _DATA_IN_A_LINE]])


def _composite_truths(
    oracle: Oracle, case: CompositeCase, by: str
) -> Iterator[tuple[Trial, Truth]]:
    for trial in Maker(case.op, case.dtype, case.generator()).usual():
        operands = {name: _with_one_nan(lines) for name, lines in trial.operands.items()}
        trial = replace(trial, operands=operands).without_subnormals()
        truths = composites.truths(Namespace(oracle.spec), trial, case.is_backward, "int64")
        yield from ((trial, truth) for truth in truths if truth.by == by)


def _rows(pairs: Sequence[tuple[Trial, Truth]]) -> Iterator[str]:
    for trial, truth in pairs:
        yield _numbers("shape", *trial.layout.lines)
        defaults, computed_in = dict(trial.op.params), "f8" if trial.dtype == "float64" else "f4"
        for slot, (name, value) in enumerate((defaults | trial.params).items()):
            given = np.array(value, "i4" if isinstance(defaults[name], int) else computed_in)
            yield f"param {slot} {name} {_hex(given)[0]}"
        dy = {"dy": formats.rounded(trial.dy, trial.dtype)} if truth.by else {}
        for name, lines in (trial.operands | dy).items():
            yield _numbers(f"operand {name} {lines.dtype.name}", *lines.shape)
            yield from _data(lines)
        yield _numbers("result_shape", *truth.values.shape)
        is_free = np.isnan(truth.sizes).ravel() if truth.sizes is not None else None
        for place, result in enumerate(_results(expected.of_composite(truth))):
            if is_free is None or not is_free[place]:
                yield f"case {place} = {result}"
