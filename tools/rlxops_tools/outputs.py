"""The files that a user asks a command to write: checked before its work, and written whole."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rlxops.errors import ArgumentError
from rlxops_codegen import console, evidence, lock
from rlxops_codegen.emit.json_files import SCHEMA_COPY
from rlxops_codegen.files import naming, write_whole
from rlxops_codegen.reading.spec import MATRICES

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|(/dev|/proc/[^/]+)/fd/[0-9]+")

# Each path, with the option that names it or with what it is to the command.
Named = Iterable[tuple[str, Path | None]]


def claim(
    files: Sequence[tuple[str, Path | None]], *, folders: Named = (), inputs: Named = ()
) -> None:
    """Refuses outputs that cannot be written, or that would replace an input or each other.

    The command then runs to its end even if nobody reads its text, since it has these to write.
    """
    outputs = {option: path for option, path in (*folders, *files) if path}
    if not outputs:
        return
    console.outlast_the_reader()
    read = {_identity(path): f"{what}, {path}" for what, path in inputs if path}
    written = {}
    for number, stream in ((1, "standard output"), (2, "standard error")):
        with contextlib.suppress(OSError):
            written[_identity_of(os.fstat(number))] = f"where {stream} goes"
    for option, path in outputs.items():
        # Several outputs may follow each other into one pipe.
        taken = read if _is_stream(path) else written | read
        if other := taken.get(_identity(path)):
            raise ArgumentError(f"cannot write {option} {path}: it is also {other}")
        written[_identity(path)] = f"{option} {path}"
    for option, file in files:
        if file and not _is_stream(file):
            _check_has_room(option, file, outputs)


def _check_has_room(option: str, path: Path, outputs: Mapping[str, Path]) -> None:
    target = _target(path)
    for name, other in outputs.items():
        if target in _target(other).parents:
            raise ArgumentError(f"cannot write {option} {path}: {name} {other} lies under it")
    folder = next(filter(os.path.exists, target.parents), target)
    is_barred = os.path.lexists(target) and not (target.is_file() and os.access(target, os.W_OK))
    if is_barred or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ArgumentError(f"cannot write a file at {path}")


def spec_files(folder: Path, *outputs: Path | None) -> Named:
    """A spec's folder and files, with those of `outputs` that would be read as part of it."""
    homes = (folder, folder / MATRICES)
    present = [path for home in homes if home.is_dir() for path in home.iterdir()]
    places = set(map(_target, homes))
    joining = [path for path in outputs if path and _target(path).parent in places]
    yield "the spec's folder", folder
    for path in (*present, *map(_target, joining)):
        is_kept = path.name in (lock.FILE_NAME, evidence.FILE_NAME, SCHEMA_COPY)
        if is_kept or path.suffix.lower() in (".yaml", ".yml"):
            yield "a file of the spec", path


def write(path: Path, content: str | bytes) -> None:
    """A link, a pipe or /dev/stdout is written through, and not replaced by a file."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if not _is_stream(path):
        write_whole(_target(path) if path.is_symlink() else path, data)
        return
    sys.stdout.flush()
    with naming(path), open(_own_descriptor(path) or path, "ab") as stream:
        stream.write(data)


@contextlib.contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """For reading a file and writing it anew. It needs no flock, which a network share may lack."""
    import filelock  # Slow to import.

    target = _target(path)
    # A lease ends with its holder, so a killed run holds up no later one for good.
    turn = filelock.SoftFileLease(target.with_name(f".{target.name}.lock"))
    with naming(path):
        turn.acquire()
    try:
        yield
    finally:
        turn.release()


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity_of(status: os.stat_result) -> object:
    return status.st_dev, status.st_ino


def _identity(path: Path) -> object:
    """The same for every link to a file and every spelling of it, before it exists too."""
    try:
        return _identity_of(os.stat(_target(path)))
    except OSError:
        return _target(path)


def _is_stream(path: Path) -> bool:
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    names = (os.path.abspath(path), os.readlink(path) if os.path.islink(path) else "")
    return is_special or any(map(_DESCRIPTOR.fullmatch, names))


def _own_descriptor(path: Path) -> int | None:
    """Opened anew, a file that this process prints to would have two positions in it."""
    for number in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(number)):
                return os.dup(number)
    return None
