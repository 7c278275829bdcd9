"""One header for each language: ids, a function for each op, and the switches."""

from collections.abc import Iterator
from dataclasses import replace

from rlxops_codegen.emit import clang_zeros
from rlxops_codegen.emit.printer import Printer, emitted, indented
from rlxops_codegen.emit.routines import routines, uses
from rlxops_codegen.emit.switches import Switch, switches
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Prim, Type, Var
from rlxops_codegen.languages import LANGUAGES, Language
from rlxops_codegen.model import Spec


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    for name in spec.project.languages:
        language = LANGUAGES[name]
        path = f"{spec.project.package}/{_path(spec, language)}"
        yield path, _header(spec, language)
    if spec.project.runtime:
        syntaxes = {name: _syntax(spec, LANGUAGES[name]) for name in spec.project.languages}
        path = f"{spec.project.package}/languages.py"
        yield path, render("python/languages", spec, syntaxes=syntaxes)


def _header(spec: Spec, language: Language) -> str:
    computed = {element: routines(spec, element, language) for element in language.elements}
    definitions = []
    for element, each in computed.items():
        printer = Printer(spec, language, element)
        definitions += [clang_zeros.definition(printer, routine) for routine in each]
        definitions += _switches(printer)
    singles = computed["f32"]
    used = {name for routine in singles for name in (routine.name, *uses(spec, routine))}
    tables = {n: table for n, table in spec.tables.items() if n in used or n not in spec.helpers}
    libm = {spec.functions[name].libm for name in used & spec.functions.keys()}
    return render(
        f"headers/{language.name}",
        spec,
        definitions=definitions,
        lacking=sorted(name for name in libm if name and name not in language.libm),
        **spelling(replace(spec, tables=tables), language),
    )


def _path(spec: Spec, language: Language) -> str:
    return f"{language.name}/{spec.project.prefix}_ops.{language.extension}"


def _syntax(spec: Spec, language: Language) -> dict[str, object]:
    printer = Printer(spec, language, "f32")
    operands = {"bits": Type.FLOAT, "from_bits": Type.UINT, "rounded": Type.FLOAT}
    return {
        "header": _path(spec, language),
        "types": {name: language.types[name] for name in (*language.elements, "bool")},
        "signature": language.qualifier + language.signature,
        "parameter": language.parameter,
        "local": language.local,
        "cast": language.cast_pattern,
        **{name: printer.text(Prim(name, (Var("{0}", type),))) for name, type in operands.items()},
    }


def spelling(spec: Spec, language: Language) -> dict[str, object]:
    """What a template needs to write helpers in the language."""
    printer = Printer(spec, language, "f32")

    def primitive(name: str, *args: str, type: str = "float") -> str:
        return printer.text(Prim(name, tuple(Var(arg, Type(type)) for arg in args)))

    def choose(condition: str, if_true: str, if_false: str) -> str:
        return primitive("select", condition, if_true, if_false)

    tables = [
        {
            "name": f"{spec.project.prefix}_{table.name}",
            "summary": table.summary,
            "type": printer.type_name(table.type),
            "literals": [printer.text(Const(value, table.type)) for value in table.values],
        }
        for table in spec.tables.values()
    ]
    writers = {"cast": printer.cast, "primitive": primitive, "choose": choose}
    return {"language": language, "tables": tables, **writers}


def _switches(printer: Printer) -> Iterator[str]:
    for family in printer.spec.families:
        for scheme in family.schemes:
            for switch in switches(family, scheme, printer.element):
                yield _switch(printer, switch)


def _switch(printer: Printer, switch: Switch) -> str:
    language, prefix = printer.language, printer.spec.project.prefix.upper()
    inputs = [language.parameter.format(type=language.types[language.opcode], name="op")]
    variables = list(map(emitted, switch.inputs))
    inputs += printer.parameters(variables)
    body = ir.Body((), tuple(value for _, value in switch.cases))
    body = ir.with_variables_renamed(body, emitted)
    used = ir.names_in(ir.nodes(body))
    unused = [language.unused.format(name=v.name) for v in variables if v.name not in used]
    selector = (
        "op"
        if language.opcode == "i32"
        else printer.text(Prim("to_int", (Var("op", Type.UINT),), Type.INT))
    )
    cases = [
        f"case {prefix}_{name}: {language.branch.format(f'return {printer.text(value)};')}"
        for (name, _), value in zip(switch.cases, body.results, strict=True)
    ]
    lines = [
        *filter(None, unused),
        f"switch ({selector}) {{",
        *indented([*cases, f"default: {language.branch.format('break;')}"]),
        "}",
        f"return {printer.text(switch.otherwise)};",
    ]
    result = printer.type_name(switch.otherwise.type)
    head = printer.head(result, printer.symbol(switch.name), inputs)
    return "\n".join([head, *indented(lines), "}"])
