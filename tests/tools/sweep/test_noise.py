"""Repeats, and the tolerance for numbers in the output."""

import pytest

from rlxops_codegen.matrix.model import Tolerance
from rlxops_tools.sweep import likeness
from rlxops_tools.sweep.watching import Watcher

ONE_FLAG = """
version: 1
axes: {model: [small]}
variables:
  A: {values: [0, 1, 2, 3], default: 0, changes_results: false}
"""
RUN_NUMBER = "run = (len(open('runs.log').readlines()) - 1) % 5\n"


def test_a_change_counts_only_beyond_the_spread_of_the_runs(bench):
    bench.matrix(ONE_FLAG + "repeats: 5\nmetrics: {speed: {pattern: 'at (\\d+)', better: higher}}")
    speeds = "print('at', base + [-30, 20, 0, -20, 900][run] // (20 if A == '1' else 1))"
    bench.program(f"{RUN_NUMBER}base = 100\n{speeds}")
    against = ["--baseline", "base.json", "--results", "out"]
    assert bench.sweep(*against, "--update-baseline").status == 0
    assert len(bench.runs()) == 5 * 5
    bench.program(f"{RUN_NUMBER}base = 80\n{speeds}")
    report = bench.report(*against)
    regression = {"cell": "small/A=1", "metric": "speed", "before": 100, "now": 80}
    assert (report["status"], report["baseline"]["regressions"]) == (1, [regression])
    assert len(report["baseline"]["within_spread"]) == 4
    bench.runs()
    assert "scatter too much" in bench.sweep(*against, "--resume").out and bench.runs() == []


def test_a_cell_fails_if_any_of_its_runs_does_or_its_output_is_unsteady(bench):
    bench.matrix(ONE_FLAG)
    bench.program(RUN_NUMBER + "print(run if A == '2' else 0); sys.exit(A == '1' and run == 4)")
    reasons = {id: cell["reason"] for id, cell in bench.failures("--repeats", 5).items()}
    assert reasons == {
        "small/A=1": "exit status 1",
        "small/A=2": "the output of small/A=2 differs from run to run",
    }


def test_numbers_may_differ_by_the_tolerance_but_text_and_ids_may_not(bench):
    lines = [
        "loss 2.5 id 50256",
        "loss  2.50001 id 50256",
        "loss 2.6 id 50256",
        "loss 2.5 id 50257",
    ]
    bench.program(f"print({lines}[int(A or 0)])")
    bench.matrix(ONE_FLAG)
    assert len(bench.failures()) == 3
    bench.matrix(ONE_FLAG + "tolerance: {relative: 1e-4}")
    assert [cell["reason"].rpartition(": ")[2] for cell in bench.failures().values()] == [
        "its number 1 is 2.6, and not 2.5",
        "its number 2 is 50257, and not 50256",
    ]
    bench.matrix(ONE_FLAG + "tolerance: {relative: -1}")
    assert "a finite number from 0" in bench.sweep().err


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        ("[ 1.   -0.  ]", "[1.0000001 1e-9]", True),
        ("x=1", "x=0.9999999", True),
        ("v1.2.3", "v1.2.4", False),
        ("1.5", "nan", False),
        ("1e999", "2e999", False),
        ("1.5 2.5", "1.5", False),
    ],
)
def test_what_counts_as_a_number(one, other, is_alike):
    watchers = [Watcher((), {}, (), keeps_numbers=True) for _ in range(2)]
    for watcher, text in zip(watchers, (one, other), strict=True):
        watcher.feed(text.encode())
    is_same_text = watchers[0].end() == watchers[1].end()
    numbers = (" ".join(each.numbers) for each in watchers)
    assert (is_same_text and not likeness.first_gap(*numbers, Tolerance(1e-6, 1e-6))) == is_alike
