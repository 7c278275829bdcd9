"""Keeps the branch not taken out of a gradient, where its slope of 0 would meet an infinity.

In `sqrt(x if x > 0 else 0)`, the chain rule alone gives inf * 0 for a negative x.
"""

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import ZERO
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.fusion.flat import Flattener

_ALWAYS, _NEVER = Const(True, Type.BOOL), Const(False, Type.BOOL)


def guarded(function: Function, derived: Body, flat: Flattener) -> tuple[Expr, Expr]:
    """A flat function's slope, and whether the input reaches its result by the branches taken."""
    assert function.formula is not None
    values = ir.names_in(ir.assigned(function.formula.statements))
    known: dict[str, Expr] = {arg.name: arg for arg in function.args}
    reaches: dict[str, Expr] = {}

    def slope(expr: Expr) -> tuple[Expr, Expr]:
        if not isinstance(expr, Prim) or expr.type is not Type.FLOAT:
            reached = reaches.get(expr.name, _ALWAYS) if isinstance(expr, Var) else _ALWAYS
            return flat.value(expr, known), _NEVER if expr == ZERO else reached
        args, each = zip(*map(slope, expr.args), strict=True)
        value: Expr = Prim(expr.name, args)
        match expr.name, expr.args[0]:
            # Only the text's own conditions have names. Those of a max or an abs do not.
            case "select", Var():
                reached = _chosen(args[0], each[1], each[2])
            case "select" | "add" | "sub", _:
                reached = _chosen(each[-2], _ALWAYS, each[-1])
            case "mul" | "div", _:
                other = each[1] if expr.name == "mul" else _ALWAYS
                reached = flat.value(_chosen(each[0], other, _NEVER))
                value = ir.select(reached, value, ZERO)
            case "neg", _:
                reached = each[0]
            case _:
                reached = _ALWAYS
        return flat.value(value), flat.value(reached)

    for statement in derived.statements:
        match statement:
            case Assign((Var(name),), value) if name in values:
                known[name] = flat.value(value, known)
            case Assign((Var(name),), value):
                known[name], reaches[name] = slope(value)
    return slope(derived.results[0])


def _chosen(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    """A choice between truths, with no step where it needs none."""
    if if_true == if_false:
        return if_true
    if (if_true, if_false) == (_ALWAYS, _NEVER):
        return condition
    return ir.select(condition, if_true, if_false)
