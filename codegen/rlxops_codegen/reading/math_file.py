"""math.yaml: constants, tables, polynomials and functions."""

from collections.abc import Sequence

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Function, Prim, Table, Type, Var
from rlxops_codegen.expr.operators import C_REMAINDER
from rlxops_codegen.expr.primitives import BUILT_IN_NAMES, FOR_FLOAT64, RANGES
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.model import Polynomial
from rlxops_codegen.reading.built_in import BuiltInImporter
from rlxops_codegen.reading.format_1 import is_format_1
from rlxops_codegen.reading.library import Declaration, Library
from rlxops_codegen.reading.shapes import Fields

_X = Var("x")
_LONG_POLYNOMIAL = 8
_NEEDS_MEANING = (
    "integer",
    "grad",
    "grad_kernel",
    "smooth_grad",
    "surrogate_grad",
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
        _declare_polynomial(name, fields, document.section("polynomials"), library)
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


def _declare_polynomial(name: str, fields: Fields, others: Fields, library: Library) -> None:
    stem = name.removesuffix(FOR_FLOAT64)
    if stem != name and stem in others:
        return
    if not library.claim(stem, fields.location):
        return
    single, double = others.get(stem), others.get(stem + FOR_FLOAT64)
    for value, place in single.located("coefficients") if single else ():
        library.check_number_fits_float32(value, place)
    library.parsed[stem] = None
    if all("coefficients" in each for each in (single, double) if each is not None):
        library.parsed[stem] = Function(
            stem,
            fields.get("summary", ""),
            (_X,),
            kernel=_horner(single) if single else None,
            kernel_f64=_horner(double, may_split=True) if double else None,
        )


def _horner(fields: Fields, may_split: bool = False) -> Body:
    """Split, its higher terms are two chains, odd and even, which a processor overlaps."""
    statements: list[Assign] = []

    def chain(name: str, variable: Var, start: Expr, lower: Sequence[float]) -> Expr:
        for value in reversed(lower):
            statements.append(Assign((Var(name),), start))
            start = Prim("fma", (Var(name), variable, Const(value)))
        return start

    values = fields["coefficients"]
    if not may_split or len(values) < _LONG_POLYNOMIAL:
        result = chain("p", _X, Const(values[-1]), values[:-1])
    else:
        statements.append(Assign((square := Var("square"),), Prim("mul", (_X, _X))))
        parts = (("odd", values[3::2]), ("even", values[2::2]))
        odd, even = (chain(name, square, Const(own[-1]), own[:-1]) for name, own in parts)
        result = chain("p", _X, Prim("fma", (odd, _X, even)), values[:2])
    return Body(tuple(statements), (result,))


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
    is_computed = {"formula", "kernel", "from"} & written or fields.get("libm") in library.platform
    if not is_computed and (has_meaning or "kernel_f64" not in written):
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
    is_refused = any(
        key not in fields for key in {"formula", "libm", "kernel", "kernel_f64"} & written
    )
    if report.count > faults or is_refused or not args:
        library.parsed[name] = None
    else:
        results = (Type.FLOAT,) if has_meaning else None
        library.declarations[name] = Declaration(fields, args, results)
