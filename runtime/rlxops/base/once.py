"""For what a process must have only one of, even if many threads ask for it first."""

import functools
import threading
from collections.abc import Callable
from typing import TypeVar

from rlxops.base.fork_hooks import in_forked_child

_Result = TypeVar("_Result")


def once(make: Callable[[], _Result]) -> Callable[[], _Result]:
    """`functools.cache` alone lets each thread that comes early make its own."""
    made, locks = functools.cache(make), [threading.Lock()]
    # The thread that held the lock does not exist in the child.
    in_forked_child(lambda: locks.append(threading.Lock()))

    @functools.cache
    def get() -> _Result:
        with locks[-1]:
            return made()

    return get
