"""Patterns end in time, and a metric that is not a whole number never passes."""

import json
import re
import signal
import subprocess
import sys

import pytest

from rlxops_tools.sweep import patterns, watching

SPEED = r"tokens/s: ([0-9.]+)"
SLOW = r"([0-9.]+) tokens/s"
ONE = ("--shard", "1/17")
KNOWN = ("--baseline", "known.json")


def reading(pattern, output):
    watcher = watching.Watcher([], {"n": pattern}, [])
    watcher.feed(output.encode())
    watcher.end()
    return watcher.metrics["n"]


@pytest.mark.parametrize(
    ("pattern", "line", "number"),
    [
        (SPEED, "tokens/s: 12.5, and more", 12.5),
        (SPEED, "It ran at tokens/s: 12.5.", 12.5),
        (SPEED, "tokens/s: 12.5,300", 12.5),
        (SPEED, "tokens/s: 12 elements\r\n", 12),
        (SPEED, "tokens/s: 1,900\ntokens/s: 7", 7),
        (r"tokens/s: (\S+)", "tokens/s: 1,900", 1900),
        (r"tokens/s: (\S+)", "tokens/s: 1'234'567.5;", 1234567.5),
        (r"tokens/s: (\S+)", "tokens/s: \u22121.5e-3", -0.0015),
        (r"tokens/s:([ \d]+)", "tokens/s:  1 900 ", 1900),
        (SLOW, "run-5 tokens/s", 5),
        (SLOW, "p99 120 tokens/s", 120),
        (r"step \d+ (\d+)", "step 5 900", 900),
        (r"^\d+,(\d+),\d+", "3,12,500", 12),
        (r"(\d+)M", "512M", 512),
        (r"\d+", "12ms", 12),
        (r"^tokens/s: (\S+)$", "tokens/s: 1900\rtokens/s: 100\r\n", 100),
    ],
)
def test_a_whole_number_is_read(pattern, line, number):
    assert reading(pattern, line) == number


@pytest.mark.parametrize(
    ("pattern", "line", "fault"),
    [
        *(
            (SPEED, f"tokens/s: {number}", f"out of {number!r}")
            for number in ("1,900", "12,5", "1.900,5", "1 900", "1\u202f900", "1'900", "1_900")
        ),
        *(
            (SPEED, f"tokens/s: {number}", f"out of {number!r}")
            for number in ("1.9e3", "1.9E-05", "1.9k", "0x1F", "1:05")
        ),
        *(
            (SLOW, f"at {number} tokens/s", f"out of {number!r}")
            for number in ("1,900", "1 900.5", "-5", "\u22125", "1e-05", "2e3")
        ),
        (r"([0-9.]+)s$", "real 5m30.5s", "out of '5m30.5'"),
        (r"took (\d+)", "took 1m59s", "out of '1m59'"),
        (r"(\d+) ms", "took 12.5 ms", "out of '12.5'"),
        (r"(\d+) ms", "took .5 ms", "out of '.5'"),
        (r"took (\d+)", "took 12.5 ms", "out of '12.5'"),
        (r"took (\d+),", "took 1,900, in all", "out of '1,900'"),
        (r".*(\d+) ms", "took 125 ms", "out of '125'"),
        (r".*?(\d+) ms", "took 1,900 ms", "out of '1,900'"),
        (r"n=(\S+)", "n=12,5", "is '12,5', which is no number"),
        (r"n=(\S+)", "n=0,950", "which is no number"),
        (r"n=(\S+)", "n=1.2.3", "which is no number"),
        (r"n=(\S+)", "n=5\nn=nan", "is 'nan', which is not finite"),
        (r"n=(\S+)", "n=1e999", "not finite"),
        (r"n=(\d+)?", "n=none", "is empty"),
    ],
)
def test_any_other_is_a_fault(pattern, line, fault):
    assert fault in reading(pattern, line)


def test_no_number_is_cut_where_two_pieces_of_a_long_line_meet(monkeypatch):
    monkeypatch.setattr(watching, "LONGEST_LINE", 64)
    lines = (f"{'x' * start} tokens/s: 12345 {'y' * 200}" for start in range(40, 70))
    assert {reading(SPEED, line) for line in lines} == {12345}
    for start in range(40, 70):
        assert reading(r"n=(\d+)$", f"n=7\n{'x' * start}n=1,900 and more") == 7


def test_a_fall_from_1900_to_1100_never_passes(bench):
    def statuses(pattern):
        bench.extend(f"metrics: {{speed: {{pattern: '{pattern}', better: higher}}}}")
        bench.program("print('tokens/s: 1,900')")
        recording = bench.sweep(*ONE, *KNOWN, "--update-baseline")
        bench.program("print('tokens/s: 1,100')")
        run = bench.sweep(*ONE, *KNOWN)
        return recording.status, run.status, run.out

    *cut, text = statuses(SPEED)
    assert cut == [1, 1] and "the metric speed is cut: its pattern takes '1' out of '1,100'" in text
    *whole, text = statuses(r"tokens/s: (\S+)")
    assert whole == [0, 1] and "speed went from 1900 to 1100 (-42.1%)" in text


def test_a_missing_metric_fails_unless_it_is_optional(bench):
    bench.program("if A != '1': print('n=5')")
    few = ("--axis", "model=small", "--variable", "A")
    [failure] = bench.failures(*few, "--metric", r"n=n=(\d+)").values()
    assert failure["reason"] == "the metric n is missing from the output"
    bench.extend(r"metrics: {n: {pattern: 'n=(\S+)', optional: true}}")
    assert bench.sweep(*few, *KNOWN, "--update-baseline").status == 0
    bench.program("print('n=nan' * (A == '1'))")
    report = bench.report(*few, *KNOWN)["baseline"]
    assert (report["new_failures"], len(report["regressions"])) == (["small/A=1"], 2)


def test_a_missing_metric_is_never_recorded_or_known(bench):
    metric = ("--metric", r"n=n=(\d+)")
    bench.program("print('n=5')")
    assert bench.sweep(*ONE, *KNOWN, *metric, "--update-baseline").status == 0
    recorded = (bench.folder / "known.json").read_text()
    assert "n was 5, and is missing" in bench.sweep(*ONE, *KNOWN).out
    bench.program("")
    assert bench.sweep(*ONE, *KNOWN, *metric, "--update-baseline").status == 1
    assert (bench.folder / "known.json").read_text() == recorded
    (bench.folder / "known.json").write_text(recorded.replace("passed", "failed"))
    assert bench.sweep(*ONE, *KNOWN, *metric).status == 1
    (bench.folder / "known.json").write_text(recorded.replace("5.0", "NaN"))
    assert "is not a sweep's baseline" in bench.sweep(*ONE, *KNOWN, *metric).err


@pytest.mark.parametrize(
    "key",
    [f"metrics: {{n: {{pattern: '{SLOW}'}}}}", f"ignore: '{SLOW}'", "ignore: '(\\.|\\.\\.)+$'"],
)
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_slow_match_fails_its_cell(bench, monkeypatch, key, ending):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.05)
    bench.extend(key)
    bench.program(f"print('.' * 200_000 + 'x tokens/s', end={ending!r})")
    [failure] = bench.failures(*ONE).values()
    assert "timed out on a line of 200,010 characters" in failure["reason"]


def test_a_line_of_dots_before_the_metric_is_no_fault(bench):
    bench.program("print('.' * 200_000); print('5 tokens/s')")
    [cell] = bench.report(*ONE, "--metric", f"n={SLOW}")["cells"]
    assert (cell["status"], cell["outcome"]["metrics"]) == ("passed", {"n": 5})


def test_many_slow_lines_end_with_the_cell_s_time():
    left = iter([1, 1, 0])
    watcher = watching.Watcher([], {}, [SLOW], lambda: next(left))
    with pytest.raises(patterns.SlowPatternError):
        watcher.feed(b"a\nb\nc\n")


def test_sigterm_ends_a_sweep_that_is_matching(bench):
    bench.program("print('.' * 200_000 + 'x tokens/s', flush=True)\n" + "if True:" + bench.HANGS)
    command = [sys.executable, "-m", "rlxops_tools", *bench.words("--metric", f"n={SLOW}")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sweep:
        try:
            sleepers = bench.sleepers(1)
            sweep.send_signal(signal.SIGTERM)
            assert sweep.wait(60) == 130
        finally:
            sweep.kill()
    bench.wait_until_gone(sleepers)


@pytest.mark.parametrize(
    "pattern",
    [
        r"took {s}",
        r"x{e<(\d+)}",
        r"{d: (\d{1,3})}",
        r"\{d: \d{2}\}|a{}|a{,2}b|[{]d",
        r"(?<=x)\N{LEFT CURLY BRACKET}",
        r"(?i)(?P<c>A)(?P=c)(?!x)",
        r"(?x) \d++ \} # a {comment}",
    ],
)
def test_a_pattern_means_what_it_means_to_re(pattern):
    line = "took {s} x{e<12} {d: 34} a{} aab"
    removed = patterns.Pattern(pattern, lambda: 60).removed_from(line)
    assert line != removed == re.sub(pattern, "", line)


@pytest.mark.parametrize("pattern", ["a{4000000000}", "((a{999}){999}|b){999}"])
def test_a_pattern_that_would_fill_the_memory_is_refused(bench, pattern):
    bench.extend(f"ignore: {json.dumps(pattern)}")
    assert "this pattern has over 100,000 parts" in bench.sweep("--dry-run").err
