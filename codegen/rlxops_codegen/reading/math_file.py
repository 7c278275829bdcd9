"""math.yaml: constants, tables, polynomials and functions."""

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Function, Prim, Table, Type, Var
from rlxops_codegen.expr.operators import C_REMAINDER
from rlxops_codegen.expr.primitives import BUILT_IN_NAMES, RANGES
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.model import Polynomial
from rlxops_codegen.reading.built_in import BuiltInImporter
from rlxops_codegen.reading.format_1 import is_format_1
from rlxops_codegen.reading.library import Declaration, Library
from rlxops_codegen.reading.shapes import Fields

_X = Var("x")
_NEEDS_MEANING = (
    "integer",
    "grad",
    "grad_kernel",
    "smooth_grad",
    "limits",
    "grad_limits",
    "operator",
)


def declare_math(document: Fields, importer: BuiltInImporter) -> None:
    library = importer.library
    _define_constants(document.section("constants"), library)
    for name, fields in document.section("tables").items():
        if library.claim(name, fields.location) and {"type", "values"} <= fields.keys():
            library.tables[name] = _table(name, fields, library)
    for name, fields in document.section("polynomials").items():
        if library.claim(name, fields.location):
            for value, place in fields.located("coefficients"):
                library.check_number_fits_float32(value, place)
            library.parsed[name] = _horner(name, fields) if "coefficients" in fields else None
    functions = document.section("functions").items()
    # Those that are taken come last, since they yield their operators to the spec's own.
    for name, fields in sorted(functions, key=lambda item: "from" in item[1]):
        if not library.claim(name, fields.location):
            continue
        if "from" in fields:
            refuse_keys(fields, {"from", "summary"}, "'from' gives it", library.report)
            importer.take_function(name, fields)
        else:
            _declare_function(name, fields, library, is_format_1(document))


def refuse_keys(fields: Fields, allowed: set[str], reason: str, report: Report) -> None:
    for key in [key for key in fields if key not in allowed]:
        report.error(fields.key_at(key), f"'{key}' does not belong here: {reason}")
        del fields[key]


def read_polynomials(document: Fields, library: Library) -> dict[str, Polynomial]:
    def recipe(fields: Fields, key: str) -> Function | None:
        body = library.body(fields.get(key), [_X], Mode.FORMULA)
        return Function(key, "", (_X,), formula=body) if body else None

    polynomials = {}
    for name, fields in document.section("polynomials").items():
        interval = read_interval(fields, "interval", library.report)
        target, weight = recipe(fields, "approximates"), recipe(fields, "weight")
        if interval and target and "coefficients" in fields:
            coefficients = tuple(fields["coefficients"])
            polynomials[name] = Polynomial(name, coefficients, interval, target, weight)
    return polynomials


def read_interval(fields: Fields, key: str, report: Report) -> tuple[float, float] | None:
    match fields.get(key):
        case None:
            pass
        case [low, high] if low < high:
            return low, high
        case _:
            report.error(fields.at(key), "expected an interval, [low, high]")
    return None


def _define_constants(constants: Fields, library: Library) -> None:
    for name, code in constants.items():
        if name in BUILT_IN_NAMES:
            message = f"'{name}' is reserved in the expression language"
            library.report.error(constants.key_at(name), message)
        match library.body(code, [], Mode.FORMULA):
            case Body(statements=(), results=(Const(value=value),)):
                # A whole number may then meet an int as well as a float.
                is_whole = abs(value) < 2**53 and repr(float(int(value))) == repr(value)
                library.constants[name] = int(value) if is_whole else value
                continue
            case Body():
                message = "a constant is made of numbers, operators and sqrt"
                library.report.error(code.location, message)
        library.constants[name] = 1


def _table(name: str, fields: Fields, library: Library) -> Table:
    element = Type(fields["type"])
    for value, place in fields.located("values"):
        if element is Type.FLOAT:
            library.check_number_fits_float32(value, place)
        elif not value.is_integer() or int(value) not in RANGES[element]:
            library.report.error(place, f"type error: {value:.15g} is no {element.value}")
    values = fields["values"] if element is Type.FLOAT else map(int, fields["values"])
    return Table(name, fields.get("summary", ""), element, tuple(values))


def _horner(name: str, fields: Fields) -> Function:
    total = Var("p")
    highest, *lower = reversed(fields["coefficients"])
    steps: list[Expr] = [
        Const(highest),
        *(Prim("fma", (total, _X, Const(value))) for value in lower),
    ]
    body = Body(tuple(Assign((total,), step) for step in steps[:-1]), (steps[-1],))
    return Function(name, fields.get("summary", ""), (_X,), kernel=body)


def _declare_function(name: str, fields: Fields, library: Library, has_c_signs: bool) -> None:
    report = library.report
    given = fields.get("args")
    if isinstance(given, Fields):
        declared = [(Var(arg, Type(type)), given.key_at(arg)) for arg, type in given.items()]
    else:
        declared = [(Var(arg), place) for arg, place in fields.located("args")]
    for index, (arg, place) in enumerate(declared):
        library.check_variable(arg.name, place)
        if any(arg.name == earlier.name for earlier, _ in declared[:index]):
            report.error(place, f"'{arg.name}' is already an argument")
    args = tuple(arg for arg, _ in declared)
    written = set(fields.written())
    has_meaning = bool({"formula", "libm"} & written)
    faults = report.count
    if given is not None and not args:
        report.error(fields.at("args"), "a function needs an argument; use a constant instead")
    if {"formula", "libm"} <= written:
        report.error(fields.key_at("libm"), "give 'formula' or 'libm', not both")
    if not {"formula", "kernel", "from"} & written and fields.get("libm") not in library.platform:
        message = f"'{name}' needs a 'kernel' or a 'formula' for float32"
        if library.platform and "libm" in fields:
            message += f", since a language of project.yaml has no {fields['libm']}"
        report.error(fields.location, message)
    if has_meaning and any(arg.type is not Type.FLOAT for arg in args):
        report.error(fields.at("args"), "with a 'formula' or 'libm', every argument is a float")
    for key in _NEEDS_MEANING:
        if key in fields and not has_meaning:
            report.error(fields.key_at(key), f"'{key}' needs a 'formula' or 'libm' beside it")
    if fields.get("libm") == "fmod" and "operator" not in fields:
        library.operators.setdefault(C_REMAINDER, name)
    if symbol := fields.get("operator"):
        symbol = C_REMAINDER if symbol == "%" and has_c_signs else symbol
        if library.operators.setdefault(symbol, name) != name:
            owner = library.operators[symbol]
            report.error(fields.at("operator"), f"'{fields['operator']}' already calls '{owner}'")
        if len(args) != 2 or "params" in fields:
            report.error(fields.at("operator"), "an operator takes two arguments and no params")
    is_refused = any(key not in fields for key in {"formula", "libm", "kernel"} & written)
    if report.count > faults or is_refused or not args:
        library.parsed[name] = None
    else:
        results = (Type.FLOAT,) if has_meaning else None
        library.declarations[name] = Declaration(fields, args, results)
