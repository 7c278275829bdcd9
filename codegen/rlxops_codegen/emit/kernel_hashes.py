"""A hash for each call of each op, which changes when the generated code that computes it does."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rlxops_codegen import code_hashes, symbols
from rlxops_codegen.emit import headers
from rlxops_codegen.evidence import row_name
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.ir import Body, Call
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.languages import LANGUAGES, C
from rlxops_codegen.model import Composite, Linear, Op, Spec
from rlxops_codegen.printing.printer import Printer
from rlxops_codegen.printing.routines import routines, uses

_GENERATOR = Path(__file__).parents[1]
_EMITTERS_OF_NO_KERNEL = tuple(
    f"{name}.py"
    for name in ("catalogs", "docs", "enums", "json_files", "matrices", "plots", "support_page")
)
_COMMENT_LINE = re.compile(r"^ *//.*\n", re.MULTILINE)

# Each routine's text and what it refers to, by name.
_Sources = Mapping[str, tuple[str, list[str]]]


def kernel_hashes(spec: Spec, language: str) -> dict[str, str]:
    """By row name. Summaries and other ops have no part in a hash. A graph has no language."""
    # C has the formula in float64, and the bits that an IEEE device is held to.
    languages = [LANGUAGES[name] for name in dict.fromkeys([language or C.name, C.name])]
    sources = [
        _sources(Printer(spec, each, element)) for each in languages for element in each.elements
    ]

    @functools.cache
    def helpers(tables: tuple[str, ...]) -> str:
        return "".join(_header_without_ops(spec, each.name, tables) for each in languages)

    def hashed(roots: Iterable[str], settings: Iterable[object]) -> str:
        roots = list(roots)
        reached = [(name, each[name][0]) for each in sources for name in _reach(roots, each)]
        tables = tuple(sorted({name for name, _ in reached if name in spec.tables}))
        parts = [_emitters_hash(), helpers(tables), repr((*settings,)), *(t for _, t in reached)]
        return code_hashes.joined(parts)

    hashes = {}
    for family in spec.families:
        for call in family.kind.calls:
            for op in family.ops:
                roots = _roots(op, backward=call.endswith("_backward"))
                hashes[row_name(call, op.name)] = hashed(
                    roots, (family.calls[call], *_settings(op))
                )
    for composite in spec.composites.values():
        for call in composite.calls:
            hashes[row_name(call, composite.name)] = hashed(*_parts_of(spec, composite))
    return hashes


def _parts_of(spec: Spec, op: Composite) -> tuple[list[str], list[object]]:
    """The routines that it calls, and its bodies and settings, with those of what it applies."""
    bodies = [body for body in vars(op).values() if isinstance(body, Body)]
    bodies += filter(None, (each.default for each in op.operands))
    roots, settings = list[str](), [op.params, op.ulp, [each.role for each in op.operands]]
    for body in bodies:
        settings += [body.statements, body.results]
        for node in ir.nodes(body):
            if isinstance(node, Call):
                called = spec.functions[node.function]
                roots += (
                    symbols.function_name(called, i) for i in (None, *range(len(called.grads)))
                )
            elif isinstance(node, Row) and node.op and node.name != rows.APPLIED:
                roots += _roots(spec.reduction(node.op), backward=False)
            # A backward may call its own op, and is not itself called.
            elif isinstance(node, Row) and node.op and node.op != op.key:
                inner = _parts_of(spec, replace(spec.applied(node.op), backward=None, ulp_of=None))
                roots, settings = roots + inner[0], settings + inner[1]
    return roots, settings


@functools.cache
def _emitters_hash() -> str:
    """Switches, vector functions and loops hold every op, so what writes them stands for them."""
    parts = [code_hashes.sources(_GENERATOR / "emit", _EMITTERS_OF_NO_KERNEL)]
    parts.append(code_hashes.sources(_GENERATOR / "printing"))
    parts += [code_hashes.sources(_GENERATOR / "templates" / name) for name in ("native", "python")]
    spellings = (_GENERATOR / "languages.py").read_text(encoding="utf-8")
    return code_hashes.joined([spellings, *map(code_hashes.digest, parts)])


def _header_without_ops(spec: Spec, language: str, tables: tuple[str, ...]) -> str:
    """That leaves the primitives' helpers, and these tables."""
    bare = replace(
        spec,
        families=(),
        id_families=(),
        composite_families=(),
        functions={},
        helpers=frozenset(),
        tables={name: spec.tables[name] for name in tables},
    )
    return _COMMENT_LINE.sub("", headers.header(bare, LANGUAGES[language]).text)


def _settings(op: Op) -> Iterator[object]:
    """What decides how it is called and what it is held to."""
    yield from (sorted(op.ids.items()), op.function.params, op.ulp, op.grad_zero, op.booleans)
    parts = vars(op.reduction).values() if op.reduction else ()
    yield from (each for each in parts if isinstance(each, float | int | str | Linear))


def _roots(op: Op, *, backward: bool) -> Iterator[str]:
    derivatives = range(len(op.function.args)) if backward else [None]
    yield from (symbols.function_name(op.function, index) for index in derivatives)
    if op.reduction:
        yield from (step.name for step in op.reduction.steps.values())


def _sources(printer: Printer) -> _Sources:
    spec = printer.spec
    return {name: ("", list[str]()) for name in spec.tables} | {
        routine.name: (printer.definition(replace(routine, summary="")), uses(spec, routine.body))
        for routine in routines(spec, printer.element, printer.language.libm)
    }


def _reach(roots: list[str], sources: _Sources) -> list[str]:
    reached: set[str] = set()
    pending = [name for name in roots if name in sources]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += sources[name][1]
    return sorted(reached)
