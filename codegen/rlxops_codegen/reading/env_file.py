"""env.yaml: the catalog of environment variables."""

import re

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.model import Devices, Variable
from rlxops_codegen.reading.devices_file import AUTO
from rlxops_codegen.reading.shapes import Fields, Integer

# The one grammar for booleans. The generated table hands it on to the runtime.
BOOLEAN_WORDS = {
    **dict.fromkeys(("1", "true", "on", "yes"), True),
    **dict.fromkeys(("0", "false", "off", "no"), False),
}
_KEYS_OF_A_TYPE = {"values": "choice", "minimum": "int", "maximum": "int"}


def read_variables(
    document: Fields, devices: Devices | None, report: Report
) -> tuple[Variable, ...]:
    declared = document.section("variables")
    variables = {
        name: _variable(name, fields, devices, report)
        for name, fields in declared.items()
        if {"summary", "group", "type"} <= fields.keys()
    }
    for name, variable in variables.items():
        for key in ("alias_of", "replaced_by"):
            target = declared[name].get(key)
            if target and target not in declared.written():
                hint = suggestion(target, declared)
                report.error(declared[name].at(key), f"unknown variable '{target}'{hint}")
            elif target in variables and (
                problem := _link_problem(key, variable, variables[target])
            ):
                report.error(declared[name].at(key), problem)
    return tuple(variables.values())


def _link_problem(key: str, variable: Variable, target: Variable) -> str | None:
    if target.alias_of or target.status == "removed":
        return f"'{target.name}' is itself {'an alias' if target.alias_of else 'removed'}"
    if key == "replaced_by":
        return None if variable.status == "removed" else "'replaced_by' needs 'status: removed'"
    if (variable.type, variable.status) != (target.type, target.status):
        return f"an alias has the type and status of its variable: {target.type}, {target.status}"
    if variable.default is not None:
        return f"an alias takes its default from '{target.name}'"
    return None


def _variable(name: str, fields: Fields, devices: Devices | None, report: Report) -> Variable:
    for key, type in _KEYS_OF_A_TYPE.items():
        if key in fields and fields["type"] != type:
            report.error(fields.key_at(key), f"'{key}' is for the type {type}")
    status = fields.get("status", "active")
    needs_values = fields["type"] == "choice" and status != "removed" and "alias_of" not in fields
    if needs_values and "values" not in fields.written():
        report.error(fields.at("type"), "a choice needs 'values'")
    if fields.get("minimum", -(2**63)) > fields.get("maximum", 2**63):
        report.error(fields.at("maximum"), "the maximum is below the minimum")
    return Variable(
        name=name,
        summary=fields["summary"],
        group=fields["group"],
        type=fields["type"],
        status=status,
        default=_default(fields, devices, report) if "default" in fields else None,
        values=tuple(fields.get("values", ())),
        minimum=fields.get("minimum"),
        maximum=fields.get("maximum"),
        alias_of=fields.get("alias_of"),
        replaced_by=fields.get("replaced_by"),
    )


def _default(fields: Fields, devices: Devices | None, report: Report) -> bool | int | str | None:
    text: str = fields["default"]
    place = fields.at("default")
    words, accepted = [text], [text]
    match fields["type"]:
        case "int":
            bounds = Integer(fields.get("minimum", -(2**63)), fields.get("maximum", 2**63 - 1))
            number: int | None = bounds.read(Scalar(place, text), report)
            return number
        case "bool" if text.lower() in BOOLEAN_WORDS:
            return BOOLEAN_WORDS[text.lower()]
        case "bool":
            accepted = list(BOOLEAN_WORDS)
        case "choice":
            accepted = fields.get("values", accepted)
        case "device" if devices:
            accepted = [AUTO, *(device.label for device in devices.devices)]
        case "device list" if devices:
            words, accepted = (
                re.split(r"[\s,;]+", text),
                [device.label for device in devices.devices],
            )
    for word in words:
        if word not in accepted:
            hint = suggestion(word, accepted, or_list=True)
            report.error(place, f"unknown value '{word}' for the default{hint}")
    return text
