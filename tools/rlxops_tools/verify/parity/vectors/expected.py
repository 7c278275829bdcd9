"""The right values of a case's results, and what parity would accept for them."""

from dataclasses import replace

import numpy as np

from rlxops_codegen.model import Kind
from rlxops_tools.verify.oracle import bounds, formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.oracle.samples import Samples, param_values
from rlxops_tools.verify.parity import elementwise, reductions
from rlxops_tools.verify.parity.cases import Case
from rlxops_tools.verify.parity.layouts import ElementwiseTrial
from rlxops_tools.verify.parity.vectors import ranges
from rlxops_tools.verify.parity.vectors.ranges import Expected, Ranges


def of_elements(
    oracle: Oracle, case: Case, trial: ElementwiseTrial, derivative: int | None
) -> Expected:
    """The trial's arrays are flat."""
    dtype = elementwise.result_dtype(case)
    if case.dtype not in formats.FLOATS:
        return ranges.exactly(elementwise.true_integers(oracle, case.op, trial.args, dtype))
    ones = np.ones(trial.shape)
    ieee, shader = (
        Samples(
            oracle,
            case.op,
            derivative,
            bounds.elementwise(case.op, case.dtype, backward=case.is_backward, ieee=is_ieee),
            [formats.widened(arg) for arg in trial.args],
            [ones * value for value in param_values(case.op, trial.params, case.dtype)],
            ones if trial.dy is None else formats.widened(trial.dy),
            ones,
        )
        for is_ieee in (True, False)
    )

    def accepted(samples: Samples, values: Array) -> Ranges:
        if case.family.kind is Kind.COMPARE:
            return Ranges(values != 0, values != 0)

        def passes(got: Array) -> Array:
            return replace(samples, got=got).errors(values) <= samples.bound.limit

        return ranges.around(values * samples.dy, dtype, passes)

    values = ieee.true_values()
    right = values != 0 if dtype == "bool" else formats.rounded(values * ieee.dy, dtype)
    readings = shader.flushed_readings(ones)
    flushed = [(places, accepted(each, each.true_values())) for places, each in readings]
    return Expected(right, accepted(ieee, values), accepted(shader, values), flushed)


def of_fold(oracle: Oracle, case: Case, trial: reductions.FoldTrial) -> Expected:
    dtype = reductions.result_dtype(case)
    truth, units = reductions.FoldJudge(oracle, dtype, True).truth(case.op, trial)
    truth, units = truth.ravel(), None if units is None else units.ravel()
    if dtype not in formats.FLOATS:
        return ranges.exactly(truth)

    def accepted(ieee: bool) -> Ranges:
        bound = bounds.fold(case.op, dtype, ieee=ieee)
        return ranges.around(
            truth, dtype, lambda got: bound.errors(got, truth, units) <= bound.limit
        )

    return Expected(formats.rounded(truth, dtype), accepted(True), accepted(False))


def of_composite(truth: Truth) -> Expected:
    if truth.sizes is None:
        return ranges.exactly(truth.values.ravel())
    flat = truth._replace(values=truth.values.ravel(), sizes=truth.sizes.ravel())

    def accepted(ieee: bool) -> Ranges:
        limit = flat.bound(ieee).limit
        return ranges.around(flat.values, flat.dtype, lambda got: flat.errors(got, ieee) <= limit)

    return Expected(formats.rounded(flat.values, flat.dtype), accepted(True), accepted(False))
