"""Writes a file whole or not at all, whenever the process is killed."""

import contextlib
import os
import uuid
from pathlib import Path


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """`durable` also waits for the disk, so that a power cut leaves no empty file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with scratch.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            scratch.unlink()
