"""Times the main kernels against a copy on the device, and against PyTorch where it runs there."""

import functools
import importlib.util
import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import rlxops as rx
from rlxops.base.dtypes import parse
from rlxops_tools.bench import cases, chains
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Work, our_work
from rlxops_tools.bench.timing import race
from rlxops_tools.hardware.report import FAILED, MEASURED, MISSED, PASSED, Result
from rlxops_tools.hardware.tasks import Task

_ROW, _ROUNDS = 4096, 3
# Between two waits, so that neither a wait nor a launch's delay counts for much.
_LARGE_CALLS, _SMALL_CALLS = 8, 200
# Only a check that both compute the same op. Parity holds ours to its bounds.
_TOLERANCE = 0.1
_TORCH = "rlxops.torch"
_POOLS, _POOL_TARGET = "pools, geometric mean", 1.5


class _Line(NamedTuple):
    case: Case
    dtype: str
    # The least share of a copy's bandwidth, and the least ratio of the peer's time to ours.
    share: float = 0
    ratio: float = 0
    compiles: bool = False

    @property
    def name(self) -> str:
        return f"{self.case.name}, {self.dtype}"


def _lines(size: int) -> Iterator[_Line]:
    """The most telling come first, and those that need `torch.compile` last."""
    row = math.gcd(size, _ROW)
    whole, weight = (size // row, row), (row,)
    plain = [Case("", op, "unary", op, (whole,)) for op in ("gelu", "relu", "silu", "exp", "sin")]
    plain += [
        Case("", "add", "binary", "add", (whole, whole)),
        Case("", "mul by a row", "binary", "mul", (whole, weight)),
        *(
            Case("", f"{op} of {name}", "reduce", op, (whole,), {"axis": axis})
            for op, name, axis in (
                ("sum", "all", None),
                ("sum", "rows", 1),
                ("sum", "columns", 0),
                ("max", "rows", 1),
            )
        ),
        *(Case("", op, "row", op, (whole,)) for op in ("softmax", "log_softmax")),
        Case("", "layer_norm", "row", "layer_norm", (whole, weight, weight), {"eps": cases.EPS}),
        Case("", "rms_norm", "row", "rms_norm", (whole, weight), {"eps": cases.EPS}),
    ]
    for name, call in (("one small call", "unary"), ("one through rlxops.torch", _TORCH)):
        yield _Line(Case("", name, call, "gelu", ((16,),)), "float32", ratio=1 / 1.5)
    for dtype, case in itertools.product(("float32", "bfloat16"), plain):
        yield _Line(case, dtype, share=0.9, ratio=0.95)
    yield from (_Line(case, "float32") for case in cases.of_suite("pool", [size]))
    for dtype in ("float32", "bfloat16"):
        for name, chain in (chains.CHAINS | chains.REDUCING | chains.WITH_ROWS).items():
            case = Case("", name, "fused", chain.text, cases.shapes_of(chain, whole))
            yield _Line(case, dtype, ratio=1, compiles=True)


class _OurArrays:
    """For a device that PyTorch lacks. Our own kernel for `x` stands for a copy."""

    def __init__(self, device: rx.DeviceRef) -> None:
        self._device, self.wait = device, functools.partial(rx.synchronize, device)

    def normal(self, shape: tuple[int, ...], dtype: str) -> Any:
        values = 2 * np.random.default_rng(0).standard_normal(shape, np.float32)
        return rx.to_device(values.astype(parse(dtype)), self._device)

    def copy(self, x: Any) -> Work:
        return functools.partial(rx.fuse("x"), x)

    def peer(self, line: _Line, arrays: Sequence[Any]) -> Work | None:
        return None


class _Tensors:
    def __init__(self, place: str) -> None:
        self._torch, self._place = importlib.import_module("torch"), place
        self.wait = functools.partial(self._torch.cuda.synchronize, place)

    def normal(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self._torch.randn(shape, device=self._place).mul(2).to(getattr(self._torch, dtype))

    def copy(self, x: Any) -> Work:
        return functools.partial(self._torch.empty_like(x).copy_, x)

    def peer(self, line: _Line, arrays: Sequence[Any]) -> Work | None:
        from rlxops_tools.bench.peers import with_inductor, with_torch

        function = (with_inductor if line.compiles else with_torch).function_for(line.case)
        return function and functools.partial(function, *arrays)


def torch_place(device: rx.DeviceRef) -> str | None:
    """PyTorch's name for the device, if it is installed and we share tensors with it there."""
    if device.kind not in (rx.Device.CUDA, rx.Device.ROCM) or not importlib.util.find_spec("torch"):
        return None
    from rlxops_tools.bench.peers import with_torch

    return with_torch.place_of(device)


def results(task: Task, known: Mapping[str, Result], size: int) -> Iterator[Result]:
    device = rx.resolve_device(task.device)
    library = _Tensors(place) if (place := torch_place(device)) else _OurArrays(device)
    normal = functools.lru_cache(8)(lambda shape, dtype, _: library.normal(shape, dtype))
    found = dict(known)
    for line in _lines(size):
        if line.name in known or (line.case.call == _TORCH and not place):
            continue
        arrays = [normal(shape, line.dtype, i) for i, shape in enumerate(line.case.shapes)]
        found[line.name] = Result(
            task.section, task.device, line.name, *_measured(library, line, arrays)
        )
        yield found[line.name]
        pools = [found.get(each.name) for each in _lines(size) if each.case.call == "pool"]
        ratios = [each.details.get("ratio") for each in pools if each]
        if _POOLS not in found and len(ratios) == len(pools) and all(ratios):
            mean = statistics.geometric_mean(filter(None, ratios))
            text = f"{mean:.2f} of PyTorch's speed (target {_POOL_TARGET})"
            status = PASSED if mean >= _POOL_TARGET else MISSED
            found[_POOLS] = Result(*task[:2], _POOLS, status, text, {"ratio": mean})
            yield found[_POOLS]


def _ours(case: Case, arrays: Sequence[Any]) -> Work:
    if case.call == _TORCH:
        return functools.partial(getattr(importlib.import_module(_TORCH), case.op), *arrays)
    return our_work(case, arrays)


def _listed(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def _bytes(arrays: Sequence[Any]) -> int:
    return sum(math.prod(each.shape) * each.dtype.itemsize for each in arrays)


def _measured(
    library: _OurArrays | _Tensors, line: _Line, arrays: Sequence[Any]
) -> tuple[str, str, dict[str, Any]]:
    ours = _ours(line.case, arrays)
    made, peer = _listed(ours()), library.peer(line, arrays)
    if peer and not all(map(_agree, made, _listed(peer()))):
        return FAILED, "its results are not PyTorch's", {}
    calls = _SMALL_CALLS if line.case.size < _ROW else _LARGE_CALLS

    def batch(work: Work) -> Callable[[], None]:
        def run() -> None:
            for _ in range(calls):
                work()
            library.wait()

        return run

    works = {"ours": ours, "peer": peer, "copy": library.copy(arrays[0]) if line.share else None}
    timings = race({name: batch(work) for name, work in works.items() if work}, _ROUNDS)
    figures = {"seconds": timings["ours"].seconds / calls}
    texts, verdicts = [f"{figures['seconds'] * 1e6:,.1f} µs"], []
    if line.share:
        moved = _bytes([*arrays, *made]) / (2 * _bytes(arrays[:1]))
        figures["share"] = moved * timings["copy"].seconds / timings["ours"].seconds
        texts.append(f"{figures['share']:.0%} of a copy's bandwidth (target {line.share:.0%})")
        verdicts.append(figures["share"] >= line.share)
    if peer:
        figures["ratio"] = timings["peer"].seconds / timings["ours"].seconds
        target = f" (target {line.ratio:.2f})" if line.ratio else ""
        name = "torch.compile" if line.compiles else "PyTorch"
        texts.append(f"{figures['ratio']:.2f} of {name}'s speed{target}")
        verdicts += [figures["ratio"] >= line.ratio] * bool(line.ratio)
    status = MISSED if not all(verdicts) else PASSED if verdicts and peer else MEASURED
    return status, ", ".join(texts), figures


def _agree(ours: Any, theirs: Any) -> bool:
    scale = theirs.float().abs().max()
    return bool(ours.shape == theirs.shape and (ours - theirs).abs().max() <= _TOLERANCE * scale)
