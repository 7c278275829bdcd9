"""The spec's functions as they are computed for one element type."""

import math
import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from rlxops_codegen import symbols
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Call, Const, Expr, Function, Limits, Prim, Type, Var
from rlxops_codegen.expr.primitives import RANGES, WHOLE
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.records import record

LIBM_PREFIX = "libm:"

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


@record
class Routine:
    name: str
    summary: str
    inputs: tuple[Var, ...]
    body: Body


def routines(
    spec: Spec, element: str, libm: Collection[str] = (), called: Collection[str] = ()
) -> list[Routine]:
    """Callees come first. A helper from the built-in spec is there only if it is called.

    `libm` has the functions that the language offers itself. `called` has the routines that
    something else needs.
    """
    every = list(_all_routines(spec, element, libm, called))
    # Only a float64 kernel needs the language's own function in that width.
    helpers = spec.helpers | ({"two_product"} if element == "f64" else set())
    optional = {
        symbols.function_name(function, index)
        for function in spec.functions.values()
        if function.name in helpers
        for index in (None, *range(len(function.grads)))
    }
    optional.difference_update(called)
    for each in reversed(every):
        if each.name not in optional:
            optional.difference_update(uses(spec, each.body))
    return [each for each in every if each.name not in optional]


def vector_routines(spec: Spec, element: str) -> dict[str, Routine]:
    """Those whose values all have the element's width, and that call no math library."""
    found: dict[str, Routine] = {}
    for each in routines(spec, element):
        is_scalar = element == "f64" and any(
            node.type in (Type.INT, Type.UINT)
            or (isinstance(node, Prim) and node.name.startswith(LIBM_PREFIX))
            for node in ir.nodes(each.body)
        )
        if not is_scalar and all(n in found or n in spec.tables for n in uses(spec, each.body)):
            found[each.name] = each
    return found


def uses(spec: Spec, body: Body) -> list[str]:
    """The routines and tables that it refers to."""
    return [
        node.table
        if isinstance(node, ir.Lookup)
        else symbols.function_name(spec.functions[node.function], node.derivative)
        for node in ir.nodes(body)
        if isinstance(node, Call | ir.Lookup)
    ]


def _all_routines(
    spec: Spec, element: str, libm: Collection[str], called: Collection[str]
) -> Iterator[Routine]:
    functions = spec.functions.values()
    if element not in symbols.FLOAT_ELEMENTS:
        yield from (routine(function, element) for function in functions if function.integer)
        return
    computed = [f for f in functions if f.has_meaning or _kernel(f, element)]
    for function in computed:
        is_native = function.libm in libm and (function.is_native or not spec.project.has_bounds)
        yield routine(
            replace(function, kernel=None, kernel_f64=None) if is_native else function, element
        )
    kinds = {op.function.name: family.kind for family in spec.families for op in family.ops}
    unneeded = {name for name, kind in kinds.items() if not kind.has_backward} - {
        node.function
        for function in computed
        for grad in function.grads
        for node in ir.nodes(grad)
        if isinstance(node, Call) and node.derivative is not None
    }
    for function in computed:
        is_activation = kinds.get(function.name) is Kind.UNARY
        for index in range(len(function.grads)):
            if function.name not in unneeded or symbols.function_name(function, index) in called:
                yield derivative(function, element, index, is_activation)


def routine(function: Function, element: str) -> Routine:
    if element not in symbols.FLOAT_ELEMENTS:
        return _integer(function, element)
    body = _kernel(function, element) or function.formula or _libm_call(function)
    body = _simplified(with_limits(body, function, function.limits), RANGES)
    if element == "f32":
        return Routine(function.name, function.summary, function.inputs, body)
    return Routine(function.name, "", tuple(map(ir.lengthened, function.inputs)), body)


def _kernel(function: Function, element: str) -> Body | None:
    return function.kernel if element == "f32" else function.kernel_f64


def derivative(function: Function, element: str, index: int, is_activation: bool) -> Routine:
    body = (element == "f32" and function.grad_kernels[index]) or function.grads[index]
    body = with_limits(body, function, function.grad_limits)
    if is_activation:
        # A derivative that is constant, or picks a branch, would hide a NaN.
        x = function.args[0]
        body = _overridden(body, ir.predicate("isnan", x), x)
    name = symbols.function_name(function, index)
    return Routine(name, "", function.inputs, _simplified(body, RANGES))


def _libm_call(function: Function) -> Body:
    return Body((), (Prim(f"{LIBM_PREFIX}{function.libm}", function.args),))


def _overridden(body: Body, condition: Expr, value: Expr) -> Body:
    return replace(body, results=(ir.select(condition, value, body.results[0]),))


def with_limits(body: Body, function: Function, limits: Limits) -> Body:
    for end, value in reversed(limits):
        assert math.isinf(end)
        body = _overridden(body, ir.predicate("eq", function.args[0], Const(end)), Const(value))
    return body


def _integer(function: Function, element: str) -> Routine:
    assert function.integer is not None
    body = _simplified(function.integer, {Type.INTEGER: symbols.integer_range(element)})
    inputs = tuple(Var(arg.name, Type.INTEGER) for arg in function.args)
    return Routine(function.name, "", inputs, body)


def _simplified(body: Body, ranges: Mapping[Type, range]) -> Body:
    return ir.without_dead_code(ir.rewrite(body, lambda expr: _within_range(expr, ranges)))


def _within_range(expr: Expr, ranges: Mapping[Type, range]) -> Expr:
    """A bound or a shift count keeps its value where the type cannot hold it: -1 is not 255."""
    if isinstance(expr, Prim) and expr.name == "select":
        return ir.select(*expr.args)
    if not isinstance(expr, Prim) or expr.args[0].type not in WHOLE:
        return expr
    values = ranges[expr.args[0].type]

    def held(arg: Expr) -> Expr:
        if isinstance(arg, Const):
            return Const(min(max(arg.value, values[0]), values[-1]), arg.type)
        return arg

    match expr.name, expr.args:
        case "max" | "min", args:
            return replace(expr, args=tuple(map(held, args)))
        case "shl" | "shr", (value, Const(count, type)) if count not in values:
            return replace(expr, args=(value, Const(values[-1], type)))
        case name, args if name in _COMPARISONS:
            return _settled(name, args, values) or expr
    return expr


def _settled(comparison: str, args: tuple[Expr, ...], values: range) -> Const | None:
    """Its answer, if it can have only one. Compilers warn about such a comparison."""
    literals = [arg.value for arg in args if isinstance(arg, Const)]
    if not literals:
        return None
    answers = {
        getattr(operator, comparison)(*(a.value if isinstance(a, Const) else trial for a in args))
        for trial in (values[0], values[-1], *literals)
        if trial in values
    }
    return Const(answers.pop(), Type.BOOL) if len(answers) == 1 else None
