import pytest

from rlxops.core import native


@pytest.fixture
def library():
    """The loaded library. Its instruction set and thread count are put back afterwards."""
    loaded = native.library()
    isa, threads = loaded.c.rlx_isa(), loaded.c.rlx_threads()
    yield loaded
    loaded.c.rlx_set_isa(isa)
    loaded.c.rlx_set_threads(threads)
