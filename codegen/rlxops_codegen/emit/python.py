"""The generated Python package: enums, op tables and typed functions."""

from collections.abc import Iterator

from rlxops_codegen.emit.templates import render
from rlxops_codegen.model import Spec


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    modules = ["__init__", "opcodes", *(["functions"] if spec.project.runtime else [])]
    for module in modules:
        yield f"{spec.project.package}/{module}.py", render(f"python/{module}", spec)
    yield f"{spec.project.package}/py.typed", ""
