"""Compares generated files with a folder, and brings the folder up to date.

A manifest there lists what was written, with hashes. Nothing else is ever deleted or replaced.
"""

import contextlib
import difflib
import enum
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rlxops_codegen.diagnostics import UsageError, printable
from rlxops_codegen.emit.text import BANNER_MARK

MANIFEST = "manifest.txt"
_MANIFEST_HEADING = f"# {BANNER_MARK}: the files that it wrote. Format version 1.\n"
_MANIFEST_LINE = re.compile(r"^([0-9a-f]{16})  ([\w./-]+)\r?$", re.MULTILINE)
_BANNER_BYTES = 600
_DIFF_LINES = 60


class State(enum.Enum):
    STALE = "stale"
    MISSING = "missing"
    ORPHANED = "orphaned"


@dataclass(frozen=True)
class Change:
    path: Path
    state: State
    found: bytes
    wanted: bytes
    # False for an orphan that is not, byte for byte, what the generator wrote.
    automatic: bool = True

    def diff(self) -> str:
        def lines(data: bytes) -> list[str]:
            return [line.decode(errors="replace") for line in data.splitlines()]

        names = (str(self.path), f"{self.path} (from the spec)")
        diff = list(
            difflib.unified_diff(lines(self.found), lines(self.wanted), *names, lineterm="")
        )
        if not diff:
            return "only the line endings differ" if self.state is State.STALE else "(empty)"
        if len(diff) > _DIFF_LINES:
            diff[_DIFF_LINES:] = [f"... and {len(diff) - _DIFF_LINES} more lines"]
        return "\n".join(map(printable, diff))

    def apply(self) -> None:
        if self.state is State.ORPHANED:
            self.path.unlink()
            # An empty folder would still import, as a namespace package.
            with contextlib.suppress(OSError):
                os.removedirs(self.path.parent)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Whole or not at all, should the run be interrupted.
        scratch = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        try:
            scratch.write_bytes(self.wanted)
            scratch.replace(self.path)
        finally:
            scratch.unlink(missing_ok=True)


def compare(path: Path, text: str) -> Iterator[Change]:
    if path.is_dir():
        raise UsageError(f"{path} is a folder, and a generated file belongs there")
    if not path.exists():
        yield Change(path, State.MISSING, b"", text.encode())
    elif (found := path.read_bytes()) != text.encode():
        yield Change(path, State.STALE, found, text.encode())


def plan(folder: Path, files: Mapping[str, str], package: str) -> list[Change]:
    """What would make `folder` hold `files`. The manifest comes last."""
    for place in (folder, *{(folder / name).parent for name in files}):
        if any(parent.is_file() for parent in (place, *place.parents)):
            raise UsageError(f"cannot make the folder {place}: a file is in the way")
    written = _read_manifest(folder)
    listing = "".join(f"{_digest(files[name].encode())}  {name}\n" for name in sorted(files))
    wanted = {**files, MANIFEST: _MANIFEST_HEADING + listing}
    changes = list(_orphans(folder, wanted, written, package))
    for name, text in wanted.items():
        for change in compare(folder / name, text):
            is_ours = name in written or (name == MANIFEST and written) or not change.found
            if not is_ours and not _has_banner(change.found):
                raise UsageError(f"{change.path} is not a generated file; move it out of the way")
            changes.append(change)
    return changes


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _has_banner(data: bytes) -> bool:
    return BANNER_MARK.encode() in data[:_BANNER_BYTES]


def _read_manifest(folder: Path) -> dict[str, str]:
    """Other lines are passed over, so a merge conflict here is mended by generating again."""
    path = folder / MANIFEST
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return {
        name: digest
        for digest, name in _MANIFEST_LINE.findall(text)
        if (folder / name).parent.resolve().is_relative_to(folder.resolve())
    }


def _orphans(
    folder: Path, wanted: Mapping[str, str], written: Mapping[str, str], package: str
) -> Iterator[Change]:
    neighbours = {
        path.relative_to(folder).as_posix()
        for parent in {PurePosixPath(name).parent for name in wanted}
        for path in (folder / parent).glob("[!.]*")
    } | {
        path.relative_to(folder).as_posix()
        for path in (folder / package).rglob("[!.]*")
        if path.parent.name != "__pycache__"
    }
    for name in sorted((neighbours | written.keys()) - wanted.keys()):
        path = folder / name
        if not path.is_file() or path.is_symlink():
            continue
        found = path.read_bytes()
        # Whatever lies in the package would be shipped with it.
        if name in written or _has_banner(found) or name.startswith(f"{package}/"):
            untouched = written.get(name) == _digest(found)
            yield Change(path, State.ORPHANED, found, b"", automatic=untouched)
