"""Compiled kernels on disk. An entry is the SHA-256 of its key and payload, then the payload."""

import contextlib
import errno
import functools
import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rlxops import env
from rlxops.core import log
from rlxops_codegen.files import write_whole

_FOLDER = "kernels-1"
_DIGEST_BYTES = hashlib.sha256().digest_size
_MOST_BYTES = 1 << 30
# Listing the folder can take as long as compiling, so only one new entry in this many does it.
_TRIM_EVERY = 32


def cached(source: str, options: Sequence[str], compiler: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from the disk if it has been built before."""
    if sys.platform == "win32":
        # Entries are code, and there a folder's mode does not say who can write to it.
        return build()
    key = hashlib.sha256(repr((source, tuple(options), compiler)).encode()).hexdigest()
    path = Path(env.get("RLX_CACHE_DIR"), _FOLDER, key)
    with contextlib.suppress(OSError):
        with (
            _private(path.parent) as folder,
            open(path.name, "rb", opener=functools.partial(os.open, dir_fd=folder)) as file,
        ):
            entry = file.read()
        if entry[:_DIGEST_BYTES] == _digest(key, payload := entry[_DIGEST_BYTES:]):
            with contextlib.suppress(OSError):
                os.utime(path)
            return payload
        log.info(f"{path} is damaged, and is compiled anew")
    payload = build()
    if int(key, 16) % _TRIM_EVERY == 0:
        _trim(path.parent)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _private(path.parent):
            write_whole(path, _digest(key, payload) + payload, durable=False)
    except OSError as error:
        _warn_once(path.parent, error.strerror)
    return payload


@contextlib.contextmanager
def _private(folder: Path) -> Iterator[int]:
    """Its descriptor, so that nobody can put another folder in its place. Entries are code."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(errno.EPERM, "another user can write to it")
        yield descriptor
    finally:
        os.close(descriptor)


def _trim(folder: Path) -> None:
    """Deletes the least recently used entries. Other processes may be doing the same."""
    entries = []
    for path in folder.glob("[0-9a-f]" * 2 * _DIGEST_BYTES):
        with contextlib.suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > _MOST_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def _digest(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


@functools.cache
def _warn_once(folder: Path, reason: str | None) -> None:
    log.warning(
        f"cannot keep compiled kernels in {folder}: {reason}. Each process compiles them anew; "
        "RLX_CACHE_DIR names another folder"
    )
