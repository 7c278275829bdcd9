"""Builds the source of a program with the system's compiler, and loads it."""

import functools
import importlib.resources
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import _cffi_backend

from rlxops.core import native
from rlxops.errors import LibraryError
from rlxops_backends import disk_cache
from rlxops_codegen import code_hashes
from rlxops_generated import abi

NAMES = ("cc", "gcc", "clang")

_OPTIONS = ("-std=gnu11", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden")
# As for the library's own loops.
_GCC_OPTIONS = (
    "-fno-tree-ter",
    "-fschedule-insns",
    "-fsched-pressure",
    "-ftrack-macro-expansion=0",
)
# The shell cleans up after itself, so nothing is left behind if this process ends first.
_SCRIPT = """
folder=$(mktemp -d "$0/rlxops-XXXXXX") || exit
trap 'rm -rf "$folder"' EXIT
trap exit HUP INT TERM PIPE
ulimit -t 120
TMPDIR=$folder nice "$@" -x c - -o "$folder/loops.so" >"$folder/log" 2>&1 || {
    cat "$folder/log" >&2
    exit 1
}
cat "$folder/loops.so"
"""


def find() -> str | None:
    """Never one from the working folder, since nobody has asked for this to run."""
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    # Without Apple's tools, `cc` opens a window that offers to install them.
    if sys.platform == "darwin" and _run(["xcode-select", "-p"]).returncode:
        return None
    return next(filter(None, (shutil.which(name, path=folders) for name in NAMES)), None)


def loaded(compiler: str, source: str, isa: str) -> tuple[Any, Any]:
    """The address of what the source exports, and what keeps that loaded. Raises OSError too."""
    sources = Path(native.find_built("native_sources"))
    options = [*_OPTIONS, *(sources.with_name("options") / isa).read_text("ascii").split()]
    status = os.stat(compiler)
    about = (os.path.realpath(compiler), status.st_size, status.st_mtime_ns)
    made_by = f"{about} {abi.BUILD_HASH} {code_hashes.digest(code_hashes.sources(sources))}"
    build = functools.partial(_built, compiler, options, sources, source)
    image = disk_cache.cached(source, options, made_by, build)
    ffi = native.library().ffi
    with tempfile.TemporaryDirectory(prefix="rlxops-") as folder:
        (path := Path(folder, "loops.so")).write_bytes(image)
        library: Any = _cffi_backend.load_library(str(path), os.RTLD_NOW)
    return library.load_function(ffi.typeof("void *"), "loops"), library


def _built(compiler: str, options: list[str], sources: Path, source: str) -> bytes:
    generated = Path(str(importlib.resources.files("rlxops_generated")))
    folders = (sources, sources / "include", generated / "c", generated / "native")
    is_gcc = b"Free Software Foundation" in _run([compiler, "--version"]).stdout
    command = [compiler, *options, *_GCC_OPTIONS * is_gcc, *(f"-I{each}" for each in folders)]
    # A file, since a forked child would hold a pipe open.
    with tempfile.TemporaryFile() as text:
        text.write(source.encode())
        text.seek(0)
        done = _run(["/bin/sh", "-c", _SCRIPT, tempfile.gettempdir(), *command], text)
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").strip()[:1000]
        raise LibraryError(f"{compiler} failed: {complaint or 'it wrote nothing'}")
    return done.stdout


def _run(command: list[str], given: Any = subprocess.DEVNULL) -> subprocess.CompletedProcess[bytes]:
    # Away from the terminal's Ctrl-C, and from any header in the working folder.
    return subprocess.run(
        command, stdin=given, capture_output=True, start_new_session=True, cwd="/"
    )
