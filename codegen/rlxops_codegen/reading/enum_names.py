"""That the names of the enums compile. Only a spec that asks for them is checked."""

from collections.abc import Iterable, Sequence

from rlxops_codegen import symbols
from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.model import Numbering, Project
from rlxops_codegen.reading.reserved_words import CPP_WORDS, RUST_KEYWORDS
from rlxops_codegen.reading.shapes import Fields

# What the templates define or use themselves.
_TYPES = {"Self", "Option", "Some", "None", "T", "EnvVariable"}
_FUNCTIONS = set(
    "from_name from_number number op std devices device_auto_order parse_device".split()
)


def check_enum_names(
    project: Project,
    settings: Fields,
    families: Sequence[Numbering],
    devices: Fields,
    report: Report,
) -> None:
    def check_variants(names: Iterable[tuple[str, Location]]) -> None:
        _check_unique(((project.variant(name), place) for name, place in names), {"Self"}, report)

    named = {*devices, *(op.name for family in families for op in family.members)}
    for name in settings.section("spellings").keys() - named:
        message = f"there is no op or device '{name}'{suggestion(name, named)}"
        report.error(settings["spellings"].key_at(name), message)
    types = [(family.enum, family.location) for family in families]
    lists = {f"{family.name}_ops" for family in families}
    for family in families:
        check_variants((op.name, op.location) for op in family.members)
        for scheme in family.schemes:
            types.append((symbols.id_type(family, scheme.name), scheme.location))
            if scheme.attribute in CPP_WORDS | RUST_KEYWORDS | _FUNCTIONS | lists:
                message = f"the attribute '{scheme.attribute}' is taken in Rust or C++"
                report.error(scheme.location, message)
    check_variants((label, devices.key_at(label)) for label in devices)
    _check_unique(types, _TYPES | ({"Device"} if devices else set()), report)


def _check_unique(names: Iterable[tuple[str, Location]], taken: set[str], report: Report) -> None:
    places: dict[str, Location] = {}
    for name, place in names:
        if name in taken:
            report.error(place, f"in Rust and C++ this would be {name}, which is taken")
        elif places.setdefault(name, place) != place:
            message = f"in Rust and C++ two things would be {name}"
            report.error(place, message, (places[name], "the other is here"))
