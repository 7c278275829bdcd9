"""The values that a fused expression's backward computes.

Each reads the expression's inputs, and then the totals that its reduction has needed so far. What
has the type FLOAT here is computed in the gradient's dtype.
"""

from collections.abc import Sequence

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import (
    CONVERTED,
    NEVER,
    ONE,
    ZERO,
    NotDifferentiableError,
    derive,
    has_flat_piece,
)
from rlxops_codegen.expr.ir import Body, Expr, Function, Prim, Var
from rlxops_codegen.model import Backward, Kind, Spec, Total
from rlxops_codegen.program.flat import Flattener
from rlxops_codegen.user_code.expression import Expression


def _backward(expression: Expression) -> Backward | None:
    if expression.reducing is None:
        return None
    op = expression.reducing.op
    if op.reduction is None or op.reduction.backward is None:
        raise NotDifferentiableError(f"the spec gives '{op.name}' no 'backward'")
    return op.reduction.backward


def totals(expression: Expression) -> tuple[Total, ...]:
    backward = _backward(expression)
    return backward.totals if backward else ()


def _of_element(
    expression: Expression, body: Body, value: Expr, inputs: Sequence[Var], flat: Flattener
) -> Expr:
    """A body of the reduction's backward, where its element is the expression's value."""
    [family] = [f for f in expression.namespace.spec.families if f.kind is Kind.REDUCE]
    known = zip(totals(expression), inputs[len(expression.names) :], strict=False)
    named = {family.args[1]: value, **{total.name: variable for total, variable in known}}
    return flat.inline(body, {n: flat.value(Prim(CONVERTED, (v,))) for n, v in named.items()})[0]


def total(
    expression: Expression, index: int, forward: Body, inputs: Sequence[Var], flat: Flattener
) -> Expr:
    [value] = flat.inline(forward, {variable.name: variable for variable in inputs})
    return _of_element(expression, totals(expression)[index].formula, value, inputs, flat)


def _ops_of_primitives(spec: Spec) -> dict[str, str]:
    """An op that is only a primitive may still have a better derivative, or pass a NaN on."""
    functions = [op.function for family in spec.families for op in family.ops]
    ops = {
        result.name: function.name
        for function in functions
        if function.formula and not function.formula.statements and not function.params
        if len(function.args) == 1 or any(grad.text for grad in function.grads)
        if isinstance(result := function.formula.results[0], Prim) and result.args == function.args
    }
    return ops | {"**": spec.operators["**"]} | ({"/": ops["div"]} if "div" in ops else {})


def gradient(
    expression: Expression,
    index: int,
    forward: Body,
    inputs: Sequence[Var],
    flat: Flattener,
    whole: Sequence[str],
) -> Expr:
    """One input's share of dy, which comes after the totals. The `whole` inputs are no floats."""
    namespace, function = expression.namespace, Function("", "", (*inputs,), formula=forward)
    through = _ops_of_primitives(namespace.spec)
    derived = derive(function, index, namespace.functions, through, masks=whole)
    body = Body(derived.statements, (derived.unmasked, derived.reached, *forward.results))
    slope, is_reached, value = flat.inline(body, {variable.name: variable for variable in inputs})
    dy: Expr = Prim(CONVERTED, (inputs[-1],))
    if backward := _backward(expression):
        share = _of_element(expression, backward.slope, value, inputs, flat)
        dy = _times(dy, share)
        if has_flat_piece(backward.slope.results[0]):
            is_reached = ir.select(is_reached, ir.predicate("ne", share, ZERO), NEVER)
    return flat.value(ir.select(is_reached, _times(dy, slope), ZERO))


def _times(dy: Expr, slope: Expr) -> Expr:
    return dy if slope == ONE else Prim("mul", (dy, slope))
