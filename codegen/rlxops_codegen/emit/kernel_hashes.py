"""A hash for each call of each op, which changes when the code that computes it does."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rlxops_codegen import symbols
from rlxops_codegen.emit.printer import Printer
from rlxops_codegen.emit.routines import routines, uses
from rlxops_codegen.evidence import row_name
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.model import Op, Spec

_DIGITS = 12


def kernel_hashes(spec: Spec, language: str) -> dict[str, str]:
    """By row name. Summaries, ids and other ops have no part in a hash."""
    printers = [Printer(spec, LANGUAGES[language], each) for each in LANGUAGES[language].elements]
    sources = [_sources(printer) for printer in printers]
    hashes = {}
    for family in spec.families:
        for call in family.kind.calls:
            for op in family.ops:
                roots = list(_roots(op, backward=call.endswith("_backward")))
                parts = [text for each in sources for text in _closure(roots, each)]
                parts.append(repr((op.function.params, op.reduction and op.reduction.start)))
                digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()
                hashes[row_name(call, op.name)] = digest[:_DIGITS]
    return hashes


def _roots(op: Op, *, backward: bool) -> Iterator[str]:
    derivatives = range(len(op.function.args)) if backward else [None]
    yield from (symbols.function_name(op.function, index) for index in derivatives)
    if op.reduction:
        yield from (step.name for step in op.reduction.steps.values())


# Each routine's text and what it refers to, by name.
_Sources = Mapping[str, tuple[str, list[str]]]


def _sources(printer: Printer) -> _Sources:
    spec = printer.spec
    tables = {name: (repr(table.values), list[str]()) for name, table in spec.tables.items()}
    return tables | {
        routine.name: (printer.definition(replace(routine, summary="")), uses(spec, routine))
        for routine in routines(spec, printer.element, printer.language)
    }


def _closure(roots: list[str], sources: _Sources) -> list[str]:
    reached: set[str] = set()
    pending = [name for name in roots if name in sources]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += sources[name][1]
    return [sources[name][0] for name in sorted(reached)]
