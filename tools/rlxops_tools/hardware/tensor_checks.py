"""What only a real GPU can show of our calls on PyTorch's tensors."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.nn import functional

import rlxops as rx
import rlxops.torch as rxt
from rlxops_tools.hardware.report import FAILED, PASSED, Result
from rlxops_tools.hardware.tasks import Task

# About a tenth of a second, for which a stream stays busy.
_BUSY_CYCLES = 200_000_000
_TOLERANCE = {"rtol": 1e-4, "atol": 1e-5}


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


class _Network:
    def __init__(self, place: str) -> None:
        self.x, self._target = torch.randn(64, 32, device=place), torch.arange(64, device=place) % 8
        shapes = ((32, 128), (128,), (128, 8))
        self._weights = [torch.randn(each, device=place).div(4).requires_grad_() for each in shapes]
        self._gate = rxt.fuse("silu(h) * h + 0.5")

    def ours(self) -> Any:
        first, norm, last = self._weights
        h = rxt.rms_norm(self._gate(rxt.gelu(self.x @ first)), norm, eps=1e-6)
        return torch.autograd.grad(rxt.cross_entropy(h @ last, self._target), self._weights)

    def pytorchs(self) -> Any:
        first, norm, last = self._weights
        h = functional.gelu(self.x @ first)
        h = functional.rms_norm(functional.silu(h) * h + 0.5, norm.shape, norm, 1e-6)
        return torch.autograd.grad(functional.cross_entropy(h @ last, self._target), self._weights)


def _training_step(place: str) -> None:
    network = _Network(place)
    torch.testing.assert_close(network.ours(), network.pytorchs(), **_TOLERANCE)


def _streams(place: str) -> None:
    stream = torch.cuda.Stream(place)
    with torch.cuda.stream(stream):
        network = _Network(place)
        network.ours()
        fresh = torch.randn_like(network.x)
        stream.synchronize()
        torch.cuda._sleep(_BUSY_CYCLES)
        network.x.copy_(fresh)
        found = network.ours()
        _require(not stream.query(), "a step waited for the device")
        torch.testing.assert_close(found, network.pytorchs(), **_TOLERANCE)


def _graphs(place: str) -> None:
    stream, graph = torch.cuda.Stream(place), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        network = _Network(place)
        network.ours()
    torch.cuda.synchronize(place)
    with torch.cuda.graph(graph, stream=stream):
        found = network.ours()
    network.x.normal_()
    graph.replay()
    torch.cuda.synchronize(place)
    with torch.cuda.stream(stream):
        torch.testing.assert_close(found, network.pytorchs(), **_TOLERANCE)


def _memory(place: str) -> None:
    x = torch.randn(1024, 1024, device=place)
    before = torch.cuda.memory_allocated(place)
    torch.cuda.reset_peak_memory_stats(place)
    result = rx.gelu(x.T)
    peak = torch.cuda.max_memory_allocated(place) - before
    _require(peak == x.nbytes, f"a result of {x.nbytes:,} bytes took {peak:,} of PyTorch's")
    del result
    _require(torch.cuda.memory_allocated(place) == before, "a result outlives its tensor")


def _layouts(place: str) -> None:
    x = torch.randn(4, 16, 9, 9, device=place).contiguous(memory_format=torch.channels_last)
    for ours, theirs in (
        (rx.relu(x), x.relu()),
        (rx.softmax(x, 1), x.softmax(1)),
        (rx.pool_max(x, 2), functional.max_pool2d(x, 2)),
    ):
        torch.testing.assert_close(ours, theirs, **_TOLERANCE)
        _require(ours.is_contiguous(memory_format=torch.channels_last), "channels-last was lost")
    torch.testing.assert_close(rx.neg(x[1:, 3:, ::2]), -x[1:, 3:, ::2])


def _dlpack(place: str) -> None:
    x = torch.randn(1000, device=place)
    ours = rx.to_device(x, _device_of(place))
    torch.testing.assert_close(torch.from_dlpack(ours + x), x + x)


def _device_of(place: str) -> str:
    return place.replace("cuda", "rocm") if torch.version.hip else place


def _bad_targets(place: str) -> None:
    try:
        rx.cross_entropy(torch.randn(2, 3, device=place), torch.tensor([0, 3], device=place))
        torch.cuda.synchronize(place)
        rx.synchronize()
    except rx.ArgumentError:
        return
    raise AssertionError("a target out of range raised no error")


CHECKS: dict[str, Callable[[str], None]] = {
    "a training step": _training_step,
    "the current stream, and no wait": _streams,
    "PyTorch's memory figures": _memory,
    "strides and channels-last": _layouts,
    "DLPack": _dlpack,
    "a target out of range": _bad_targets,
    # Last, since a capture that fails can leave the stream unusable.
    "a captured graph": _graphs,
}


def results(task: Task, known: Mapping[str, Result], size: int) -> Iterator[Result]:
    place = f"cuda:{rx.resolve_device(task.device).index}"
    torch.manual_seed(0)
    with torch.cuda.device(place):
        for name in (name for name in CHECKS if name not in known):
            status, text = PASSED, ""
            try:
                CHECKS[name](place)
            except Exception:
                status, text = FAILED, traceback.format_exc(-3)
            yield Result(task.section, task.device, name, status, text)
