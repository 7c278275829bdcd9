"""Enums, ids, device names and the catalog of variables, for a runtime's host code."""

import functools
import json
from collections.abc import Iterator

from rlxops_codegen.emit.catalogs import default_text
from rlxops_codegen.emit.templates import render
from rlxops_codegen.languages import ENUM_LANGUAGES
from rlxops_codegen.model import Spec, Variable
from rlxops_codegen.reading.reserved_words import SWIFT_KEYWORDS

# For a character that is not plain ASCII. The others take JSON's pairs of 16 bits.
_ESCAPES = {"go": "\\U{:08x}", "rust": "\\u{{{:x}}}", "swift": "\\u{{{:x}}}"}


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    project = spec.project
    for name in project.enum_languages:
        path = f"{project.package}/{name}/{project.prefix}_ids.{ENUM_LANGUAGES[name]}"
        text = render(
            f"enums/{name}",
            spec,
            variant=project.variant,
            lower_camel=_lower_camel,
            swift_name=lambda word: f"`{word}`" if word in SWIFT_KEYWORDS else word,
            quoted=functools.partial(_quoted, name),
            catalog=list(map(_row, spec.variables or ())),
        )
        yield path, text


def _lower_camel(name: str) -> str:
    return name[0].lower() + name[1:]


def _quoted(language: str, text: str) -> str:
    if language not in _ESCAPES:
        return json.dumps(text)
    escape = _ESCAPES[language].format
    return (
        '"'
        + "".join(c if " " <= c <= "~" and c not in '"\\' else escape(ord(c)) for c in text)
        + '"'
    )


def _row(variable: Variable) -> dict[str, str | None]:
    """The last three are None where the variable has none."""
    return {
        "name": variable.name,
        "group": variable.group,
        "kind": variable.type,
        "status": variable.status,
        "summary": variable.summary,
        "default_value": default_text(variable),
        "alias_of": variable.alias_of,
        "replaced_by": variable.replaced_by,
    }
