"""Lets a forked child end, though the drivers that it inherits have lost their threads."""

import contextlib
import ctypes
import os


def thread_count() -> int:
    """Native threads too, where the system lists them."""
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task"))
    return 0


def never_finalize(inherited: object) -> None:
    """A binding's finalizer would wait for the driver's threads."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


def skip_inherited_exit_handlers() -> None:
    """A driver's C exit handler joins its threads, and there is no way to take just that one back.

    The last handler runs first. So Python ends as usual, the child's own handlers run, C's
    streams are flushed, and `_exit` gets the status.
    """
    libc = ctypes.CDLL(None)
    # Only glibc passes the status to a handler.
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
        libc.__cxa_atexit(libc.fflush, None, None)
