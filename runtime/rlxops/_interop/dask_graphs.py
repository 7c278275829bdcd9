"""Binds a call on Dask arrays at once, and builds the graph that runs it block by block."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np

from rlxops._binding.bind import Binding, bind
from rlxops._binding.request import Request
from rlxops._interop import dask_tasks
from rlxops.base.device_names import DeviceLike, parse_request
from rlxops.base.dtypes import DType
from rlxops.core.bound import Bound, Pass, Reduction
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape, refuse_masked
from rlxops.errors import ArgumentError, DTypeError, MixedDevicesError, ShapeError
from rlxops_codegen.expr import rows

# The lengths of the blocks along one axis. An unknown one is NaN.
Chunks = tuple[Any, ...]

_FIND_SIZES = "call compute_chunk_sizes() first"


def build(
    request: Request,
    converted: Callable[[Mapping[str, Any]], list[Any]],
    operands: Mapping[str, Any],
    out: object,
    device: DeviceLike,
) -> list[Any]:
    if out is not None:
        raise ArgumentError(
            "out= does not go with Dask arrays, which are lazy; use dask.array.store"
        )
    # Only the workers need to have the device.
    parse_request(device)

    def graph(request: Request) -> list[Any]:
        return _graph(*_bound(lambda given: bind(request, converted(given)), operands), device)

    try:
        return graph(request)
    except _SplitRowsError:
        # With a pass for each total, those can be joined across chunks.
        try:
            return graph(request.with_rules(fuses_rows=False))
        except _SplitRowsError as error:
            raise ShapeError(str(error)) from None


class _SplitRowsError(Exception):
    pass


def _graph(bound: Bound, inputs: Sequence[Any], device: DeviceLike) -> list[Any]:
    arrays = dict(enumerate(inputs))
    for each in bound.passes:
        read = [_with_shape(arrays[slot], shape) for slot, shape in (*each.inputs, *each.unread)]
        is_gather = each.reduction and each.reduction.gather
        made = (_gathered if is_gather else _results)(bound, each, read, device)
        arrays |= {view.slot: array for view, array in zip(each.outputs, made, strict=True)}
    slots = enumerate(bound.results, bound.input_count)
    return [_with_shape(arrays[place], slot.shape) for place, slot in slots]


def _gathered(bound: Bound, each: Pass, arrays: Sequence[Any], device: DeviceLike) -> Iterator[Any]:
    """Its arrays share only the axes before the pooled ones."""
    assert each.reduction is not None
    task, [result] = dask_tasks.GatherTask(bound, each, device), each.outputs
    if not each.inputs:
        yield task()
        return
    first, arrays = len(each.shape) - len(each.reduction.windows), arrays[: len(each.inputs)]
    corners = [array[(..., *[0] * (array.ndim - first))] for array in arrays]
    lead, indices = [_common(corners, axis) for axis in range(-first, 0)], itertools.count(first)
    pairs = []
    for array in arrays:
        whole = [(length,) for length in array.shape[first:]]
        own = itertools.islice(indices, len(whole))
        pairs.append((_rechunked(array, [*lead, *whole]), (*range(first), *own)))
    made = list(itertools.islice(indices, len(result.shape) - first))
    yield da.blockwise(
        task,
        (*range(first), *made),
        *itertools.chain(*pairs),
        token=f"pool-{each.reduction.gather}",
        align_arrays=False,
        concatenate=True,
        new_axes=dict(zip(made, result.shape[first:], strict=True)),
        meta=np.empty((0,) * len(result.shape), bound.slots[result.slot].dtype),
    )


def _is_count(each: Pass) -> bool:
    """Whether all that it gives is the length of its rows."""
    return each.graph is not None and [
        each.graph.nodes[i].operation for i in each.graph.results
    ] == [rows.COUNT]


def _results(bound: Bound, each: Pass, arrays: Sequence[Any], device: DeviceLike) -> Iterator[Any]:
    reduction = each.reduction or Reduction("")
    chunks = [_common(arrays, axis) for axis in range(-len(each.shape), 0)]
    made = _pooled(each, len(reduction.windows), chunks) if reduction.windows else chunks
    taken = each.row_axes or ()
    if _is_count(each) and not math.isnan(sum(map(sum, chunks))):
        [view], length = each.outputs, math.prod(each.shape[axis] for axis in taken)
        cuts = tuple((1,) if axis in taken else along for axis, along in enumerate(chunks))
        yield da.full(view.shape, length, dtype=bound.slots[view.slot].dtype, chunks=cuts)
        return
    for axis in taken:
        if fault := _cut(chunks, axis, bound.work.label):
            raise _SplitRowsError(fault)
    is_split = any(len(chunks[axis]) > 1 for axis in reduction.axes)
    label, indices = (
        bound.work.op.name if bound.work.op else reduction.op or "fused",
        range(len(chunks)),
    )
    pairs = [
        (_rechunked(array, chunks), tuple(indices[len(chunks) - array.ndim :]))
        for array in arrays
        if _is_sent(array)
    ]
    constants = [None if _is_sent(array) else array for array in arrays]
    task = dask_tasks.Task(bound, each, constants, is_split, device)
    blocks = _blockwise(task, pairs, made, task.dtypes[0], label)
    for index, dtype in enumerate(task.dtypes):
        axes = dask_tasks.taken_axes(each, index)
        kept = [(1,) * len(along) if axis in axes else along for axis, along in enumerate(made)]
        pick = functools.partial(dask_tasks.pick, index)
        result = _blockwise(pick, [(blocks, tuple(indices))], kept, dtype, f"{label}-result")
        yield _joined(result, task, axes, label) if is_split and not index else result


def _bound(
    bound_to: Callable[[Mapping[str, Any]], tuple[Binding, list[Any]]], operands: Mapping[str, Any]
) -> tuple[Bound, list[Any]]:
    """Binds stand-ins that hold no data, and gives the real inputs."""
    lazy = {name: value for name, value in operands.items() if isinstance(value, da.Array)}
    known = {extent for value in operands.values() for extent in getattr(value, "shape", ())}
    unknown = next(extent for extent in itertools.count(101) if extent not in known)
    stand_ins = {name: _stand_in(array, name, unknown) for name, array in lazy.items()}
    try:
        binding, inputs = bound_to({**operands, **stand_ins})
    except ShapeError as error:
        if not any(unknown in array.shape for array in stand_ins.values()):
            raise
        note = f"{unknown} stands for a length that Dask does not know; {_FIND_SIZES}"
        raise type(error)(f"{error}. {note}") from None
    if held := [each.device for each in inputs if isinstance(each, DeviceArray)]:
        raise MixedDevicesError(f"this call has a Dask array and one on {held[0]}; use .numpy()")
    real = {id(stand_ins[name]): array for name, array in lazy.items()}
    return binding.dispatch.bound, [real.get(id(array), array) for array in inputs]


def _stand_in(array: Any, name: str, unknown: int) -> Array:
    block = da.utils.meta_from_array(array)
    refuse_masked(block, name)
    if not isinstance(block, np.ndarray | np.generic):
        raise DTypeError(f"{name} has blocks of {type(block).__name__}, not of NumPy arrays")
    shape = tuple(unknown if math.isnan(extent) else int(extent) for extent in array.shape)
    return np.broadcast_to(np.empty((), array.dtype), shape)


def _is_sent(array: Any) -> bool:
    """Whether a task gets it from the graph. A scalar is part of the task itself."""
    return isinstance(array, da.Array) or array.ndim > 0


def _common(arrays: Sequence[Any], axis: int) -> Chunks:
    """Chunks that cut wherever one of the arrays is cut. `axis` counts from the end."""
    spanning = [array for array in arrays if array.ndim >= -axis and array.shape[axis] != 1]
    cuts: list[Chunks] = [array.chunks[axis] for array in spanning if isinstance(array, da.Array)]
    if not cuts:
        return (spanning[0].shape[axis] if spanning else 1,)
    if any(math.isnan(array.shape[axis]) for array in spanning):
        if len(set(map(len, cuts))) > 1 or len(cuts) < len(spanning):
            raise ShapeError(f"chunks of unknown lengths do not line up; {_FIND_SIZES}")
        return cuts[0]
    if len(set(cuts)) == 1:
        return cuts[0]
    ends = sorted({0, *itertools.chain(*map(itertools.accumulate, cuts))})
    return tuple(end - start for start, end in itertools.pairwise(ends)) or (0,)


def _rechunked(array: Any, chunks: Sequence[Chunks]) -> Any:
    along = zip(array.shape, chunks[len(chunks) - array.ndim :], strict=True)
    own = [(1,) if extent == 1 else each for extent, each in along]
    if not isinstance(array, da.Array):
        return da.from_array(array, tuple(own))
    changes = {
        axis: each
        for axis, each in enumerate(own)
        if not math.isnan(array.shape[axis]) and each != array.chunks[axis]
    }
    if changes and 0 in array.shape:
        # Dask leaves the chunks of an empty array as they are.
        return da.empty(array.shape, dtype=array.dtype, chunks=tuple(own))
    return array.rechunk(changes) if changes else array


def _cut(chunks: Sequence[Chunks], axis: int, subject: str) -> str:
    """What is wrong, unless the axis is one chunk of a known length."""
    if math.isnan(sum(chunks[axis])):
        return f"{subject} needs the length of axis {axis}; {_FIND_SIZES}"
    if len(chunks[axis]) > 1:
        return (
            f"{subject} needs each axis that it covers in one chunk, but axis {axis} has "
            f"{len(chunks[axis])}; use x.rechunk({{{axis}: -1}})"
        )
    return ""


def _pooled(each: Pass, count: int, chunks: Sequence[Chunks]) -> list[Chunks]:
    first = len(chunks) - count
    for axis in range(first, len(chunks)):
        if fault := _cut(chunks, axis, "a pool"):
            raise ShapeError(fault)
    return [*chunks[:first], *((extent,) for extent in each.outputs[0].shape[first:])]


def _blockwise(
    function: Callable[..., Any],
    pairs: Sequence[tuple[Any, tuple[int, ...]]],
    chunks: Sequence[Chunks],
    dtype: DType,
    label: str,
) -> Any:
    return da.blockwise(
        function,
        tuple(range(len(chunks))),
        *itertools.chain(*pairs),
        token=label,
        align_arrays=False,
        adjust_chunks=dict(enumerate(chunks)),
        meta=np.empty((0,) * len(chunks), dtype),
    )


def _joined(parts: Any, task: dask_tasks.Task, axes: tuple[int, ...], label: str) -> Any:
    return da.reduction(
        parts,
        dask_tasks.unchanged,
        task.finish,
        combine=task.merge,
        axis=axes,
        keepdims=True,
        dtype=parts.dtype,
        name=f"{label}-total",
        concatenate=False,
        meta=np.empty((0,) * parts.ndim, parts.dtype),
    )


def _with_shape(array: Any, shape: Shape) -> Any:
    """Only axes of one element come or go, so this works where Dask's reshape lacks the lengths."""
    if [extent == 1 for extent in array.shape] == [extent == 1 for extent in shape]:
        return array
    squeezed = array[(*(0 if extent == 1 else slice(None) for extent in array.shape), ...)]
    return squeezed[(*(None if extent == 1 else slice(None) for extent in shape), ...)]
