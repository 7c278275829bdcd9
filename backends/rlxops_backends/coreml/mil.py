"""The table for MIL, Core ML's language. It has no bit casts, so ops come from their formulas."""

import contextlib
import functools
import io
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from rlxops.backend import require
from rlxops.base.dtypes import DType, name_of
from rlxops.core.bound import Slot
from rlxops.core.operands import Array, Shape
from rlxops_backends.graphs.library import Library
from rlxops_backends.graphs.session import Function

_NAMES = """add:add sub:sub mul:mul div:real_div abs:abs sqrt:sqrt floor:floor ceil:ceil eq:equal
    ne:not_equal lt:less le:less_equal gt:greater ge:greater_equal both:logical_and
    either:logical_or not:logical_not exp:exp tanh:tanh sin:sin cos:cos tan:tan atan:atan erf:erf
    pow:pow asin:asin acos:acos sinh:sinh cosh:cosh"""
# No uint32 array comes in, so that type only ever holds truths.
_TYPES = {"float16": "fp16", "float32": "fp32", "int32": "int32", "uint32": "int32", "bool": "bool"}


@functools.cache
def tools() -> Any:
    # Its import warns of each library that it could convert from, and of what only macOS has.
    logger = logging.getLogger("coremltools")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        return require("coremltools", "ane")
    finally:
        logger.setLevel(level)


def builder() -> Any:
    return tools().converters.mil.Builder


def library() -> Library:
    mb = builder()

    def positional(op: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args: op(**dict(zip("xy", args, strict=False)))

    def constant(array: Array) -> Any:
        """coremltools mishandles scalars, so every value has an axis."""
        if array.dtype == np.uint32:
            array = np.minimum(array, 2**31 - 1).astype(np.int32)
        return mb.const(val=np.atleast_1d(array))

    def convert(x: Any, dtype: DType) -> Any:
        return mb.cast(x=x, dtype=_TYPES[name_of(dtype)])

    def reshape(x: Any, shape: Shape) -> Any:
        shape = tuple(shape) or (1,)
        return x if tuple(x.shape) == shape else mb.reshape(x=x, shape=shape)

    def broadcast(x: Any, shape: Shape) -> Any:
        shape = shape or (1,)
        padded = (1,) * (len(shape) - len(x.shape)) + tuple(x.shape)
        repeats = [wanted // own for wanted, own in zip(shape, padded, strict=True)]
        return (
            mb.tile(x=reshape(x, padded), reps=repeats)
            if math.prod(repeats) > 1
            else reshape(x, padded)
        )

    def sliced(x: Any, at: range) -> Any:
        if at.step < 0:
            return mb.reverse(x=x, axes=[1])
        ends = [x.shape[0], at.stop, x.shape[2]]
        return mb.slice_by_index(x=x, begin=[0, at.start, 0], end=ends, stride=[1, at.step, 1])

    def nearest(x: Any) -> Any:
        """MIL does not say where its own `round` takes a tie."""
        rounded, halved = mb.round(x=x), mb.mul(x=mb.round(x=mb.mul(x=x, y=0.5)), y=2.0)
        is_tie = mb.equal(x=mb.abs(x=mb.sub(x=rounded, y=x)), y=0.5)
        return mb.select(cond=is_tie, a=halved, b=rounded)

    def chosen(condition: Any, a: Any, b: Any) -> Any:
        """coremltools leaves the condition out of the result's shape."""
        shape = np.broadcast_shapes(condition.shape, a.shape, b.shape)
        is_whole = shape == np.broadcast_shapes(a.shape, b.shape)
        return mb.select(cond=condition, a=a if is_whole else broadcast(a, shape), b=b)

    pairs = (pair.split(":") for pair in _NAMES.split())
    ops = {ours: positional(getattr(mb, theirs)) for ours, theirs in pairs}
    ops |= {
        "neg": lambda x: mb.mul(x=x, y=-1.0),
        "log": lambda x: mb.log(x=x, epsilon=0.0),
        "round": nearest,
        "rounded": lambda x: x,
        "select": chosen,
    }
    return Library(
        "MIL",
        ops,
        constant=constant,
        convert=convert,
        bitcast=None,
        reshape=reshape,
        broadcast=broadcast,
        transpose=lambda x, order: mb.transpose(x=x, perm=list(order)),
        slice=sliced,
        concatenate=lambda parts: mb.concat(values=list(parts), axis=1),
        take=lambda x, places: mb.gather(x=x, indices=places, axis=0),
    )


def as_fed(array: Array) -> Array:
    """A model takes no truths, and nothing without an axis."""
    return np.ascontiguousarray(
        array, np.int32 if array.dtype.kind in "biu" else array.dtype
    ).ravel()


def target() -> Any:
    return tools().target.macOS14


def flat_results(function: Function, fed: Iterable[Any], forms: Sequence[Slot]) -> list[Any]:
    """Of values that are as `as_fed` gives them. The results have that form too."""
    table, truth = library(), tools().converters.mil.mil.types.bool
    given = zip(fed, forms, strict=True)
    results = function(*(table.convert(table.reshape(x, s), dtype) for x, (s, dtype) in given))
    flat = [table.reshape(each, (math.prod(each.shape),)) for each in results]
    return [builder().cast(x=x, dtype="int32") if x.dtype == truth else x for x in flat]


def model_of(function: Function, forms: Sequence[Slot]) -> Any:
    ct, mb = tools(), builder()
    language, inputs = ct.converters.mil.mil, {}
    for index, (shape, dtype) in enumerate(forms):
        type = getattr(language.types, _TYPES[name_of(as_fed(np.zeros(1, dtype)).dtype)])
        inputs[f"input_{index}"] = mb.placeholder((math.prod(shape),), type)
    # coremltools works out what follows from constants alone.
    with language.Function(inputs, opset_version=target()) as main, np.errstate(all="ignore"):
        results = enumerate(flat_results(function, main.inputs.values(), forms))
        main.set_outputs([mb.identity(x=each, name=f"output_{index}") for index, each in results])
    program = language.Program()
    program.add_function("main", main)
    # In float16 throughout, the formulas would lose their bounds. Core ML's passes fuse patterns
    # into ops that round in other ways.
    with contextlib.redirect_stderr(io.StringIO()):  # Its progress bars.
        return ct.convert(
            program,
            minimum_deployment_target=target(),
            compute_precision=ct.precision.FLOAT32,
            compute_units=ct.ComputeUnit.CPU_AND_NE,
            pass_pipeline=ct.PassPipeline.CLEANUP,
        )
