"""Compiled kernels are kept between processes, and a bad cache only costs time."""

import concurrent.futures
import os

import pytest

from rlxops_backends import disk_cache
from rlxops_backends.disk_cache import cached
from support.devices import require_device
from support.processes import run_python


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_the_key_is_the_source_the_options_and_the_compiler(folder):
    keys = [("a", ["-b"], "c"), ("x", ["-b"], "c"), ("a", ["-x"], "c"), ("a", ["-b"], "x")]
    for index, key in enumerate(keys):
        assert cached(*key, lambda index=index: bytes([index])) == bytes([index])
    assert [cached(*key, pytest.fail) for key in keys] == [b"\0", b"\1", b"\2", b"\3"]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:9], lambda b: b[:-1], lambda b: b[:-1] + b"?"]
)
def test_a_damaged_entry_is_built_anew(folder, damage):
    cached("a", [], "c", lambda: b"binary")
    [entry] = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("a", [], "c", lambda: b"again") == b"again"
    assert cached("a", [], "c", pytest.fail) == b"again"


def test_a_folder_that_cannot_be_written_warns_once(folder, caplog):
    # A file in its place, since permissions do not stop root.
    folder.write_text("")
    assert [cached(name, [], "c", name.encode) for name in "ab"] == [b"a", b"b"]
    [record] = caplog.records
    assert "RLX_CACHE_DIR" in record.message


def test_a_read_only_folder_is_still_read(folder, monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    cached("a", [], "c", lambda: b"kept")
    monkeypatch.setattr("tempfile.mkstemp", refuse)
    assert cached("a", [], "c", pytest.fail) == b"kept"
    assert cached("b", [], "c", lambda: b"new") == b"new"


def test_the_least_recently_used_entries_go_when_the_folder_is_too_large(folder, monkeypatch):
    for name in "abc":
        cached(name, [], "c", lambda: bytes(968))
    (other := entries(folder)[0].with_name("notes.txt")).write_bytes(bytes(5000))
    for entry in entries(folder):
        os.utime(entry, (0, 0))
    cached("b", [], "c", pytest.fail)
    monkeypatch.setattr(disk_cache, "_MOST_BYTES", 1500)
    monkeypatch.setattr(disk_cache, "_TRIM_EVERY", 1)
    cached("d", [], "c", lambda: bytes(968))
    assert len(entries(folder)) == 3 and other.exists()
    assert cached("b", [], "c", pytest.fail) == cached("d", [], "c", pytest.fail)


def test_processes_may_race(folder):
    code = """
        from rlxops_backends.disk_cache import cached
        for key in range(60):
            payload = bytes([key]) * 300_000
            assert cached(str(key), [], "c", lambda: payload) == payload
    """
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_python, [code] * 4)) == [""] * 4
    assert len(entries(folder)) == 60


@pytest.mark.parametrize("device", ["vulkan", "oneapi"])
def test_a_second_process_does_not_compile(folder, device):
    require_device(device)
    code = f"print(rx.neg(np.float32([1]), device='{device}'))"
    assert run_python(code) == "[-1.]"
    [entry] = entries(folder)
    written = entry.stat().st_ino
    assert run_python(code) == "[-1.]"
    assert entry.stat().st_ino == written
    entry.write_bytes(entry.read_bytes()[:100])
    assert run_python(code) == "[-1.]"
