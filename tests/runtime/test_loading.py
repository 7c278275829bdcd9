"""A library that is missing, broken or stale is refused, with the command that rebuilds it."""

import pytest

import rlxops as rx
from rlxops.core import native
from rlxops_generated import abi
from support.processes import run_python


def test_the_library_has_the_hash_of_the_generated_code(library):
    assert library.text(library.c.rlx_build_hash()) == abi.BUILD_HASH


def test_a_stale_library_is_refused_in_a_subprocess():
    program = """
        from rlxops_generated import abi
        abi.BUILD_HASH = "0" * 64
        for _ in range(2):
            try:
                rx.relu(np.ones(3))
            except rx.LibraryError as error:
                print(error)
    """
    first, second = run_python(program).splitlines()
    assert first == second
    assert "is stale" in first and "`make`" in first


def test_a_missing_library(monkeypatch):
    monkeypatch.setattr(native, "FILE_NAME", "absent.so")
    with pytest.raises(rx.LibraryError, match=r"absent\.so is not in .*`make`"):
        native.find_library()


def test_a_file_that_is_no_library(tmp_path):
    (tmp_path / "broken.so").write_text("text")
    with pytest.raises(rx.LibraryError, match=r"cannot load .*`make`"):
        native.Library(str(tmp_path / "broken.so"))
