"""Which stages can share a pass with rows, and which must wait for an earlier pass."""

from collections.abc import Iterable
from typing import NamedTuple

from rlxops._binding import axes
from rlxops._binding.shapes import Shapes
from rlxops._binding.stages import Stage, Stages
from rlxops.core.operands import Shape
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.ir import Var
from rlxops_codegen.program.nodes import HELD, STORED, VIEWS, Pool, Reduce

# Stands among the leaves of a value that has a rare path.
_RARE = ""


class Rows(NamedTuple):
    shape: Shape
    # Without those of one element.
    axes: tuple[int, ...]
    is_reversed: bool = False

    @property
    def kept(self) -> Shape:
        return axes.reduced(self.shape, self.axes, keepdims=True)


class Position(NamedTuple):
    # A pass reads only arrays of lower levels.
    level: int
    rows: Rows | None


class Grouping:
    def __init__(self, stages: Stages, shapes: Shapes, fuses: bool) -> None:
        self._stages, self._shapes, self._fuses = stages, shapes, fuses
        # The leaves that each value reads, by way of no other leaf.
        self._leaves: dict[str, frozenset[str]] = {}
        for name, value in stages.types.values.items() if stages.stages else ():
            own = [name] if name in stages.stages else [_RARE] * (value.name == rows.RARE)
            self._leaves[name] = frozenset(own).union(
                *map(self._leaves.__getitem__, ir.names_in(value.args))
            )
        self._positions: dict[str, Position] = {}
        for name, stage in stages.stages.items():
            source = self.viewed(stage)
            level = self._positions[source].level if source and source in self._positions else -1
            self._positions[name] = Position(level, None) if source else self.position(stage)

    def _read(self, stage: Stage) -> frozenset[str]:
        names = ir.names_in(self._stages.operands(stage))
        return frozenset[str]().union(*(self._leaves.get(name, ()) for name in names))

    def takes_rows(self, stage: Stage) -> bool:
        """Whether it is a total, a scan or a place, which a pass with rows can compute."""
        node = self._stages.node_of(stage)
        return not self.is_solitary(stage) and bool(
            node and self._shapes.row_axes(stage.node) is not None
        )

    def is_solitary(self, stage: Stage) -> bool:
        node = self._stages.node_of(stage)
        return isinstance(node, Pool) or (
            isinstance(node, Reduce) and bool(node.part or node.dtype)
        )

    def needs_rows(self, stage: Stage) -> bool:
        """Whether a plain reduction could not compute it, or only without its rare path."""
        node = self._stages.node_of(stage)
        if isinstance(node, Reduce) and node.takes_empty and 0 in self._shapes.of(stage.element):
            return True
        is_reduction = not isinstance(node, rows.Row)
        return self.takes_rows(stage) and (
            not is_reduction or (self._fuses and _RARE in self._read(stage))
        )

    def position(self, stage: Stage) -> Position:
        leaves, shape = sorted(self._read(stage) - {_RARE}), self._shapes.of(stage.element)
        node, found = self._stages.node_of(stage), None
        if node and self.takes_rows(stage):
            taken = tuple(i for i in self._shapes.row_axes(stage.node) or () if shape[i] != 1)
            found = Rows(shape, taken, node.name == rows.SUFFIX)
        elif not self.is_solitary(stage):
            offered = (
                self._positions[leaf]
                for leaf in leaves
                if self._is_inner(leaf, self._positions[leaf].rows)
            )
            fitting = [
                each for each in offered if each.rows and shape in (each.rows.shape, each.rows.kept)
            ]
            found = max(fitting, key=lambda each: each.level).rows if fitting else None
        levels = (
            self._positions[leaf].level + (not self._is_inner(leaf, found)) for leaf in leaves
        )
        return Position(max(levels, default=0), found)

    def source(self, stage: Stage) -> str | None:
        """The input or the leaf whose array holds the stage's elements already, if there is one."""
        if not (isinstance(stage.value, Var) and self._stages.types.is_array(stage.value)):
            return None
        earlier = self._stages.stages.get(stage.value.name)
        shape = self.shape(earlier) if earlier else self._shapes.of(stage.value)
        return stage.value.name if shape == self._shapes.of(stage.element) else None

    def viewed(self, stage: Stage) -> str | None:
        """The same, for a stage that then takes no pass."""
        node = self._stages.node_of(stage)
        return self.source(stage) if node and node.name in (*VIEWS, STORED) else None

    def shape(self, stage: Stage) -> Shape:
        return self._shapes.of_node(stage.node) if stage.node else self._shapes.of(stage.element)

    def _is_inner(self, leaf: str, within: Rows | None) -> bool:
        stage, own = self._stages.stages[leaf], self._positions[leaf].rows
        if not (within and self._fuses):
            return False
        node, shape = self._stages.node_of(stage), self.shape(stage)
        if node and node.name == HELD:
            return own in (None, within) and shape == within.kept
        return own == within and self.takes_rows(stage) and shape in (within.shape, within.kept)

    def inner(self, stages: Iterable[Stage], within: Rows) -> list[str]:
        """The leaves that a pass with these rows computes on the way to these stages."""
        found, pending = set[str](), list(stages)
        while pending:
            for leaf in self._read(pending.pop()) - found - {_RARE}:
                if self._is_inner(leaf, within):
                    found.add(leaf)
                    pending.append(self._stages.stages[leaf])
        return sorted(found)
