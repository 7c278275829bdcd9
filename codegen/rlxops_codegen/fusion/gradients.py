"""The functions that a fused expression's backward runs.

Each takes the expression's inputs, and then the totals that its reduction has needed so far.
"""

from collections.abc import Sequence
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import ONE, ZERO, NotDifferentiableError, derive
from rlxops_codegen.expr.ir import Body, Call, Expr, Function, Prim, Type, Var
from rlxops_codegen.fusion import branches
from rlxops_codegen.fusion.expression import Expression
from rlxops_codegen.fusion.flat import Flattener, inputs_of
from rlxops_codegen.model import Backward, Kind, Total


def _backward(expression: Expression) -> Backward | None:
    if expression.gives_truths:
        raise NotDifferentiableError("its result is a truth")
    if expression.reducing is None:
        return None
    op = expression.reducing.op
    if op.reduction is None or op.reduction.backward is None:
        raise NotDifferentiableError(f"the spec gives '{op.name}' no 'backward'")
    return op.reduction.backward


def totals(expression: Expression) -> tuple[Total, ...]:
    backward = _backward(expression)
    return backward.totals if backward else ()


def _of_element(expression: Expression, body: Body, inputs: Sequence[Var], flat: Flattener) -> Expr:
    """A body of the reduction's backward, where its element is the expression's value."""
    assert expression.function.formula is not None
    [family] = [f for f in expression.namespace.spec.families if f.kind is Kind.REDUCE]
    [value] = flat.inline(expression.function.formula, {var.name: var for var in inputs})
    known = zip(totals(expression), inputs[len(expression.names) :], strict=False)
    return flat.inline(body, {family.args[1]: value, **{t.name: var for t, var in known}})[0]


def total(expression: Expression, index: int) -> Function:
    flat, inputs = Flattener(), inputs_of(len(expression.names) + index)
    value = _of_element(expression, totals(expression)[index].formula, inputs, flat)
    return Function("", "", inputs, formula=flat.body(value))


def _with_ops(expression: Expression) -> Function:
    """An op that is only a primitive may still have a better derivative, or pass a NaN on."""
    functions = [op.function for f in expression.namespace.spec.families for op in f.ops]
    ops = {
        result.name: function.name
        for function in functions
        if function.formula and not function.formula.statements and not function.params
        if len(function.args) == 1 or any(grad.text for grad in function.grads)
        if isinstance(result := function.formula.results[0], Prim) and result.args == function.args
    }

    def called(expr: Expr) -> Expr:
        if isinstance(expr, Prim) and expr.type is Type.FLOAT and expr.name in ops:
            return Call(ops[expr.name], expr.args)
        return expr

    assert expression.function.formula is not None
    return replace(expression.function, formula=ir.rewrite(expression.function.formula, called))


def gradient(expression: Expression, index: int) -> Function:
    """One input's share of dy, which comes after the totals."""
    flat, inputs = Flattener(), inputs_of(len(expression.names) + len(totals(expression)) + 1)
    derived = derive(_with_ops(expression), index, expression.namespace.functions)
    slope, is_reached = branches.guarded(expression.function, derived, flat)
    dy: Expr = inputs[-1]
    if backward := _backward(expression):
        dy = _times(dy, _of_element(expression, backward.slope, inputs, flat))
    value = flat.value(ir.select(is_reached, _times(dy, slope), ZERO))
    return Function("", "", inputs, formula=flat.body(value))


def _times(dy: Expr, slope: Expr) -> Expr:
    return dy if slope == ONE else Prim("mul", (dy, slope))
