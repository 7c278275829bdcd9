"""The shapes that a reduce or pool kernel is tried on, as far as it is told of each part."""

import math
from collections.abc import Iterator

from rlxops.errors import ArgumentError
from rlxops_tools.verify.oracle import folds
from rlxops_tools.verify.oracle.folds import Groups, Window
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels.model import POOL_AXES, WINDOW_PARTS, UserKernel
from rlxops_tools.verify.user_kernels.slots import round_up

Shape = dict[str, int]

# Outer, length and inner. The first is also that of the special values.
_REDUCTIONS = ((5, 5, 2), (7, 33, 3), (3, 1031, 1), (53, 2, 5), (2, 257, 2), (4, 1, 3))
# N, C, and for each axis its length, kernel, stride, padding and dilation.
_POOLS = (
    (2, 3, ((4, 2, 2, 0, 1), (6, 2, 2, 0, 1), (8, 2, 2, 0, 1))),
    (1, 2, ((5, 3, 2, 1, 1), (9, 3, 2, 1, 1), (18, 3, 2, 1, 1))),
    (2, 1, ((3, 1, 1, 0, 1), (7, 2, 1, 1, 1), (11, 3, 2, 0, 1))),
    (1, 3, ((5, 2, 1, 0, 2), (10, 3, 3, 1, 1), (13, 2, 1, 0, 2))),
    (3, 2, ((4, 2, 3, 1, 1), (19, 5, 2, 0, 2), (23, 4, 3, 2, 1))),
    (1, 1, ((4, 2, 1, 1, 2), (7, 3, 2, 1, 3), (9, 3, 1, 1, 2))),
)


def shapes(kernel: UserKernel) -> list[Shape]:
    return list(_reductions(kernel) if kernel.call == "reduce" else _pools(kernel))


def _reductions(kernel: UserKernel) -> Iterator[Shape]:
    names, longest = kernel.names, kernel.max_length // kernel.multiple * kernel.multiple
    has_outer = bool(names & {"outer", "results"}) or {"size", "length"} <= names
    for outer, length, inner in _REDUCTIONS:
        # Either way, one shape has more results than a usual work group has invocations.
        outer, inner = (outer, inner) if "inner" in names else (outer * inner, 1)
        yield {
            "outer": outer if has_outer else 1,
            "length": min(round_up(length, kernel.multiple), longest),
            "inner": inner,
            **kernel.fixed,
        }


def _pools(kernel: UserKernel) -> Iterator[Shape]:
    names, fixed = kernel.names | set(kernel.fixed), kernel.fixed
    has_planes = bool(names & {"planes", "results"})
    for n, c, axes in _POOLS:
        shape = {
            "n": fixed.get("n", n if has_planes or "n" in names else 1),
            "c": fixed.get("c", c if "planes" in names or "c" in names else 1),
        }
        shape["planes"] = shape["n"] * shape["c"]
        for axis, (length, *window) in zip(POOL_AXES, axes, strict=True):
            is_there = axis == POOL_AXES[-1] or axis in names
            for index, part in enumerate(WINDOW_PARTS):
                own = f"{part}_{axis}"
                value = {"stride": shape.get(f"kernel_{axis}", 1), "pad": 0}.get(part, 1)
                if is_there and own in names:
                    value = fixed.get(own, window[index])
                elif is_there and part in names:
                    # One value for all axes.
                    value = fixed.get(part, axes[-1][index + 1])
                if part == "pad" and not fixed.keys() & {own, part}:
                    value = min(value, shape[f"kernel_{axis}"] // 2)
                shape[own] = shape[part] = value
            span = (shape["kernel"] - 1) * shape["dilation"] + 1
            shape[axis] = fixed.get(axis, max(length, span + 1) if is_there else 1)
            if shape[axis] + 2 * shape["pad"] < span:
                shape[axis] = 0
        if all(shape[axis] for axis in POOL_AXES):
            yield shape


def grouped(kernel: UserKernel, shape: Shape, x: Array, count_include_pad: bool) -> Groups:
    """What each result combines, in the order of the output. Fills in a pool's output sizes."""
    if kernel.call == "reduce":
        found = folds.along_axes(x.reshape(shape["outer"], shape["length"], shape["inner"]), (1,))
    else:
        n, c, *lengths = (shape[name] for name in ("n", "c", *POOL_AXES))
        is_last = kernel.channels_last
        x = x.reshape(n, *lengths, c).transpose(0, 4, 1, 2, 3) if is_last else x
        windows = [_window(shape, axis) for axis in POOL_AXES]
        found = folds.in_windows(
            x.reshape(n, c, *lengths), windows, kernel.ceil_mode, count_include_pad
        )
        shape.update(zip((f"out_{a}" for a in POOL_AXES), found.counts.shape[2:], strict=True))
        if not found.present.any(axis=-1).all():
            raise ArgumentError("with the 'fixed' sizes, a window holds nothing but padding")
        if is_last:
            found = Groups(*(part.transpose(0, 2, 3, 4, 1, *range(5, part.ndim)) for part in found))
    rows = (found.counts.size, -1)
    return Groups(found.values.reshape(rows), found.present.reshape(rows), found.counts.ravel())


def _window(shape: Shape, axis: str) -> Window:
    kernel, stride, pad, dilation = (shape[f"{part}_{axis}"] for part in WINDOW_PARTS)
    return Window(kernel, stride, (pad, pad), dilation)


def sizes(kernel: UserKernel, shape: Shape) -> tuple[int, int]:
    """The elements of the input, and those that one result combines."""
    if kernel.call == "reduce":
        return math.prod(shape.values()), shape["length"]
    elements = math.prod(shape[name] for name in ("planes", *POOL_AXES))
    return elements, math.prod(shape[f"kernel_{axis}"] for axis in POOL_AXES)
