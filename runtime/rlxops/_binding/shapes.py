"""The shape of each value of a program, and the axes that each of its reductions takes."""

from collections.abc import Callable, Mapping, Sequence

from rlxops._binding import axes, pooling
from rlxops.base.ops import REDUCE
from rlxops.core.bound import Reduction
from rlxops.core.operands import Shape
from rlxops.errors import ShapeError
from rlxops_codegen.expr.ir import Expr
from rlxops_codegen.program.nodes import RESHAPED, Pool, Reduce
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
            named |= {name: self.of_node(name) for name in sorted(sources - self._places.keys())}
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
            return pooling.pooled(node.op, operand, *node.options)[1]
        if isinstance(node, Reduce):
            return axes.reduced(operand, axes.axes_of(node.axis, len(operand)), node.keepdims)
        return self.of(node.args[1]) if operand or node.name != RESHAPED else ()

    def reduction(self, name: str) -> Reduction | None:
        """None for a node that only gives its operand another shape, or not even that."""
        node = self._program.reshaping[name]
        operand = self.of(node.args[0])
        if isinstance(node, Pool):
            return pooling.pooled(node.op, operand, *node.options)[0]
        if isinstance(node, Reduce):
            taken = axes.axes_of(node.axis, len(operand))
            axes.check_not_empty(REDUCE.find(node.op), operand, taken)
            return Reduction(node.op, taken, part=node.part)
        own = self.of_node(name)
        lacking = len(operand) - len(own)
        if node.name == RESHAPED:
            return None
        summed = [
            i for i, n in enumerate(operand) if n != (own[i - lacking] if i >= lacking else 1)
        ]
        return Reduction("sum", tuple(summed)) if summed else None
