"""Finds and runs the host's C and C++ compilers."""

import ctypes
import functools
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rlxops.errors import DeviceError, LibraryError
from rlxops_backends.disk_cache import cached

_NAMES = {"c": ("cc", "gcc", "clang"), "c++": ("c++", "g++", "clang++")}


def find(language: str, need: str) -> str:
    """`need` starts the message if there is none."""
    names = _NAMES[language]
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    raise LibraryError(
        f"{need}, and none of {', '.join(names)} is on the PATH; install GCC or Clang"
    )


def run(command: Sequence[str], text: str = "", folder: Path | None = None) -> str:
    """What it prints, given `text` as its input."""
    try:
        done = subprocess.run(
            command,
            input=text,
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
    except OSError as error:
        raise LibraryError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        complaint = done.stderr.encode(errors="replace").decode()
        raise DeviceError(f"{Path(command[0]).name} cannot compile it:\n{complaint}")
    return done.stdout


@functools.cache
def version(path: str) -> str:
    first_line = run([path, "--version"]).partition("\n")[0]
    return f"{first_line}, {platform.machine()}"


@functools.cache
def loaded(path: str, options: tuple[str, ...], text: str) -> ctypes.CDLL:
    """A source that includes only system headers, as a library. It is cached on disk too."""
    with tempfile.TemporaryDirectory(prefix="rlxops-") as folder:
        library = Path(folder, "kernel.so")

        def build() -> bytes:
            run([path, *options, "-shared", "-fPIC", "-", "-o", str(library), "-lm"], text)
            return library.read_bytes()

        library.write_bytes(cached(text, options, version(path), build))
        try:
            return ctypes.CDLL(str(library))
        except OSError as error:
            raise LibraryError(f"cannot load what {path} has built: {error}") from error
