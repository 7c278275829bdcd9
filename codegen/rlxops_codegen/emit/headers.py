"""One header for each language: ids, a function for each op, and the switches."""

from collections.abc import Iterator

from rlxops_codegen.emit.printer import Printer, indented
from rlxops_codegen.emit.routines import routines
from rlxops_codegen.emit.switches import Switch, switches
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Prim, Type, Var
from rlxops_codegen.languages import LANGUAGES, Language
from rlxops_codegen.model import Spec


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    for name in spec.project.languages:
        language = LANGUAGES[name]
        path = f"{spec.project.package}/{name}/{spec.project.prefix}_ops.{language.extension}"
        definitions = [
            definition
            for element in language.elements
            for definition in _definitions(Printer(spec, language, element))
        ]
        yield (
            path,
            render(f"headers/{name}", spec, definitions=definitions, **spelling(spec, language)),
        )


def spelling(spec: Spec, language: Language) -> dict[str, object]:
    """What a template needs to write helpers in the language."""
    printer = Printer(spec, language, "f32")
    pattern = language.cast if isinstance(language.cast, str) else "({result})({0})"

    def cast(type: str, value: str) -> str:
        return pattern.format(value, result=language.types[type])

    def primitive(name: str, *args: str, type: str = "float") -> str:
        return printer.text(Prim(name, tuple(Var(arg, Type(type)) for arg in args)))

    tables = [
        {
            "name": f"{spec.project.prefix}_{table.name}",
            "summary": table.summary,
            "type": printer.type_name(table.type),
            "literals": [printer.text(Const(value, table.type)) for value in table.values],
        }
        for table in spec.tables.values()
    ]
    return {"language": language, "cast": cast, "primitive": primitive, "tables": tables}


def _definitions(printer: Printer) -> Iterator[str]:
    yield from map(printer.definition, routines(printer.spec, printer.element))
    for family in printer.spec.families:
        for scheme in family.schemes:
            for switch in switches(family, scheme, printer.element):
                yield _switch(printer, switch)


def _switch(printer: Printer, switch: Switch) -> str:
    language, prefix = printer.language, printer.spec.project.prefix.upper()
    inputs = [f"{language.types[language.opcode]} op"]
    inputs += [f"{printer.type_name(variable.type)} {variable.name}" for variable in switch.inputs]
    used = ir.names_in(node for _, value in switch.cases for node in ir.walk(value))
    unused = [language.unused.format(name=v.name) for v in switch.inputs if v.name not in used]
    selector = (
        "op"
        if language.opcode == "i32"
        else printer.text(Prim("to_int", (Var("op", Type.UINT),), Type.INT))
    )
    cases = [f"case {prefix}_{name}: return {printer.text(value)};" for name, value in switch.cases]
    body = [
        *filter(None, unused),
        f"switch ({selector}) {{",
        *indented([*cases, "default: break;"]),
        "}",
        f"return {printer.text(switch.otherwise)};",
    ]
    head = f"{printer.type_name(switch.otherwise.type)} {printer.symbol(switch.name)}"
    return "\n".join([f"{language.qualifier}{head}({', '.join(inputs)}) {{", *indented(body), "}"])
