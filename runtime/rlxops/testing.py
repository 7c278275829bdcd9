"""Help for testing back ends."""

import contextlib
from collections.abc import Iterator

from rlxops._gpu import storage
from rlxops._gpu.storage import GuardError as GuardError


@contextlib.contextmanager
def guard_bytes() -> Iterator[None]:
    """Surrounds new GPU buffers with a pattern. A call that changes it raises GuardError."""
    token = storage.guarding.set(True)
    try:
        yield
    finally:
        storage.guarding.reset(token)
