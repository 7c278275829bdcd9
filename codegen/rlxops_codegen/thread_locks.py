"""Locks that the child of a fork finds free."""

import os
import threading


def lock_across_forks() -> "threading.Lock":
    """A fork waits for it, and takes those that were made later first."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
