"""Reads fused text, whose operations get their types from the dtypes of each call."""

import ast
from collections.abc import Sequence

from rlxops_codegen.expr.expressions import INVALID, ExpressionReader
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var, predicate
from rlxops_codegen.expr.primitives import CASTS, PRIMITIVES

_SQUARE = Const(2, Type.LITERAL)


class UntypedReader(ExpressionReader):
    """Only what is always a truth has a type yet. A cast is the primitive of its own name."""

    def coerce(self, node: ast.AST, expr: Expr, wanted: Type) -> Expr:
        if wanted is Type.BOOL and expr.type is Type.LITERAL:
            return self.fault(node, "type error: expected bool, found number")
        return expr

    def operation(self, node: ast.AST, name: str, *operands: Expr) -> Expr:
        if name in ("//", "%"):
            return self.operator_call(node, name, operands)
        # Not 2.0, which would make a float of an integer.
        if name == "**" and repr(operands[1]) == repr(_SQUARE) and isinstance(operands[0], Var):
            return _open("mul", operands[0], operands[0])
        return _open(name, *operands)

    def comparison(self, node: ast.AST, name: str, a: Expr, b: Expr) -> Expr:
        return predicate(name, a, b)

    def choice(self, node: ast.AST, condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
        return _open("select", condition, if_true, if_false)

    def primitive(self, node: ast.AST, name: str, operands: Sequence[Expr]) -> Expr:
        return Prim(name, tuple(operands), PRIMITIVES[name].result or Type.OPEN)

    def cast(self, node: ast.AST, name: str, operand: Expr) -> Expr:
        assert name in CASTS
        return _open(name, operand)


def _open(name: str, *args: Expr) -> Expr:
    return INVALID if INVALID in args else Prim(name, args, Type.OPEN)
