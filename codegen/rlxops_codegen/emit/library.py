"""The spec as data, so that a runtime's processes parse no YAML."""

import textwrap
from collections.abc import Iterator
from typing import Any

from rlxops_codegen import stored
from rlxops_codegen.emit.templates import render
from rlxops_codegen.model import Spec

# Each of these gets a line of its own.
_ENTRIES = ("Function", "Op", "Composite", "Scheme", "Table", "Polynomial")


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    if spec.project.runtime:
        parts = {name: _text(part) for name, part in stored.encode(spec).items()}
        yield f"{spec.project.package}/library.py", render("python/library", spec, parts=parts)


def _text(data: Any) -> str:
    if not _holds_entries(data):
        return ascii(data)
    return "(\n" + textwrap.indent("".join(f"{_text(part)},\n" for part in data), "    ") + ")"


def _holds_entries(data: Any) -> bool:
    if not isinstance(data, tuple) or data[0] in _ENTRIES:
        return False
    return any(
        isinstance(part, tuple) and (part[0] in _ENTRIES or _holds_entries(part)) for part in data
    )
