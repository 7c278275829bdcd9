"""Each command ends with a message or in silence, and leaves every file whole."""

import json
import os
import resource
import subprocess
import sys

import pytest

from support.spec_folder import SpecFolder, snapshot

MATRIX = "version: 1\ncommand: [sh, -c, 'seq 500; exit $A']\nvariables: {A: {values: [1, 0]}}\n"
PARITY = "rlxops_tools parity --device cpu --op neg --call unary --dtype float32"
NO_ROOM = "error: cannot write to standard output: No space left on device\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "flags.yaml").write_text(MATRIX)
    (tmp_path / "main.c").write_text('char *f(void) { return getenv("A"); }')
    return SpecFolder(tmp_path)


def run(folder, words, *, room=None, flags=(), **streams):
    """`room` is how large a file can grow, which fails a write as a full disk does."""
    limit = room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    command = [sys.executable, "-B", *flags, "-m", *words.split()]
    return subprocess.run(command, cwd=folder.root, text=True, preexec_fn=limit, **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def full():
    if not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    with open("/dev/full", "w") as device:
        yield device


@pytest.mark.parametrize(
    "words",
    [
        "rlxops_codegen --check",
        "rlxops_codegen --help",
        "rlxops_tools --help",
        "rlxops_tools env --json",
        "rlxops_tools audit main.c",
        "rlxops_tools sweep tensorsharp --dry-run",
        "rlxops_tools.fit --help",
    ],
)
def test_text_that_cannot_be_printed(folder, closed_pipe, full, words):
    piped, stuffed = (run(folder, words, stdout=stream) for stream in (closed_pipe, full))
    assert (piped.returncode, piped.stderr) == (1, "")
    assert (stuffed.returncode, stuffed.stderr) == (2, NO_ROOM)


@pytest.mark.parametrize(
    ("words", "last"),
    [
        ("rlxops_codegen", "spec/opcodes.lock"),
        ("rlxops_tools init new", "new/spec/rlxops.schema.json"),
        ("rlxops_tools sweep flags.yaml --baseline known.json --update-baseline", "known.json"),
        (f"{PARITY} --junit junit.xml", "junit.xml"),
    ],
)
def test_files_are_written_though_nobody_reads_the_text(folder, closed_pipe, words, last):
    done = run(folder, words, flags=["-u"], stdout=closed_pipe, stderr=closed_pipe)
    assert done.returncode == 1 and (folder.root / last).stat().st_size


def test_no_standard_output_at_all(folder):
    command = ["sh", "-c", '"$0" -m rlxops_tools gen >&-', sys.executable]
    done = subprocess.run(command, cwd=folder.root, capture_output=True, text=True)
    assert done.stderr == "error: cannot write to standard output: it is closed\n"
    assert folder.gen("--check").status == 0


@pytest.mark.parametrize(
    ("words", "room"),
    [
        ("rlxops_codegen", 100_000),
        ("rlxops_tools init new", 100_000),
        ("rlxops_tools audit main.c --draft", 50),
        ("rlxops_tools sweep flags.yaml --report old.txt", 500),
        (f"{PARITY} --junit old.txt", 100),
        ("rlxops_tools parity --export-vectors new --op neg --dtype float32", 60_000),
    ],
)
def test_a_full_disk_changes_no_file(folder, words, room):
    folder.generate().edit("toy_tables", "renamed", "project.yaml")
    (folder.root / "old.txt").write_text("an earlier report")
    before = snapshot(folder.root)
    done = run(folder, words, room=room)
    assert done.returncode == 2 and "error: cannot write " in done.stderr
    assert done.stderr.endswith(": File too large\n") and ".part" not in done.stderr
    assert snapshot(folder.root) == before


def test_a_report_that_cannot_be_written_costs_no_other_output(folder, full):
    outputs = "--report /dev/full --junit junit.xml --baseline known.json --update-baseline --json"
    done = run(folder, f"rlxops_tools sweep flags.yaml {outputs}")
    assert done.returncode == 2 and "cannot write /dev/full: No space left" in done.stderr
    assert json.loads(done.stdout)["counts"]["failed"] == 1
    assert {"junit.xml", "known.json"} < snapshot(folder.root).keys()


def test_standard_output_as_a_report(folder):
    with (folder.root / "log").open("w") as log:
        refused = run(folder, "rlxops_tools sweep flags.yaml --report log", stdout=log)
        run(folder, "rlxops_tools sweep flags.yaml --report /dev/stdout", stdout=log)
    assert "it is also where standard output goes" in refused.stderr
    text = (folder.root / "log").read_text()
    assert text.startswith("FAILED") and "\n# Sweep of flags\n" in text
    assert text.endswith("\n3 cells: 2 passed, 1 failed, 0 skipped\n")
