"""The reference pages for ops and opcodes."""

import functools
from collections.abc import Iterator

from rlxops_codegen.emit import plots
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr.ir import Assign, Body
from rlxops_codegen.languages import FORMULA
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.printing.expression_printer import FormulaPrinter


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    source = functools.partial(_source, FormulaPrinter(spec, FORMULA, "f64"))
    documents = {name.rpartition(".")[0]: document for name, document in spec.documents.items()}
    yield "docs/ops.md", render("docs/ops", spec, source=source, math=documents.get("math", {}))
    yield "docs/opcodes.md", render("docs/opcodes", spec)
    for family in (each for each in spec.families if each.kind is Kind.UNARY):
        yield f"docs/{family.name}.svg", plots.picture(spec, family)


def _source(printer: FormulaPrinter, body: Body) -> str:
    if body.text:
        return body.text
    lines = [
        f"{target.name} = {printer.text(statement.value)}"
        for statement in body.statements
        if isinstance(statement, Assign) and (target := statement.targets[0])
    ]
    return "\n".join([*lines, printer.text(body.results[0])])
