"""Runs every emitter."""

from collections.abc import Mapping

from rlxops_codegen.emit import (
    catalogs,
    docs,
    enums,
    headers,
    json_files,
    library,
    matrices,
    native,
    python,
    support_page,
)
from rlxops_codegen.model import Spec


def emit_all(spec: Spec, code: Mapping[str, str] | None = None) -> dict[str, str]:
    """`code` has each device's hash of the hand-written code that the evidence is held to."""
    files = dict(headers.emit(spec))
    if spec.project.runtime:
        files |= dict(native.emit(spec, files))
    for emitter in (python, library, enums, json_files, docs, catalogs, matrices):
        files |= dict(emitter.emit(spec))
    return files | dict(support_page.emit(spec, code))
