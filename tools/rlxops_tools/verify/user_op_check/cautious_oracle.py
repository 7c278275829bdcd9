"""An oracle for formulas that may not be stable in float64, as those of the spec are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlxops_codegen.expr.ir import Function
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle.elementwise import Oracle, Screened
from rlxops_tools.verify.oracle.screen import Screen, leaves_range

_NUDGE = 2.0**-51
# A value that moves by no more than this share, or this amount, is good to 2^-8 ULP of float32.
_STEADY = 2.0**-32
_NEGLIGIBLE = 2.0**-157
_ROUNDING = frozenset("add sub mul div sqrt fma".split())


class _Nudged(Screen):
    """Moves each result by a few roundings, and marks where one leaves the range of float64."""

    def __init__(self, direction: int) -> None:
        super().__init__()
        self._generator, self._nudge = np.random.default_rng(0), direction * _NUDGE

    def float_primitive(self, name: str, args: Sequence[Any]) -> Any:
        result = super().float_primitive(name, args)
        return self._nudged(result, args) if name in _ROUNDING else result

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        return self._nudged(super().libm(name, args), args)

    def _nudged(self, result: Any, args: Sequence[Any]) -> Any:
        self.doubtful = self.doubtful | leaves_range(result, args)
        return result * (1 + self._nudge * self._generator.uniform(1, 4))


class CautiousOracle(Oracle):
    """Settles every value that its screen cannot vouch for, and remembers those values."""

    # Inputs are float32, so this can add the least one's fourth power to 1 and take 1 off again.
    # One pass with all of them is quicker than several that lead up to it.
    first_bits = most_bits = 704

    def __init__(self, namespace: Namespace) -> None:
        super().__init__(replace(namespace.spec, functions=namespace.functions))
        functions = (op.function for unit in namespace.units for op in unit.ops.values())
        self._activations |= {function.name for function in functions if len(function.args) == 1}
        self._settled: dict[tuple[str, int | None, bytes], float] = {}

    def screen(
        self,
        function: Function,
        args: Sequence[Any],
        derivative: int | None = None,
        spare_bits: int | None = None,
    ) -> Screened:
        values, doubtful = super().screen(function, args, derivative, spare_bits)
        for domain in (_Nudged(1), _Nudged(-1)):
            with np.errstate(all="ignore"):
                moved = self._evaluator(domain).call(function, args, derivative)
                is_steady = np.isclose(moved, values, _STEADY, _NEGLIGIBLE, equal_nan=True)
            doubtful = doubtful | ~is_steady | (domain.doubtful & ~np.isfinite(values))
        points = np.stack(args, axis=-1)[doubtful].tolist()
        values[doubtful] = [self.settle(function, point, derivative) for point in points]
        return Screened(values, np.zeros(values.shape, bool))

    def settle(
        self, function: Function, args: Sequence[float], derivative: int | None = None
    ) -> float:
        # By their bytes, since 0.0 == -0.0. A function with no name is a part of a formula.
        key = (function.name, derivative, np.array(args, np.float64).tobytes())
        if not function.name or key not in self._settled:
            self._settled[key] = super().settle(function, args, derivative)
        return self._settled[key]
