"""The true results of a trial of a row op or a pointwise op, and how far a result may be off."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops_codegen.expr.ir import Body, Type
from rlxops_codegen.model import Kind
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.reading.composites import inputs_of
from rlxops_tools.verify.oracle import bounds, formats
from rlxops_tools.verify.oracle.bounds import Bound
from rlxops_tools.verify.oracle.conversions import converted
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_domains import Rows, WholeRows
from rlxops_tools.verify.oracle.row_gradients import Gradient, pull_back
from rlxops_tools.verify.oracle.row_trials import Trial


class Truth(NamedTuple):
    """Of one array that a call gives, in the shape that it has there."""

    # The operand whose gradient it is, if any.
    by: str
    # Floats are in float64.
    values: Array
    # Of floats: the magnitude that an error is a share of. Where it is NaN, any result will do.
    sizes: Array | None
    dtype: str
    ulp: int = 0

    def bound(self, ieee: bool) -> Bound:
        return bounds.composite(self.ulp, self.dtype, ieee=ieee)

    def errors(self, got: Array, ieee: bool) -> Array:
        """`got` is in float64, or else has the truth's dtype."""
        if self.sizes is None:
            return np.asarray(formats.comparable(got) != self.values, float)
        bound = self.bound(ieee)
        units = bound.units(self.sizes)
        if self.ulp and formats.dtype_of(self.dtype).itemsize == 2:
            # It is a float32 result, rounded.
            wide = bounds.composite(self.ulp, "float32", ieee=ieee)
            units = bound.units(self.values) + wide.limit * wide.units(self.sizes)
        return np.where(np.isnan(self.sizes), 0.0, bound.errors(got, self.values, units))


def _arguments(domain: Rows, trial: Trial) -> list[Any]:
    op, args = trial.op, list[Any]()
    for each in op.operands:
        if each.name in trial.operands:
            given = trial.operands[each.name]
            args.append(domain.numbers(given) if each.role.has_gradient else given)
        else:
            assert each.default is not None
            args.append(domain.evaluator.body(each.default, inputs_of(op)[: len(args)], args))
    for name, value in (dict(op.params) | trial.params).items():
        if isinstance(dict(op.params)[name], int):
            args.append(np.int32(value))
        else:
            args.append(domain.numbers(value if trial.dtype == "float64" else np.float32(value)))
    return args


def _value(domain: Rows, trial: Trial, body: Body, args: Sequence[Any]) -> Any:
    return domain.evaluator.body(body, inputs_of(trial.op), args)


def _divisor(domain: Rows, trial: Trial, args: Sequence[Any]) -> Any:
    """Of the sum of a loss's rows."""
    if trial.reduction != "mean" or trial.op.counts is None:
        return 1
    counts = _value(domain, trial, trial.op.counts, args)
    return np.broadcast_to(counts, (domain.shape[0], 1)).sum()


def _wide(values: Any) -> Array:
    return np.asarray(values).astype(np.float64)


def values_in(domain: Rows, trial: Trial) -> Array:
    """The formula's results in that domain, with a row on each line."""
    shape = (domain.shape[0], 1 if trial.op.is_total else domain.shape[1])
    return _wide(np.broadcast_to(domain.result(trial.op, _arguments(domain, trial)), shape))


def forward(namespace: Namespace, trial: Trial, place: str = "int64") -> Truth:
    """`place` is the dtype of a place in a row."""
    op, (count, length) = trial.op, trial.layout.lines
    is_float = trial.dtype in formats.FLOATS
    domain = (Rows if is_float else WholeRows)(namespace, (count, length))
    args, shape = _arguments(domain, trial), (count, 1 if op.is_total else length)
    values = np.broadcast_to(domain.result(op, args), shape)
    if op.converts:
        dtype = trial.options["dtype"]
        values = converted(_wide(values) if is_float else values, dtype)
    elif op.formula.results[0].type is Type.FLOAT:
        dtype = trial.dtype if is_float else values.dtype.name
    else:
        dtype = "bool" if values.dtype == bool else place
    if dtype not in formats.FLOATS:
        return Truth("", trial.as_result(values.astype(dtype)), None, dtype)
    sizes, ulp = np.abs(values.astype(np.longdouble)), op.ulp
    if op.ulp_of:
        sizes = np.fmax(sizes, _value(domain, trial, op.ulp_of, args))
    if trial.reduction != "none":
        values, sizes = (each.sum() / _divisor(domain, trial, args) for each in (values, sizes))
        ulp += bounds.SUM_ULP
    # A true NaN is held to be one.
    sizes = np.nan_to_num(_wide(sizes))
    return Truth("", trial.as_result(_wide(values)), trial.as_result(sizes), dtype, ulp)


def gradients(namespace: Namespace, trial: Trial) -> list[Truth]:
    op, domain = trial.op, Rows(namespace, trial.layout.lines)
    args = _arguments(domain, trial)
    dy = domain.numbers(trial.dy) / _divisor(domain, trial, args)
    dy = np.broadcast_to(dy, (domain.shape[0], dy.shape[1]))
    found, truths = pull_back(domain, op, args, Gradient(dy, np.abs(dy))), []
    result = np.broadcast_to(domain.result(op, args), dy.shape)
    # A formula has no slope where its result is NaN, or where a whole row's is infinite.
    is_lost = ~np.isfinite(result) if op.is_total else np.isnan(result)
    if op.kind is Kind.ROW:
        is_lost = is_lost.any(axis=1, keepdims=True)
    for place, each in enumerate(op.operands):
        if each.role.has_gradient and each.name in trial.operands:
            zeros = np.zeros(trial.operands[each.name].shape)
            values, sizes = (zeros + part for part in found.get(place, (0, 0)))
            is_known = np.isfinite(sizes) & np.isfinite(values)
            is_known &= Gradient(is_lost, 0).summed_to(zeros.shape).value == 0
            if op.kind is Kind.ROW:
                sizes = np.broadcast_to(sizes.max(axis=1, keepdims=True), zeros.shape)
            sizes = np.where(is_known & np.isfinite(sizes), sizes, np.nan)
            shaped = (trial.as_operand(each.name, _wide(part)) for part in (values, sizes))
            ulp = bounds.of_composite_gradient(op.ulp)
            truths.append(Truth(each.name, next(shaped), next(shaped), trial.dtype, ulp))
    return truths
