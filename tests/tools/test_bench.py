"""`rlxops bench` on tiny inputs. Nothing here depends on how long a call takes."""

import importlib.util
import json
import math
import os
from types import SimpleNamespace

import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.bench import (
    cases,
    command,
    measure,
    peers,
    small_calls,
    throttling,
    timing,
    variety,
)
from rlxops_tools.bench.peers.contender import Contender
from support.command import rlxops

FIND_SPEC = importlib.util.find_spec
SMALL = ["bench", "--size", "2^6", "--rounds", "1"]


@pytest.fixture(autouse=True)
def system(machine, monkeypatch, tmp_path):
    """A cool Linux machine with NumPy alone. Gives a function that writes under its /sys."""
    monkeypatch.setattr(throttling, "SYSTEM", tmp_path)
    monkeypatch.setattr(throttling, "sys", SimpleNamespace(platform="linux"))
    for name in ("_REST_SECONDS", "_WARM_UP_SECONDS", "_TURN_SECONDS"):
        monkeypatch.setattr(timing, name, 0)
    monkeypatch.setattr(small_calls, "_CALLS_A_READING", 2)
    monkeypatch.setattr(small_calls, "_PROCESSES_A_ROUND", 1)
    find = importlib.util.find_spec
    absent = ("torch", "numexpr", "jax", "onnxruntime")
    monkeypatch.setattr(importlib.util, "find_spec", lambda n, *a: n not in absent and find(n, *a))
    monkeypatch.setattr(peers.with_mkl, "contenders", lambda device: [])
    monkeypatch.setattr(rx.cpu, "compile_programs", lambda: None)
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None, raising=False)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    return write


def add_cooler(system, number, kind, state):
    system(f"class/thermal/cooling_device{number}/type", kind)
    system(f"class/thermal/cooling_device{number}/cur_state", state)


def groups_of(*words):
    run = rlxops(*SMALL, *words, "--json")
    assert run.status == 0, run.err
    [device] = json.loads(run.out)["devices"]
    return device, device["groups"]


def test_the_report_has_every_activation_and_consistent_ratios():
    device, [group] = groups_of("--suite", "activations")
    assert [row["case"] for row in group["cases"]] == [op.value for op in rx.Activation]
    assert len(device["notes"]) == 4 and "rlxops[bench]" in device["notes"][0]
    shared = [row for row in group["cases"] if "NumPy" in row["timings"]]
    ratios = [r["timings"]["NumPy"]["seconds"] / r["timings"]["rlxops"]["seconds"] for r in shared]
    assert len(ratios) > 10 and ratios == [row["ratio"] for row in shared]
    assert group["geometric_mean"] == pytest.approx(math.prod(ratios) ** (1 / len(ratios)))
    assert group["lowest"]["ratio"] == min(ratios)
    assert group["share_of_copy"] > 0


def test_numpy_agrees_on_every_suite(monkeypatch):
    monkeypatch.setattr(cases, "_ROW", 16)
    monkeypatch.setattr(cases, "_POOLS", [((1, 2, 6, 6), (3, 3), 2, 1)])
    monkeypatch.setattr(cases, "_ROW_SHAPES", [(3, 20)])
    _, groups = groups_of()
    assert list(dict.fromkeys(group["suite"] for group in groups)) == list(command.SUITES)
    assert sum(len(row["ratios"]) for group in groups for row in group["cases"]) > 90


def test_pytorch_agrees_on_other_dtypes_layouts_and_outputs(monkeypatch):
    torch = pytest.importorskip("torch")
    from rlxops_tools.bench.peers import with_torch

    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    eager = with_torch.contender(rx.resolve_device("cpu"))
    others = [eager, eager._replace(name="Inductor"), peers.BUILT_IN]
    monkeypatch.setattr(peers, "installed", lambda device: (others, []))
    threads = rx.cpu.threads()
    _, groups = groups_of(*(word for suite in variety.SUITES for word in ("--suite", suite)))
    rows = [row for group in groups for row in group["cases"]]
    assert len(rows) > 100 and all(row["ratios"] for row in rows)
    assert sum("built-in" in row["ratios"] for row in rows) == 2
    assert rx.cpu.threads() == threads


def test_a_library_that_is_too_far_off_is_no_yardstick(monkeypatch):
    def off_by(share):
        return lambda case, inputs: lambda: np.float32(np.exp(np.float64(inputs[0])) * (1 + share))

    others = [Contender("MKL", "1", off_by(0)), Contender("ONNX", "1", off_by(2**-20))]
    monkeypatch.setattr(peers, "installed", lambda device: (others, []))
    seconds = {"rlxops": 2, "MKL": 8, "ONNX": 1}
    timings = {name: timing.Timing(value, value) for name, value in seconds.items()}
    monkeypatch.setattr(measure, "race", lambda works, rounds: timings)
    _, [group] = groups_of("--suite", "libraries", "--op", "exp")
    [row] = group["cases"]
    assert row["errors"]["MKL"] == pytest.approx(0.5, 1e-2)
    assert row["errors"]["ONNX"] == pytest.approx(16.5, 1e-2)
    assert (row["ratio"], row["ratios"]["ONNX"]) == (4, 0.5)


def test_a_quick_run_takes_a_sample_of_each_group():
    _, [few] = groups_of("--quick", "--suite", "activations")
    assert len({row["case"] for row in few["cases"]}) == 8


def test_the_peers_agree_on_the_row_ops(monkeypatch):
    torch = pytest.importorskip("torch")
    from rlxops_tools.bench.peers import with_torch

    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    eager = with_torch.contender(rx.resolve_device("cpu"))
    # Eager PyTorch stands in for the compiler, which takes a minute.
    others = [eager, eager._replace(name="Inductor")]
    monkeypatch.setattr(peers, "installed", lambda device: (others, []))
    monkeypatch.setattr(cases, "_ROW_SHAPES", [(3, 20)])
    _, groups = groups_of("--suite", "rows")
    assert [(len(group["cases"]), *group["by_peer"]) for group in groups] == [
        *((7, "PyTorch"), (6, "PyTorch")),
        *((1, "Inductor"), (1, "Inductor"), (1, "PyTorch")),
    ]


def test_the_small_shares_of_a_long_row_are_compared_too(monkeypatch):
    wrong = Contender("JAX", "1", lambda case, inputs: lambda: rx.softmax(inputs[0]) * 0.9)
    monkeypatch.setattr(peers, "installed", lambda device: ([wrong], []))
    monkeypatch.setattr(cases, "_ROW_SHAPES", [(1, 1 << 20)])
    printed = rlxops(*SMALL, "--suite", "rows", "--op", "softmax").out
    assert "results differ from JAX" in printed.partition("backward")[0]


def test_the_ratio_is_to_the_fastest_peer(monkeypatch):
    seconds = {"rlxops": 2, "JAX": 8, "ONNX": 3}
    others = [Contender(name, "1", lambda case, inputs: inputs[0].copy) for name in ("JAX", "ONNX")]
    monkeypatch.setattr(peers, "installed", lambda device: (others, []))
    monkeypatch.setattr(measure, "agree", lambda *_: True)
    timings = {name: timing.Timing(value, value) for name, value in seconds.items()}
    monkeypatch.setattr(measure, "race", lambda works, rounds: timings)
    _, [group] = groups_of("--suite", "activations", "--op", "relu")
    assert group["geometric_mean"] == pytest.approx(1.5)
    assert group["by_peer"] == pytest.approx({"JAX": 4, "ONNX": 1.5})


def test_small_calls_have_three_sets_with_consistent_ratios(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(importlib.util, "find_spec", FIND_SPEC)
    monkeypatch.setattr(peers, "installed", lambda device: ([], []))
    threads = torch.get_num_threads()
    _, groups = groups_of("--suite", "call")
    assert [len(group["cases"]) for group in groups] == [8, 3, 1]
    for group, peer in zip(groups, ("NumPy", "PyTorch", "NumPy"), strict=True):
        times = [row["timings"] for row in group["cases"]]
        ratios = [each[peer]["seconds"] / each["rlxops"]["seconds"] for each in times]
        assert ratios == [row["ratio"] for row in group["cases"]]
        assert group["geometric_mean"] == pytest.approx(math.prod(ratios) ** (1 / len(ratios)))
        assert group["lowest"]["ratio"] == min(ratios)
    assert groups[2]["cases"][0]["multiple"] == pytest.approx(1 / ratios[0])
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_small_calls_without_pytorch(monkeypatch, dtype):
    monkeypatch.setattr(small_calls, "_seconds_of", lambda code: 0.3 if "rlxops" in code else 0.2)
    run = rlxops(*SMALL, "--suite", "call", "--dtype", dtype)
    assert run.status == 0 and "rlxops.torch" not in run.out
    assert "0.67  1.50 times as long as `import numpy`" in run.out


def test_a_small_call_is_reported_by_the_call(monkeypatch):
    batch = {"rlxops": timing.Timing(8, 10), "NumPy": timing.Timing(4, 4)}
    monkeypatch.setattr(small_calls, "race", lambda works, rounds: batch)
    _, [group] = groups_of("--suite", "call", "--op", "sum")
    assert group["cases"][0]["timings"]["rlxops"] == {"seconds": 4, "worst_seconds": 5}


def test_a_small_call_that_keeps_its_first_length_fails_the_run(monkeypatch):
    monkeypatch.setattr(rx, "exp", lambda x: np.exp(x[:16]))
    run = rlxops(*SMALL, "--suite", "call", "--op", "exp")
    differing = [line.split()[1] for line in run.out.splitlines() if "results differ" in line]
    assert (run.status, differing) == (1, ["length", "view"])


def test_a_fresh_process_that_fails_is_reported(monkeypatch):
    monkeypatch.setattr(small_calls, "_FIRST_CALL", ("import rlxops_absent", "pass"))
    run = rlxops(*SMALL, "--suite", "call")
    assert run.status == 2 and "No module named 'rlxops_absent'" in run.err


def test_small_calls_are_for_the_cpu(machine):
    machine.add("cuda")
    run = rlxops(*SMALL, "--suite", "call", "--device", "cuda")
    assert run.status == 2 and "timed on the CPU" in run.err


def test_a_peer_sits_out_an_op_that_it_lacks():
    printed = rlxops(*SMALL, "--suite", "activations", "--op", "gelu", "--op", "exp").out
    *_, heading, gelu, exp, mean = printed.splitlines()
    assert heading.split() == ["rlxops", "NumPy", "with", "out=", "copy", "spread", "ratio"]
    assert (gelu.split()[2], gelu.split()[-1]) == ("-", "-")
    assert mean.split()[:3] == ["geometric", "mean", exp.split()[-1]]


def test_a_peer_that_computes_something_else_fails_the_run(monkeypatch):
    wrong = Contender("JAX", "1", lambda case, inputs: lambda: np.exp2(inputs[0]))
    monkeypatch.setattr(peers, "installed", lambda device: ([wrong], []))
    run = rlxops(*SMALL, "--suite", "activations", "--op", "exp")
    assert run.status == 1 and "results differ from JAX" in run.out


def test_the_chart_names_each_op(tmp_path):
    groups_of("--suite", "activations", "--op", "exp", "--chart", str(tmp_path / "speed.svg"))
    assert ">exp</text>" in (tmp_path / "speed.svg").read_text(encoding="utf-8")


def test_a_gpu_is_timed_on_arrays_that_it_holds(machine):
    machine.add("cuda")
    device, [group] = groups_of("--device", "cuda", "--suite", "activations", "--op", "exp")
    assert (device["adapter"], list(device["contenders"])) == ("Fake cuda 0", ["rlxops"])
    assert group["geometric_mean"] is None
    # The CPU is only asked where the op is defined.
    assert machine.runs.count("cpu") == 1 and machine.runs.count("cuda") > 3


def test_a_turn_waits_for_spinning_threads(monkeypatch):
    used = iter([0, 1, 1, 2, 2, 2])
    monkeypatch.setattr(timing, "time", SimpleNamespace(sleep=bool, process_time=used.__next__))
    timing._rest()
    assert list(used) == []


@pytest.mark.parametrize(
    "words",
    [
        *("--size 0", "--size 2^-1", "--size 2^64", "--op nope", "--suite pool --op gelu"),
        *(
            "--device cuda",
            "--chart speed.txt",
            "--chart no/such.svg",
            "--suite pool --chart a.svg",
        ),
    ],
)
def test_bad_usage(words):
    run = rlxops("bench", *words.split())
    assert run.status == 2 and "error: " in run.err


def test_it_will_not_call_another_device_the_cpu(machine):
    machine.add("cuda").set(RLX_DEVICE="cuda")
    assert rlxops(*SMALL).status == 2
    assert machine.runs == []


def test_each_contender_keeps_the_median_of_its_best_round(monkeypatch):
    clock = SimpleNamespace(now=0, sleep=lambda seconds: None, perf_counter=lambda: clock.now)
    clock.process_time = lambda: 0
    monkeypatch.setattr(timing, "time", clock)
    # Each round has one call to warm up, and three that count.
    durations = iter([1, 9, 7, 8, 1, 2, 50, 3])

    def call():
        clock.now += next(durations)

    assert timing.race({"only": call}, rounds=2) == {"only": (3, 8)}


def test_throttling_stops_a_benchmark_unless_it_is_allowed(machine, system):
    add_cooler(system, 0, "Processor", 3)
    status, out, err = rlxops(*SMALL, "--op", "neg")
    assert (status, out) == (1, "")
    assert "'Processor' is active" in err and "RLX_ALLOW_THROTTLE=1" in err
    machine.set(RLX_ALLOW_THROTTLE="yes")
    status, out, _ = rlxops(*SMALL, "--op", "neg")
    assert status == 0 and "The machine is throttling" in out


def test_a_fan_or_an_idle_cooler_is_no_throttling(system):
    add_cooler(system, 0, "Fan", 1)
    add_cooler(system, 1, "Processor", 0)
    add_cooler(system, 2, "intel_powerclamp", -1)
    add_cooler(system, 3, "cpufreq-cpu0", "unreadable")
    assert throttling.detect() is None


@pytest.mark.parametrize("later", [40, 41])
def test_only_a_rising_count_is_throttling(system, monkeypatch, later):
    counter = "devices/system/cpu/cpu1/thermal_throttle/core_throttle_count"
    system(counter, 40)
    monkeypatch.setattr(throttling, "time", SimpleNamespace(sleep=lambda _: system(counter, later)))
    assert (throttling.detect() is not None) == (later > 40)


def test_the_speed_limit_of_a_mac():
    assert throttling.speed_limit("\tCPU_Speed_Limit \t= 62\n") == "the CPU is held to 62%"
    assert throttling.speed_limit("CPU_Speed_Limit = 100") is None
    assert throttling.speed_limit("Note: No thermal warning level has been recorded") is None
