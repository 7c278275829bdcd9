"""Runs the passes of a bound program on arrays of the host."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops.base.dtypes import DType, name_of
from rlxops.base.totals import TOTAL, part_of
from rlxops.core import native
from rlxops.core.bound import Bound, Pass
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape
from rlxops.core.policy import CPU
from rlxops.errors import ExpressionError, OutOfMemoryError
from rlxops_backends.cpu.programs import program_for
from rlxops_codegen.program.limits import TooLargeError


class Executable:
    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        try:
            self._programs = [
                program_for(bound.work.namespace, each, bound.slots) for each in bound.passes
            ]
        except TooLargeError as error:
            raise ExpressionError(f"{bound.work.label} is too large for the CPU: {error}") from None

    @property
    def addresses(self) -> list[int] | None:
        """Of each pass's rlx_program, if running those is all that there is to do."""
        if any(each.reduction and each.reduction.part for each in self._bound.passes):
            return None
        return [int(native.library().ffi.cast("uintptr_t", each.struct)) for each in self._programs]

    @property
    def code(self) -> str | None:
        """For the dispatch report. None if the library has the whole call as a loop of its own."""
        states = [each.hot.is_compiled for each in self._programs if each.hot]
        return None if not states else "compiled" if any(states) else "interpreted"

    def run(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        bound, arrays = (
            self._bound,
            [a.storage if isinstance(a, DeviceArray) else a for a in (*inputs, *outs)],
        )
        for place, slot in enumerate(bound.results, len(inputs)):
            if arrays[place] is None:
                arrays[place] = _laid_out_like(
                    _models(bound, arrays[: len(inputs)], slot.shape), *slot
                )
        arrays += [empty(*slot) for slot in bound.temporaries]
        for each, program in zip(bound.passes, self._programs, strict=True):
            _run_pass(each, program.struct, arrays)
        return [
            out if out is not None else DeviceArray(a.shape, a.dtype, CPU, a) if stays else a
            for out, a in zip(outs, arrays[len(inputs) :], strict=False)
        ]


def _run_pass(each: Pass, program: Any, arrays: Sequence[Array]) -> None:
    library, first = native.library(), len(each.inputs)
    # Only axes of one element come or go, so these are views.
    views = [
        np.asarray(arrays[slot]).reshape(shape) for slot, shape in (*each.inputs, *each.outputs)
    ]
    target, part = views[first], each.reduction and each.reduction.part
    if part:
        views[first] = empty(target.shape, TOTAL)
    keep: list[Any] = []
    described = [describe(view, keep) for view in views]
    library.check(library.c.rlx_run(program, described, each.shape, len(each.shape)))
    if part:
        target[...] = part_of(views[first], part, target.dtype)


def describe(array: Array, keep: list[Any]) -> tuple[Any, ...]:
    """The fields of an rlx_array, valid while `array` and `keep` are."""
    library, ndim = native.library(), array.ndim
    keep.append(sizes := library.ffi.new("int64_t[]", array.shape + array.strides))
    data = library.ffi.cast("void *", array.__array_interface__["data"][0])
    return (
        data,
        library.codes[name_of(array.dtype)],
        not array.dtype.isnative,
        ndim,
        sizes,
        sizes + ndim,
    )


def _models(bound: Bound, inputs: Sequence[Any], shape: Shape) -> list[Array]:
    """The inputs whose layout a result may take: those of its shape, or what it is a pool of."""
    pooled = [each.shape for each in bound.passes if each.reduction and each.reduction.windows]
    arrays = [each for each in inputs if isinstance(each, np.ndarray) and each.ndim == len(shape)]
    return [each for each in arrays if each.shape in (shape, *pooled)]


def _laid_out_like(models: Sequence[Array], shape: Shape, dtype: DType) -> Array:
    if not models or models[0].flags.c_contiguous or not all(models[0].strides):
        return empty(shape, dtype)
    order = sorted(range(len(shape)), key=lambda axis: -abs(models[0].strides[axis]))
    return empty(tuple(shape[axis] for axis in order), dtype).transpose(np.argsort(order))


def empty(shape: Shape, dtype: DType) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if size >= native.POOLED_FROM_BYTES:
        return np.ndarray(shape, dtype, native.library().allocate(size))
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(f"cannot make an array of shape {shape}: {error}") from error
