"""Which operations are constant on whole pieces."""

from collections.abc import Callable, Mapping

from rlxops_codegen.expr.ir import Call, Const, Expr, Function, Prim, Type
from rlxops_codegen.expr.operators import BIT_SIGNS

STEPS = ("floor", "ceil", "trunc", "round", "to_float", "int", "uint", *BIT_SIGNS)


def may_vanish(
    node: Prim | Call, functions: Mapping[str, Function], of_operand: Callable[[Expr], bool]
) -> bool:
    """Whether it may be 0 on a whole piece, as a mask or a relu may."""
    if node.type is Type.BOOL or (isinstance(node, Prim) and node.name in STEPS):
        return True
    if isinstance(node, Call) and any(functions[node.function].flats):
        return True
    name = node.name if isinstance(node, Prim) else ""
    if name in ("add", "sub"):
        return all(isinstance(arg, Const) or of_operand(arg) for arg in node.args)
    args = node.args[name == "select" :]
    has_zero = any(isinstance(arg, Const) and not arg.value for arg in args)
    return (has_zero and name in ("select", "max", "min")) or any(map(of_operand, args))
