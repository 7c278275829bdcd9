import pytest

from support.spec_folder import SpecFolder


@pytest.fixture
def folder(tmp_path):
    """A copy of the small spec, which shares no name with the project's own."""
    return SpecFolder(tmp_path)
