"""Types the operations of a spec's bodies, whose arguments have types before any call."""

import ast
import math
from collections.abc import Sequence

from rlxops_codegen.expr import operators
from rlxops_codegen.expr.expressions import INVALID, ExpressionReader
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var, lengthened, predicate
from rlxops_codegen.expr.operators import BIT_SIGNS, C_REMAINDER
from rlxops_codegen.expr.primitives import CASTS, NUMERIC, PRIMITIVES, RANGES, WHOLE
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.syntax import locate


class TypeChecker(ExpressionReader):
    def coerce(self, node: ast.AST, expr: Expr, wanted: Type) -> Expr:
        if Type.INVALID in (expr.type, wanted) or expr.type is wanted:
            return expr
        if isinstance(expr, Const) and expr.type is Type.LITERAL and wanted is not Type.BOOL:
            if wanted is Type.FLOAT:
                return Const(float(expr.value), name=expr.name)
            held = lengthened(Const(0, wanted)).type if self.mode is Mode.KERNEL_F64 else wanted
            if not isinstance(expr.value, int) or expr.value not in RANGES[held]:
                return self.fault(node, f"type error: {expr.value} is no {wanted.value}")
            return Const(expr.value, wanted, expr.name)
        promotes = expr.type is Type.BOOL or (expr.type, wanted) == (Type.INT, Type.FLOAT)
        if promotes and self.mode is Mode.FORMULA:
            return self.cast(node, wanted.value, expr)
        return self.fault(node, f"type error: expected {wanted.value}, found {expr.type.value}")

    def operation(self, node: ast.AST, name: str, *operands: Expr) -> Expr:
        if name in BIT_SIGNS:
            return self._bit_operator(node, name, operands)
        is_true_division = name == "/" and self.mode is Mode.FORMULA
        args = self._unified(node, operands, (Type.FLOAT,) if is_true_division else NUMERIC)
        if not args:
            return INVALID
        common = args[0].type
        if name in ("**", "pow"):
            is_square = args[1] == Const(2, common) and isinstance(args[0], Var)
            square = Prim("mul", (args[0], args[0]), common)
            return square if is_square else self.operator_call(node, "**", args)
        if common is Type.FLOAT:
            return self._on_floats(node, name, operands, args)
        if name == "/":
            advice = "write '//' to floor the quotient, or div(a, b) to truncate it"
            return self.fault(node, f"type error: '/' of integers would give a float; {advice}")
        if name in ("//", "%"):
            a, b = map(self.named, args)
            return operators.floored(name, a, b, self.named(Prim("rem", (a, b), common)))
        return Prim(name, args, common)

    def _on_floats(
        self, node: ast.AST, name: str, operands: Sequence[Expr], args: tuple[Expr, ...]
    ) -> Expr:
        if name in ("//", "%", "rem"):
            return self.operator_call(node, C_REMAINDER if name == "rem" else name, args)
        if name not in BIT_SIGNS.values():
            return Prim("div" if name == "/" else name, args)
        literals = sum(operand.type is Type.LITERAL for operand in operands)
        if name == "xor" and literals and isinstance(node, ast.BinOp):
            # Format 1 took this, but nobody who wrote it meant it.
            self.scope.distrust(locate(self.code, node), operators.on_floats("^"))
        truncated = tuple(Prim("to_int", (arg,), Type.INT) for arg in args)
        return Prim("to_float", (Prim(name, truncated, Type.INT),))

    def _bit_operator(self, node: ast.AST, sign: str, operands: Sequence[Expr]) -> Expr:
        types = {operand.type for operand in operands}
        if types == {Type.BOOL}:
            truths = map(self.named, operands) if sign == "^" else operands
            if truth := operators.logical(sign, *truths):
                return truth
        if Type.FLOAT in types or any(map(_is_float_literal, operands)):
            return self.fault(node, f"type error: {operators.on_floats(sign)}")
        if types == {Type.LITERAL}:
            return self.fault(node, "this shift has no value that a number can hold")
        args = self._unified(node, operands, WHOLE)
        return Prim(BIT_SIGNS[sign], args, args[0].type) if args else INVALID

    def comparison(self, node: ast.AST, name: str, a: Expr, b: Expr) -> Expr:
        if self.mode is Mode.FORMULA:
            types = {a.type, b.type}
            if types == {Type.INT, Type.UINT}:
                return operators.compared_across_signs(name, self.named(a), self.named(b))
            # A bound keeps its value where the type cannot hold it.
            for whole in types.intersection(WHOLE):
                a, b = (_as_bound(operand, whole) for operand in (a, b))
        args = self._unified(node, (a, b), NUMERIC)
        return predicate(name, *args) if args else INVALID

    def choice(self, node: ast.AST, condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
        chosen = self._unified(node, (if_true, if_false), (*NUMERIC, Type.BOOL))
        return Prim("select", (condition, *chosen), chosen[0].type) if chosen else INVALID

    def primitive(self, node: ast.AST, name: str, operands: Sequence[Expr]) -> Expr:
        primitive = PRIMITIVES[name]
        if self.mode is Mode.INTEGER and Type.INTEGER not in primitive.accepts:
            return self.fault(node, f"type error: '{name}' is not defined on integers")
        args = self._unified(node, operands, primitive.accepts)
        return Prim(name, args, primitive.result or args[0].type) if args else INVALID

    def cast(self, node: ast.AST, name: str, operand: Expr) -> Expr:
        target = CASTS[name]
        if self.mode is Mode.INTEGER:
            return self.fault(node, f"an integer body has one type, so '{name}' has no use in it")
        if isinstance(operand, Const) and operand.type is Type.LITERAL:
            truncates = target in WHOLE and math.isfinite(operand.value)
            operand = Const(int(operand.value), Type.LITERAL) if truncates else operand
        if operand.type in (Type.LITERAL, Type.INVALID, target):
            return self.coerce(node, operand, target)
        if operand.type is Type.BOOL:
            one, zero = (self.coerce(node, Const(v, Type.LITERAL), target) for v in (1, 0))
            return Prim("select", (operand, one, zero), target)
        if self.mode is Mode.KERNEL_F64 and operand.type is Type.FLOAT:
            return self.fault(node, "a float64 kernel gets its whole numbers through bits()")
        if {operand.type, target} == {Type.FLOAT, Type.UINT}:
            return self.fault(node, "type error: convert between float and uint through int()")
        return Prim(f"to_{name}", (operand,), target)

    def _unified(
        self, node: ast.AST, operands: Sequence[Expr], accepted: tuple[Type, ...]
    ) -> tuple[Expr, ...]:
        """The operands in their one type; empty after a fault."""
        types = list[Type](dict.fromkeys(e.type for e in operands if e.type is not Type.LITERAL))
        if Type.INVALID in types:
            return ()
        if self.mode is Mode.FORMULA:
            types = _promoted(types, operands, accepted)
        if len(types) > 1:
            self.fault(node, f"type error: cannot mix {types[0].value} and {types[1].value}")
            return ()
        default = self.mode.element if self.mode.element in accepted else accepted[0]
        common = types[0] if types else default
        if common not in accepted or (self.mode is Mode.INTEGER and common is Type.FLOAT):
            wanted = "a number" if Type.INT in accepted else accepted[0].value
            self.fault(node, f"type error: expected {wanted}, found {common.value}")
            return ()
        unified = tuple(self.coerce(node, operand, common) for operand in operands)
        return () if INVALID in unified else unified


def _is_float_literal(expr: Expr) -> bool:
    return isinstance(expr, Const) and expr.type is Type.LITERAL and isinstance(expr.value, float)


def _as_bound(expr: Expr, whole: Type) -> Expr:
    if isinstance(expr, Const) and expr.type is Type.LITERAL and isinstance(expr.value, int):
        return Const(expr.value, whole, expr.name)
    return expr


def _promoted(
    types: list[Type], operands: Sequence[Expr], accepted: tuple[Type, ...]
) -> list[Type]:
    """As in NumPy, a truth counts as a number, and a float takes an integer along."""
    if Type.BOOL in accepted and all(operand.type is Type.BOOL for operand in operands):
        return types
    if Type.FLOAT in types or accepted == (Type.FLOAT,) or any(map(_is_float_literal, operands)):
        return [Type.FLOAT]
    return [type for type in types if type is not Type.BOOL]
