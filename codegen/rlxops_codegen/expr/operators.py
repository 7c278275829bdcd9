"""What each sign means, in each format.

An operation that means what it does in NumPy goes by its sign. One that means what the opcode
does, as in C, goes by the name of its primitive.
"""

import ast
from collections.abc import Mapping

from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, predicate, select

Signs = Mapping[type[ast.AST], str]

SIGNS: Signs = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.USub: "neg",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Invert: "~",
    ast.LShift: "<<",
    ast.RShift: ">>",
}
COMPARISONS: Signs = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
# The primitive that each bit operator is on integers.
BIT_SIGNS = {"&": "and", "|": "or", "^": "xor", "~": "invert", "<<": "shl", ">>": "shr"}
# By the name under which text calls it.
C_FORMS = {
    "div": "div",
    "mod": "rem",
    "bit_and": "and",
    "bit_or": "or",
    "bit_xor": "xor",
    "shl": "shl",
    "shr": "shr",
}
# The migration of format 1, where every sign was the C form.
FORMAT_1_SIGNS: Signs = {
    sign: {**BIT_SIGNS, "/": "div", "%": "rem", "**": "pow"}.get(name, name)
    for sign, name in SIGNS.items()
}
# The key of the function behind C's remainder, beside those behind `%`, `//` and `**`.
C_REMAINDER = "mod"


def on_floats(sign: str) -> str:
    """Why a bit operator is refused, and what to write."""
    if sign == "^":
        return "'^' is the exclusive or of integers; for a power, write '**'"
    named = next((name for name, form in C_FORMS.items() if form == BIT_SIGNS[sign]), None)
    call = f"{named}(a, b)" if named else "bit_xor(a, -1)"
    hint = "; put each comparison in parentheses" * (sign in ("&", "|"))
    return f"'{sign}' takes integers or truths{hint}; to truncate floats first, write {call}"


def logical(sign: str, *truths: Expr) -> Expr | None:
    """None for a shift, which takes truths as numbers."""
    if sign == "^":
        return select(truths[0], predicate("not", truths[1]), truths[1])
    name = {"&": "both", "|": "either", "~": "not"}.get(sign)
    return predicate(name, *truths) if name else None


def floored(sign: str, a: Expr, b: Expr, remainder: Expr) -> Expr:
    """`//` or `%` of integers, from C's remainder. All three are read more than once."""
    type, zero = a.type, Const(0, a.type)
    is_off = select(
        predicate("lt", b, zero), predicate("gt", remainder, zero), predicate("lt", remainder, zero)
    )
    if sign == "%":
        return select(is_off, Prim("add", (remainder, b), type), remainder)
    return Prim("sub", (Prim("div", (a, b), type), select(is_off, Const(1, type), zero)), type)


def compared_across_signs(comparison: str, a: Expr, b: Expr) -> Expr:
    """An int with a uint, in either order. The int is read twice."""
    signed = a if a.type is Type.INT else b
    as_unsigned = (Prim("to_uint", (x,), Type.UINT) if x is signed else x for x in (a, b))
    if_negative = comparison in ("ne", *(("lt", "le") if signed is a else ("gt", "ge")))
    is_negative = predicate("lt", signed, Const(0, Type.INT))
    return select(is_negative, Const(if_negative, Type.BOOL), predicate(comparison, *as_unsigned))
