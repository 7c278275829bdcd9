"""Gives signals back to the caller's handlers, which PoCL and its LLVM replace with their own."""

import contextlib
import ctypes
import re
import signal
from collections.abc import Collection, Iterator

# More than any platform's struct sigaction, which starts with the handler.
_Action = ctypes.c_void_p * 32
# Dl_info, which starts with the library's path.
_Symbol = ctypes.c_char_p * 4
# Other drivers need their handlers, as for memory that is shared with a GPU.
_INTRUDERS = re.compile(rb"/lib(LLVM|pocl)[^/]*$")

_libc = ctypes.CDLL(None)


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
    before = {number: _action(number) for number in signal.valid_signals() if number not in but}
    try:
        yield
    finally:
        for number, action in before.items():
            if (handler := _action(number)[0]) != action[0] and _is_intruder(handler):
                _libc.sigaction(number, action, None)
