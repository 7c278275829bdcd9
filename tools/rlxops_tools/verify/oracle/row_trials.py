"""The calls that a row op or a pointwise op is tried with."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rlxops_codegen.model import Composite, Kind, Role
from rlxops_tools.verify.oracle import formats, hard_rows, inputs
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.hard_rows import ORDINARY

Shape = tuple[int, ...]


class Layout(NamedTuple):
    shape: Shape
    # Those of a row.
    axes: Shape
    # Whether the arrays lie in memory in the other order, reversed and with gaps.
    is_strided: bool = False

    @property
    def row_shape(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def kept(self) -> Shape:
        return tuple(extent for axis, extent in enumerate(self.shape) if axis not in self.axes)

    @property
    def lines(self) -> tuple[int, int]:
        """The number of rows, and their length."""
        return math.prod(self.kept), math.prod(self.row_shape)

    def spread(self, lines: Array) -> Array:
        last = range(len(self.kept), len(self.shape))
        return np.moveaxis(lines.reshape(self.kept + self.row_shape), last, self.axes)

    def stored(self, array: Array) -> Array:
        if not (self.is_strided and array.ndim):
            return array.copy(order="C")
        block = np.zeros((*array.shape[:0:-1], 2 * array.shape[0]), array.dtype)
        view = block[::-1][..., ::2].T
        view[...] = array
        return view


def _last(count: int, length: int) -> Layout:
    return Layout((count, length), (1,))


_HARD = _last(20, 19)
# The last is longer than the 65,535 loop trips that some drivers allow.
LONG_ROWS = (_last(20, 1025), _last(3, 70_001))
OTHER_LAYOUTS = (
    _last(20, 1),
    Layout((257, 20), (0,)),
    _last(300, 3),
    Layout((20, 33), (1,), is_strided=True),
    _last(20, 64),
    Layout((3, 65, 7), (1,)),
    _last(20, 2),
    Layout((4, 9, 17), (0, 2)),
    _last(20, 257),
    Layout((5, 31), (0, 1), is_strided=True),
)


@dataclass(frozen=True)
class Trial:
    """Each array has a row on each line. One that is broadcast has one line or one column."""

    op: Composite
    dtype: str
    layout: Layout
    # Those that are left out are absent.
    operands: dict[str, Array]
    # In float64, with values that every float has.
    dy: Array
    # What each row of the first operand is like.
    kinds: Sequence[str] = ()
    params: dict[str, float] = field(default_factory=dict)
    # The `dtype` of an op that converts, or the `reduction` of a loss.
    options: dict[str, str] = field(default_factory=dict)

    @property
    def reduction(self) -> str:
        return self.options.get("reduction", "none")

    @property
    def keywords(self) -> dict[str, Any]:
        axes = self.layout.axes
        axis = axes[0] if len(axes) == 1 else axes if self.layout.kept else None
        return {
            **({"axis": axis} if "axis" in self.op.options else {}),
            **self.params,
            **self.options,
        }

    def as_operand(self, name: str, lines: Array) -> Array:
        """In the shape that the call takes."""
        [role] = [each.role for each in self.op.operands if each.name == name]
        if role in (Role.WEIGHT, Role.INDEX):
            return lines.reshape(self.layout.kept if role is Role.INDEX else self.layout.row_shape)
        return lines if self.op.kind is Kind.POINTWISE else self.layout.spread(lines)

    def as_result(self, lines: Array) -> Array:
        if self.reduction != "none":
            return lines.reshape(())
        return lines.reshape(self.layout.kept) if self.op.is_total else self.layout.spread(lines)

    def arrays(self) -> dict[str, Array]:
        shaped = {name: self.as_operand(name, lines) for name, lines in self.operands.items()}
        return {name: self.layout.stored(array) for name, array in shaped.items()}

    def without_subnormals(self) -> "Trial":
        """For a shader, which may read those of float32 as zero."""
        if self.dtype not in formats.FLOATS or self.dtype == "float64":
            return self
        least = np.finfo(np.float32).smallest_normal

        def flushed(lines: Array) -> Array:
            return np.where(np.abs(formats.widened(lines)) < least, lines * 0, lines)

        floats = (each.name for each in self.op.operands if each.role.has_gradient)
        given = {n: flushed(self.operands[n]) for n in floats if n in self.operands}
        return replace(
            self, operands=self.operands | {n: a.astype(self.dtype) for n, a in given.items()}
        )


class Maker(NamedTuple):
    op: Composite
    dtype: str
    generator: np.random.Generator

    def usual(self) -> Iterator[Trial]:
        """These have one shape, so that a device needs one kernel for them."""
        if self.op.kind is Kind.POINTWISE:
            yield self._pointwise()
            return
        yield (hard := self.in_layout(_HARD))
        if self.dtype in formats.FLOATS:
            yield self.of_rows(
                _HARD, hard_rows.not_finite(self.generator, self.dtype, _HARD.lines[1])
            )
        if self.op.params:
            other = {
                n: v + 101 if isinstance(v, int) else 0.75 * v + 0.125 for n, v in self.op.params
            }
            yield replace(self.in_layout(_HARD), params=other)
        # With an eps of 0, tiny rows count.
        if zeros := {name: 0.0 for name, value in self.op.params if 0 < value < 0.01}:
            yield replace(hard, params=zeros)

    def others(self) -> Iterator[Trial]:
        """Each of these may need a kernel of its own."""
        op = self.op
        if op.kind is Kind.POINTWISE:
            yield self._broadcast()
            for dtype in formats.NAMES if op.converts else ():
                yield replace(self._pointwise(), options={"dtype": dtype})
        if any(each.default for each in op.operands):
            whole = next(self.usual())
            needed = {
                each.name: whole.operands[each.name] for each in op.operands if not each.default
            }
            yield replace(whole, operands=needed)
        for reduction in ("mean", "sum") if op.counts else ():
            rows = {ORDINARY: inputs.moderate(self.generator, self.dtype, _HARD.lines[1])}
            trial = self.of_rows(_HARD, rows)
            yield replace(trial, dy=trial.dy[:1], options={"reduction": reduction})

    def takes(self, layout: Layout) -> bool:
        if "axis" not in self.op.options:
            return layout.axes == (len(layout.shape) - 1,)
        return len(layout.axes) == 1 or not self.op.has_one_axis

    def in_layout(self, layout: Layout) -> Trial:
        return self.of_rows(layout, hard_rows.finite(self.generator, self.dtype, layout.lines[1]))

    def of_rows(self, layout: Layout, rows: dict[str, Array]) -> Trial:
        op, (count, length) = self.op, layout.lines
        kinds = list(itertools.islice(itertools.cycle(rows), count))
        shapes = {Role.WEIGHT: (1, length), Role.INDEX: (count, 1)}
        operands = {
            each.name: self.moderate(each.role, shapes.get(each.role, layout.lines), length)
            for each in op.operands
        }
        if op.operands[0].role.has_gradient:
            operands[op.operands[0].name] = np.stack([rows[kind] for kind in kinds])
        dy = self._upstream((count, 1 if op.is_total else length))
        options = {"reduction": "none"} if op.counts else {}
        return Trial(op, self.dtype, layout, operands, dy, kinds, {}, options)

    def moderate(self, role: Role, shape: Shape, length: int = 0) -> Array:
        if role is Role.INDEX:
            return self.generator.integers(0, length, shape).astype(np.int32)
        dtype = "bool" if role is Role.BOOL else self.dtype
        return inputs.moderate(self.generator, dtype, math.prod(shape)).reshape(shape)

    def _upstream(self, shape: Shape) -> Array:
        sizes = self.generator.integers(8, 17, shape)
        return np.asarray(sizes / self.generator.choice([-16, 16], shape))

    def _pointwise(self) -> Trial:
        lines = hard_rows.elements(self.generator, self.dtype, len(self.op.operands))[:, None]
        operands = {
            each.name: line if each.role.has_gradient else self.moderate(each.role, line.shape)
            for each, line in zip(self.op.operands, lines, strict=True)
        }
        return self._of_elements(_last(*lines[0].shape), operands)

    def _broadcast(self) -> Trial:
        layout = Layout((5, 37), (1,), is_strided=True)
        shapes = itertools.chain([layout.shape], itertools.cycle([(1, 37), (5, 1)]))
        operands = {each.name: self.moderate(each.role, next(shapes)) for each in self.op.operands}
        return self._of_elements(layout, operands)

    def _of_elements(self, layout: Layout, operands: dict[str, Array]) -> Trial:
        other = "float16" if self.dtype == "float32" else "float32"
        options = {"dtype": other} if self.op.converts else {}
        return Trial(
            self.op, self.dtype, layout, operands, self._upstream(layout.shape), options=options
        )
