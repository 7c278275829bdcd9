"""An id, once given, keeps its meaning."""

import json
import os
import subprocess

import pytest

from support.spec_folder import snapshot
from support.tools import require_program

LOCK = """\
# Every id ever given, by family and scheme. `rlxops gen` writes this file; commit it.
version: 2
ids:
  blend:
    only:
      midway: 0
params:
  blend: 0
"""
FLIP = "  flip:\n    ids: {old: 2, later: 1}\n    formula: -t\n    integer: -t\n"
RETIRED = "retired:\n  flip: {old: 2, later: 1}\n"


def swap(folder):
    folder.edit("old: 0,", "old: 9,")
    folder.edit("old: 1,", "old: 0,")
    folder.edit("old: 9,", "old: 1,")


def drop(folder):
    folder.edit(FLIP, "")
    folder.edit("later: 2", "later: 1")


SWAPPED = [
    "curve old id of 'ramp' changed from 0 to 1",
    "curve old id of 'bend' changed from 1 to 0",
]
BREAKS = {
    "swap": (swap, SWAPPED),
    "drop": (
        drop,
        [
            "curve later id of 'ramp' changed from 2 to 1",
            "curve later id 1 was 'flip' and is now 'ramp'",
            "curve old id 2 ('flip') was dropped; list 'flip' under 'retired'",
        ],
    ),
    "rename": (
        lambda folder: folder.edit("midway", "halfway", "blends.yaml"),
        ["blend only id 0 was 'midway' and is now 'halfway'"],
    ),
    "family": (
        lambda folder: (folder.spec / "blends.yaml").unlink(),
        ["the locked scheme only of blend is gone"],
    ),
}


def messages(folder, *arguments):
    run = folder.gen("--json", *arguments)
    return run.status, sorted(error["message"] for error in json.loads(run.out)["errors"])


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = [require_program("git"), *identity, *arguments]
    subprocess.run(command, cwd=folder.root, check=True, capture_output=True)


@pytest.fixture
def repository(folder, monkeypatch):
    """Has the tags `unlocked`, from before the first gen, and `released`."""
    # Inside a git hook these would point at the real repository.
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git(folder, "init")
    for tag in ("unlocked", "released"):
        git(folder, "add", ".")
        git(folder, "commit", "-m", tag)
        git(folder, "tag", tag)
        folder.generate()
    return folder


def test_the_lock_lists_every_id(folder):
    (folder.spec / "curves.yaml").unlink()
    assert folder.generate().read("opcodes.lock") == LOCK


def test_a_new_id_is_recorded_without_asking(folder):
    folder.generate().add_op("formula: t")
    assert "stale: spec/opcodes.lock" in folder.gen("--check").out
    assert folder.generate().read("opcodes.lock").count("      extra: 3\n") == 2


def test_the_order_of_ops_is_no_part_of_the_lock(folder):
    before = folder.generate().read("opcodes.lock")
    folder.edit(FLIP, "")
    folder.edit("ops:\n", f"ops:\n{FLIP}")
    assert folder.generate().read("opcodes.lock") == before
    assert [op.name for op in folder.opcodes()["Curve"]] == ["FLIP", "RAMP", "BEND"]


@pytest.mark.parametrize("kind", BREAKS)
def test_a_break_fails_gen_and_check_until_it_is_accepted(folder, kind):
    edit, expected = BREAKS[kind]
    edit(folder.generate())
    before = snapshot(folder.root)
    assert messages(folder) == messages(folder, "--check") == (1, sorted(expected))
    assert folder.gen("--check", "--accept-breaking").out.endswith("rlxops gen --accept-breaking\n")
    assert snapshot(folder.root) == before
    assert folder.gen("--accept-breaking").status == folder.gen("--check").status == 0


def test_a_break_is_shown_in_the_spec_and_in_the_lock(folder):
    folder.generate().edit("midway", "halfway", "blends.yaml")
    assert folder.gen().err.splitlines() == [
        "spec/blends.yaml:7:17: error: blend only id 0 was 'midway' and is now 'halfway'",
        "    7 |     ids: {only: 0}",
        "      |                 ^",
        "spec/opcodes.lock:15:15: note: it is locked to 'midway' here",
        "Ids are a promise to their users. To break it, pass --accept-breaking.",
    ]


def test_a_retired_id_keeps_its_slot_and_leaves_the_code(folder):
    folder.generate().edit(FLIP, RETIRED)
    assert "      flip: 1  # retired\n" in folder.generate().read("opcodes.lock")
    assert [(op.name, op.code) for op in folder.opcodes()["Curve"]] == [("RAMP", 2), ("BEND", 0)]
    header = folder.generated("toy_tables/c/toy_ops.h")
    assert [line for line in header.splitlines() if "flip" in line.lower()] == [
        "// 2 is retired; it was flip.",
        "// 1 is retired; it was flip.",
    ]
    assert "In later, id 1 is retired. It was `flip`." in folder.generated("docs/opcodes.md")


def test_a_retired_id_cannot_be_given_again(folder):
    folder.generate().edit(FLIP, RETIRED)
    folder.generate().edit(RETIRED, FLIP.replace("flip", "flop") + RETIRED)
    assert "old id 2 is given to both 'flop' and 'flip'" in messages(folder)[1]
    folder.edit(RETIRED, "")
    assert "curve old id 2 was 'flip' and is now 'flop'" in messages(folder)[1]


def test_a_retired_op_may_come_back(folder):
    before = snapshot(folder.generate().root)
    folder.edit(FLIP, RETIRED)
    folder.generate().edit(RETIRED, FLIP + RETIRED)
    assert messages(folder) == (2, ["'flip' is both retired and in use"])
    folder.edit(RETIRED, "")
    assert snapshot(folder.generate().root) == before


@pytest.mark.parametrize("damage", ["", "<<<<<<< ours\n" + LOCK, LOCK.replace(": 0", ": zero")])
def test_a_damaged_lock_is_not_silently_replaced(folder, damage):
    folder.write("opcodes.lock", damage)
    run = folder.gen()
    assert run.status == 2
    assert run.err.startswith("spec/opcodes.lock:")
    assert folder.read("opcodes.lock") == damage
    assert folder.gen("--accept-breaking").status == 0


@pytest.mark.parametrize("way", ["accepted", "deleted"])
def test_against_finds_a_break_that_the_lock_no_longer_shows(repository, way):
    swap(repository)
    if way == "deleted":
        (repository.spec / "opcodes.lock").unlink()
    repository.gen(*["--accept-breaking"] * (way == "accepted"))
    assert repository.gen("--check").status == 0
    against = ("--check", "--against", "released")
    assert messages(repository, *against) == (1, sorted(SWAPPED))
    assert "\nreleased:opcodes.lock:6:13: note: " in repository.gen(*against).err
    assert repository.gen(*against, "--accept-breaking").status == 0


def test_against_allows_new_and_retired_ids(repository):
    repository.add_op("formula: t")
    repository.write("curves.yaml", repository.read("curves.yaml").replace(FLIP, "") + RETIRED)
    assert repository.generate().gen("--check", "--against", "released").status == 0


def test_against_a_commit_without_a_lock_says_so(repository):
    run = repository.gen("--check", "--against", "unlocked")
    assert (run.status, run.err) == (0, "note: unlocked has no opcodes.lock to compare with\n")


@pytest.mark.parametrize("ref", ["nowhere", "--help", ""])
def test_against_an_unknown_ref_is_bad_usage(repository, ref):
    run = repository.gen("--check", f"--against={ref}")
    assert run.status == 2
    assert run.err.startswith(f"error: --against: git finds no commit '{ref}' for spec (")


def test_against_needs_check_and_git(folder, monkeypatch):
    assert folder.gen("--against", "HEAD") == (2, "", "error: --against goes with --check\n")
    monkeypatch.setenv("PATH", str(folder.root))
    run = folder.gen("--check", "--against", "HEAD")
    assert run.status == 2
    assert run.err.startswith("error: --against needs git: ")
