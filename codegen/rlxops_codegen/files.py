"""Writes files whole or not at all, on a full disk too and whenever the process is killed."""

import contextlib
import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

_SCRATCH = re.compile(r"\.[0-9a-f]{32}\.part")
# How a scratch file that was deleted shows: when it is renamed, or on NFS while it is written.
_VANISHED = (errno.ENOENT, errno.ESTALE)


class WriteError(OSError):
    """It names the file that was asked for, and not its scratch file."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}"


def with_unix_endings(data: bytes) -> bytes:
    """Git may check a text file out with CRLF, and it is still the same file."""
    return data.replace(b"\r\n", b"\n")


def write_whole(path: Path, content: bytes, *, durable: bool = True, tidies: bool = True) -> None:
    write_together({path: content}, durable=durable, tidies=tidies)


def write_together(
    contents: Mapping[Path, bytes], *, durable: bool = True, tidies: bool = True
) -> None:
    with staged(contents, durable=durable, tidies=tidies):
        pass


@contextlib.contextmanager
def staged(
    contents: Mapping[Path, bytes], *, durable: bool = True, tidies: bool = True
) -> Iterator[None]:
    """Runs the block once the disk holds every content, and then puts the files in place, in order.

    `durable` also waits for the disk, so that a power cut leaves no empty file. `tidies` lists each
    folder for leftovers, so a caller that writes very many files to one does that itself, once.
    """
    for folder in {path.parent for path in contents} if tidies else ():
        remove_leftovers(folder)
    scratches = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, scratch in scratches.items():
            with naming(path):
                _fill(scratch, path, contents[path], durable)
        yield
        for path, scratch in scratches.items():
            with naming(path):
                while not _moved(scratch, path):
                    _fill(scratch, path, contents[path], durable)
    finally:
        for scratch in scratches.values():
            with contextlib.suppress(OSError):
                scratch.unlink()


def remove_leftovers(folder: Path) -> None:
    """Deletes the scratch files of killed writers. A live writer that loses one fills it again."""
    with contextlib.suppress(OSError):
        for name in filter(_SCRATCH.fullmatch, os.listdir(folder)):
            with contextlib.suppress(OSError):
                (folder / name).unlink()


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns the system's errors into a WriteError for `path`."""
    try:
        yield
    except OSError as error:
        raise WriteError(error.errno, error.strerror, str(path)) from error


def _fill(scratch: Path, path: Path, content: bytes, durable: bool) -> None:
    scratch.parent.mkdir(parents=True, exist_ok=True)
    file = scratch.open("wb")
    try:
        with file:
            if path.is_file() and not path.is_symlink():
                # Some file systems have no modes.
                with contextlib.suppress(OSError):
                    shutil.copymode(path, scratch)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in _VANISHED:
            raise
        scratch.unlink(missing_ok=True)


def _moved(scratch: Path, path: Path) -> bool:
    try:
        scratch.replace(path)
    except OSError as error:
        if error.errno not in _VANISHED or scratch.exists():
            raise
        return False
    return True
