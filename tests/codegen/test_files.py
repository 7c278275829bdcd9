"""Files are written whole, and a killed writer's scratch files do not stay."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlxops_codegen import files
from support.spec_folder import snapshot

KILLED_GEN = """
import os, pathlib, sys
from rlxops_codegen import cli
real, left = pathlib.Path.replace, iter(range(int(sys.argv[1]), -1, -1))
pathlib.Path.replace = lambda *paths: real(*paths) if next(left) else os.kill(os.getpid(), 9)
cli.main([])
"""


def hidden(root):
    return list(root.rglob(".*"))


def killed_gen(folder, renames):
    done = subprocess.run([sys.executable, "-c", KILLED_GEN, str(renames)], cwd=folder.root)
    assert done.returncode == -signal.SIGKILL and hidden(folder.root)


@pytest.mark.parametrize("renames", [0, 4])
def test_gen_clears_up_after_a_kill(folder, renames):
    killed_gen(folder, renames)
    assert folder.generate().gen("--check").status == 0
    assert hidden(folder.root) == []


def test_it_does_so_with_nothing_to_write_too(folder):
    folder.generate().edit("gain * grow(t)", "gain + grow(t)")
    killed_gen(folder, 0)
    folder.edit("gain + grow(t)", "gain * grow(t)")
    assert folder.gen().out == "generated is up to date.\n"
    assert hidden(folder.root) == []


def test_it_does_so_in_a_package_that_was_only_begun(folder):
    (begun := folder.generate().out / "renamed/c").mkdir(parents=True)
    (begun / f".{'a' * 32}.part").touch()
    assert folder.gen().status == 0 and hidden(folder.root) == []


def test_a_lock_that_is_a_link_stays_one(folder):
    lock = folder.generate().spec / "opcodes.lock"
    text, real = lock.read_text(), lock.rename(folder.root / "shared.lock")
    lock.symlink_to(real)
    real.write_text(text + "# Stale.\n")
    assert folder.gen().status == 0 and lock.is_symlink() and real.read_text() == text


def test_a_write_clears_only_scratch_files_and_keeps_the_mode(tmp_path):
    for name in (f".{'a' * 32}.part", ".mine.part", "file"):
        (tmp_path / name).write_bytes(b"old")
    (tmp_path / "file").chmod(0o600)
    files.write_whole(tmp_path / "file", b"new")
    assert snapshot(tmp_path) == {".mine.part": b"old", "file": b"new"}
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_writers_in_one_folder_lose_nothing_to_each_other(tmp_path):
    with files.staged({tmp_path / "slow": b"slow"}), ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: files.write_whole(tmp_path / str(n), b"%d" % n), range(40)))
    assert snapshot(tmp_path) == {"slow": b"slow", **{str(n): b"%d" % n for n in range(40)}}
