"""Finds the step of a formula at which float32 loses its accuracy, at one input."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.user_op_check import trees

_ONE_ROUNDING = 2.0**-24
_ALL_LOST = 2.0**22
_SMALLEST_NORMAL = 2.0**-126


@dataclass(frozen=True)
class Loss:
    step: Expr
    # Such as "`exp(x) - 1` cancels".
    sentence: str


class Trace:
    """Each step's true value, beside the value that it has if every step rounds to float32."""

    def __init__(self, oracle: Oracle, namespace: Namespace, point: Mapping[str, float]) -> None:
        self._oracle, self._namespace = oracle, namespace
        self._inputs, self._values = list(map(Var, point)), list(point.values())
        self._true: dict[Expr, float] = {}
        self._single: dict[Expr, float] = {}

    def true(self, step: Expr) -> float:
        if step not in self._true:
            function = trees.as_function(step, self._inputs)
            self._true[step] = self._oracle.settle(function, self._values)
        return self._true[step]

    def loss(self, step: Expr) -> Loss | None:
        """Follows the error down from the result, for as long as an operand already has it."""
        while operands := self._operands(step):
            worst = max(operands, key=lambda each: (self._error(each), trees.size(each)))
            if self._error(worst) <= 2 or self._error(worst) < min(
                self._error(step) / 4, _ALL_LOST
            ):
                return self._described(step, worst)
            step = worst
        return None

    def _described(self, step: Expr, worst: Expr) -> Loss | None:
        single, true = self._rounded(step), self.true(step)
        largest = max(abs(self.true(operand)) for operand in self._operands(step))
        is_sum = isinstance(step, Prim) and step.name in ("add", "sub")
        if is_sum and abs(true) < largest / 2 and trees.children(worst):
            fault = "cancels"
        elif self._error(step) <= 2:
            return None
        elif math.isinf(single) and (math.isinf(true) or abs(true) > 2.0**127):
            fault = "overflows"
        elif (
            step.type is Type.FLOAT and 0 < abs(true) < _SMALLEST_NORMAL and self._error(worst) <= 2
        ):
            fault = "underflows"
        else:
            fault = f"magnifies the rounding of `{trees.line(worst, self._namespace)}`"
        return Loss(step, f"`{trees.line(step, self._namespace)}` {fault}")

    def _operands(self, step: Expr) -> tuple[Expr, ...]:
        """Those that the value depends on here."""
        match step:
            case Prim("select", (condition, if_true, if_false)):
                return condition, if_true if self._rounded(condition) else if_false
        return trees.children(step)

    def _rounded(self, step: Expr) -> float:
        if step not in self._single:
            operands = (Const(self._rounded(each), each.type) for each in trees.children(step))
            function = trees.as_function(trees.with_children(step, operands), self._inputs)
            value = self._oracle.settle(function, self._values)
            is_float = step.type is Type.FLOAT
            self._single[step] = float(formats.rounded(value, "float32")) if is_float else value
        return self._single[step]

    def _error(self, step: Expr) -> float:
        """In roundings, relative to the true value even where that is subnormal."""
        single, true = self._rounded(step), self.true(step)
        if math.isinf(single) and all(map(math.isfinite, self._values)):
            return math.inf
        if single == true or (math.isnan(single) and math.isnan(true)):
            return 0.0
        error = abs(single - true) / abs(true) / _ONE_ROUNDING if true else math.inf
        return math.inf if math.isnan(error) else error
