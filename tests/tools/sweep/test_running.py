"""How a cell runs, when it fails, and what its failure is shrunk to."""

import json
import random
import signal
import subprocess
import sys

import distributed
import pytest

from rlxops_tools.sweep import shrinking, watching
from support.command import rlxops
from support.devices import RUNNABLE, require_device

NEEDS_TWO = "sys.exit(A == '1' and C == 'y')"


def started(bench, *options):
    command = [sys.executable, "-m", "rlxops_tools", *bench.words(*options)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def test_a_fault_of_two_flags_is_missed_alone_then_found_and_shrunk(bench):
    bench.program(NEEDS_TWO)
    alone = bench.sweep("--jobs", 2)
    assert (alone.status, alone.out) == (0, "17 cells: 17 passed, 0 failed, 0 skipped\n")
    paired = bench.sweep("--pairwise")
    assert paired.status == 1 and "it still fails with only A=1 C=y:" in paired.out
    [command] = {line for line in paired.out.splitlines() if line.startswith("    env ")}
    bench.runs()
    assert subprocess.run(f"B=inherited {command}", shell=True).returncode == 1
    assert bench.runs() == ["large 1 None y None"]


def test_shrinking_finds_the_smallest_of_several_causes():
    choose = random.Random(0)
    for _ in range(200):
        causes = [set(choose.sample("abcdefgh", choose.randint(1, 3))) for _ in range(3)]

        def fails(names, causes=causes):
            return any(cause <= set(names) for cause in causes)

        fewest = shrinking.fewest("abcdefgh", fails)
        assert fails(fewest) and len(fewest) == min(map(len, causes))


def test_a_failing_baseline_takes_the_blame(bench):
    bench.program("sys.exit(model == 'small')")
    failures = bench.failures("--variable", "A")
    assert len(failures) == 3 and {c["shrunk"]["id"] for c in failures.values()} == {
        "small/baseline"
    }


def test_inherited_values_go_and_no_shell_comes_between(bench, monkeypatch):
    for name in "ABCE":
        monkeypatch.setenv(name, "inherited")
    bench.program("print(os.environ['E'], sys.argv[2:], repr(sys.stdin.read()))")
    words = ["$(touch x); {model}", "{model.size}", "{{model.id}}", '{"a": 1}', "${E}", "--", ""]
    run = rlxops(*bench.words("--json", "--variable", "D", "--axis", "model=small"), *words)
    assert bench.runs() == [f"small None None None {value}" for value in (None, 0, 1)]
    given = ["$(touch x); small", "1", "{model.id}", *words[3:]]
    assert json.loads(run.out)["cells"][0]["outcome"]["stdout"] == f"inherited {given} ''\n"


def test_each_way_to_fail(bench):
    bench.matrix("""
        version: 1
        axes: {model: [m]}
        expect: done with {model.id}
        ignore: ['^log: .*', 'at \\d+']
        skip_status: 77
        metrics: {speed: {pattern: 'speed (\\S+)'}}
        variables:
          A: {values: [fine, status, signal, silent, differs, absent], changes_results: false}
          B: {values: [differs]}
    """)
    bench.program("""
        if A == "fine": print("log: a line that the baseline lacks")
        print("answer", 2 if "differs" in (A, B) else 1, "at", os.getpid(), "speed", len(A or ""))
        if A != "silent": print("done with", model, A, file=sys.stderr, flush=True)
        if A == "signal": os.kill(os.getpid(), 9)
        sys.exit({"status": 3, "absent": 77}.get(A))
    """)
    report = bench.report()
    assert {cell["id"]: (cell["status"], cell["reason"]) for cell in report["cells"]} == {
        "m/baseline": ("passed", ""),
        "m/A=fine": ("passed", ""),
        "m/A=status": ("failed", "exit status 3"),
        "m/A=signal": ("failed", "ended by signal 9 (Killed)"),
        "m/A=silent": ("failed", "the output lacks 'done with m'"),
        "m/A=differs": ("failed", "the output differs from that of m/baseline"),
        "m/A=absent": ("skipped", "done with m absent"),
        "m/B=differs": ("passed", ""),
    }
    assert (report["status"], report["cells"][1]["outcome"]["metrics"]) == (1, {"speed": 4})


def test_output_is_compared_beside_a_variable_that_changes_it(bench):
    bench.matrix("""
        version: 1
        axes: {model: [m]}
        variables: {A: {values: [0, 1], changes_results: false}, B: {values: [0, 1]}}
    """)
    bench.program("print(B, A == B == '1')")
    [failure] = bench.failures("--pairwise").values()
    assert (failure["id"], failure["reason"]) == (
        "m/A=1,B=1",
        "the output differs from that of m/B=1",
    )


def test_the_failure_of_a_run_that_only_serves_a_comparison_is_not_lost(bench):
    bench.matrix("""
        version: 1
        axes: {model: [m]}
        variables:
          A: {values: [1], default: 1, changes_results: false}
          B: {values: [1], default: 1}
    """)
    bench.program("sys.exit(B == '1' and not A)")
    [failure] = bench.failures("--pairwise").values()
    assert failure["reason"] == "it is compared with m/B=1, which failed: exit status 1"
    assert failure["shrunk"]["id"] == "m/B=1"


def test_what_was_never_tried_gets_a_note(bench):
    bench.extend("#\n  _E_: {values: [1], applies_to: model.id == 'lareg'}\nskip_status: 77")
    bench.program("sys.exit(77 * (model == 'large'))")
    idle, pairs = bench.report("--pairwise", "--report", "report.md")["notes"]
    assert idle.endswith("applies_to: _E_") and pairs.startswith("some pairs may not have met")
    assert "| \\_E\\_ | 1 | 0 |" in (bench.folder / "report.md").read_text()


def test_a_sweep_that_ran_nothing_has_not_passed(bench):
    bench.extend("skip_status: 77")
    bench.program("sys.exit(77)")
    run = bench.sweep()
    assert run.status == 1 and "every cell was skipped" in run.out and len(bench.runs()) == 2


def test_long_output_is_searched_and_compared_whole_but_kept_short(bench):
    bench.matrix("""
        version: 1
        axes: {model: [m]}
        expect: needle
        metrics: {n: {pattern: 'n=(\\d+)'}}
        variables: {A: {values: [1], changes_results: false}}
    """)
    bench.program("print('x' * 3_000_000, 'needle', A, 'n=7', 'y' * 3_000_000)")
    baseline, other = bench.report()["cells"]
    assert (baseline["status"], other["status"]) == ("passed", "failed")
    assert baseline["outcome"]["metrics"] == {"n": 7}
    assert (
        len(baseline["outcome"]["stdout"]) < 17_000
        and "bytes are left out" in other["outcome"]["stdout"]
    )


def test_how_output_arrives_changes_nothing(monkeypatch):
    monkeypatch.setattr(watching, "LONGEST_LINE", 16)
    monkeypatch.setattr(watching, "KEPT_BYTES", 10)
    data = "skip\nn=1 é\n".encode() + b"z" * 32 + b"\n\xff needle n=25\n" + b"w" * 40
    seen = set()
    for size in range(1, len(data) + 1):
        watcher = watching.Watcher(["needle", "other"], {"n": r"n=(\d+)"}, ["^skip$"])
        for start in range(0, len(data), size):
            watcher.feed(data[start : start + size])
        seen.add((watcher.end(), watcher.text, *watcher.found, *watcher.metrics.items()))
    assert [each[2:] for each in seen] == [("needle", ("n", 25))]


def test_a_time_out_ends_the_whole_group(bench):
    bench.program(bench.HANGS)
    [failure] = bench.failures("--timeout", 2, "--shard", "1/17").values()
    assert failure["reason"] == "timed out after 2 s"
    bench.wait_until_gone(bench.sleepers(1))


def test_what_a_cell_leaves_running_is_ended(bench):
    bench.program(bench.HANGS.replace("time.sleep", "    time.sleep"))
    assert bench.sweep("--shard", "1/17").status == 0
    bench.wait_until_gone(bench.sleepers(1))


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interrupt_ends_every_group_and_stores_no_failure(bench, number, status):
    bench.program(bench.HANGS)
    with started(bench, "--jobs", 2, "--results", "out") as sweep:
        sleepers = bench.sleepers(2)
        sweep.send_signal(number)
        assert (sweep.wait(), sweep.stderr.read()) == (status, b"")
    bench.wait_until_gone(sleepers)
    assert len(bench.runs()) == 2 and not list(bench.folder.glob("out/*/cells/*"))


def test_after_a_kill_no_finished_cell_is_repeated_or_lost(bench):
    bench.sweep("--results", "out")
    everything = bench.runs()
    bench.program("if C == 'y' and not os.path.exists('again'): os.kill(os.getppid(), 9)")
    with started(bench, "--results", "out") as sweep:
        assert sweep.wait() == -9 and b"17 earlier results go to" in sweep.stderr.read()
    *finished, _ = bench.runs()
    (bench.folder / "again").touch()
    run = bench.sweep("--results", "out", "--resume")
    assert f"17 passed, 0 failed, 0 skipped; {len(finished)} from the stored results" in run.out
    assert finished + bench.runs() == everything and len(finished) == 13


def test_on_a_dask_cluster(bench):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": bench.folder}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    bench.program(f"print(os.getppid()); {NEEDS_TWO}")
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        report = bench.report("--pairwise", "--scheduler", cluster.scheduler_address)
        assert {c["shrunk"]["id"] for c in report["cells"] if c["shrunk"]} == {"large/A=1,C=y"}
        assert {int(c["outcome"]["stdout"]) for c in report["cells"]} == {cluster.workers[0].pid}
        bench.program(bench.HANGS)
        for count, number, status in ((2, signal.SIGINT, 130), (4, signal.SIGKILL, -9)):
            with started(bench, "--scheduler", cluster.scheduler_address) as sweep:
                sleepers = bench.sleepers(count)
                sweep.send_signal(number)
                assert sweep.wait() == status
            bench.wait_until_gone(sleepers)


def test_a_lack_of_files_is_no_failure_of_a_cell(bench):
    bench.program("time.sleep(5)")
    command = [sys.executable, "-m", "rlxops_tools", *bench.words("--jobs", 2, "--results", "out")]
    done = subprocess.run(
        ["sh", "-c", 'ulimit -n 10; exec "$@"', "sh", *command], capture_output=True
    )
    assert (done.returncode, done.stdout) == (2, b"") and b"try fewer --jobs" in done.stderr
    assert not list(bench.folder.glob("out/*/cells/*"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "flags has no command; give one after --"),
        ("-- no-such-program", "there is no program 'no-such-program'"),
        ("--shard 2/9 -- no-such-program", "there is no program"),
        ("-- ./program.py", "it is not executable"),
        ("-- program.py", "write ./program.py"),
        ("--scheduler= --dry-run", "expected an address"),
        pytest.param(f"--results {'x' * 300} --resume -- true", "too long", id="long"),
        ("-- true {modle.id}", "unknown axis 'modle'"),
        ("--axis model=tiny -- true", "has no model 'tiny'"),
        ("--axis size=1 -- true", "has no axis 'size'"),
        ("--variable E -- true", "has no variable 'E'"),
        ("--shard 0/2", "I from 1 to N"),
        ("--timeout -1", "seconds above 0"),
        ("--metric x=(", "no regular expression"),
        ("--resume -- true", "--resume needs --results"),
        ("--update-baseline -- true", "need --baseline"),
        ("--baseline no.json -- true", "cannot read no.json"),
        ("--baseline flags.yaml --update-baseline -- true", "is not a sweep's baseline"),
        ("--report flags.yaml/a.md -- true", "cannot write a file"),
        ("--results flags.yaml -- true", "cannot write"),
        ("--scheduler nonsense://x -- true", "cannot reach a Dask scheduler"),
    ],
)
def test_bad_usage(bench, words, message):
    run = rlxops("sweep", "flags.yaml", *words.split())
    assert (run.status, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize("device", ["cpu", *RUNNABLE])
def test_the_matrix_of_rlxops_itself(device):
    require_device(device)
    run = rlxops("sweep", "rlxops", "--axis", f"device={device}", "--json")
    assert run.status == 0, run.err
    unproven = [cell for cell in json.loads(run.out)["cells"] if cell["status"] != "passed"]
    assert [c["id"] for c in unproven if c["env"].get("RLX_CPU_ISA") in (None, "portable")] == []
