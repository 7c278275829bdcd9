"""Plans the launches of an elementwise kernel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rlxops._gpu import boxes
from rlxops._gpu.boxes import Walk
from rlxops._gpu.kernels import MAP_AXES, Kernel, dtype_code
from rlxops._gpu.storage import Storage
from rlxops._operands import Array, Shape

if TYPE_CHECKING:
    from rlxops._gpu.session import Session


class Input(NamedTuple):
    shape: Shape
    # A scalar from the host travels with the arguments, so that nothing waits for a copy.
    values: Storage | Array


def run(
    session: "Session",
    kernel: Kernel,
    inputs: Sequence[Input],
    params: Sequence[float],
    shape: Shape,
    result: Storage,
) -> None:
    extents, strides = _merged(shape, [each.shape for each in inputs])
    constants, stored = _params(kernel, params), {}
    for index, (each, its_strides) in enumerate(zip(inputs, strides, strict=True)):
        name = f"input_{index}"
        constants[f"{name}_dtype"] = dtype_code(each.values.dtype)
        if isinstance(each.values, Storage):
            stored[name] = each.values, Walk(its_strides, each.values.segment)
        else:
            constants |= {f"{name}_is_immediate": 1, **_words(name, each.values)}
    dense = Walk(boxes.dense_strides(extents), result.segment)
    walks = [dense, *(walk for _, walk in stored.values())]
    for box in boxes.split(extents, walks, session.most_results, MAP_AXES):
        # The kernel counts axes from the innermost.
        axes = [axis for axis in reversed(range(len(extents))) if box.extents[axis] > 1]
        values = constants | {f"extent_{i}": box.extents[axis] for i, axis in enumerate(axes)}
        values["axes"], blocks = len(axes), {}
        for name, (storage, walk) in stored.items():
            segment, offset = divmod(walk.offset(box.starts), storage.segment)
            blocks[name], values[f"{name}_offset"] = storage.blocks[segment], storage.lead + offset
            values |= {f"{name}_stride_{i}": walk.strides[axis] for i, axis in enumerate(axes)}
        session.launch(kernel, values, blocks, result, dense.offset(box.starts), box.size)


def _params(kernel: Kernel, params: Sequence[float]) -> dict[str, int]:
    words: dict[str, int] = {}
    for index, param in enumerate(params if kernel.params else ()):
        with np.errstate(over="ignore"):
            value = np.asarray(param, np.float64 if kernel.element == "f64" else np.float32)
        words |= _words(f"param_{index}", value)
    return words


def _words(name: str, scalar: Array) -> dict[str, int]:
    bits = int.from_bytes(scalar.tobytes(), "little")
    return {f"{name}_low_word": bits, f"{name}_high_word": bits >> 32}


def _merged(shape: Shape, shapes: Sequence[Shape]) -> tuple[list[int], list[list[int]]]:
    """The fewest axes that walk the same elements, and each input's strides along them."""
    padded = [(1,) * (len(shape) - len(each)) + each for each in shapes]
    extents: list[int] = []
    moves: list[list[bool]] = []
    for axis, extent in enumerate(shape):
        pattern = [each[axis] != 1 for each in padded]
        if moves and pattern == moves[-1]:
            extents[-1] *= extent
        elif extent != 1:
            extents.append(extent)
            moves.append(pattern)
    if not extents:
        return [1], [[0] for _ in shapes]
    strides = []
    for its_moves in zip(*moves, strict=True):
        own = [extent if moved else 1 for extent, moved in zip(extents, its_moves, strict=True)]
        steps = zip(boxes.dense_strides(own), its_moves, strict=True)
        strides.append([stride * moved for stride, moved in steps])
    return extents, strides
