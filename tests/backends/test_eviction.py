"""A device keeps a bounded number of compiled programs."""

import weakref

import numpy as np
import pytest

import rlxops as rx
from support.devices import gpu_of

X = np.float32([-2, 0.5, 3])


@pytest.fixture(autouse=True)
def room_for_two(monkeypatch):
    monkeypatch.setattr("rlxops_backends.kernels.device._MOST_PROGRAMS", 2)


def test_plans_and_repeats_outlive_their_programs(device, monkeypatch):
    gpu, x, unloaded = gpu_of(device), rx.to_device(X, device), []
    unload = gpu.driver.unload
    monkeypatch.setattr(gpu, "_programs", {})
    monkeypatch.setattr(gpu.driver, "unload", lambda each: unloaded.append(unload(each)))
    results = [op(x) for _ in range(3) for op in (rx.neg, rx.abs, rx.relu)]
    assert np.array_equal([each.numpy() for each in results], [-X, abs(X), np.maximum(X, 0)] * 3)
    assert (len(gpu._programs), len(unloaded)) == (2, 7)


def test_the_least_recently_used_goes_and_nothing_holds_it(cuda_as_cpp, monkeypatch):
    driver, x, alive = gpu_of(cuda_as_cpp).driver, rx.to_device(X, cuda_as_cpp), []
    compile = driver.compile

    def noted(kernel):
        alive.append(weakref.ref(program := compile(kernel)))
        return program

    monkeypatch.setattr(driver, "compile", noted)
    for op in (rx.neg, rx.abs, rx.abs, rx.neg, rx.neg, rx.relu):
        op(x)
    assert [each() is not None for each in alive] == [True, False, True]


def test_the_winners_of_timings_are_bounded(machine, monkeypatch):
    monkeypatch.setattr("rlxops.core.policy._MOST_REMEMBERED", 3)
    policy = rx.DevicePolicy(benchmark_pick=1)
    for kind_of_work in range(10):
        assert policy.run(None, str, str, kind_of_work) == "cpu"
    assert 0 < len(policy.winners) <= 3
