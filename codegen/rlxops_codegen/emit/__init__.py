"""From the model to files. Each emitter yields (path, text), and none touches the disk."""

from rlxops_codegen.emit import (
    catalogs,
    docs,
    enums,
    headers,
    json_files,
    matrices,
    native,
    python,
    support,
)
from rlxops_codegen.model import Spec


def emit_all(spec: Spec) -> dict[str, str]:
    files = dict(headers.emit(spec))
    if spec.project.runtime:
        files |= dict(native.emit(spec, files))
    for emitter in (python, enums, json_files, docs, catalogs, matrices, support):
        files |= dict(emitter.emit(spec))
    return files
