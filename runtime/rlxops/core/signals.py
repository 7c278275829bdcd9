"""Lets Python's signal handlers run during a long call into librlxops, which polls for them."""

import warnings
from typing import Any

# What a handler raised, until the call that it stopped has returned. Only the main thread polls.
raised: list[BaseException] = []
# The library keeps only an address.
_callbacks: list[Any] = []


def _poll() -> int:
    """The interpreter runs any pending handlers on its way into a function."""
    return 0


def _keep(kind: object, error: BaseException, traceback: object) -> None:
    raised.append(error)


def install(ffi: Any, library: Any) -> None:
    try:
        _callbacks.append(ffi.callback("rlx_poll", _poll, error=1, onerror=_keep))
    except MemoryError as error:
        # Where the system forbids memory that is both writable and executable.
        warnings.warn(f"Ctrl-C will wait for a call to end: {error}", RuntimeWarning, stacklevel=1)
    else:
        library.rlx_set_poll(_callbacks[-1])
