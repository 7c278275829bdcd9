"""`rlxops bench` on tiny inputs. Nothing here depends on how long a call takes."""

import importlib.util
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.bench import peers, throttling, timing
from support.command import rlxops

SMALL = ["bench", "--size", "2^6", "--rounds", "1"]


@pytest.fixture(autouse=True)
def system(machine, monkeypatch, tmp_path):
    """A cool Linux machine without PyTorch. Gives a function that writes a file of its /sys."""
    monkeypatch.setattr(throttling, "SYSTEM", tmp_path)
    monkeypatch.setattr(throttling, "sys", SimpleNamespace(platform="linux"))
    for name in ("_REST_SECONDS", "_WARM_UP_SECONDS", "_TURN_SECONDS"):
        monkeypatch.setattr(timing, name, 0)
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n, *a: n != "torch" and find(n, *a))

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    return write


def add_cooler(system, number, kind, state):
    system(f"class/thermal/cooling_device{number}/type", kind)
    system(f"class/thermal/cooling_device{number}/cur_state", state)


def test_the_report_has_every_activation_and_consistent_ratios():
    run = rlxops(*SMALL, "--json")
    report = json.loads(run.out)
    [entry] = report["sizes"]
    assert (run.status, entry["elements"]) == (0, 64)
    assert [row["op"] for row in entry["ops"]] == [op.value for op in rx.Activation]
    assert "rlxops[bench]" in report["notes"][0]
    shared = [row for row in entry["ops"] if "NumPy" in row["timings"]]
    ratios = [r["timings"]["NumPy"]["seconds"] / r["timings"]["rlxops"]["seconds"] for r in shared]
    assert len(ratios) > 10 and ratios == [row["ratios"]["NumPy"] for row in shared]
    mean = math.prod(ratios) ** (1 / len(ratios))
    assert entry["geometric_means"]["NumPy"] == pytest.approx(mean)


def test_a_peer_sits_out_an_op_that_it_lacks():
    *_, heading, gelu, exp, mean = rlxops(*SMALL, "--op", "gelu", "--op", "exp").out.splitlines()
    assert heading.split() == ["op", "rlxops", "NumPy", "x", "NumPy"]
    assert gelu.split()[2:] == ["-", "-"]
    assert mean.split() == ["geometric", "mean", exp.split()[-1]]


def test_a_peer_that_computes_something_else_fails_the_run(monkeypatch):
    wrong = peers.Contender("Wrong", "1", np.asarray, {"exp": np.exp2})
    monkeypatch.setattr(peers, "installed", lambda: ([wrong], []))
    run = rlxops(*SMALL, "--op", "exp")
    assert run.status == 1 and "results differ from Wrong" in run.out


@pytest.mark.parametrize("words", ["--size 0", "--size 2^-1", "--size 2^64", "--op nope"])
def test_bad_usage(words):
    run = rlxops("bench", *words.split())
    assert run.status == 2 and "error: " in run.err


def test_it_will_not_call_another_device_the_cpu(machine):
    machine.add("cuda").set(RLX_DEVICE="cuda")
    assert rlxops(*SMALL).status == 2
    assert machine.runs == []


def test_each_contender_keeps_the_median_of_its_best_round(monkeypatch):
    clock = SimpleNamespace(now=0, sleep=lambda seconds: None, perf_counter=lambda: clock.now)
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
