"""Spot-checks a reduction's `linear`, on which the engines rely to hold a total in parts."""

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Linear, Reduction
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spot_checks import agree, sample_points

_FACTOR = 4.0


def check(
    function: Function, reduction: Reduction, fields: Fields, evaluator: Evaluator, report: Report
) -> None:
    if reduction.linear is None:
        if "finish_residual" in fields and "linear" not in fields.written():
            report.error(fields.key_at("finish_residual"), "'finish_residual' needs 'linear'")
        return
    for key in ("residual", *["finish_residual"] * ("finish" in fields)):
        if key not in fields.written():
            report.error(fields.key_at("linear"), f"'linear' needs '{key}'")

    def join(a: float, b: float) -> float:
        return float(evaluator.call(function, [a, b]))

    def finish(total: float, count: float) -> float:
        step = reduction.finish
        return float(evaluator.call(step, [total, count])) if step else total

    for a, b, c in sample_points(3):
        if reduction.linear is Linear.JOINTLY:
            is_linear = agree(join(a + b, c + a), join(a, c) + join(b, a))
        else:
            is_linear = agree(join(a + b, c), join(a, c) + join(b, c))
        if not is_linear:
            message = f"the formula is not {reduction.linear.value} linear in its arguments"
            report.error(fields.at("linear"), message)
            return
        if not agree(finish(_FACTOR * a, abs(c)), _FACTOR * finish(a, abs(c))):
            report.error(fields.at("finish"), "with 'linear', this must be linear in the total")
            return
