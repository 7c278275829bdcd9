"""devices.yaml: each name must lead to one device."""

from collections.abc import Sequence

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.model import Device, DeviceGroup, Devices, Numbering, Project
from rlxops_codegen.reading.shapes import Fields

AUTO = "auto"


def read_devices(
    document: Fields, project: Project, families: Sequence[Numbering] | None, report: Report
) -> Devices:
    """`families` is None where their faults make it pointless to check schemes."""
    declared, groups = document.section("devices"), document.section("groups")
    if "devices" in document and not declared.written():
        report.error(document.key_at("devices"), "this needs at least one device")
    _check_names(declared, groups, report)
    return Devices(
        devices=tuple(
            _device(label, fields, project, families, report) for label, fields in declared.items()
        ),
        auto=_labels(document, AUTO, declared, report),
        groups=tuple(
            DeviceGroup(
                name,
                fields.get("summary", ""),
                _labels(fields, "devices", declared, report) or None,
            )
            for name, fields in groups.items()
        ),
    )


def _check_names(declared: Fields, groups: Fields, report: Report) -> None:
    claims = [(label, f"'{label}'", declared.key_at(label)) for label in declared]
    for label, fields in declared.items():
        claims += [(alias, f"'{label}'", place) for alias, place in fields.located("aliases")]
    claims += [(name, "a group", groups.key_at(name)) for name in groups]
    owners: dict[str, tuple[str, Location]] = {}
    for name, owner, place in claims:
        if name == AUTO:
            report.error(place, f"'{AUTO}' is reserved for the automatic choice")
        elif name in owners:
            first_owner, first_place = owners[name]
            message = f"the name '{name}' is claimed by both {first_owner} and {owner}"
            report.error(place, message, (first_place, f"{first_owner} has it here"))
        owners.setdefault(name, (owner, place))


def _labels(fields: Fields, key: str, declared: Fields, report: Report) -> tuple[str, ...]:
    labels: list[str] = []
    for label, place in fields.located(key):
        if label not in declared.written():
            report.error(
                place, f"unknown device '{label}'{suggestion(label, declared, or_list=True)}"
            )
        elif label in labels:
            report.error(place, f"'{label}' is listed twice")
        labels.append(label)
    return tuple(labels)


def _device(
    label: str,
    fields: Fields,
    project: Project,
    families: Sequence[Numbering] | None,
    report: Report,
) -> Device:
    aliases = tuple(fields.get("aliases", ()))
    bench_label = fields.get("bench_label", label)
    if bench_label not in (label, *aliases):
        report.error(
            fields.at("bench_label"), f"'{bench_label}' must be an alias, so that it parses"
        )
    language = fields.get("language")
    if project.runtime and language and language not in project.languages:
        report.error(fields.at("language"), f"project.yaml does not list the language {language}")
    return Device(
        label=label,
        summary=fields.get("summary", ""),
        aliases=aliases,
        bench_label=bench_label,
        backend=fields.get("backend"),
        api=fields.get("api"),
        language=language,
        schemes={} if families is None else _schemes(fields.section("schemes"), families, report),
    )


def _schemes(chosen: Fields, families: Sequence[Numbering], report: Report) -> dict[str, str]:
    families = [family for family in families if not family.extends]
    usual = {call: scheme for family in families for call, scheme in family.calls.items()}
    for call, scheme in chosen.items():
        known = [s.name for family in families if call in family.calls for s in family.schemes]
        if call not in usual:
            hint = suggestion(call, usual, or_list=True)
            report.error(chosen.key_at(call), f"unknown call '{call}'{hint}")
        elif scheme not in known:
            hint = suggestion(scheme, known, or_list=True)
            report.error(chosen.at(call), f"unknown scheme '{scheme}' for {call}{hint}")
    return usual | chosen
