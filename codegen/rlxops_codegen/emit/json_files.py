"""The spec as JSON, and the JSON Schema that editors complete it from."""

import json
from collections.abc import Iterator
from typing import Any

from rlxops_codegen.model import Spec
from rlxops_codegen.printing.text import BANNER
from rlxops_codegen.reading import formats
from rlxops_codegen.reading.kernels_format import KERNELS
from rlxops_codegen.reading.matrix_format import MATRIX

TWIN_VERSION = 1
# In a spec folder, where `init` puts it so that editors have it whatever `--out` is.
SCHEMA_COPY = "rlxops.schema.json"


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    twin = {"version": TWIN_VERSION, "files": spec.documents}
    yield f"{spec.project.package}/spec.schema.json", schema_text()
    yield f"{spec.project.package}/spec.json", _dump(twin)


def schema_text() -> str:
    kinds = {
        "family": formats.FAMILY,
        "id_family": formats.ID_FAMILY,
        "composite_family": formats.COMPOSITE_FAMILY,
        **formats.BY_FILE_STEM,
        "kernels": KERNELS,
        "matrix": MATRIX,
        "own_ops": formats.OWN_OPS,
    }
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An rlxops spec file",
        "anyOf": [{"$ref": f"#/definitions/{name}"} for name in kinds],
        "definitions": {name: shape.schema() for name, shape in kinds.items()},
    }
    return _dump(schema)


def _dump(content: dict[str, Any]) -> str:
    return json.dumps({"$comment": BANNER, **content}, indent=2, allow_nan=False) + "\n"
