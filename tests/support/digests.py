"""A digest of each call of the C interface, to hold one build of the library against another."""

from pathlib import Path

import rlxops as rx
from rlxops.core import native
from support.native_builds import INCLUDES, run
from support.tools import require_program

_DRIVER = Path(__file__).with_name("digests.c")
# In float64 these call the platform's hypot, whose last bits may differ.
_WITH_LIBM = {(call, rx.BinaryOp.ATAN2.opcode, "float64") for call in ("backward_a", "backward_b")}


def link_driver(compiler, library, program):
    flags = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", *INCLUDES]
    run(compiler, *flags, _DRIVER, library, f"-Wl,-rpath,{library.parent}", "-lm", "-o", program)
    return program


def host_driver(folder):
    return link_driver(require_program("cc"), Path(native.find_library()), folder / "host")


def parsed(printed):
    rows = map(str.split, printed.splitlines())
    return {(call, int(op), dtype): digest for call, op, dtype, digest in rows}


def digests(*command):
    return parsed(run(*command))


def without_libm(found):
    return {key: digest for key, digest in found.items() if key not in _WITH_LIBM}
