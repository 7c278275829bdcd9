"""One header for each language: ids, a function for each op, and the switches."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rlxops_codegen.emit.rows import files as row_files
from rlxops_codegen.emit.rows.library import RowLibrary, row_library
from rlxops_codegen.emit.switches import Switch, switches
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Prim, Type, Var
from rlxops_codegen.languages import LANGUAGES, Language
from rlxops_codegen.model import Spec
from rlxops_codegen.printing import clang_zeros
from rlxops_codegen.printing.printer import Printer, emitted, indented
from rlxops_codegen.printing.routines import Routine, routine, routines, uses
from rlxops_codegen.printing.text import BANNER
from rlxops_codegen.reading.formats import SHADER_FACTOR


class _Definition(NamedTuple):
    name: str
    text: str
    # What the index says of it, beside its name and its length.
    facts: dict[str, Any]


@dataclass(frozen=True)
class Header:
    text: str
    # Plain data, from which a back end cuts the text down to what one kernel reaches:
    # - `first_line` counts the lines before the first of the `definitions`.
    # - Each of those has a `name`, and takes the next `lines`.
    # - A function `uses` other definitions. The primitives' helpers come before all of them.
    # - A switch has `cases`, one to a line from its line `first_case`: an id and what it uses.
    index: dict[str, Any]


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    package, of_rows = spec.project.package, row_library(spec)
    for name in spec.project.languages:
        language = LANGUAGES[name]
        own = row_library(spec.native_languages[name]) if name in spec.native_languages else of_rows
        made = header(spec.in_language(name), language, own)
        yield from row_files.emit(own, language)
        yield f"{package}/{_path(spec, language)}", made.text
        if spec.project.runtime:
            yield f"{package}/{_index_path(language)}", _index_text(made.index)
    if spec.project.runtime:
        syntaxes = {name: _syntax(spec, LANGUAGES[name]) for name in spec.project.languages}
        yield f"{package}/languages.py", render("python/languages", spec, syntaxes=syntaxes)
    yield from row_files.page(of_rows)


def header(spec: Spec, language: Language, of_rows: RowLibrary | None = None) -> Header:
    of_rows = of_rows or row_library(spec)
    computed = {
        element: routines(spec, element, language.libm, of_rows.callees if element == "f32" else ())
        for element in language.elements
    }
    computed["f32"] += (routine(function, "f32") for function in of_rows.pointwise)
    computed["f32"] = _with_bounds(spec, language, computed["f32"])
    definitions = []
    for element, each in computed.items():
        printer = Printer(spec, language, element)
        definitions += [_function(printer, one) for one in each]
        definitions += _switches(printer)
    singles = computed["f32"]
    used = {name for one in singles for name in (one.name, *uses(spec, one.body))}
    in_doubles = tables_in_doubles(spec, routines(spec, "f64"))
    tables = [
        (t, "f32")
        for n, t in spec.tables.items()
        if n in used or n not in {*spec.helpers, *in_doubles}
    ]
    tables += [
        (spec.tables[name], "f64") for name in tables_in_doubles(spec, computed.get("f64", ()))
    ]
    libm = {spec.functions[name].libm for name in used & spec.functions.keys()}
    lookups = []

    def defining(name: str, caller: Callable[[], str]) -> str:
        """The template spells each table, and hands its text through here."""
        lookups.append(_Definition(name, (text := caller()).removesuffix("\n"), {}))
        return text

    text = render(
        f"headers/{language.name}",
        spec,
        definitions=definitions,
        defining=defining,
        lacking=sorted(name for name in libm if name and name not in language.libm),
        tables=[_table(Printer(spec, language, element), table) for table, element in tables],
        **spelling(spec, language),
    )
    return Header(text, _index(text, [*lookups, *definitions]))


def _with_bounds(spec: Spec, language: Language, singles: list[Routine]) -> list[Routine]:
    """An elementwise op's comment ends with its bound."""
    notes = {}
    for op in (op for family in spec.families for op in family.ops if not op.reduction):
        ulp = op.ulp * (SHADER_FACTOR if language.is_loose else 1)
        bound = f"Within {ulp} ULP." if ulp else "Exact."
        notes[op.function.name] = bound if spec.bounds(op) else "No bound: the math is native."
    return [replace(r, summary=f"{r.summary} {notes.get(r.name, '')}".strip()) for r in singles]


def tables_in_doubles(spec: Spec, doubles: Iterable[Routine]) -> list[str]:
    used = {name for one in doubles for name in uses(spec, one.body)}
    return [name for name in spec.tables if name in used]


def _table(printer: Printer, table: ir.Table) -> dict[str, Any]:
    entry, index = Const(0, table.type), Const(0, Type.INT)
    if printer.element == "f64":
        entry, index = ir.lengthened(entry), ir.lengthened(index)
    return {
        "name": printer.symbol(table.name),
        "summary": table.summary,
        "type": printer.type_name(entry.type),
        "index": printer.concrete(index.type),
        "literals": [printer.text(Const(value, entry.type)) for value in table.values],
    }


def _index(text: str, definitions: list[_Definition]) -> dict[str, Any]:
    # Each has a blank line after it, unless it ends the header.
    start = text.index("\n\n".join(each.text for each in definitions))
    return {
        "first_line": text.count("\n", 0, start),
        "definitions": [
            {"name": each.name, "lines": each.text.count("\n") + 2, **each.facts}
            for each in definitions
        ],
    }


def _index_text(index: dict[str, Any]) -> str:
    """One definition to a line, so that a new op changes few of them."""
    rows = ",\n".join(map(json.dumps, index["definitions"]))
    head = json.dumps({"$comment": BANNER, "first_line": index["first_line"]}).removesuffix("}")
    return f'{head}, "definitions": [\n{rows}\n]}}\n'


def _symbols_in(printer: Printer, body: ir.Body) -> list[str]:
    return sorted(set(map(printer.symbol, uses(printer.spec, body))))


def _function(printer: Printer, routine: Routine) -> _Definition:
    text = clang_zeros.definition(printer, routine)
    facts = {"uses": _symbols_in(printer, routine.body)}
    return _Definition(printer.symbol(routine.name), text, facts)


def _index_path(language: Language) -> str:
    return f"header_indexes/{language.name}.json"


def _path(spec: Spec, language: Language) -> str:
    return f"{language.name}/{spec.project.prefix}_ops.{language.extension}"


def _syntax(spec: Spec, language: Language) -> dict[str, object]:
    printer = Printer(spec, language, "f32")
    operands = {"bits": Type.FLOAT, "from_bits": Type.UINT, "rounded": Type.FLOAT}
    return {
        "header": _path(spec, language),
        "header_index": _index_path(language),
        "types": {name: language.types[name] for name in (*language.elements, "bool")},
        "signature": language.qualifier + language.signature,
        "parameter": language.parameter,
        "local": language.local,
        "cast": language.cast_pattern,
        "barrier": language.barrier,
        "zero": language.zero.format(prefix=spec.project.prefix.upper()),
        "shared_array": language.shared_array,
        "shared_pointer": language.shared_pointer,
        **{name: printer.text(Prim(name, (Var("{0}", type),))) for name, type in operands.items()},
    }


def spelling(spec: Spec, language: Language) -> dict[str, object]:
    """What a template needs to write helpers in the language."""
    printer = Printer(spec, language, "f32")

    def primitive(name: str, *args: str, type: str = "float", element: str = "f32") -> str:
        step = Prim(name, tuple(Var(arg, Type(type)) for arg in args))
        return Printer(spec, language, element).text(step)

    def choose(condition: str, if_true: str, if_false: str) -> str:
        return primitive("select", condition, if_true, if_false)

    writers = {"cast": printer.cast, "primitive": primitive, "choose": choose}
    return {"language": language, **writers}


def _switches(printer: Printer) -> Iterator[_Definition]:
    for family in printer.spec.families:
        for scheme in family.schemes:
            for switch in switches(family, scheme, printer.element):
                yield _switch(printer, switch)


def _switch(printer: Printer, switch: Switch) -> _Definition:
    language, prefix = printer.language, printer.spec.project.prefix.upper()
    inputs = [language.parameter.format(type=language.types[language.opcode], name="op")]
    variables = list(map(emitted, switch.inputs))
    inputs += printer.parameters(variables)
    body = ir.Body((), tuple(case.value for case in switch.cases))
    body = ir.with_variables_renamed(body, emitted)
    used = ir.names_in(ir.nodes(body))
    unused = [language.unused.format(name=v.name) for v in variables if v.name not in used]
    selector = (
        "op"
        if language.opcode == "i32"
        else printer.text(Prim("to_int", (Var("op", Type.UINT),), Type.INT))
    )
    cases = [
        f"case {prefix}_{case.constant}: {language.branch.format(f'return {printer.text(value)};')}"
        for case, value in zip(switch.cases, body.results, strict=True)
    ]
    opening = [*filter(None, unused), f"switch ({selector}) {{"]
    lines = [
        *opening,
        *indented([*cases, f"default: {language.branch.format('break;')}"]),
        "}",
        f"return {printer.text(switch.otherwise)};",
    ]
    result = printer.type_name(switch.otherwise.type)
    name = printer.symbol(switch.name)
    text = "\n".join([printer.head(result, name, inputs), *indented(lines), "}"])
    callees = [[case.id, _symbols_in(printer, ir.Body((), (case.value,)))] for case in switch.cases]
    return _Definition(name, text, {"first_case": 1 + len(opening), "cases": callees})
