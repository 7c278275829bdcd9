"""Counts the work of each program, and has it compiled once that is worth the compiler's time."""

import contextlib
import functools
import sys
import threading
import weakref
from collections.abc import Callable

from rlxops import env
from rlxops.base import default_rounding
from rlxops.base.fork_hooks import in_forked_child
from rlxops.core import log, native
from rlxops.errors import LibraryError

# In steps times elements. The interpreter takes about a twentieth of a second for it.
_WORTH_COMPILING = 1 << 30

_waiting: "weakref.WeakValueDictionary[int, Program]" = weakref.WeakValueDictionary()
_one_at_a_time = threading.RLock()


class Program:
    def __init__(self, source: Callable[[], str]) -> None:
        """`source` raises UncompilableError for what must stay interpreted."""
        library, mode = native.library(), env.get("RLX_CPU_COMPILE")
        self.struct = library.ffi.new("rlx_compiling *")
        self._source, self._library, self.has_thread = source, None, False
        if mode != "never":
            self.struct.work_left = _WORTH_COMPILING
            library.on_worth_compiling = _start_earned
            _waiting[id(self)] = self
        if mode == "always":
            self.compile()

    @property
    def is_compiled(self) -> bool:
        return bool(self.struct.loops)

    def compile(self) -> None:
        with _one_at_a_time:
            if id(self) in _waiting:
                default_rounding.run(self._load)
                self.struct.work_left = 0
                del _waiting[id(self)]

    def _load(self) -> None:
        from rlxops_backends.cpu import compiler
        from rlxops_codegen.lower.vector_loop import UncompilableError

        isa = native.library().text(native.library().c.rlx_isa())
        try:
            if isa == "portable":
                raise UncompilableError("the instruction set has no vectors")
            if sys.platform == "win32":
                raise UncompilableError("this is Windows")
            if not (path := compiler.find()):
                raise UncompilableError(f"none of {', '.join(compiler.NAMES)} is on the PATH")
            self.struct.loops, self._library = compiler.loaded(path, self._source(), isa)
            log.info(f"a program now runs as {path} compiled it")
        except UncompilableError as reason:
            log.info(f"a program stays interpreted, since {reason}")
        except (OSError, LibraryError) as error:
            _warn_once()(f"a program stays interpreted, with the same results: {error}")


@functools.cache
def _warn_once() -> Callable[[str], None]:
    """Later failures most likely have the same cause."""
    loggers = iter([log.warning])
    return lambda message: next(loggers, log.info)(message)


def _start_earned() -> None:
    for reference in _waiting.valuerefs():
        if (program := reference()) and program.struct.work_left <= 0 and not program.has_thread:
            program.has_thread = True
            # There is no thread to be had at exit, or past a limit.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=program.compile, name="rlxops", daemon=True).start()


def compile_all() -> None:
    for reference in _waiting.valuerefs():
        if program := reference():
            program.compile()


def _after_fork() -> None:
    global _one_at_a_time
    _one_at_a_time = threading.RLock()
    for program in _waiting.values():
        program.has_thread, program.struct.work_left = False, _WORTH_COMPILING


in_forked_child(_after_fork)
