"""Builds runtime/native with other compilers and flags, in folders under build/ that are kept."""

import fcntl
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from support.tools import require_program

REPOSITORY = Path(__file__).resolve().parents[2]
NATIVE = REPOSITORY / "runtime" / "native"
GENERATED = REPOSITORY / "generated" / "rlxops_generated"
INCLUDES = [f"-I{path}" for path in (NATIVE / "include", GENERATED / "c", GENERATED / "native")]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    # Python's own frames would push a sanitizer's finding out of the message.
    errors = re.sub(r"(?m)^ +#\d\d+ .*\n", "", done.stderr)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{errors[-6000:]}"
    return done.stdout


def cmake():
    # Where the system has none, `make` puts one in the virtual environment.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return shutil.which("cmake", path=path) or require_program("cmake")


def build_library(name, *settings):
    """The path of librlxops, built with these CMake settings. A warning is an error."""
    folder = REPOSITORY / "build" / name
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(cmake(), "-S", NATIVE, "-B", folder, "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON", *settings)
        run(cmake(), "--build", folder, "--parallel", min(os.cpu_count() or 1, 4))
    return next(path for path in folder.glob("librlxops.*") if path.suffix in (".so", ".dll"))
