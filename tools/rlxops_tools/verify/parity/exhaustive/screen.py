"""Compiles screen.c for one op, and runs it on results."""

import functools
import platform
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cffi
import numpy as np

from rlxops.errors import DeviceError, LibraryError
from rlxops_codegen import symbols
from rlxops_codegen.emit.headers import header
from rlxops_codegen.languages import C
from rlxops_codegen.model import Op, Spec
from rlxops_tools.verify.oracle import bounds
from rlxops_tools.verify.oracle.bounds import Bound
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import param_values
from rlxops_tools.verify.parity import c_compiler

_FOLDER = Path(__file__).parent
_FLAGS = ("-std=c11", "-shared", "-fPIC", "-O3", "-ffp-contract=off", "-fno-math-errno")


def compiler() -> str:
    return c_compiler.find("--exhaustive compiles its screen")


def compiler_version() -> str:
    try:
        return c_compiler.version()
    except DeviceError as error:
        # No device is at fault, and `build` says what is wrong with such a compiler.
        return str(error)


@functools.cache
def _ffi() -> Any:
    ffi = cffi.FFI()
    ffi.cdef((_FOLDER / "screen.h").read_text(encoding="utf-8"))
    return ffi


def _formulas(spec: Spec) -> str:
    """The C header, with each float64 function as its formula on the C math library."""
    functions = {name: replace(each, kernel_f64=None) for name, each in spec.functions.items()}
    return header(replace(spec, functions=functions), C).text


def build(spec: Spec, op: Op, derivative: int | None, bound: Bound) -> Any:
    """The loaded library."""
    prefix, arity = spec.project.prefix, len(op.function.args)
    name = symbols.typed(symbols.function_name(op.function, derivative), "f64")
    args = [*"ab"[:arity], *(value.hex() for value in param_values(op, {}, bound.dtype))]
    zero_from, zero_to = op.grad_zero or (0, 0)
    macros = {
        "TRUTH(a,b)": f"{prefix}_{name}({', '.join(args)})",
        "LIMIT": float(bound.limit),
        "FLUSHES": int(bound.flushes),
        "NO_ERROR": bounds.NO_ERROR_IN_SHADERS,
        "NEAR_ZERO": bound.near_zero,
        "ZERO_FROM": float(zero_from),
        "ZERO_TO": float(zero_to),
    }
    command = [compiler(), *_FLAGS, *(f"-D{macro}={value}" for macro, value in macros.items())]
    # GCC vectorizes comparisons only with the first. Pairs spend their time in libm anyway.
    command += ["-fno-trapping-math"] * (arity == 1)
    command += ["-march=native"] * (platform.machine() == "x86_64")
    with tempfile.TemporaryDirectory(prefix="rlxops-screen-") as folder:
        path = str(Path(folder, f"{name}.so"))
        Path(folder, "formulas.h").write_text(_formulas(spec), encoding="utf-8")
        command += ["-I", folder, str(_FOLDER / "screen.c"), "-o", path, "-lm"]
        try:
            subprocess.run(command, check=True, capture_output=True, errors="replace")
            return _ffi().dlopen(path)
        except (subprocess.CalledProcessError, OSError) as error:
            detail = getattr(error, "stderr", "") or error
            raise LibraryError(f"{command[0]} made no screen for {op.name}: {detail}") from error


class Findings(NamedTuple):
    """Some inputs and their results: the worst within the bound, and suspects beyond it."""

    args: list[Array]
    got: Array
    # How many suspects were left out.
    dropped: int


class Screening:
    """One thread's use of a library. Lengths are multiples of the block size."""

    def __init__(self, library: Any, arity: int) -> None:
        self._library, self._arity = library, arity
        self._work = _ffi().new("workspace *")

    def add(self, args: Sequence[Array], got: Array) -> None:
        """The bit patterns of a lone argument must be consecutive."""
        assert len(got) % self._library.BLOCK == 0
        if not self._work.worst.error:
            # Stands for the worst while all are exact.
            self._work.worst = (args[0][0], args[-1][0], got[0], 0)
        screen = self._library.screen_pairs if len(args) > 1 else self._library.screen_consecutive
        screen(self._work, *(_ffi().from_buffer("float[]", a) for a in (*args, got)), len(got))

    def findings(self) -> Findings:
        work = self._work
        kept = min(work.suspect_count, self._library.MOST_SUSPECTS)
        found = [work.worst, *work.suspects[0:kept], *[work.worst_suspect] * bool(kept)]
        a, b, got = np.array([(each.a, each.b, each.got) for each in found], np.float32).T
        return Findings([a, b][: self._arity], got, work.suspect_count - kept)
