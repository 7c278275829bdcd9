"""The shape of each value of a program, and the axes that each of its reductions takes."""

from collections.abc import Callable, Mapping, Sequence

from rlxops._binding import axes, pooling
from rlxops.base.ops import REDUCE
from rlxops.core.bound import Reduction
from rlxops.core.operands import Shape
from rlxops.errors import ShapeError
from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Expr, Prim
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.program.graph import ROW_OPERATIONS
from rlxops_codegen.program.nodes import (
    GATHERS,
    HELD,
    PLACED,
    RESHAPED,
    SQUEEZED,
    SUM_TO,
    UNSQUEEZED,
    VIEWS,
    Cast,
    Pool,
    Reduce,
)
from rlxops_codegen.program.program import Program, Sources


def broadcast(shapes: Mapping[str, Shape]) -> Shape:
    # Not np.broadcast_shapes, which stops at 32 axes.
    result = [1] * max(map(len, shapes.values()), default=0)
    for shape in shapes.values():
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " and ".join(f"{name} {shape}" for name, shape in shapes.items())
                raise ShapeError(f"cannot broadcast {listed}")
    return tuple(result)


def _label(node: Prim) -> str:
    return f"the {node.op}" if isinstance(node, Reduce) else "the result of a row op"


def _placed(name: str, own: Shape, whole: Shape, taken: tuple[int, ...]) -> Shape:
    placed = own
    if len(own) == len(taken) > 0:
        lengths = dict(zip(taken, own, strict=True))
        placed = tuple(lengths.get(axis, 1) for axis in range(taken[0], len(whole)))
    pairs = zip(reversed(placed), reversed(whole), strict=False)
    if len(placed) > len(whole) or any(length not in (1, full) for length, full in pairs):
        row = tuple(whole[axis] for axis in taken)
        raise ShapeError(f"{name} has shape {own}, but a row of this {whole} array has shape {row}")
    return placed


class Shapes:
    def __init__(
        self,
        program: Program,
        given: Sequence[Shape],
        join: Callable[[Mapping[str, Shape]], Shape] = broadcast,
    ) -> None:
        """Another `join` can take lengths that are symbols."""
        self._program, self._join = program, join
        self._places = {variable.name: place for place, variable in enumerate(program.inputs)}
        self._given, self._known = given, dict[Sources, Shape]()

    def of(self, atom: Expr) -> Shape:
        if (sources := self._program.sources.of(atom)) not in self._known:
            named = {self._program.names[place]: self._given[place] for place in self.inputs(atom)}
            for name in sorted(sources - self._places.keys()):
                label = _label(self._program.reshaping[name])
                while label in named:
                    label += "'"
                named[label] = self.of_node(name)
            self._known[sources] = self._join(named)
        return self._known[sources]

    def inputs(self, atom: Expr) -> list[int]:
        """Those whose shapes broadcast to the value's."""
        return sorted(
            map(self._places.__getitem__, self._program.sources.of(atom) & self._places.keys())
        )

    def of_node(self, name: str) -> Shape:
        node = self._program.reshaping[name]
        operand = self.of(node.args[0])
        if isinstance(node, Pool):
            pool, result = pooling.pooled(node.op, operand, *node.options)
            return pooling.gathered(pool, node.name, operand, result)
        if isinstance(node, Reduce):
            return axes.reduced(operand, axes.axes_of(node.axis, len(operand)), node.keepdims)
        if isinstance(node, Row):
            return self._along_rows(node, operand)
        if isinstance(node, Cast):
            return operand
        return self.of(node.args[1]) if operand or node.name != RESHAPED else ()

    def _along_rows(self, node: Row, operand: Shape) -> Shape:
        whole = self.of(node.args[-1]) if node.name in VIEWS else operand
        if node.name == HELD:
            return operand
        taken = axes.axes_of(node.axis, len(whole))
        if node.name == SQUEEZED:
            return axes.reduced(operand, axes.axes_of(node.axis, len(operand)), keepdims=False)
        if node.name == PLACED:
            return _placed(node.op, operand, whole, taken)
        if node.name == UNSQUEEZED and operand not in (
            (),
            rest := axes.reduced(whole, taken, False),
        ):
            raise ShapeError(f"{node.op} has shape {operand}, but the rows have shape {rest}")
        if node.name == UNSQUEEZED and not operand:
            return ()
        is_whole = node.name in (rows.PREFIX, rows.SUFFIX, rows.INDEX)
        return whole if is_whole else axes.reduced(whole, taken, keepdims=True)

    def row_axes(self, name: str) -> tuple[int, ...] | None:
        """Of a node that takes in whole rows of its first operand."""
        node = self._program.reshaping[name]
        if isinstance(node, Row) and node.name in ROW_OPERATIONS:
            return axes.axes_of(node.axis, len(self.of(node.args[0])))
        found = self.reduction(name)
        return found.axes if found and not found.windows else None

    def reduction(self, name: str) -> Reduction | None:
        """None for a node that is no reduction, or a sum over no axes."""
        node = self._program.reshaping[name]
        operand = self.of(node.args[0])
        if isinstance(node, Pool):
            pool, _ = pooling.pooled(node.op, operand, *node.options)
            return pool._replace(gather=node.name) if node.name in GATHERS else pool
        if isinstance(node, Reduce):
            taken = axes.axes_of(node.axis, len(operand))
            if not node.takes_empty:
                axes.check_not_empty(REDUCE.find(node.op), operand, taken)
            return Reduction(node.op, taken, part=node.part)
        own = self.of_node(name)
        lacking = len(operand) - len(own)
        if node.name != SUM_TO:
            return None
        summed = [
            i for i, n in enumerate(operand) if n != (own[i - lacking] if i >= lacking else 1)
        ]
        return Reduction("sum", tuple(summed)) if summed else None
