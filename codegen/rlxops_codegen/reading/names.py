"""Which names a spec may give, and that no two things end up with the same one."""

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence

from rlxops_codegen import symbols
from rlxops_codegen.diagnostics import Location, Report
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Composite, CompositeFamily, Family, Kind, Numbering, Project, Spec
from rlxops_codegen.reading.formats import NAME_PATTERN, NAME_RULE
from rlxops_codegen.reading.reserved_words import CPP_WORDS
from rlxops_codegen.reading.shapes import Fields

# Generated functions take these beside an op's own arguments and params.
_ARGUMENT_NAMES = re.compile(r"op|dy|out|device|param_[0-9]+")
# Where a generated name comes from: the name, its owner, and the owner's place.
_Claim = tuple[str, str, Location]


def check_definition(name: str, location: Location, report: Report) -> None:
    """The name of an op, function or table, which headers use behind the prefix."""
    if keyword.iskeyword(name):
        report.error(location, f"'{name}' is reserved in Python")
    elif name.startswith(symbols.INTERNAL_STEMS):
        stem = name.partition("_")[0]
        report.error(location, f"names that start with '{stem}_' are reserved for generated code")
    elif name in symbols.PYTHON_TABLES:
        report.error(location, f"'{name}' is reserved for generated code")


def prefix_fault(prefix: str, languages: Sequence[str]) -> str | None:
    if re.fullmatch(r"gl(_.*)?", prefix):
        return "names that start with 'gl_' are reserved in GLSL"
    if "cpp" in languages and prefix in (*CPP_WORDS, "std", "main"):
        return f"'{prefix}' cannot name a namespace in C++"
    return None


def check_project(settings: Fields, report: Report) -> None:
    if fault := prefix_fault(settings.get("prefix", ""), settings.get("languages", ())):
        report.error(settings.at("prefix"), fault)
    if keyword.iskeyword(package := settings.get("package", "")):
        report.error(settings.at("package"), f"'{package}' is reserved in Python")


def check_variable(name: str, location: Location, report: Report) -> None:
    """The name of an argument, param or local. Only generated Python keeps it as it is."""
    if not re.fullmatch(NAME_PATTERN, name):
        report.error(location, f"expected {NAME_RULE}, found '{name}'")
    elif keyword.iskeyword(name):
        report.error(location, f"'{name}' is reserved in Python")
    elif _ARGUMENT_NAMES.fullmatch(name):
        report.error(location, f"'{name}' is reserved for generated code")


def check_collisions(
    project: Project,
    families: Sequence[Numbering],
    functions: Mapping[str, Function],
    places: Mapping[str, Location],
    report: Report,
) -> None:
    """`places` has every function and table."""
    claims = [*_function_claims(functions, places), *_family_claims(families)]
    _check_unique(claims, project, f"{project.prefix}_", report)
    _check_unique(list(_python_claims(families)), project, "", report)


def in_headers(spec: Spec) -> set[str]:
    """Every name that is taken there, less the prefix."""
    places = dict.fromkeys([*spec.functions, *spec.tables], spec.numberings[0].location)
    claims = [*_function_claims(spec.functions, places), *_family_claims(spec.numberings)]
    return {name for name, _, _ in claims}


def _function_claims(
    functions: Mapping[str, Function], places: Mapping[str, Location]
) -> Iterator[_Claim]:
    for name, place in places.items():
        stems = [name, f"{name}_result"]
        if function := functions.get(name):
            stems += [symbols.function_name(function, i) for i in range(len(function.grads))]
        for stem in stems:
            yield from _typed_claims(stem, f"'{name}'", place)
        yield f"{name}_result_of", f"'{name}'", place


def _family_claims(families: Sequence[Numbering]) -> Iterator[_Claim]:
    for family in families:
        for scheme in family.schemes:
            if isinstance(family, Family):
                for part in symbols.switch_parts(family):
                    stem = symbols.switch_name(family, scheme.name, part)
                    yield from _typed_claims(stem, f"scheme '{scheme.name}'", scheme.location)
            for op in family.members:
                constant = symbols.constant_name(family, scheme.name, op.name)
                yield constant, f"'{op.name}'", op.location
        for op in family.composites if isinstance(family, CompositeFamily) else ():
            yield from ((n, f"'{op.name}'", op.location) for n in _composite_names(family, op))


def _composite_names(family: Numbering, op: Composite) -> Iterator[str]:
    stem = symbols.composite_name(family, op.name)
    if op.kind is Kind.POINTWISE:
        yield stem
        yield from (symbols.pointwise_backward_name(stem, each.name) for each in op.operands)
        return
    for kernel in symbols.row_kernel_names(stem):
        yield from (kernel, f"{kernel}_scalars", f"{kernel}_kernel".upper())


def _typed_claims(stem: str, owner: str, place: Location) -> Iterator[_Claim]:
    for element in (*symbols.FLOAT_ELEMENTS, *symbols.INTEGER_ELEMENTS, symbols.WIDE_INTEGER):
        yield symbols.typed(stem, element), owner, place


def _python_claims(families: Sequence[Numbering]) -> Iterator[_Claim]:
    for family in families:
        yield family.enum, f"family '{family.name}'", family.location
        if isinstance(family, CompositeFamily):
            yield from ((op.name, f"'{op.name}'", op.location) for op in family.composites)
        if isinstance(family, Family):
            for op in family.ops:
                for name in symbols.python_functions(family, op.name).values():
                    yield name, f"'{op.name}'", op.location


def _check_unique(claims: list[_Claim], project: Project, prefix: str, report: Report) -> None:
    owners: dict[str, tuple[str, Location]] = {}
    refused = set()
    for name, owner, place in claims:
        first_owner, first_place = owners.setdefault(name, (owner, place))
        if place in refused:
            continue
        if prefix + name in project.reserved:
            report.error(place, f"'{prefix}{name}' is reserved: the runtime has that name")
            refused.add(place)
        elif first_place != place:
            message = f"{owner} and {first_owner} would both generate the name {prefix}{name}"
            report.error(place, message, (first_place, f"{first_owner} is here"))
            refused.add(place)
