"""manifest.txt: the files that gen wrote to a folder, and the spec that they came from."""

import contextlib
import hashlib
import os
import re
import urllib.parse
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from rlxops_codegen import lock
from rlxops_codegen.diagnostics import UsageError, printable
from rlxops_codegen.files import with_unix_endings
from rlxops_codegen.printing.text import BANNER_MARK

FILE_NAME = "manifest.txt"
VERSION = 1

_HEADING = f"# {BANNER_MARK}: the files that it wrote. Format version "
_VERSION_LINE = re.compile(rf"^{re.escape(_HEADING)}([0-9]{{1,9}})\.", re.MULTILINE)
_SPEC_LINE = re.compile(r"^# spec: (\S+)[ \t]*$", re.MULTILINE)
_FILE_LINE = re.compile(r"^([0-9a-f]{16})  ([\w./-]+)[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Manifest:
    folder: Path
    # By each file's path from the folder.
    digests: Mapping[str, str]
    # Where the spec was. A merge conflict may give two places, and an early manifest gives none.
    specs: tuple[Path, ...]

    def check_owner(self, spec: Path, package: str, wanted: Collection[str]) -> None:
        """Refuses a spec whose `wanted` files would replace or delete those of another."""
        place = os.path.realpath(spec)
        present = [each for each in self.specs if os.path.isdir(each)]
        if any(each.samefile(place) for each in present):
            return
        if not any((self.folder / name).exists() for name in self.digests):
            return
        is_beside = place == os.path.realpath(self.folder.resolve().parent / "spec")
        if others := [each for each in present if any(each.glob("project.*"))]:
            owner = f"the spec in {printable(str(others[0]))}"
        elif f"{package}/spec.json" not in self.digests:
            owner = f"a spec whose package is not {package}"
        elif not (spec / lock.FILE_NAME).exists():
            owner = f"a spec that has been generated, and {spec} has no {lock.FILE_NAME}"
        elif not (self.specs or is_beside) and (lost := sorted(self.digests.keys() - wanted)):
            owner = f"a spec that has {lost[0]}, which {spec} would delete"
        else:
            # The same spec, in a new place.
            return
        raise UsageError(
            f"{self.folder} holds the files of {owner}; nothing was written. Give each spec an "
            f"--out of its own. If {spec} takes that spec's place, pass --take-over once"
        )


def digest(data: bytes) -> str:
    return hashlib.sha256(with_unix_endings(data)).hexdigest()[:16]


def render(folder: Path, files: Mapping[str, str], spec: Path) -> str:
    place = os.path.realpath(spec)
    # Relative, so that it is the same in every clone. Two drives of Windows have no such path.
    with contextlib.suppress(ValueError):
        place = os.path.relpath(place, os.path.realpath(folder))
    lines = [
        f"{_HEADING}{VERSION}.",
        f"# spec: {urllib.parse.quote(os.fsencode(Path(place).as_posix()))}",
        *(f"{digest(files[name].encode())}  {name}" for name in sorted(files)),
    ]
    return "\n".join(lines) + "\n"


def read(folder: Path) -> Manifest:
    """Other lines are passed over, so a merge conflict here is mended by generating again."""
    path, root = folder / FILE_NAME, Path(os.path.realpath(folder))
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    if (version := max(map(int, _VERSION_LINE.findall(text)), default=VERSION)) > VERSION:
        raise UsageError(f"{path} has format version {version}, above {VERSION}; upgrade rlxops")
    digests = {
        name: found
        for found, name in _FILE_LINE.findall(text)
        if Path(os.path.realpath((folder / name).parent)).is_relative_to(root)
    }
    places = (os.fsdecode(urllib.parse.unquote_to_bytes(p)) for p in _SPEC_LINE.findall(text))
    return Manifest(folder, digests, tuple(Path(os.path.normpath(root / p)) for p in places))
