"""The migration of spec and own-op files of format 1, whose signs were those of C."""

from typing import Any

from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import Format1Code
from rlxops_codegen.reading.shapes import Fields


def is_format_1(document: Fields) -> bool:
    """An own-op file needs no version."""
    return document.get("version") == 1 or "version" not in document.written()


def migrate(document: Fields) -> None:
    if is_format_1(document):
        _mark_code(document)


def _mark_code(value: Any) -> None:
    """Only code stays a node when a file is read."""
    for key, item in value.items() if isinstance(value, Fields) else ():
        if isinstance(item, Scalar):
            value[key] = Format1Code(item.location, item.text, item.quoted)
        _mark_code(item)
