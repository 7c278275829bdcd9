"""The enums, ids and device names for a runtime's host code, with one id type for each scheme."""

from collections.abc import Iterator

from rlxops_codegen.emit.templates import render
from rlxops_codegen.languages import ENUM_LANGUAGES
from rlxops_codegen.model import Spec


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    project = spec.project
    for name in project.enum_languages:
        path = f"{project.package}/{name}/{project.prefix}_ids.{ENUM_LANGUAGES[name]}"
        yield path, render(f"enums/{name}", spec)
