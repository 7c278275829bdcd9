"""Compares generated files with a folder, and brings the folder up to date.

A manifest there lists what was written, with hashes. Nothing else is ever deleted or replaced.
"""

import contextlib
import difflib
import enum
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rlxops_codegen import manifest
from rlxops_codegen.diagnostics import UsageError, printable
from rlxops_codegen.files import remove_leftovers, staged, with_unix_endings
from rlxops_codegen.printing.text import BANNER_MARK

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
    # False for an orphan that is not what the generator wrote.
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


def compare(path: Path, text: str) -> Iterator[Change]:
    if path.is_dir():
        raise UsageError(f"{path} is a folder, and a generated file belongs there")
    if not path.exists():
        yield Change(path, State.MISSING, b"", text.encode())
    elif (found := with_unix_endings(path.read_bytes())) != text.encode():
        yield Change(path, State.STALE, found, text.encode())


def plan(
    folder: Path, files: Mapping[str, str], package: str, spec: Path, *, takes_over: bool = False
) -> list[Change]:
    """What would make `folder` hold `files`, which come from `spec`. The manifest comes last."""
    for place in (folder, *{(folder / name).parent for name in files}):
        if any(parent.is_file() for parent in (place, *place.parents)):
            raise UsageError(f"cannot make the folder {place}: a file is in the way")
    _check_is_apart(folder, package, spec)
    earlier = manifest.read(folder)
    if not takes_over:
        earlier.check_owner(spec, package, files)
    written = earlier.digests
    wanted = {**files, manifest.FILE_NAME: manifest.render(folder, files, spec)}
    changes = list(_orphans(folder, wanted, written, package))
    for name, text in wanted.items():
        for change in compare(folder / name, text):
            is_ours = name in written or (name == manifest.FILE_NAME and written)
            if change.found and not is_ours and not _has_banner(change.found):
                raise UsageError(f"{change.path} is not a generated file; move it out of the way")
            changes.append(change)
    return changes


def apply(changes: Sequence[Change], folder: Path, spec: Path) -> None:
    """Makes the automatic changes, or on a full disk none of them."""
    listed = ((folder / name).parent for name in manifest.read(folder).digests)
    # A run that was killed may have begun a package of another name.
    begun = (place for each in folder.glob("[!.]*/") for place in (each, *each.glob("*/")))
    for place in {folder, spec, *listed, *begun}:
        remove_leftovers(place)
    automatic = [change for change in changes if change.automatic]
    orphans = [change.path for change in automatic if change.state is State.ORPHANED]
    # Orphans go first, since only the old manifest vouches for them.
    with staged({c.path: c.wanted for c in automatic if c.state is not State.ORPHANED}):
        for path in orphans:
            path.unlink(missing_ok=True)
            # An empty folder would still import, as a namespace package.
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)


def _check_is_apart(folder: Path, package: str, spec: Path) -> None:
    if folder.exists() and folder.samefile(spec):
        raise UsageError(f"--out {folder} is the spec's own folder; name another")
    home, place = folder / package, spec.resolve()
    if home.exists() and any(map(home.samefile, (place, *place.parents))):
        raise UsageError(f"the package would be written to {home}, which holds the spec {spec}")


def _has_banner(data: bytes) -> bool:
    return BANNER_MARK.encode() in data[:_BANNER_BYTES]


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
            untouched = written.get(name) == manifest.digest(found)
            yield Change(path, State.ORPHANED, found, b"", automatic=untouched)
