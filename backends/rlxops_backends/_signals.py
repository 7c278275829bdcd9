"""Keeps the caller's signal handlers and the drivers out of each other's way."""

import contextlib
import ctypes
import re
import signal
import sys
import threading
from collections.abc import Collection, Iterator

# More than any platform's struct sigaction, which starts with the handler.
_Action = ctypes.c_void_p * 32
# Dl_info, which starts with the library's path.
_Symbol = ctypes.c_char_p * 4
# Other drivers need their handlers, as for memory that is shared with a GPU.
_INTRUDERS = re.compile(rb"/lib(LLVM|pocl)[^/]*$")

# Windows has no sigaction, and no driver there takes a handler.
_NUMBERS = set() if sys.platform == "win32" else signal.valid_signals()
_libc = ctypes.CDLL(None if _NUMBERS else "ucrtbase")


def _action(number: int) -> ctypes.Array[ctypes.c_void_p]:
    action = _Action()
    _libc.sigaction(number, None, action)
    return action


def _is_intruder(handler: int | None) -> bool:
    symbol = _Symbol()
    _libc.dladdr(ctypes.c_void_p(handler), symbol)
    return bool(_INTRUDERS.search(symbol[0] or b""))


@contextlib.contextmanager
def kept(but: Collection[int] = ()) -> Iterator[None]:
    """Puts back the handlers that PoCL and its LLVM replace with their own."""
    before = {number: _action(number) for number in _NUMBERS if number not in but}
    try:
        yield
    finally:
        for number, action in before.items():
            if (handler := _action(number)[0]) != action[0] and _is_intruder(handler):
                _libc.sigaction(number, action, None)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Python's handlers run after the block, and not inside it."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = _NUMBERS if is_main else ()
    handlers = {int(n): handler for n in numbers if callable(handler := signal.getsignal(n))}
    actions = {number: _action(number) for number in handlers}
    arrived: list[int] = []
    try:
        for number in handlers:
            signal.signal(number, lambda each, frame: arrived.append(each))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
            # That resets the flags, and any handler that C code had put in front of Python's.
            _libc.sigaction(number, actions[number], None)
        for each in arrived:
            handlers[each](each, None)
