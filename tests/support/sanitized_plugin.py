"""A pytest plugin that runs the tests on the library in SANITIZED_LIBRARY, with fewer samples."""

import os

from rlxops.core import native
from support import samples


def pytest_configure():
    path = os.environ["SANITIZED_LIBRARY"]
    native.find_library = lambda: path
    assert native.library().path == path
    samples.COUNT = 8000
