"""What is timed. A group's cases share one summary."""

import enum
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import rlxops as rx
from rlxops.core.built_in import built_in
from rlxops_tools.bench import chains

SUITES = tuple(
    "activations backward binary binary-backward standard reduce pool fused rows".split()
)
ROW_OPS = ("softmax", "log_softmax", "layer_norm", "rms_norm", "cross_entropy", "argmax", "cumsum")
POINTWISE_OPS = ("logaddexp", *(op.value for op in rx.PredicateOp))
# Of both norms, since the libraries' defaults differ.
EPS = 1e-5

Shape = tuple[int, ...]

_ROW = 4096
_POOLS: tuple[tuple[Shape, Shape, int, int], ...] = (
    ((8, 64, 112, 112), (3, 3), 2, 1),
    ((8, 64, 112, 112), (2, 2), 2, 0),
    ((32, 128, 2048), (4,), 4, 0),
    ((4, 32, 16, 56, 56), (2, 2, 2), 2, 0),
)
_ROW_SHAPES = ((1, 768), (128, 768), (4096, 64), (8, 50257), (2048, 4096))
_SHIFT_COUNTS = 16
_PROBE = np.array([-1.5, 0.5], np.float32)
_INTO_DOMAIN: tuple[Callable[[Any], Any], ...] = (
    lambda x: x,
    lambda x: np.abs(x) + np.float32(1e-3),
    lambda x: np.tanh(x / 4),
    lambda x: np.abs(x) + np.float32(1.001),
)
_TORCH = ("PyTorch",)
_OF_FUSED = ("NumPy", "PyTorch", "Inductor", "numexpr", "JAX")


class Case(NamedTuple):
    group: str
    name: str
    call: str
    # Its name, or the text of a fused expression.
    op: str
    # Of each argument, dy included.
    shapes: tuple[Shape, ...]
    options: Mapping[str, Any] = {}
    # The others sit out.
    peers: tuple[str, ...] = ("NumPy", "PyTorch", "JAX", "ONNX")
    # In place of the run's.
    dtype: str | None = None
    # For each argument: what lays a dense array out as the case wants it.
    views: tuple[Callable[[Any], Any], ...] = ()
    is_on_one_thread: bool = False
    # Whether each contender writes to an output that it was given beforehand.
    has_out: bool = False
    shows_errors: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shapes[0])


def of_suite(suite: str, sizes: Sequence[int]) -> Iterator[Case]:
    """Only the activations are timed at each size. Other elementwise calls take the largest."""
    activations, large = [op.value for op in rx.Activation], max(sizes)
    match suite:
        case "activations":
            for size in sizes:
                group = f"activations, {size:,} elements"
                yield from (Case(group, op, "unary", op, ((size,),)) for op in activations)
        case "backward":
            group, shapes = f"backward, {large:,} elements", ((large,),) * 2
            yield from (Case(group, op, "unary_backward", op, shapes) for op in activations)
        case "binary":
            yield from _pairs("binary and compare", large, binary=rx.BinaryOp, compare=rx.CmpOp)
        case "binary-backward":
            yield from _pairs("binary backward", large, binary_backward=rx.BinaryOp)
        case "standard":
            yield from _standard(sizes)
        case "reduce":
            group = f"reductions of {_ROW} x {_ROW}"
            for op in (op.value for op in rx.ReduceOp):
                for name, axis in (("rows", 1), ("columns", 0), ("all", None)):
                    yield Case(group, f"{op} {name}", "reduce", op, ((_ROW, _ROW),), {"axis": axis})
        case "pool":
            for shape, kernel, stride, padding in _POOLS:
                options = {"kernel": kernel, "stride": stride, "padding": padding}
                for op in ("max", "mean"):
                    name = f"{op} {_crossed(shape)} {_crossed(kernel)}/{stride}"
                    yield Case("pools", name, "pool", op, (shape,), options)
        case "fused":
            yield from _fused("fused", large, chains.CHAINS)
            yield from _fused("fused with a reduction", large, chains.REDUCING)
        case "rows":
            yield from _row_ops("row ops", "row")
            yield from _row_ops("row ops, backward", "row_backward")
            yield from _fused_rows()


def _standard(sizes: Sequence[int]) -> Iterator[Case]:
    """What the Array API standard and PyTorch have beyond the activations and binary ops."""
    unary = [op.value for op in (*rx.ElementaryOp, *rx.UnitOp)]
    for size in sizes:
        group, shape = f"standard ops, {size:,} elements", (size,)
        yield from (Case(group, op, "unary", op, (shape,), peers=_TORCH) for op in unary)
        yield from (
            Case(group, op.value, "binary", op.value, (shape,) * 2, peers=_TORCH)
            for op in rx.PairOp
        )
        for op in POINTWISE_OPS:
            shapes = (shape,) * len(built_in().composites[op].operands)
            yield Case(group, op, "row", op, shapes, peers=_TORCH)
    group, shapes = f"standard ops, backward, {max(sizes):,} elements", ((max(sizes),),) * 2
    yield from (Case(group, op, "unary_backward", op, shapes, peers=_TORCH) for op in unary)


def _crossed(shape: Shape) -> str:
    return "x".join(map(str, shape))


def _in_rows(size: int) -> Shape:
    row = math.gcd(size, _ROW)
    return size // row, row


def shapes_of(chain: chains.Chain, shape: Shape) -> tuple[Shape, ...]:
    count = len(rx.fuse(chain.text).inputs)
    return tuple(shape[1:] if index in chain.rows else shape for index in range(count))


def _fused(title: str, size: int, named: Mapping[str, chains.Chain]) -> Iterator[Case]:
    for name, chain in named.items():
        shapes = shapes_of(chain, _in_rows(size))
        yield Case(
            f"{title}, {size:,} elements", name, "fused", chain.text, shapes, peers=_OF_FUSED
        )


def _row_ops(group: str, call: str) -> Iterator[Case]:
    for op, shape in itertools.product(ROW_OPS, _ROW_SHAPES):
        shapes: list[Shape] = [shape]
        result: Shape = shape
        options: dict[str, Any] = {"axis": -1}
        if op.endswith("_norm"):
            shapes += [shape[1:]] * (2 if op == "layer_norm" else 1)
            options = {"eps": EPS}
        elif op == "cross_entropy":
            shapes, result, options = [shape, shape[:1]], (), {}
        if call == "row_backward":
            if op == "argmax":
                continue
            shapes.append(result)
        yield Case(group, f"{op} {_crossed(shape)}", call, op, tuple(shapes), options)


def _fused_rows() -> Iterator[Case]:
    for (group, chain), shape in itertools.product(chains.WITH_ROWS.items(), _ROW_SHAPES):
        shapes = shapes_of(chain, shape)
        yield Case(group, _crossed(shape), "fused", chain.text, shapes, peers=("Inductor",))
    for shape in _ROW_SHAPES:
        shapes = (shape,) * len(chains.ADAMW_ARRAYS)
        yield Case(
            "an AdamW step", _crossed(shape), "adamw", chains.ADAMW, shapes, peers=("PyTorch",)
        )


def _pairs(title: str, size: int, **families: type[enum.Enum]) -> Iterator[Case]:
    shape = _in_rows(size)
    for kind, other in (("two arrays", shape), ("a row", shape[1:]), ("a scalar", ())):
        group = f"{title} with {kind}, {size:,} elements"
        for call, ops in families.items():
            shapes = (shape, other, shape) if call.endswith("backward") else (shape, other)
            yield from (Case(group, op.value, call, op.value, shapes) for op in ops)


@functools.lru_cache(maxsize=3)
def _normal(shape: Shape, seed: int) -> NDArray[np.float32]:
    try:
        values = np.random.default_rng(seed).standard_normal(shape, np.float32)
        # Libraries differ in the derivative that they give a kink.
        return np.where(values == 0, np.float32(1), values * 2)
    except (MemoryError, ValueError) as error:
        raise rx.OutOfMemoryError(f"cannot make an input of shape {shape}") from error


def inputs(case: Case, dtype: Any = np.float32) -> list[Any]:
    arrays = _values(case)
    if np.dtype(dtype).kind in "iu":
        arrays = [np.abs(array) * 8 for array in arrays]
    arrays = [a.astype(dtype, copy=False) if a.dtype.kind == "f" else a for a in arrays]
    return [view(a) for view, a in zip(case.views, arrays, strict=True)] if case.views else arrays


def _values(case: Case) -> list[NDArray[Any]]:
    """Normal, with a deviation of 2, but moved to where the op is defined and finite."""
    first, *others = (_normal(shape, seed) for seed, shape in enumerate(case.shapes))
    if case.call == "reduce" and case.op == "prod":
        # Any other long product overflows, or drifts in the peers' float32.
        return [np.copysign(np.float32(1), first)]
    if case.op == "cross_entropy":
        target = np.random.default_rng(1).integers(first.shape[-1], size=case.shapes[1])
        return [first, target, *others[1:]]
    if case.op == chains.MASKED_SOFTMAX.text:
        return [first, np.where(others[0] < -2, np.float32(-np.inf), np.float32(0))]
    if case.call == "adamw":
        return [first, *others[:-1], np.abs(others[-1])]
    if case.call in ("reduce", "pool", "fused", "row", "row_backward"):
        return [first, *others]
    second = [] if case.call.startswith("unary") else [np.float32(-1.5)]
    for move in _INTO_DOMAIN:
        if not np.isnan(getattr(rx, case.op)(move(_PROBE), *second, device="cpu")).any():
            first = move(first)
            break
    if case.op in ("shl", "shr"):
        others[0] = np.asarray(np.abs(others[0]) % _SHIFT_COUNTS)
    return [first, *others]
