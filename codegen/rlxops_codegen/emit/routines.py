"""The spec's functions as they are computed for one element type."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rlxops_codegen import symbols
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Const, Expr, Function, Limits, Prim, Type, Var
from rlxops_codegen.model import Kind, Spec

LIBM_PREFIX = "libm:"


@dataclass(frozen=True)
class Routine:
    name: str
    summary: str
    inputs: tuple[Var, ...]
    body: Body


def routines(spec: Spec, element: str) -> Iterator[Routine]:
    """Callees come first."""
    functions = spec.functions.values()
    if element not in symbols.FLOAT_ELEMENTS:
        yield from (_integer(function, element) for function in functions if function.integer)
        return
    is_single = element == "f32"
    computed = [function for function in functions if is_single or function.has_meaning]
    for function in computed:
        body = (is_single and function.kernel) or function.formula or _libm_call(function)
        summary = function.summary if is_single else ""
        yield _routine(
            function.name, summary, function, _with_limits(body, function, function.limits)
        )
    kinds = {op.function.name: family.kind for family in spec.families for op in family.ops}
    for function in computed:
        if function.name in kinds and not kinds[function.name].has_backward:
            continue
        for index, grad in enumerate(function.grads):
            body = (is_single and function.grad_kernels[index]) or grad
            body = _with_limits(body, function, function.grad_limits)
            if kinds.get(function.name) is Kind.UNARY:
                # A derivative that is constant, or picks a branch, would hide a NaN.
                x = function.args[0]
                body = _overridden(body, ir.predicate("isnan", x), x)
            yield _routine(symbols.function_name(function, index), "", function, body)


def _routine(name: str, summary: str, function: Function, body: Body) -> Routine:
    return Routine(name, summary, function.inputs, ir.without_dead_code(body))


def _libm_call(function: Function) -> Body:
    return Body((), (Prim(f"{LIBM_PREFIX}{function.libm}", function.args),))


def _overridden(body: Body, condition: Expr, value: Expr) -> Body:
    return replace(body, results=(ir.select(condition, value, body.results[0]),))


def _with_limits(body: Body, function: Function, limits: Limits) -> Body:
    for end, value in reversed(limits):
        assert math.isinf(end)
        body = _overridden(body, ir.predicate("eq", function.args[0], Const(end)), Const(value))
    return body


def _integer(function: Function, element: str) -> Routine:
    assert function.integer is not None
    body = ir.rewrite(function.integer, _for_unsigned) if element[0] == "u" else function.integer
    inputs = tuple(Var(arg.name, Type.INTEGER) for arg in function.args)
    return Routine(function.name, "", inputs, ir.without_dead_code(body))


def _for_unsigned(expr: Expr) -> Expr:
    """Settles sign tests, which compilers warn about where they can have one answer only."""
    match expr:
        case Prim("lt" | "ge" as name, (_, Const(0))) | Prim("gt" | "le" as name, (Const(0), _)):
            return Const(name in ("ge", "le"), Type.BOOL)
        case Prim("select", (condition, if_true, if_false)):
            return ir.select(condition, if_true, if_false)
    return expr
