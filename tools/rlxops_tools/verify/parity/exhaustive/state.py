"""The parts of a sweep that have passed, kept on disk so that a stopped run can go on."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlxops.errors import ArgumentError
from rlxops_codegen.files import write_whole
from rlxops_tools.verify.parity.cases import Worst

VERSION = 1
DEFAULT_FOLDER = Path(".rlxops-exhaustive")
_FIELDS = {"error": float, "bound": float, "unit": str, "input": str, "got": str, "expected": str}


class ProgressFileError(ArgumentError):
    """A state file cannot be used."""


def holds(folder: Path, path: Path) -> bool:
    """Whether `path` may be a state file of `folder`, now or later."""
    target = Path(os.path.realpath(path))
    return target.suffix == ".json" and target.parent == Path(os.path.realpath(folder))


class SweepProgress:
    """`subject` is all that the results depend on. What was kept for another one is dropped."""

    def __init__(self, path: Path, subject: dict[str, Any]) -> None:
        self._path, self._subject = path, subject
        self.passed = self._read()
        # Finds out now, and not after the first part, if the folder cannot be written.
        self._write()

    def add(self, part: int, worst: Worst) -> None:
        self.passed[part] = worst
        self._write()

    def _read(self) -> dict[int, Worst]:
        try:
            document = json.loads(self._path.read_bytes())
            if document["version"] != VERSION:
                raise ProgressFileError(
                    f"{self._path} has format version {document['version']}, and this rlxops "
                    f"reads version {VERSION}; delete it, or name another folder with --state"
                )
            if document["subject"] != self._subject:
                return {}
            return {
                int(part): Worst(**{name: kind(worst[name]) for name, kind in _FIELDS.items()})
                for part, worst in document["passed"].items()
            }
        except FileNotFoundError:
            return {}
        except ProgressFileError:
            raise
        except OSError as error:
            raise ProgressFileError(f"cannot read {self._path}: {error.strerror}") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ProgressFileError(
                f"{self._path} is malformed; delete it to start anew"
            ) from error

    def _write(self) -> None:
        passed = {part: asdict(self.passed[part]) for part in sorted(self.passed)}
        text = json.dumps({"version": VERSION, "subject": self._subject, "passed": passed})
        try:
            write_whole(self._path, text.encode())
        except OSError as error:
            raise ProgressFileError(f"cannot write {self._path}: {error.strerror}") from error
