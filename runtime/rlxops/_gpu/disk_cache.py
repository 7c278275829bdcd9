"""Compiled kernels on disk. An entry is the SHA-256 of its key and payload, then the payload."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from rlxops import _log, env
from rlxops_codegen.files import write_whole

_FOLDER = "kernels-1"
_DIGEST_BYTES = hashlib.sha256().digest_size


def cached(source: str, options: Sequence[str], compiler: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from the disk if it has been built before."""
    key = hashlib.sha256(repr((source, tuple(options), compiler)).encode()).hexdigest()
    path = Path(env.get("RLX_CACHE_DIR"), _FOLDER, key)
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry[:_DIGEST_BYTES] == _digest(key, payload := entry[_DIGEST_BYTES:]):
            return payload
        _log.info(f"{path} is damaged, and is compiled anew")
    payload = build()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, _digest(key, payload) + payload, durable=False)
    except OSError as error:
        _warn_once(path.parent, error.strerror)
    return payload


def _digest(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


@functools.cache
def _warn_once(folder: Path, reason: str | None) -> None:
    _log.warning(
        f"cannot keep compiled kernels in {folder}: {reason}. Each process compiles them anew; "
        "RLX_CACHE_DIR names another folder"
    )
