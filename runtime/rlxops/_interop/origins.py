"""Follows the axes of aligned inputs through a program, to see which labels its result has."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rlxops._binding.axes import axes_of
from rlxops._binding.shapes import Shapes
from rlxops.core.operands import Shape
from rlxops.errors import ShapeError
from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Expr, Prim
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.program.graph import ROW_OPERATIONS
from rlxops_codegen.program.nodes import HELD, PLACED, SQUEEZED, UNSQUEEZED, Pool, Reduce
from rlxops_codegen.program.program import Program


class Origin(NamedTuple):
    # Of the aligned inputs, counted from the end.
    axis: int
    # False once the axis is reduced or pooled, and where an input only broadcasts along it.
    has_labels: bool = True


# For each axis of a value. None is for one that has not met a labelled one.
Axes = tuple[Origin | None, ...]


class Fold(NamedTuple):
    """A total, a scan, a place or a pool: what joins the elements along some axes."""

    # The inputs that its elements are made from.
    inputs: frozenset[str]
    axes: Axes
    # Which of those it takes, and how the program says so.
    taken: tuple[int, ...]
    axis: rows.Axis


def _is_fold(node: Prim) -> bool:
    return isinstance(node, Reduce | Pool) or node.name in ROW_OPERATIONS


def _inputs_behind(program: Program, atom: Expr) -> frozenset[str]:
    seen, pending = set[str](), set(program.sources.of(atom))
    while pending:
        seen.add(name := pending.pop())
        if name in program.reshaping:
            pending |= program.sources.of(program.reshaping[name].args[0]) - seen
    return _named(program, seen)


def _named(program: Program, sources: Container[str]) -> frozenset[str]:
    pairs = zip(program.names, program.inputs, strict=True)
    return frozenset(name for name, each in pairs if each.name in sources)


def taken_axes(program: Program, shapes: Shapes) -> Iterator[tuple[Prim, tuple[int, ...]]]:
    """Each fold, with the axes of its first operand that it takes."""
    for name, node in program.reshaping.items():
        if _is_fold(node):
            ndim, reduction = len(shapes.of(node.args[0])), shapes.reduction(name)
            pooled = range(ndim - len(reduction.windows), ndim) if reduction else ()
            yield node, shapes.row_axes(name) or tuple(pooled)


class Roles:
    """What a program does with each input, as far as that decides how it is aligned."""

    def __init__(self, program: Program | None) -> None:
        """Without a program, they are aligned as for an elementwise call."""
        self.program = program
        # Weights and targets, which a row op lays along its rows or across them.
        self.views: dict[str, Row] = {}
        # The inputs that make up rows. The others follow their order.
        self.leaders: set[str] = set()
        for node in program.reshaping.values() if program else ():
            assert program is not None
            if _is_fold(node):
                self.leaders |= _inputs_behind(program, node.args[0])
            elif isinstance(node, Row) and node.name in (PLACED, UNSQUEEZED):
                self.views |= dict.fromkeys(_named(program, program.sources.of(node.args[0])), node)
        self.leaders -= self.views.keys()

    def ordered(self, operands: Mapping[str, Any]) -> dict[str, Any]:
        return dict(sorted(operands.items(), key=lambda pair: pair[0] not in self.leaders))

    def is_target(self, name: str) -> bool:
        return name in self.views and self.views[name].name == UNSQUEEZED

    def own_axes(self, name: str, ndim: int) -> tuple[int, ...]:
        """Of a weight or a target: where it lies among that many axes, counted from the end."""
        taken = axes_of(self.views[name].axis, ndim)
        return tuple(i - ndim for i in range(ndim) if (i in taken) != self.is_target(name))


class Origins:
    """It refuses a program that pairs the elements of two different axes by position."""

    def __init__(self, program: Program, shapes: Shapes, given: Mapping[str, Axes]) -> None:
        self._program, self._shapes = program, shapes
        self._known = {
            each.name: (given[name], shapes.of(each))
            for name, each in zip(program.names, program.inputs, strict=True)
        }
        for name, node in program.reshaping.items():
            self._known[name] = self._of_node(name, node), shapes.of_node(name)
        self.result = self._of(program.body.results[0])
        found = [each.axis for each in self.result if each]
        if len(set(found)) < len(self.result):
            raise _mispaired()
        self.folds = [
            Fold(
                _inputs_behind(program, node.args[0]),
                self._of(node.args[0]),
                taken,
                getattr(node, "axis", taken),
            )
            for node, taken in taken_axes(program, shapes)
            if taken
        ]

    def _of(self, atom: Expr) -> Axes:
        return _joined([self._known[name] for name in sorted(self._program.sources.of(atom))])

    def _of_node(self, name: str, node: Prim) -> Axes:
        operand, shape = self._of(node.args[0]), self._shapes.of_node(name)
        if isinstance(node, Pool):
            reduction = self._shapes.reduction(name)
            assert reduction is not None
            return _unlabelled(operand, range(len(shape) - len(reduction.windows), len(shape)))
        if not isinstance(node, Reduce | Row) or node.name == HELD or not shape:
            return operand if shape else ()
        whole = self._of(node.args[-1])
        taken = axes_of(node.axis, len(operand if node.name == SQUEEZED else whole))
        if node.name == PLACED and len(operand) == len(taken):
            placed = dict(zip(taken, operand, strict=True))
            return tuple(map(placed.get, range(taken[0], len(whole))))
        if node.name == UNSQUEEZED:
            rest = iter(operand)
            return tuple(None if i in taken else next(rest) for i in range(len(whole)))
        if node.name in (PLACED, rows.PREFIX, rows.SUFFIX, rows.INDEX):
            return whole if node.name == rows.INDEX else operand
        if node.name == rows.AT:
            kept, place = (_unlabelled(operand, taken), shape), node.args[1]
            return _joined([kept, (self._of(place), self._shapes.of(place))])
        if len(shape) < len(operand):
            return tuple(each for axis, each in enumerate(operand) if axis not in taken)
        return _unlabelled(whole, taken)


def _unlabelled(axes: Axes, taken: Sequence[int]) -> Axes:
    return tuple(
        Origin(each.axis, False) if each and axis in taken else each
        for axis, each in enumerate(axes)
    )


def _joined(values: Sequence[tuple[Axes, Shape]]) -> Axes:
    def along(axis: int) -> Origin | None:
        met = [(axes[axis], shape[axis]) for axes, shape in values if len(axes) >= -axis]
        spanning = [each for each, length in met if length != 1]
        if len({each.axis for each in spanning if each}) > 1:
            raise _mispaired()
        offered = filter(None, spanning or [each for each, _ in met])
        return max(offered, key=lambda each: each.has_labels, default=None)

    return tuple(map(along, range(-max((len(axes) for axes, _ in values), default=0), 0)))


def _mispaired() -> ShapeError:
    return ShapeError(
        "this call would pair the labels of one axis with those of another; give each total "
        "keepdims=True, and each weight or target the labels of its own axes"
    )
