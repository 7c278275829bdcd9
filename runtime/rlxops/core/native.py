"""Loads librlxops through cffi, on first use."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any, cast

import _cffi_backend

from rlxops import env
from rlxops.base.dtypes import NAMES, name_of
from rlxops.base.once import once
from rlxops.base.totals import TOTAL
from rlxops.core import log, signals
from rlxops.errors import ArgumentError, EnvError, EnvWarning, Error, LibraryError, OutOfMemoryError
from rlxops_generated import abi

FILE_NAME = "librlxops.dll" if sys.platform == "win32" else "librlxops.so"
# Smaller blocks are recycled well enough by malloc.
POOLED_FROM_BYTES = 1 << 18
_REBUILD = "Rebuild it: run `make` in the rlxops checkout, or `pip install .` there."
_REINSTALL = "Install one, and then rlxops again, with pip's --force-reinstall --no-cache-dir."
_FORKED = "a signal handler forked during this call, which goes on in the parent only"


def find_built(name: str) -> str:
    # An editable install keeps built files in a second folder of the package.
    folders = list(sys.modules["rlxops"].__path__)
    for folder in folders:
        if os.path.exists(path := os.path.join(folder, name)):
            return path
        if os.path.exists(note := os.path.join(folder, "unbuilt.txt")):
            with open(note, encoding="utf-8") as reason:
                raise LibraryError(f"this rlxops cannot run ops: {reason.read()}. {_REINSTALL}")
    raise LibraryError(f"{name} is not in {' or '.join(folders)}. {_REBUILD}")


def find_library() -> str:
    return find_built(FILE_NAME)


class Library:
    def __init__(self, path: str) -> None:
        self.path = path
        self.on_worth_compiling: Callable[[], None] = lambda: None
        self.ffi = cast(Any, _cffi_backend.FFI(abi.__name__, **abi.FFI_TABLES))
        try:
            self.c: Any = self.ffi.dlopen(path)
            built_from = self.text(self.c.rlx_build_hash())
        except (OSError, AttributeError, self.ffi.error) as error:
            raise LibraryError(f"cannot load {path}: {error}. {_REBUILD}") from error
        if built_from != abi.BUILD_HASH:
            raise LibraryError(
                f"{path} is stale: it was built from generated code {built_from[:12]}, "
                f"and the spec now gives {abi.BUILD_HASH[:12]}. {_REBUILD}"
            )
        self.codes: dict[str, int] = {
            name: getattr(self.c, f"RLX_{name.upper()}") for name in NAMES
        }
        self.codes[name_of(TOTAL)] = self.c.RLX_TOTAL

    def text(self, pointer: Any) -> str:
        return str(self.ffi.string(pointer), "ascii")

    def check(self, status: int) -> None:
        if status == self.c.RLX_WORTH_COMPILING:
            self.on_worth_compiling()
        elif status:
            if status == self.c.RLX_ERROR_INTERRUPTED:
                # With no exception, a handler has forked, and this child lacks the call's threads.
                raise signals.raised.pop() if signals.raised else Error(_FORKED)
            kind = OutOfMemoryError if status == self.c.RLX_ERROR_MEMORY else ArgumentError
            raise kind(self.text(self.c.rlx_status_text(status)))

    def allocate(self, size: int) -> Any:
        """A buffer from the pool, which goes back when the last array on it is gone."""
        memory = self.c.rlx_allocate(min(size, sys.maxsize))
        if not memory:
            raise OutOfMemoryError(f"cannot allocate {size:,} bytes for the result")
        return self.ffi.buffer(self.ffi.gc(memory, self.c.rlx_release), size)

    def available_isas(self) -> list[str]:
        names: list[str] = []
        while name := self.c.rlx_available_isa(len(names)):
            names.append(self.text(name))
        return names


@once
def library() -> Library:
    loaded = Library(find_library())
    isa = env.get("RLX_CPU_ISA")
    if isa and loaded.c.rlx_set_isa(isa.encode()):
        available = ", ".join(loaded.available_isas())
        raise EnvError(f"RLX_CPU_ISA is {isa!r}, but this CPU can run only: {available}")
    loaded.check(loaded.c.rlx_set_threads(env.get("RLX_NUM_THREADS") or _openmp_threads()))
    loaded.c.rlx_set_pool_limit(env.get("RLX_POOL_MIB") << 20)
    signals.install(loaded.ffi, loaded.c)
    isa = loaded.text(loaded.c.rlx_isa())
    log.info(f"loaded {loaded.path}: {isa}, {loaded.c.rlx_threads()} threads")
    return loaded


def _openmp_threads() -> int:
    """Or 0, for the default. Other programs own the variable, so a bad value is no error here."""
    if (text := env.get("OMP_NUM_THREADS")) is None:
        return 0
    if outermost := re.match(r"\+?0*([1-9][0-9]{0,18})\s*(,|$)", text):
        [most] = [each.maximum for each in env.CATALOG if each.name == "RLX_NUM_THREADS"]
        return min(int(outermost[1]), most or sys.maxsize)
    message = f"OMP_NUM_THREADS is {text!r}, which starts with no thread count, so it is ignored"
    warnings.warn(message, EnvWarning, stacklevel=1)
    return 0
