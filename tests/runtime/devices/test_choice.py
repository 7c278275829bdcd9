"""Which device a request, the environment and `auto` lead to."""

import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import rlxops as rx
from rlxops import Device, DeviceRef
from rlxops.core import probing
from support.fake_machine import NO_DRIVER

AUTO_ORDER = ["cuda", "metal", "mlx", "rocm", "gpu", "vulkan", "cpu"]
X = np.array([-1, 2], np.float32)


def test_the_request_comes_first_then_the_variable_then_auto(machine):
    machine.add("cuda", "vulkan", "opengl")
    assert rx.resolve_device() == Device.CUDA
    machine.set(RLX_DEVICE=" VK ")
    assert rx.resolve_device() == Device.VULKAN
    assert rx.resolve_device("gl") == rx.resolve_device(Device.OPENGL) == Device.OPENGL
    assert rx.resolve_device(" Auto") == rx.pick_auto_device() == Device.CUDA


@pytest.mark.parametrize("empty", ["", "  "])
def test_an_empty_value_counts_as_unset(machine, empty):
    machine.add("cuda", "vulkan").set(RLX_DEVICE="vulkan")
    assert rx.resolve_device(empty) == Device.VULKAN
    machine.set(RLX_DEVICE=empty, RLX_DEVICES=empty, RLX_DEVICE_CHAIN=empty)
    assert rx.resolve_device() == Device.CUDA


def test_auto_follows_the_order(machine):
    machine.add("opengl", "oneapi")
    assert rx.pick_auto_device() is Device.CPU
    for label in reversed(AUTO_ORDER[:-1]):
        machine.add(label)
        assert rx.pick_auto_device() is Device(label)


def test_auto_never_prefers_a_software_driver_but_a_name_gets_it(machine):
    machine.add("gpu", "vulkan", software=True)
    assert rx.pick_auto_device() is Device.CPU
    assert rx.resolve_device("vulkan") == Device.VULKAN
    machine.set(RLX_DEVICES="vulkan,cpu")
    assert rx.pick_auto_device() is Device.CPU
    machine.set(RLX_DEVICES="vulkan")
    assert rx.pick_auto_device() is Device.VULKAN


def test_an_index_picks_one_of_a_kind(machine):
    machine.add("cuda", "cuda")
    second = rx.resolve_device("NVIDIA:1")
    assert (type(second), second.kind, second.index) == (DeviceRef, Device.CUDA, 1)
    assert rx.resolve_device("cuda").index == 0
    assert rx.describe_device("cuda:1").name == "Fake cuda 1"
    assert rx.to_device(X, "cuda:1").device == second
    rx.relu(X, device="cuda:1")
    machine.set(RLX_DEVICE="cuda:1")
    rx.relu(X)
    machine.set(RLX_DEVICE="", RLX_DEVICE_CHAIN="cuda:1,cpu")
    rx.relu(X)
    assert machine.runs == ["cuda:1"] * 3


def test_an_index_that_does_not_exist(machine):
    machine.add("cuda")
    message = r"cuda:1 does not exist; this machine has cuda:0 \(Fake cuda 0\)"
    with pytest.raises(rx.DeviceUnavailableError, match=message):
        rx.resolve_device("cuda:1")
    with pytest.raises(rx.DeviceUnavailableError, match="cpu:1 does not exist"):
        rx.relu(X, device="cpu:1")
    assert (rx.is_available("cuda:0"), rx.is_available("cuda:1")) == (True, False)


def test_a_call_runs_on_its_request_its_data_the_variable_or_the_cpu(machine):
    machine.add("cuda", "vulkan", "opengl")
    rx.relu(X[::-1])
    machine.set(RLX_DEVICE="vulkan")
    from_host = rx.relu(X)
    resident = rx.relu(rx.to_device(X, "opengl"))
    rx.relu(X, device="cuda")
    machine.set(RLX_DEVICE="auto")
    rx.relu(X)
    assert machine.runs == ["cpu", "vulkan", "opengl", "cuda", "cuda"]
    assert type(from_host) is np.ndarray and resident.device == Device.OPENGL
    assert from_host.tolist() == resident.numpy().tolist() == [0, 2]


def test_every_kind_of_call_obeys_the_variable(machine):
    machine.add("cuda").set(RLX_DEVICE="cuda")
    rx.add(X, X), rx.lt(X, X), rx.reduce_sum(X), rx.pool_max(X, [2])
    rx.unary_backward("relu", X, X), rx.binary_backward("add", X, X, X)
    assert machine.runs == ["cuda"] * 6


def test_an_unusable_device_is_an_error_and_nothing_runs(machine):
    for attempt in (rx.resolve_device, rx.describe_device, lambda d: rx.relu(X, device=d)):
        with pytest.raises(rx.DeviceUnavailableError, match=f"^cuda is not available: {NO_DRIVER}"):
            attempt("cuda")
    machine.set(RLX_DEVICE="cuda")
    with pytest.raises(rx.DeviceUnavailableError, match=NO_DRIVER):
        rx.relu(X)
    machine.add("vulkan")
    with pytest.raises(rx.DTypeError, match=r"vulkan has no float64.* it has bool, float16"):
        rx.relu(X.astype(float), device="vulkan")
    with pytest.raises(rx.DTypeError, match=r"vulkan has no int64.* dtype="):
        rx.reduce_sum(X.astype(np.int32), device="vulkan")
    assert machine.runs == []


def test_devices_do_not_mix_in_a_call(machine):
    machine.add("cuda", "vulkan")
    on_cuda, on_vulkan = rx.to_device(X, "cuda"), rx.to_device(X, "vulkan")
    with pytest.raises(rx.MixedDevicesError, match="on cuda and on vulkan"):
        rx.add(on_cuda, on_vulkan)
    with pytest.raises(rx.MixedDevicesError, match="on cuda and on the host"):
        rx.add(on_cuda, X)
    with pytest.raises(rx.MixedDevicesError, match="names cpu, but its arrays are on cuda"):
        rx.relu(on_cuda, device="cpu")
    assert rx.add(on_cuda, 1).numpy().tolist() == [0, 3]
    assert rx.to_device(on_cuda, "cuda") is on_cuda
    assert rx.to_device(on_cuda, "vulkan").device == Device.VULKAN


def test_the_cpu_holds_device_arrays_too(machine):
    source = X.copy()
    held = rx.to_device(source, "cpu")
    source[:] = 9
    assert (held.shape, held.dtype, held.device) == ((2,), np.float32, Device.CPU)
    assert rx.relu(held).numpy().tolist() == [0, 2]
    assert rx.neg(held, out=held) is held
    assert np.asarray(held).tolist() == [1, -2]


class TestProbing:
    @pytest.fixture
    def asked(self, machine, monkeypatch):
        """The labels that back ends are asked about. Only cuda has an adapter."""
        labels = []

        def probe(label):
            labels.append(label)
            if label != "cuda":
                raise rx.DeviceUnavailableError(NO_DRIVER)
            return [rx.Adapter("Probed", False, frozenset({"float32"}), True)]

        probing.probed.clear()
        cpu, gpu = probing.backend(Device.CPU), SimpleNamespace(probe=probe)
        monkeypatch.setattr(probing, "backend", lambda kind: cpu if kind is Device.CPU else gpu)
        return labels

    def test_it_is_lazy(self, asked):
        rx.parse_device_list("cuda,vulkan"), rx.DevicePolicy.from_env()
        rx.relu(X), rx.relu(X, device="cpu")
        assert asked == []
        assert rx.pick_auto_device() is Device.CUDA
        assert asked == ["cuda"]

    def test_it_happens_once_even_if_it_fails(self, asked):
        for _ in range(2):
            assert rx.available_devices() == [Device.CPU, Device.CUDA]
        assert asked == [kind.label for kind in Device if kind is not Device.CPU]

    def test_threads_share_one_probe(self, asked):
        labels = itertools.islice(itertools.cycle(["cuda", "vulkan"]), 16)
        threads = [threading.Thread(target=rx.is_available, args=[label]) for label in labels]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sorted(asked) == ["cuda", "vulkan"]

    def test_a_kind_that_is_not_allowed_is_not_probed(self, asked, machine):
        machine.set(RLX_DEVICES="vulkan,cpu")
        assert rx.available_devices() == [Device.CPU] == [rx.pick_auto_device()]
        assert not rx.is_available("cuda")
        assert asked == ["vulkan"]
