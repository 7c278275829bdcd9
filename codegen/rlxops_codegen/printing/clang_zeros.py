"""Keeps Clang from losing the sign of a zero in a select.

Before version 16, LLVM takes `x < 0 ? -0.0f : x` for a maximum, and gives -0 for +0. It finds that
form after inlining, so the comparison and the zeros may stand in different functions. `x + x < 0`
is the same test, and it does not see through that. Other compilers get the line as it is.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Const, Expr, Prim, Type
from rlxops_codegen.languages import Language
from rlxops_codegen.printing.printer import Printer
from rlxops_codegen.printing.routines import Routine

_IF_AFFECTED = "#if defined(__clang__) && __clang_major__ < 16"


def definition(printer: Printer, routine: Routine) -> str:
    return guarded(
        printer.language, routine.body, lambda body: printer.definition(replace(routine, body=body))
    )


def guarded(language: Language, body: Body, text: Callable[[Body], str]) -> str:
    plain = text(body)
    if not language.may_meet_clang:
        return plain
    disguised = text(_disguised(body))
    return "\n".join(
        line if line == other else f"{_IF_AFFECTED}\n{other}\n#else\n{line}\n#endif"
        for line, other in zip(plain.split("\n"), disguised.split("\n"), strict=True)
    )


def _disguised(body: Body) -> Body:
    tests = Counter(filter(_may_compare_zeros, ir.nodes(body)))
    harmless = Counter(
        node.args[0]
        for node in ir.nodes(body)
        if isinstance(node, Prim) and node.name == "select" and _is_no_maximum(*node.args)
    )
    risky = tests - harmless

    def rule(expr: Expr) -> Expr:
        if isinstance(expr, Prim) and expr.type is Type.BOOL and expr in risky:
            return _same_test(expr)
        return expr

    return ir.rewrite(body, rule)


def _may_compare_zeros(expr: Expr) -> bool:
    match expr:
        case Prim("lt" | "le" | "gt" | "ge", sides):
            return all(side.type is Type.FLOAT and not _is_nonzero(side) for side in sides)
    return False


def _is_no_maximum(test: Expr, *arms: Expr) -> bool:
    """A maximum has a side of the test in one arm, and a constant zero in the other."""
    sides = test.args if isinstance(test, Prim) else ()
    return all(isinstance(arm, Const) for arm in arms) or any(
        _is_nonzero(arm) or (_is_arithmetic(arm) and arm not in sides) for arm in arms
    )


def _is_nonzero(expr: Expr) -> bool:
    return isinstance(expr, Const) and expr.value != 0


def _is_arithmetic(expr: Expr) -> bool:
    return isinstance(expr, Prim) and expr.name in ("add", "sub", "mul", "div")


def _same_test(test: Prim) -> Expr:
    doubled = tuple(s if isinstance(s, Const) else Prim("add", (s, s)) for s in test.args)
    if any(isinstance(side, Const) for side in test.args):
        return replace(test, args=doubled)
    # Both doubles may overflow, so they only follow from the test and cannot replace it.
    return ir.predicate("both", test, ir.predicate(f"{test.name[0]}e", *doubled))
