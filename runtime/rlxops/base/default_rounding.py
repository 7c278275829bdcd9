"""Runs work with subnormals and rounding to nearest, whatever mode the caller's thread is in.

A driver's threads inherit the mode for good, and a number that is read or converted is kept
for later calls.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# More than any platform's fenv_t.
_ENVIRONMENT_BYTES = 128
# Variables, so that Python does not fold the sums that test the mode.
_SUBNORMAL, _QUARTER_ULP, _THREE_QUARTERS_ULP = 5e-324, 2.0**-54, 3 * 2.0**-54


@functools.cache
def _library_and_default() -> tuple[ctypes.CDLL, Any]:
    if sys.platform == "win32":
        # All exceptions are masked, for SSE and for the x87.
        return ctypes.CDLL("ucrtbase"), (ctypes.c_uint32 * 2)(0x3F00003F, 0)
    library = ctypes.CDLL(None)
    if sys.platform == "darwin":
        return library, ctypes.byref(ctypes.c_char.in_dll(library, "_FE_DFL_ENV"))
    return library, ctypes.c_void_p(-1)


def run(work: Callable[..., _Result], *arguments: object) -> _Result:
    if _SUBNORMAL + _SUBNORMAL > 0.0 and 1.0 + _QUARTER_ULP < 1.0 + _THREE_QUARTERS_ULP:
        return work(*arguments)
    library, default = _library_and_default()
    callers = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    library.fegetenv(callers)
    try:
        library.fesetenv(default)
        return work(*arguments)
    finally:
        library.fesetenv(callers)


def in_default_mode(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(work)
    def wrapped(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        return run(functools.partial(work, *arguments, **keywords))

    return wrapped
