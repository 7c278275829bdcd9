"""The cases beyond dense float32 with new outputs: other dtypes, layouts, own ops and libraries."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import Case, Shape

SUITES = ("float64", "dtypes", "layouts", "own", "libraries", "preallocated")

_SIDE = 224
_SIZE = _SIDE * _SIDE
_EAGER = ("NumPy", "PyTorch")
_IMAGES = (4, 64, 14, 14)
_WIDE = "exp log tanh sin silu gelu sigmoid erf atan softplus".split()
_NARROW = {
    "bfloat16": "add mul relu exp gelu lt sum",
    "float16": "add mul relu exp gelu lt sum",
    "uint8": "add max lt sum",
    "int16": "add mul",
    "int32": "add mul relu max lt sum",
    "int64": "add mul sum",
}
_IN_LIBRARIES = "exp log tanh sin cos tan atan erf".split()
_CALLS = {
    op.value: call
    for call, family in (("unary", rx.Activation), ("binary", rx.BinaryOp), ("compare", rx.CmpOp))
    for op in family
} | {"sum": "reduce"}

View = Callable[[Any], Any]


def of_suite(suite: str, sizes: Sequence[int]) -> Iterator[Case]:
    if suite == "preallocated":
        group = f"activations into a given output, {max(sizes):,} elements"
        for op in (op.value for op in rx.Activation):
            yield Case(group, op, "unary", op, ((max(sizes),),), has_out=True)
        return
    made = {
        "float64": _float64,
        "dtypes": _dtypes,
        "layouts": _layouts,
        "own": _own,
        "libraries": _libraries,
    }[suite]()
    for case in made:
        group = f"{case.group}, about {_SIZE:,} elements, one thread"
        yield case._replace(group=group, is_on_one_thread=True)


def _float64() -> Iterator[Case]:
    for op in [*_WIDE, "pow"]:
        shapes = ((_SIZE,),) * (1 + (op == "pow"))
        yield Case("float64", op, _CALLS[op], op, shapes, peers=_EAGER, dtype="float64")


def _dtypes() -> Iterator[Case]:
    for dtype, ops in _NARROW.items():
        for op in ops.split():
            call = _CALLS[op]
            shapes = ((_SIDE, _SIDE),) * (1 if call in ("unary", "reduce") else 2)
            options = {"axis": 1} if call == "reduce" else {}
            group, name = "16-bit floats and integers", f"{dtype} {op}"
            yield Case(group, name, call, op, shapes, options, peers=_EAGER, dtype=dtype)


def _channels_last(array: Any) -> Any:
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


def _layout(name: str, op: str, *inputs: Shape | tuple[Shape, View], **options: Any) -> Case:
    pairs: list[Any] = [each if callable(each[-1]) else (each, np.asarray) for each in inputs]
    shapes, views = zip(*pairs, strict=True)
    call = "pool" if "kernel" in options else _CALLS[op]
    return Case("layouts", name, call, op, shapes, options, peers=_EAGER, views=views)


def _layouts() -> Iterator[Case]:
    square, images = (_SIDE, _SIDE), (_IMAGES, _channels_last)
    turned = (square, np.transpose)
    alternate = ((_SIDE, 2 * _SIDE), lambda x: x[:, ::2])
    narrow = ((_SIZE // 32, 64), lambda x: x[:, :32])
    for width in (3, 16):
        yield _layout(f"bias on an axis of {width}", "add", (_SIZE // width, width), (width,))
    yield _layout("a factor for rows of 4", "mul", (_SIZE // 4, 4), (_SIZE // 4, 1))
    yield _layout("bias on channels", "add", _IMAGES, (_IMAGES[1], 1, 1))
    yield _layout("bias, channels last", "add", images, (_IMAGES[1], 1, 1))
    yield _layout("both transposed", "add", turned, turned)
    yield _layout("one transposed", "add", square, turned)
    for op, (name, view) in itertools.product(
        ("relu", "exp"), (("every other column", alternate), ("32 of 64 columns", narrow))
    ):
        yield _layout(f"{op} of {name}", op, view)
    for width in (3, 8, 16, 64):
        yield _layout(f"sums of rows of {width}", "sum", (_SIZE // width, width), axis=1)
    yield _layout("sums of 8 columns", "sum", (_SIZE // 8, 8), axis=0)
    yield _layout("a sum in the cache", "sum", square, axis=None)
    for op, (kernel, padding) in itertools.product(("max", "mean"), ((2, 0), (3, 1))):
        window = {"kernel": (kernel, kernel), "stride": 2, "padding": padding}
        yield _layout(f"{op} pool {kernel}, channels last", op, images, **window)
    yield _layout("pow(x, 2)", "pow", square, ((1,), lambda _: 2))
    yield _layout("exp of a mask", "exp", (square, lambda x: np.where(x < 1, -np.inf, x)))


def _own() -> Iterator[Case]:
    for name, chain in (chains.CHAINS | chains.OWN).items():
        count = len(rx.fuse(chain.text).inputs)
        shapes = tuple((_SIDE,) * (1 if i in chain.rows else 2) for i in range(count))
        peers = ("Inductor", "JAX", "built-in")
        yield Case("fused and own ops", name, "fused", chain.text, shapes, peers=peers)


def _libraries() -> Iterator[Case]:
    group, peers = "against vector libraries", ("MKL", "MKL LA", "libmvec", "ONNX", *_EAGER)
    for op in _IN_LIBRARIES:
        case = Case(group, op, "unary", op, ((_SIZE,),), peers=peers, dtype="float32")
        yield case._replace(has_out=True, shows_errors=True)
