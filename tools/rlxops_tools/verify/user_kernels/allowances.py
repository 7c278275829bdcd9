"""What `tolerance: driver` allows: the errors that a language's standard allows its built-ins.

Nobody knows which built-ins a kernel calls. So the op's own formula stands for it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Body, Call
from rlxops_codegen.expr.rows import APPLIED, Row
from rlxops_codegen.model import Op, Spec
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.bounds import NO_ERROR_IN_SHADERS
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.screen import Screen

ULP = 2.0**-23
# For the roundings of a few steps between built-ins.
STEPS = 8
# Their standards follow Vulkan's, or are tighter. Metal's is that of its default fast math.
LOOSE = ("glsl", "hlsl", "msl", "wgsl")
# In the others, `round` takes a tie away from zero, or may.
_TIES_TO_EVEN = ("hlsl", "wgsl")
# The worst of any function that the others have, in ULP.
_TIGHT = {"c": 4, "c++": 4, "cuda": 4, "opencl": 16}
# Outside this, a product or a reciprocal may leave the range.
_REACH = 2.0**100
_ABSOLUTE = 2.0**-21
_MOST_SCALE = 16


def _loose_error(name: str, args: Sequence[Array], value: Array) -> Any:
    x, size = np.abs(args[-1]), np.abs(value)
    # Beyond pi nothing is promised, and an honest error grows with the angle.
    of_sine = 2.0**-11 * np.maximum(1, x / math.pi)
    match name:
        case "exp" | "exp2":
            return (3 + 2 * x) * ULP * size
        case "sin" | "cos":
            return of_sine
        case "tan":
            return of_sine * (1 + size) * np.hypot(1, size)
        case "atan" | "atan2" | "asin" | "acos":
            return 4096 * ULP * size + _ABSOLUTE
        case "pow":
            return (
                (3 + x * (4 + 5 * np.abs(np.log2(np.abs(args[0]) + NO_ERROR_IN_SHADERS))))
                * ULP
                * size
            )
        case "sinh" | "cosh":
            return (3 + 2 * x) * ULP * size + _ABSOLUTE
    return 3 * ULP * size + _ABSOLUTE


class _Erring(Screen):
    """Each built-in is off by all that it may be, in the direction that `signs` gives in turn."""

    def __init__(self, language: str, signs: Sequence[int]) -> None:
        super().__init__()
        self._language, self._signs, self.calls = language, signs, 0

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        value, sign = super().libm(name, args), self._signs[self.calls % len(self._signs)]
        self.calls += 1
        if self._language in LOOSE:
            return value + sign * _loose_error(name, args, value)
        return value * (1 + sign * _TIGHT[self._language] * ULP)


def built_ins(spec: Spec, *bodies: Body | None) -> list[str]:
    """The C library's functions that these bodies reach."""
    found, pending = set[str](), list(filter(None, bodies))
    while pending:
        for node in ir.nodes(pending.pop()):
            if isinstance(node, Row) and node.name == APPLIED:
                pending.append(spec.applied(node.op).formula)
            elif isinstance(node, Call) and node.function not in found:
                found.add(node.function)
                pending += filter(None, [spec.functions[node.function].formula])
    return sorted({str(spec.functions[name].libm) for name in found if spec.functions[name].libm})


def is_usual(values: Array) -> Array:
    return np.asarray((values == 0) | ((np.abs(values) > 1 / _REACH) & (np.abs(values) < _REACH)))


def of_storing(truth: Array, dtype: str) -> Array:
    """A shader may round to 16 bits in either direction, and flush what is subnormal there."""
    if dtype == "float32":
        return np.full(truth.shape, NO_ERROR_IN_SHADERS)
    return np.maximum(formats.spacing(truth, dtype), float(formats.limits_of(dtype).tiny))


def elementwise(
    spec: Spec, op: Op, derivative: int | None, args: Sequence[Array], language: str, dtype: str
) -> Array:
    """The absolute error of each result. It is infinite where nothing is promised."""
    function, params = op.function, [np.float64(value) for _, value in op.function.params]

    def value(domain: Screen, factor: float = 1) -> Array:
        given = [*(each * factor for each in args), *params]
        found = Evaluator(spec.functions, domain).call(function, given, derivative)
        return np.broadcast_to(found, args[0].shape).astype(float)

    truth = value(Screen())
    is_judged = np.logical_and.reduce([*map(is_usual, args), np.abs(truth) < _REACH])
    if not op.ulp and derivative is None:
        nodes = ir.nodes(function.formula) if function.formula else ()
        rounds = any(isinstance(node, ir.Prim) and node.name == "round" for node in nodes)
        is_a_free_tie = (args[0] % 1 == 0.5) & rounds & (language not in _TIES_TO_EVEN)
        return np.where(is_judged, 1.0 * is_a_free_tie, math.inf)
    erring = [_Erring(language, signs) for signs in ((1,), (-1,), (1, -1), (-1, 1))]
    # With 16-bit results, a kernel may round each of its steps to 16 bits too.
    unit = float(formats.limits_of(dtype).eps)
    steps = max(STEPS * ULP, 2 * unit)
    results = [
        *map(value, erring),
        *(value(Screen(), 1 + way * max(2 * ULP, unit / 2)) for way in (-1, 1)),
    ]
    allowed = 2 * np.fmax.reduce(np.abs(np.array(results) - truth)) + steps * np.abs(truth)
    if erring[0].calls and (derivative is not None or not function.libm):
        # Written with built-ins, it may take 1 from a result near 1, as exp(x) - 1 does.
        gates = np.prod([np.maximum(1, np.abs(each)) for each in args[1:]], axis=0)
        # A gate's error is multiplied by x, also on the side where the gate is shut.
        reach = np.fmax(_MOST_SCALE, np.abs(value(Screen(), -1)) * (len(args) == 1))
        allowed += max(_ABSOLUTE, unit / 2) * np.minimum(1 + np.abs(args[0]), reach) * gates
    return np.where(is_judged, np.nan_to_num(allowed, posinf=math.inf), math.inf)


def of_a_sum(length: Any) -> Any:
    """In ULP of the magnitudes. It leaves room for adding the elements one after another."""
    return 4 * STEPS + length / 4
