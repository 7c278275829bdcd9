"""Calls on GPU tensors, over a mock that records what the driver is asked.

Run as `use_tensors.py DEVICE MOCK_LIBRARY`. It prints the name of each check that holds.
"""

import contextlib
import ctypes
import importlib
import sys
from unittest.mock import patch

import gpu_torch
import images
import pytest
import torch
import torch.nn.functional as F

import rlxops as rx
from rlxops_backends.kernels import device as kernel_device
from rlxops_tools.hardware.tasks import Task

LABEL, STREAM = sys.argv[1], 5
mock = ctypes.CDLL(sys.argv[2])
images.install(LABEL)
gpu_torch.install(LABEL)
gpu_torch.current_stream[0] = STREAM
rxt = importlib.import_module("rlxops.torch")
torch.manual_seed(0)


@contextlib.contextmanager
def recorded():
    calls, text = [], (ctypes.c_char * (1 << 16)).in_dll(mock, "mock_calls")
    is_on = ctypes.c_int.in_dll(mock, "mock_records")
    text.value, is_on.value = b"", 1
    yield calls
    is_on.value = 0
    calls += text.value.decode().splitlines()


def launches_of(call):
    """The second time, once it is known that the call did nothing else: no wait and no copy."""
    call()
    no_copies = patch.multiple(torch.Tensor, copy_=None, clone=None, contiguous=None)
    with recorded() as calls, no_copies:
        result = call()
    assert set(calls) == {f"launch on {STREAM}"}, calls
    return result, len(calls)


def check_the_record_sees_a_wait_and_a_copy():
    with recorded() as calls:
        rx.to_device([1.0], f"{LABEL}:1").numpy()
        rx.synchronize()
    assert {"copy", "wait_for", "allocate"} <= set(calls)


def check_a_training_step_only_launches():
    x, target = torch.randn(6, 8), torch.tensor([0, 1, 2, 3, -100, 1])
    weights = [torch.randn(shape, requires_grad=True) for shape in ((8, 16), (16,), (16, 4))]
    gate = rxt.fuse("silu(h) * h + 0.5")

    def gradients(ops, gated):
        h = gated(ops.gelu(x @ weights[0]))
        h = ops.rms_norm(h, weights[1]) if ops is rxt else F.rms_norm(h, (16,), weights[1], 1e-6)
        return torch.autograd.grad(ops.cross_entropy(h @ weights[2], target), weights)

    gradients(rxt, gate)
    with recorded() as calls:
        found = gradients(rxt, gate)
    assert set(calls) == {f"launch on {STREAM}"} and len(calls) <= 20, calls
    torch.testing.assert_close(found, gradients(F, lambda h: F.silu(h) * h + 0.5))


def check_a_call_follows_the_current_stream():
    x = torch.randn(9)
    rx.neg(x)
    for stream in (0, 6):
        with patch.object(gpu_torch, "current_stream", [stream]), recorded() as calls:
            rx.neg(x)
        assert calls == [f"launch on {stream}"]


def check_synchronize_waits_for_every_stream():
    rx.neg(torch.randn(9))
    with recorded() as calls:
        rx.synchronize()
    assert "record_all" in calls or calls.count("wait_for") > STREAM


def check_results_and_temporaries_are_pytorchs():
    x = torch.randint(-3, 4, (300_000,)).float()
    allocator = rx.to_device([1.0], f"{LABEL}:1").storage.gpu.allocator
    before = allocator.used_bytes + allocator.idle_bytes
    total, launches = launches_of(lambda: rx.reduce_sum(x))
    assert (total, launches) == (x.sum(), 2) and total.untyped_storage().resizable()
    assert allocator.used_bytes + allocator.idle_bytes == before


def check_strided_tensors_are_read_where_they_are():
    x, row = torch.randn(8, 12), torch.randn(12)
    for view in (x.T, x[1:, 3:], x[:, ::2], row.expand(4, 12)):
        result, launches = launches_of(lambda view=view: rx.relu(view))
        assert torch.equal(result, view.relu()) and launches == 1
    assert rx.relu(x.T).stride() == x.T.stride()


def check_channels_last_is_kept():
    x = torch.randn(2, 8, 6, 6).contiguous(memory_format=torch.channels_last)
    bias = torch.randn(8, 1, 1)
    for ours, theirs in (
        (lambda: rx.add(x, bias), x + bias),
        (lambda: rx.softmax(x, 1), x.softmax(1)),
        (lambda: rx.pool_max(x, 2), F.max_pool2d(x, 2)),
    ):
        result, launches = launches_of(ours)
        torch.testing.assert_close(result, theirs)
        assert result.is_contiguous(memory_format=torch.channels_last) and launches == 1
    pooled = F.max_pool2d(x.requires_grad_(), 2)
    found = rx.pool_max.backward(pooled.detach(), x.detach(), 2)["x"]
    assert torch.equal(found, *torch.autograd.grad(pooled, x, pooled))
    assert found.stride() == x.stride()


def check_a_step_in_place_needs_no_copy():
    step, (p, m, g) = rx.fuse("n = m * b + g\nreturn p - n * 0.5, n"), torch.ones(3, 40)
    _, launches = launches_of(lambda: step(p=p, m=m, g=g, b=2.0, out=(p, m)))
    assert launches == 1 and (p == -4).all() and (m == 7).all() and p._version


def check_any_other_out_gets_the_right_values():
    x = torch.arange(24.0).reshape(4, 6)
    for source, out in (
        (lambda t: t[:3], lambda t: t[1:]),
        (lambda t: t[:, :2], lambda t: t[:, 3:5]),
    ):
        ours, theirs = x.clone(), x.clone()
        rx.add(source(ours), 100, out=out(ours))
        out(theirs).copy_(source(x) + 100)
        assert torch.equal(ours, theirs)
    in_place = x.clone()
    assert rx.cumsum(in_place, out=in_place) is in_place and torch.equal(in_place, x.cumsum(1))
    in_place.untyped_storage().resize_(0)
    with pytest.raises(rx.DTypeError, match="has no memory"):
        rx.neg(in_place)
    in_place = x.clone()
    with pytest.raises(rx.ShapeError, match="out has shape"):
        rx.neg(x, out=x.T)
    with pytest.raises(rx.ArgumentError, match="overlaps itself"):
        rx.neg(x, out=x[0].expand(4, 6))
    with pytest.raises(rx.ArgumentError, match="two arrays of out overlap"):
        rx.binary_backward("mul", x, x, x, out=(in_place, in_place))


def check_each_call_has_its_own_numbers():
    x, on_host = torch.arange(4), torch.tensor(2)
    on_host.stays_on_host = True
    assert [rx.mul(x, n).tolist() for n in (2, 3, 0.5)] == [(x * n).tolist() for n in (2, 3, 0.5)]
    with patch.object(torch.Tensor, "detach", lambda tensor: tensor):
        for value in (2, 5):
            assert torch.equal(rx.mul(x, on_host.fill_(value)), x * value)
    with pytest.raises(rx.ScalarRangeError):
        rx.mul(x, 2**70)


def check_a_target_out_of_range_is_raised_with_no_wait():
    x, target = torch.randn(2, 3), torch.tensor([0, 1])
    rx.cross_entropy(x, target)
    with recorded() as calls, pytest.raises(rx.ArgumentError, match="out of range"):
        rx.cross_entropy(x, target + 2)
    assert set(calls) == {f"launch on {STREAM}"}
    torch.testing.assert_close(rx.cross_entropy(x, target), F.cross_entropy(x, target))


def check_a_kernel_that_a_graph_may_hold_stays_loaded():
    x, ours = torch.randn(5), rx.to_device([1.0], f"{LABEL}:1")
    rx.abs(x)
    with patch.object(kernel_device, "_MOST_PROGRAMS", 1):
        rx.neg(ours), rx.relu(ours)
    with recorded() as calls:
        rx.abs(x), rx.abs(x[:4])
    assert calls == [f"launch on {STREAM}"] * 2


def check_beside_an_array_of_ours_the_streams_wait_for_each_other():
    x = torch.randn(3, 4)
    ours = rx.to_device(x.T, f"{LABEL}:1")
    rx.add(x.T, ours)
    with recorded() as calls:
        result = rx.add(x.T, ours)
    order = ["record", "wait_event", "launch on 0", "record", "wait_event"]
    assert [call for call in calls if call != "allocate"] == order
    assert (result.numpy() == 2 * x.T.numpy()).all()


def check_the_hardware_commands_own_checks_and_timings():
    """Those that need nothing of torch.cuda."""
    checks = importlib.import_module("rlxops_tools.hardware.tensor_checks")
    speed = importlib.import_module("rlxops_tools.hardware.speed")
    with patch.object(torch.cuda, "synchronize"), patch.object(speed, "torch_place") as place:
        for name in ("a training step", "strides and channels-last", "a target out of range"):
            checks.CHECKS[name]("cpu")
        place.return_value = "cpu"
        results = speed.results(Task("speed", f"{LABEL}:1"), {}, 8192)
        small, with_autograd, large = next(results), next(results), next(results)
    assert small.details.keys() == with_autograd.details.keys() == {"seconds", "ratio"}
    assert large.details["share"] > 0


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print(name)
