import pytest

from support.spec_folder import STRANGER, SpecFolder


@pytest.fixture
def folder(tmp_path):
    """A copy of the small spec, which shares no name with the project's own."""
    return SpecFolder(tmp_path)


@pytest.fixture
def stranger(tmp_path):
    """A copy of the spec that has ids alone, partial schemes and reserved numbers."""
    return SpecFolder(tmp_path, STRANGER)
