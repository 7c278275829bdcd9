"""Outside programs that tests need. CI must have them all, so there a missing one fails."""

import os
import shutil

import pytest


def missing(reason):
    """End the test for want of a tool: a failure under CI, a skip anywhere else."""
    if os.environ.get("CI", "").strip().lower() in ("true", "1"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_program(name):
    """The path of the program `name`."""
    path = shutil.which(name)
    if path is None:
        missing(f"{name} is not installed; scripts/install-test-tools installs it")
    return path
