"""Replaces a step by a polynomial around the point where it cancels."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.user_op_check import trees
from rlxops_tools.verify.user_op_check.losses import Trace

Curve = Callable[[float], float]

_RADII = (0.125, 0.25, 0.5, 1.0, 1.5, 2.0)
_RADII_TRIED = 3
_NODES = 16
_MOST_TERMS = 12
_MOST_ORDER = 8
_FIT_ERROR = 2.0**-25
_GOLDEN = (math.sqrt(5) - 1) / 2


def replacements(step: Expr, oracle: Oracle, trace: Trace) -> Iterator[Expr]:
    """For a step that is a function of one value, which may itself be an expression."""
    name = Var("in_0")
    for part in sorted(dict.fromkeys(ir.walk(step)), key=trees.size):
        outer = trees.substituted(step, {part: name})
        is_all = ir.names_in(ir.walk(outer)) == {name.name} and part != step
        if is_all and part.type is step.type is Type.FLOAT:
            break
    else:
        return
    function = trees.as_function(outer, [name])

    @functools.cache
    def curve(x: float) -> float:
        return oracle.settle(function, [x])

    if not math.isfinite(start := trace.true(part)):
        return
    centre = _root_near(curve, start)
    order = _order(curve, centre)
    offset = _offset(part, centre)
    # What still fails beside one polynomial asks for a wider one.
    radii = [radius for radius in _RADII if radius > abs(start - centre)]
    fits = [(radius, _fitted(curve, centre, order, radius, offset)) for radius in radii]
    for radius, polynomial in [fit for fit in fits if fit[1]][-_RADII_TRIED:]:
        assert polynomial is not None
        inside = ir.predicate("lt", Prim("abs", (offset,)), Const(radius))
        if math.isnan(curve(centre)):
            inside = ir.predicate("both", inside, ir.predicate("ne", offset, Const(0.0)))
        yield ir.select(inside, polynomial, step)


def _root_near(curve: Curve, start: float) -> float:
    """Or 0. A search for the least magnitude also finds a root where the sign stays."""
    low, high = sorted((start * 0.75, start * 1.25))
    edge = min(abs(curve(low)), abs(curve(high)))
    if not abs(curve(start)) < edge:
        return 0.0
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    while low < left < right < high:
        if abs(curve(left)) < abs(curve(right)):
            high, right, left = right, left, right - _GOLDEN * (right - low)
        else:
            low, left, right = left, right, left + _GOLDEN * (high - left)
    return left if abs(curve(left)) < edge * 2.0**-30 else 0.0


def _order(curve: Curve, centre: float) -> int:
    """The power of the distance with which the curve leaves the centre."""
    near, far = (abs(curve(centre + distance)) for distance in (2.0**-13, 2.0**-12))
    if not 0 < near < far < math.inf:
        return 0
    return min(round(math.log2(far) - math.log2(near)), _MOST_ORDER)


def _offset(value: Expr, centre: float) -> Expr:
    """The centre goes in two parts, so that the distance keeps its bits."""
    with np.errstate(over="ignore"):
        high = float(np.float32(centre))
    for part in (high, centre - high):
        if abs(part) > abs(centre) * 2.0**-48:
            value = Prim("sub" if part > 0 else "add", (value, Const(abs(part))))
    return value


def _fitted(curve: Curve, centre: float, order: int, radius: float, offset: Expr) -> Expr | None:
    """offset ** order times the shortest polynomial that is as good as float32, if any is."""
    half = radius * np.cos((np.arange(_NODES) + 0.5) * np.pi / (2 * _NODES))
    nodes = np.concatenate([half, -half])
    values = np.array([curve(centre + node) for node in nodes.tolist()]) / nodes**order
    if not ((np.abs(values) > 2.0**-100) & (np.abs(values) < 2.0**100)).all():
        return None
    variable = offset
    if np.allclose(values[:_NODES], values[_NODES:], rtol=2.0**-40, atol=0):
        nodes, values, variable = half**2, values[:_NODES], Prim("mul", (offset, offset))
    for degree in range(_MOST_TERMS):
        fit = Chebyshev.fit(nodes, values, degree, w=1 / np.abs(values))
        if np.abs(fit(nodes) / values - 1).max() < _FIT_ERROR:
            break
    else:
        return None
    *lower, highest = (Const(float(c)) for c in fit.convert(kind=Polynomial).coef)
    result: Expr = highest
    for coefficient in reversed(lower):
        result = Prim("fma", (result, variable, coefficient))
    # One factor at a time, so that only the last product can be subnormal.
    for _ in range(order):
        result = Prim("mul", (result, offset))
    return result
