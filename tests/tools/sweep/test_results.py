"""Stored results, baseline files and reports."""

import errno
import fcntl
import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from rlxops_tools import cli
from rlxops_tools.sweep import baselines
from rlxops_tools.sweep.judging import CellStatus
from support.command import rlxops

FEW = ("--axis", "model=small", "--variable", "A")
STORED = ("--results", "out", "--resume")
SPEED = "metrics: {speed: {pattern: 'speed (\\S+)', better: higher}}"


def test_only_the_same_command_and_matrix_reuse_results(bench):
    bench.sweep(*FEW, *STORED)
    assert len(bench.runs()) == 3
    bench.extend("# A comment changes nothing.")
    assert bench.sweep(*FEW, *STORED).status == 0 and bench.runs() == []
    run = rlxops(*bench.words(*FEW, *STORED), "--more")
    assert len(bench.runs()) == 3 and "another command or matrix" in run.err
    bench.extend("expect: something")
    assert bench.sweep(*FEW, *STORED).status == 1 and len(bench.runs()) == 3
    bench.extend("")
    assert bench.sweep(*FEW, *STORED).status == 0 and bench.runs() == []


def test_results_of_another_program_are_not_reused(bench):
    assert bench.sweep(*FEW, *STORED).status == 0
    bench.program("")
    assert "3 from the stored results" in bench.sweep(*FEW, *STORED).out
    bench.program("sys.exit(1)")
    run = bench.sweep(*FEW, *STORED)
    assert "3 failed" in run.out and run.err.count("program.py has changed") == 1


def test_depends_on_takes_the_place_of_the_files_that_the_command_names(bench):
    bench.extend("depends_on: [program.py, 'lib/{model}']")
    assert "depends_on lists 'lib/small'" in bench.sweep(*FEW).err
    (bench.folder / "lib/small").mkdir(parents=True)
    # Each run adds to that file.
    words = [*bench.words(*FEW, *STORED), "runs.log"]
    assert ["3 from the stored" in rlxops(*words).out for _ in range(2)] == [False, True]
    (bench.folder / "lib/small/helper.py").touch()
    assert "lib/small/helper.py has changed" in rlxops(*words).err


def test_a_resumed_sweep_clears_up_after_a_kill(bench):
    bench.sweep(*FEW, *STORED)
    [cells] = bench.folder.glob("out/*/cells")
    (cells / f".{'0' * 32}.part").touch()
    bench.sweep(*FEW, *STORED)
    assert list(bench.folder.rglob(".*")) == []


def test_a_damaged_result_runs_again_and_a_newer_one_is_refused(bench):
    bench.sweep(*FEW, *STORED)
    bench.runs()
    path = next(bench.folder.glob("out/*/cells/*.json"))
    path.write_text("{")
    assert "is damaged" in bench.sweep(*FEW, *STORED).err and len(bench.runs()) == 1
    path.write_text('{"version": 2}')
    run = bench.sweep(*FEW, *STORED)
    assert run.status == 2 and "upgrade rlxops" in run.err


def test_shards_compare_with_another_s_baseline_and_merge(bench):
    bench.extend("# One more variable.\n  E: {values: [1], changes_results: false}")
    bench.program("print(os.environ.get('E'))")
    failures = {}
    for part in (1, 2, 3):
        failures |= bench.failures("--shard", f"{part}/3", "--results", part)
        shutil.copytree(bench.folder / str(part), bench.folder / "out", dirs_exist_ok=True)
    bench.runs()
    assert list(failures) == list(bench.failures(*STORED)) == ["small/E=1", "large/E=1"]
    assert bench.runs() == []


def test_a_baseline_file_tells_what_has_changed(bench):
    bench.extend(SPEED)
    against = ("--axis", "model=small", "--baseline", "known.json")
    bench.program("print('speed 100'); sys.exit('1' in (A, B))")
    assert bench.sweep(*against, "--update-baseline").status == 0
    assert bench.sweep(*against).status == 0
    bench.program("""
        print("speed", 89 if A == "0" else 90 if B == "0" else "nan" if D == "0" else 200)
        sys.exit("1" in (B, D))
    """)
    report = bench.report(*against, "--junit", "junit.xml")
    assert report["status"] == 1 and report["baseline"] == {
        "new_failures": ["small/D=1"],
        "known_failures": ["small/B=1"],
        "fixes": ["small/A=1"],
        "newly_skipped": [],
        "regressions": [
            {"cell": "small/A=0", "metric": "speed", "before": 100, "now": 89},
            {"cell": "small/D=0", "metric": "speed", "before": 100, "now": None},
        ],
        "within_spread": [],
        "unrecorded": 0,
    }
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == "4"
    assert "went from 100 to 89 (-11.0%)" in bench.sweep(*against, "--variable", "A").out
    assert bench.sweep(*against, "--variable", "A", "--threshold", "12%").status == 0
    bench.sweep(*against, "--variable", "A", "--update-baseline")
    cells = json.loads((bench.folder / "known.json").read_text())["cells"]
    assert len(cells) == 7 and cells["small/A=1"] == {"status": "passed", "metrics": {"speed": 200}}


def test_the_report_has_each_variable_s_effect(bench):
    bench.extend(SPEED)
    bench.program("print('speed', 150 if A == '1' else 100, C == 'x'); sys.exit(C == 'z')")
    bench.sweep("--report", "new/report.md")
    rows = (bench.folder / "new/report.md").read_text().splitlines()
    assert {"| A | 1 | 2 | 0 | 0 | +50.0% |", "| C | x | 1 | 0 | 1 | +0.0% |"} <= set(rows)
    assert "| C | z | 1 | 1 | 0 |  |" in rows and "### large/C=z" in rows


def test_output_stays_text(bench):
    hostile = b"```\n# heading <img src=x> ]]> &amp; \x1b[2J\x00\xff\xef\xbf\xbf\n````"
    bench.extend("skip_status: 77")
    bench.program(f"""
        os.write(1, {hostile!r} if A != "0" else b"<b>[x](y) @all http://a")
        sys.exit({{"1": 1, "0": 77}}.get(A))
    """)
    run = bench.sweep(*FEW, "--report", "report.md", "--junit", "junit.xml")
    shown = "```\n# heading <img src=x> ]]> &amp; \\x1b[2J\\x00\\xff\\uffff\n````"
    page = (bench.folder / "report.md").read_text()
    assert f"\n`````text\n{shown}\n`````\n" in page and "\x1b" not in run.out
    assert not any(markup in page for markup in ("<b>", "[x](y)", "@all", "http://"))
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase[@name='small/A=1']/system-out").text == shown


@pytest.mark.parametrize("has_tqdm", [True, False])
def test_a_terminal_gets_a_progress_bar(bench, monkeypatch, capsys, has_tqdm):
    if not has_tqdm:
        monkeypatch.setitem(sys.modules, "tqdm", None)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert cli.main(bench.words(*FEW)) == 0
    assert ("0/3" if has_tqdm else "install rlxops[sweep]") in capsys.readouterr().err


def test_reports_go_through_links_and_pipes(bench):
    for name in ("report.md", "known.json"):
        os.symlink(f"real-{name}", name)
    reader, writer = os.pipe()
    files = ("--report", "report.md", "--junit", f"/dev/fd/{writer}", "--baseline", "known.json")
    assert bench.sweep(*FEW, *files, "--update-baseline").status == 0
    os.close(writer)
    with open(reader) as pipe:
        assert ElementTree.parse(pipe).find("testsuite").get("tests") == "3"
    assert len(list(bench.folder.glob("real-*"))) == 2


def test_a_terminal_that_lacks_a_character_still_gets_the_failure(bench, monkeypatch):
    bench.program("os.write(1, 'é'.encode()); sys.exit(1)")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := io.BytesIO(), "ascii"))
    assert cli.main(bench.words("--shard", "1/17")) == 1 and b"| \\xe9" in screen.getvalue()


def test_resuming_from_nothing_says_so(bench):
    assert "out has no results, so every cell runs" in bench.sweep(*FEW, *STORED).err


def test_a_command_without_the_dashes_gets_a_hint():
    run = rlxops("sweep", "tensorsharp", "./bench")
    assert run.status == 2 and "a command to run goes after --" in run.err


def test_updates_of_a_baseline_at_one_moment_lose_no_record(tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    killed = (
        "import os, pathlib, rlxops_tools.outputs as outputs\n"
        "with outputs.taking_turns(pathlib.Path('known.json')): os._exit(7)"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 7

    def update(index):
        cell = SimpleNamespace(id=str(index))
        result = SimpleNamespace(cell=cell, status=CellStatus.PASSED, outcome=None, lacks=())
        baselines.update(tmp_path / "known.json", [result])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(update, range(16)))
    assert set(baselines.read(tmp_path / "known.json")) == set(map(str, range(16)))
    assert os.listdir(tmp_path) == ["known.json"]


@pytest.mark.parametrize(
    "words", [("sh", "-c", "cat<program.py|cat"), (sys.executable, "-m", "program")]
)
def test_a_file_that_a_shell_or_python_would_find_is_an_input(bench, words):
    bench.program("print(1)")
    given = bench.words(*FEW, "--report", "program.py")
    run = rlxops(*given[: given.index("--")], "--", *words)
    assert run.status == 2 and "program.py" in run.err
