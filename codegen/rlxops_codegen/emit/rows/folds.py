"""How a kernel takes a total: each lane keeps one, and the lanes' totals are then joined."""

import math
from collections.abc import Mapping

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.model import Linear, Op
from rlxops_codegen.records import record

_ZERO, _ONE = Const(0.0), Const(1.0)
# Two totals below the first cannot overflow. In the second as a unit, 2^31 elements cannot.
_LARGE, _UNIT = Const(2.0**126), 2.0**32
_COUNT = Var("count", Type.INT)
_PARTS = ("total", "lost", "unit")


@record
class Fold:
    name: str
    # The parts of a total of no elements. An element takes the place of the first.
    start: tuple[Expr, ...]
    # From the parts of two totals to those of one.
    join: Function
    # From the parts and the count of elements to the result, unless that is the one part.
    finish: Function | None = None


def _of_primitive(name: str, summary: str, primitive: str, start: Const) -> Fold:
    args = (Var("a", start.type), Var("b", start.type))
    body = Body((), (Prim(primitive, args, start.type),))
    return Fold(name, (start,), Function(f"{name}_join", summary, args, formula=body))


FIRST = _of_primitive("prim_first", "The earlier place.", "min", Const(2**31 - 1, Type.INT))
AT = _of_primitive("prim_at", "All but one element offer -inf.", "max", Const(-math.inf))
SUM = _of_primitive("prim_sum", "", "add", _ZERO)


def of_reduction(op: Op, name: str) -> Fold:
    reduction, count = op.reduction, Prim("to_float", (_COUNT,))
    assert reduction is not None
    start, total, lost, unit = Const(reduction.start), *map(Var, _PARTS)
    value: Expr = _call(reduction.finish, total, count) if reduction.finish else total
    if not (reduction.linear is Linear.JOINTLY and reduction.residual):
        args = (Var("a"), Var("b"))
        join = _function(f"{name}_join", "", args, {}, _call(op.function, *args))
        finish = _function(f"{name}_finish", "", (total, _COUNT), {}, value)
        return Fold(name, (start,), join, finish if reduction.finish else None)
    if reduction.finish_residual:
        rest = _if_finite(total, _call(reduction.finish_residual, total, count, lost))
        value = _rounded("add", Prim("rounded", (value,)), rest)
    inputs = (total, lost, unit, _COUNT)
    finish = _function(f"{name}_finish", "", inputs, {}, Prim("mul", (value, unit)))
    return Fold(
        name, (start, _ZERO, _ONE), _in_parts(name, op.function, reduction.residual), finish
    )


def _in_parts(name: str, step: Function, residual: Function) -> Function:
    a, a_lost, a_unit, b, b_lost, b_unit = inputs = tuple(
        Var(f"{side}_{part}") for side in "ab" for part in _PARTS
    )
    shrink, a_scale, b_scale, left, right, rough, lost = map(
        Var, "shrink a_scale b_scale left right rough lost".split()
    )
    is_small = Var("is_small", Type.BOOL)
    sizes = (Prim("abs", (Prim("mul", pair),)) for pair in ((a, a_unit), (b, b_unit)))
    both_lost = _rounded("add", Prim("mul", (a_lost, a_scale)), Prim("mul", (b_lost, b_scale)))
    statements = {
        is_small: ir.predicate("both", *(ir.predicate("lt", size, _LARGE) for size in sizes)),
        shrink: ir.select(is_small, _ONE, Const(1 / _UNIT)),
        a_scale: _rounded("mul", a_unit, shrink),
        b_scale: _rounded("mul", b_unit, shrink),
        left: _rounded("mul", a, a_scale),
        right: _rounded("mul", b, b_scale),
        rough: Prim("rounded", (_call(step, left, right),)),
        lost: _if_finite(rough, _call(residual, left, right, both_lost)),
    }
    results = (
        Prim("rounded", (_call(step, rough, lost),)),
        _if_finite(rough, _call(residual, rough, lost, _ZERO)),
        ir.select(is_small, _ONE, Const(_UNIT)),
    )
    summary = "A total stands for (total + lost) * unit, so it neither drifts nor overflows."
    return _function(f"{name}_step", summary, inputs, statements, *results)


def _function(
    name: str, summary: str, args: tuple[Var, ...], steps: Mapping[Var, Expr], *results: Expr
) -> Function:
    body = Body(tuple(Assign((target,), value) for target, value in steps.items()), results)
    return Function(name, summary, args, formula=body)


def _call(function: Function, *args: Expr) -> Expr:
    return Call(function.name, args)


def _rounded(name: str, *args: Expr) -> Expr:
    return Prim("rounded", (Prim(name, args),))


def _if_finite(total: Expr, lost: Expr) -> Expr:
    return ir.select(ir.predicate("lt", Prim("abs", (total,)), Const(math.inf)), lost, _ZERO)
