"""Writes a report where the user has asked for it."""

from pathlib import Path

from rlxops.errors import ArgumentError


def write_report(path: Path, text: str) -> None:
    """In place, since a link, a pipe or /dev/stdout must not be replaced by a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "backslashreplace")
    except OSError as error:
        raise ArgumentError(f"cannot write {path}: {error.strerror}") from error
