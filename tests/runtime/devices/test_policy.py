"""The allow-list, the chain, and the pick by timing."""

import logging

import numpy as np
import pytest

import rlxops as rx
from rlxops import Device, DeviceRef
from support.fake_machine import NO_DRIVER

X = np.array([-1, 2], np.float32)
LARGE = np.ones(1000, np.float32)


def test_from_env_reads_the_four_variables(machine):
    policy = rx.DevicePolicy.from_env()
    assert (policy.preferred, policy.allowed, policy.chain) == (None, None, ())
    assert policy.benchmark_pick == 0
    machine.set(RLX_DEVICE="vk", RLX_DEVICES="vk cuda:1", RLX_DEVICE_CHAIN="gl;cpu")
    machine.set(RLX_BENCHMARK_PICK="3")
    policy = rx.DevicePolicy.from_env()
    assert (policy.preferred, policy.benchmark_pick) == (Device.VULKAN, 3)
    assert policy.allowed == (Device.VULKAN, DeviceRef(Device.CUDA, 1))
    assert policy.chain == (Device.OPENGL, Device.CPU)


def test_a_policy_made_by_hand_ignores_the_environment(machine):
    machine.add("vulkan").set(RLX_DEVICES="cpu")
    assert rx.DevicePolicy("cuda", chain=["vk", Device.CPU]).resolve() == Device.VULKAN
    with pytest.raises(rx.ArgumentError, match="benchmark_pick"):
        rx.DevicePolicy(benchmark_pick=-1)


class TestAllowList:
    def test_nothing_else_is_used(self, machine):
        machine.add("cuda", "vulkan")
        resident = rx.to_device(X, "cuda")
        machine.set(RLX_DEVICES="vulkan, cpu")
        assert rx.available_devices() == [Device.CPU, Device.VULKAN]
        assert rx.pick_auto_device() is Device.VULKAN
        for attempt in (
            lambda: rx.resolve_device("cuda"),
            lambda: rx.relu(X, device="cuda"),
            lambda: rx.to_device(X, "cuda"),
            lambda: rx.relu(resident),
        ):
            message = "cuda is not on the allow-list RLX_DEVICES: vulkan, cpu"
            with pytest.raises(rx.DeviceUnavailableError, match=message):
                attempt()
        assert machine.runs == []

    def test_it_can_rule_out_the_cpu(self, machine):
        machine.add("opengl").set(RLX_DEVICES="opengl")
        rx.relu(X)
        assert machine.runs == ["opengl"]
        with pytest.raises(rx.DeviceUnavailableError, match="cpu is not on the allow-list"):
            rx.relu(X, device="cpu")

    def test_a_bare_name_allows_every_index_and_an_index_only_itself(self, machine):
        machine.add("cuda", "cuda", "vulkan", "vulkan").set(RLX_DEVICES="cuda:1 vulkan")
        names = ["cuda", "cuda:1", "vulkan", "vulkan:1"]
        assert list(map(rx.is_available, names)) == [False, True, True, True]
        assert rx.pick_auto_device() == DeviceRef(Device.CUDA, 1)

    def test_with_nothing_usable_every_reason_is_given(self, machine):
        machine.set(RLX_DEVICES="cuda,tpu")
        with pytest.raises(rx.DeviceUnavailableError, match=f"(?s){NO_DRIVER}.*tpu.*{NO_DRIVER}"):
            rx.relu(X)


class TestChain:
    @pytest.fixture(autouse=True)
    def devices(self, machine):
        machine.add("vulkan", "opengl").set(RLX_DEVICE_CHAIN="cuda,vulkan,opengl,cpu")

    def test_a_missing_device_is_passed_over(self, machine):
        assert rx.relu(X).tolist() == [0, 2]
        assert machine.runs == ["vulkan"]
        assert rx.resolve_device() == Device.VULKAN

    def test_a_device_that_lacks_the_dtype_is_passed_over(self, machine):
        assert rx.relu(X.astype(np.float64)).dtype == np.float64
        assert machine.runs == ["cpu"]

    @pytest.mark.parametrize("error", [rx.DeviceError("lost"), rx.OutOfMemoryError("full")])
    def test_a_device_that_fails_is_passed_over(self, machine, error):
        machine.failures["vulkan"] = error
        out = np.empty_like(X)
        assert rx.relu(X, out=out) is out and out.tolist() == [0, 2]
        assert machine.runs == ["vulkan", "opengl"]

    def test_the_request_or_the_preferred_device_goes_first(self, machine):
        machine.set(RLX_DEVICE="opengl").failures["opengl"] = rx.DeviceError("lost")
        rx.relu(X), rx.relu(X, device="cpu"), rx.relu(X, device="metal")
        assert machine.runs == ["opengl", "vulkan", "cpu", "vulkan"]

    def test_it_obeys_the_allow_list(self, machine):
        machine.set(RLX_DEVICES="opengl,cpu")
        rx.relu(X)
        assert machine.runs == ["opengl"]

    def test_a_callers_mistake_is_not_tried_again(self, machine):
        machine.failures["vulkan"] = rx.ShapeError("no device would take this")
        with pytest.raises(rx.ShapeError):
            rx.relu(X)
        assert machine.runs == ["vulkan"]

    def test_data_on_a_device_does_not_move(self, machine):
        machine.failures["vulkan"] = rx.DeviceError("lost")
        with pytest.raises(rx.DeviceError, match="lost"):
            rx.relu(rx.to_device(X, "vulkan"))
        assert machine.runs == ["vulkan"]

    def test_to_device_passes_over_a_device_that_lacks_the_dtype(self):
        assert rx.to_device(X).device == Device.VULKAN
        assert rx.to_device(X.astype(np.float64)).device == Device.CPU

    def test_each_step_is_logged_and_warns_only_once(self, machine, caplog):
        machine.failures["vulkan"] = rx.DeviceError("lost")
        with caplog.at_level(logging.INFO, "rlxops"):
            rx.relu(X), rx.relu(X)
        steps = [
            f"trying vulkan in place of cuda: cuda is not available: {NO_DRIVER}",
            "trying opengl in place of vulkan: lost",
        ]
        logged = [(r.levelname, r.message) for r in caplog.records if "trying" in r.message]
        assert logged == [(level, step) for level in ("WARNING", "INFO") for step in steps]

    def test_if_all_fail_the_error_lists_every_reason(self, machine):
        machine.set(RLX_DEVICE_CHAIN="cuda,vulkan,cpu").failures["cpu"] = rx.OutOfMemoryError("x")
        with pytest.raises(rx.DeviceUnavailableError) as raised:
            rx.relu(X.astype(np.float64))
        _, cuda, vulkan, cpu = str(raised.value).splitlines()
        assert NO_DRIVER in cuda and "vulkan has no float64" in vulkan and cpu == "  cpu: x"


class TestBenchmarkPick:
    @pytest.fixture(autouse=True)
    def devices(self, machine):
        machine.add("cuda").set(RLX_BENCHMARK_PICK="2")
        machine.costs = {"cpu": lambda inputs: inputs[0].size, "cuda": lambda inputs: 100}

    def test_each_candidate_is_warmed_up_and_timed_and_the_fastest_works(self, machine):
        assert rx.relu(X).tolist() == [0, 2]
        assert machine.runs == ["cpu"] * 3 + ["cuda"] * 3 + ["cpu"]

    def test_the_winner_is_kept_per_op_dtype_and_size_class(self, machine):
        rx.relu(X), rx.relu(LARGE)
        machine.runs.clear()
        machine.set(SOME_OTHER_VARIABLE="1")
        rx.relu(LARGE[:900]), rx.relu(X)
        assert machine.runs == ["cuda", "cpu"]
        for op, x in (("neg", X), ("relu", X.astype(np.float16)), ("relu", LARGE[:100])):
            machine.runs.clear()
            rx.unary(op, x)
            assert len(machine.runs) == 7

    def test_the_first_run_is_not_counted(self, machine):
        compile_then_run = iter([1e6, 1, 1, 1])
        machine.costs["cuda"] = lambda inputs: next(compile_then_run)
        rx.relu(X)
        assert machine.runs[-1] == "cuda"

    def test_trials_take_the_host_inputs_and_leave_out_alone(self, machine):
        x, seen = X.copy(), []
        machine.costs["cuda"] = lambda inputs: seen.append(inputs[0]) or 0
        rx.add(x, x, out=x)
        assert x.tolist() == [-2, 4]
        assert len(seen) == 4 and all(array is x for array in seen)

    def test_a_candidate_that_cannot_do_it_is_left_out(self, machine, caplog):
        rx.relu(LARGE.astype(np.float64))
        assert set(machine.runs) == {"cpu"}
        assert "cuda is left out of the timing: cuda has no float64" in caplog.text

    def test_a_winner_is_not_kept_for_an_input_that_it_lacks(self, machine):
        rx.reduce_sum(LARGE, dtype=np.float32)
        rx.reduce_sum(LARGE.astype(np.float64), dtype=np.float32)
        assert (machine.runs[6], machine.runs[-1]) == ("cuda", "cpu")

    def test_a_software_driver_takes_part_only_if_it_is_listed(self, machine):
        machine.add("vulkan", software=True)
        rx.relu(X)
        assert set(machine.runs) == {"cpu", "cuda"}
        for variable in ("RLX_DEVICES", "RLX_DEVICE_CHAIN"):
            machine.runs.clear()
            machine.set(**{"RLX_DEVICES": "", variable: "vulkan,cpu"})
            rx.relu(X)
            assert set(machine.runs) == {"cpu", "vulkan"}

    def test_a_named_device_is_not_second_guessed(self, machine):
        rx.relu(X, device="cuda")
        machine.set(RLX_DEVICE="cuda")
        rx.relu(X)
        assert machine.runs == ["cuda", "cuda"]

    def test_a_pick_for_auto_does_not_override_the_preferred_device(self, machine):
        machine.set(RLX_DEVICE="cuda")
        rx.relu(X, device="auto"), rx.relu(X)
        assert machine.runs[-2:] == ["cpu", "cuda"]
