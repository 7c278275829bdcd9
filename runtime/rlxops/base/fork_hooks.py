"""Windows has no fork, and so nothing to register."""

import os
from collections.abc import Callable


def in_forked_child(hook: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=hook)
