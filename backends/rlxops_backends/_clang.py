"""Keeps two builds of Clang on one shared LLVM out of the process, which the second would abort.

Debian 12 has such a pair, in HIP's libamd_comgr and in PoCL.
"""

import subprocess
import sys
from pathlib import Path

from rlxops.errors import DeviceUnavailableError
from rlxops_backends import _libraries

_LOAD = "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))"
_LLVM_ABORT = b"LLVM ERROR"


def check_loadable(start_driver: str) -> None:
    """If this process has a Clang, a child that has the same one runs the code first."""
    if not (loaded := _libraries.mapped_files(r"/lib(clang-cpp|amd_comgr)[^/]*$")):
        return
    command = [sys.executable, "-P", "-c", f"{_LOAD}; {start_driver}", *loaded]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if _LLVM_ABORT in done.stderr:
        raise DeviceUnavailableError(
            f"its driver would abort this process, which has loaded {Path(loaded[0]).name}: each "
            "brings its own Clang to one LLVM. Use it in another process, or leave the other "
            "device out of RLX_DEVICES"
        )
