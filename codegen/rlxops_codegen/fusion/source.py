"""A routine as source, to stand after the generated header of a language."""

from collections.abc import Iterator
from dataclasses import replace

from rlxops_codegen.emit import clang_zeros
from rlxops_codegen.emit.printer import Printer
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Call, Prim, Statement, Type
from rlxops_codegen.fusion.namespace import Namespace
from rlxops_codegen.languages import LANGUAGES


def source(namespace: Namespace, routine: Routine, language: str, element: str) -> str:
    """The own ops that it calls, and then the routine. Blank lines part them."""
    spec = replace(namespace.spec, functions=namespace.functions)
    if element == "f32":
        statements = tuple(map(_rounded, routine.body.statements))
        routine = replace(routine, body=replace(routine.body, statements=statements))
    routines = [*_own_callees(namespace, routine, element, set()), routine]
    printer = Printer(spec, LANGUAGES[language], element)
    return "\n\n".join(clang_zeros.definition(printer, each) for each in routines)


def _rounded(statement: Statement) -> Statement:
    """A shader compiler would contract and regroup what unfused calls round one by one."""
    assert isinstance(statement, Assign)
    if statement.value.type is not Type.FLOAT:
        return statement
    return replace(statement, value=Prim("rounded", (statement.value,)))


def _own_callees(
    namespace: Namespace, caller: Routine, element: str, seen: set[tuple[str, int | None]]
) -> Iterator[Routine]:
    for node in ir.nodes(caller.body):
        is_own = isinstance(node, Call) and node.function not in namespace.spec.functions
        if isinstance(node, Call) and is_own and (node.function, node.derivative) not in seen:
            seen.add((node.function, node.derivative))
            callee = namespace.routine(node, element)
            yield from _own_callees(namespace, callee, element, seen)
            yield callee
