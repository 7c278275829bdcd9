"""Devices and environment variables, each as a Python table, a C header and a page."""

import dataclasses
from collections.abc import Iterator

from rlxops_codegen.emit.templates import render
from rlxops_codegen.model import Spec, Variable
from rlxops_codegen.reading.env_file import BOOLEAN_WORDS


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    package, prefix = spec.project.package, spec.project.prefix
    if spec.devices:
        yield f"{package}/devices.py", render("python/devices", spec)
        yield f"{package}/c/{prefix}_devices.h", render("headers/devices", spec, c_string=c_string)
        yield "docs/devices.md", render("docs/devices", spec)
    if spec.variables:
        groups: dict[str, list[Variable]] = {}
        for variable in spec.variables:
            groups.setdefault(variable.group, []).append(variable)
        sections = {
            group: render(
                "docs/environment_group",
                spec,
                group=group,
                variables=variables,
                default=default_text,
            )
            for group, variables in groups.items()
        }
        shared = {"sections": sections, "booleans": BOOLEAN_WORDS}
        rows = list(map(dataclasses.asdict, spec.variables))
        yield f"{package}/environment.py", render("python/environment", spec, rows=rows, **shared)
        header = render("headers/environment", spec, c_string=c_string, default=default_text)
        yield f"{package}/c/{prefix}_env.h", header
        yield "docs/environment.md", render("docs/environment", spec, **shared)


def default_text(variable: Variable) -> str | None:
    """As a user would set it."""
    if isinstance(variable.default, bool):
        return "on" if variable.default else "off"
    return None if variable.default is None else str(variable.default)


def c_string(text: str | None) -> str:
    """Octal escapes have a fixed length, and an escaped ? cannot start a trigraph."""
    if text is None:
        return "NULL"
    plain = set(range(0x20, 0x7F)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'
