"""Keeps Clang from losing the sign of a zero in a select.

LLVM 14 and 15 take `x < 0 ? -0.0f : x` for a maximum, and give -0 for +0. `x + x < 0` is the same
test, and they do not see through it. Other compilers get the line without the addition.
"""

from dataclasses import replace

from rlxops_codegen.emit.printer import Printer
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Expr, Prim

_ZERO = Const(0.0)


def definition(printer: Printer, routine: Routine) -> str:
    plain = printer.definition(routine)
    if not printer.language.may_meet_clang:
        return plain
    guarded = printer.definition(replace(routine, body=ir.rewrite(routine.body, _disguised)))
    return "\n".join(
        line if line == other else f"#ifdef __clang__\n{other}\n#else\n{line}\n#endif"
        for line, other in zip(plain.split("\n"), guarded.split("\n"), strict=True)
    )


def _disguised(expr: Expr) -> Expr:
    match expr:
        case Prim("select", (Prim("lt" | "le" | "gt" | "ge", sides) as test, *arms)) if (
            _ZERO in sides and _ZERO in arms and not all(isinstance(arm, Const) for arm in arms)
        ):
            doubled = tuple(side if side == _ZERO else Prim("add", (side, side)) for side in sides)
            return replace(expr, args=(replace(test, args=doubled), *arms))
    return expr
