"""The true values of elementwise functions and their derivatives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlxops_codegen.expr.evaluate import Domain, Evaluator
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Kind, Spec
from rlxops_tools.verify.oracle.precise import FIRST_BITS, MOST_BITS, Precise, stable_value
from rlxops_tools.verify.oracle.screen import Screen, WatchfulScreen


class Screened(NamedTuple):
    values: NDArray[np.float64]
    # Where the formula cancels in float64, so that agreeing with `values` proves nothing.
    doubtful: NDArray[np.bool_]


class Oracle:
    """In each method, `args` has the function's arguments and then its params."""

    first_bits, most_bits = FIRST_BITS, MOST_BITS
    screening: type[Screen] = Screen

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        unary = (family for family in spec.families if family.kind is Kind.UNARY)
        self._activations = {op.function.name for family in unary for op in family.ops}

    def _evaluator(self, domain: Domain) -> Evaluator:
        return Evaluator(self.spec.functions, domain, activations=self._activations)

    def screen(
        self,
        function: Function,
        args: Sequence[Any],
        derivative: int | None = None,
        spare_bits: int | None = None,
    ) -> Screened:
        """The formula in float64. A truth is 1 or 0."""
        with np.errstate(all="ignore"):
            wide = [np.asarray(arg, np.float64) for arg in args]
            domain = self.screening(exact=wide, spare_bits=spare_bits)
            values = self._evaluator(domain).call(function, wide, derivative)
        values, doubtful, *_ = np.broadcast_arrays(values, domain.doubtful, *wide)
        return Screened(values.astype(np.float64), doubtful)

    def settle(
        self, function: Function, args: Sequence[float], derivative: int | None = None
    ) -> float:
        """The formula at one point in high precision, rounded to float64."""

        def evaluate(domain: Precise) -> Any:
            numbers = [domain.number(arg) for arg in args]
            return self._evaluator(domain).call(function, numbers, derivative)

        return stable_value(evaluate, self.first_bits, self.most_bits)

    def integers(self, function: Function, args: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """The `integer` body, on arrays of one integer dtype."""
        evaluator = Evaluator(self.spec.functions, Screen(args[0].dtype), integers=True)
        with np.errstate(all="ignore"):
            return np.broadcast_arrays(evaluator.call(function, args), *args)[0]


class WatchfulOracle(Oracle):
    """For use with no results at hand to show where float64's range misleads the screen."""

    screening = WatchfulScreen
