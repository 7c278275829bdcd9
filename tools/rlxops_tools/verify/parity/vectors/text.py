"""The format of a file of vectors. docs/vectors.md describes it."""

from collections.abc import Iterator

import numpy as np

from rlxops_codegen.model import Kind
from rlxops_tools.verify.oracle import bounds, formats, inputs
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import param_values
from rlxops_tools.verify.parity import elementwise, layouts, reductions
from rlxops_tools.verify.parity.cases import Case
from rlxops_tools.verify.parity.layouts import ElementwiseTrial
from rlxops_tools.verify.parity.vectors import expected
from rlxops_tools.verify.parity.vectors.ranges import Expected

MAGIC, VERSION = "rlxops-vectors", 1
# An eighth of parity's own, which keeps the files small enough to commit.
_RANDOM = 128
_DATA_IN_A_LINE = 8
# Only float32 has the row that is long enough to show a drifting total.
_MOST_ELEMENTS = 1 << 16


def files(oracle: Oracle, case: Case) -> dict[str, Iterator[str]]:
    """Each file's lines, by its name. They are computed as they are read."""
    args, found = case.family.args, {}
    for derivative in range(len(args)) if case.is_backward else [None]:
        by = [] if derivative is None else [args[derivative]]
        words = (case.family.name, case.op.name, case.call, *by, case.dtype, "txt")
        found[".".join(words)] = _lines(oracle, case, derivative)
    return found


def _lines(oracle: Oracle, case: Case, derivative: int | None) -> Iterator[str]:
    is_fold, op = case.family.kind is Kind.REDUCE, case.op
    result = (reductions if is_fold else elementwise).result_dtype(case)
    yield f"{MAGIC} {VERSION}"
    yield from (f"family {case.family.name}", f"op {op.name}", f"call {case.call}")
    if derivative is not None:
        yield f"by {case.family.args[derivative]}"
    yield from (f"id {scheme} {number}" for scheme, number in op.ids.items())
    yield from (f"input {case.dtype}", f"result {result}")
    yield f"math {oracle.spec.project.math.value}"
    yield from _bounds(case, result)
    count = 0
    for line in _folds(oracle, case) if is_fold else _elements(oracle, case, derivative):
        count += line.startswith("case ")
        yield line
    yield f"end {count}"


def _bounds(case: Case, result: str) -> Iterator[str]:
    for name, ieee in (("ieee", True), ("shader", False)):
        if result not in formats.FLOATS:
            yield f"bound {name} exact"
            continue
        if case.family.kind is Kind.REDUCE:
            bound = bounds.fold(case.op, result, ieee=ieee)
        else:
            bound = bounds.elementwise(case.op, result, backward=case.is_backward, ieee=ieee)
        yield f"bound {name} " + (f"{bound.limit!r} {bound.unit}" if bound.limit else "exact")
        if bound.near_zero and case.op.grad_zero:
            low, high = case.op.grad_zero
            yield f"absolute {name} {bound.near_zero!r} {low!r} {high!r}"


def _hex(values: Array) -> list[str]:
    """Row-major. Platforms differ in the NaN that they make, so each is written as the same one."""
    flat = np.array(values, order="C").ravel()
    if flat.dtype.name in formats.FLOATS:
        flat[np.isnan(flat)] = formats.rounded(np.nan, flat.dtype.name)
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
    args = [arg[firsts] for arg in hard]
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
        data = _hex(trial.x)
        for start in range(0, len(data), _DATA_IN_A_LINE):
            yield " ".join(["data", *data[start : start + _DATA_IN_A_LINE]])
        for place, result in enumerate(_results(expected.of_fold(oracle, case, trial))):
            yield f"case {place} = {result}"
