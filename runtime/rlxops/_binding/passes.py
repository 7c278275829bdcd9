"""Puts a program's stages into as few passes as their shapes allow."""

from collections.abc import Sequence
from typing import NamedTuple

from rlxops._binding import axes
from rlxops._binding.grouping import Grouping, Rows
from rlxops._binding.scalars import Reconsider, Scalar
from rlxops._binding.shapes import Shapes
from rlxops._binding.stages import Stage, Stages
from rlxops.base.dtypes import computed, is_float
from rlxops.core.bound import Bound, Pass, Reduction, Slot, View, Work
from rlxops.core.operands import Shape
from rlxops_codegen.expr.ir import Var
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import ROW_OPERATIONS, Graph
from rlxops_codegen.program.nodes import Pool

# Until the scalars are counted, a slot goes by its part of the table and its place there.
_OPERAND, _SCALAR, _RESULT, _TEMPORARY = range(4)
_PART = 1 << 20


class _Item(NamedTuple):
    stage: Stage
    slot: int


class _Group(NamedTuple):
    """Names the stages of one pass."""

    level: int
    shape: Shape
    rows: Rows | None = None
    # The slot of a reduction that shares its pass with no other.
    alone: int | None = None


class TooWideError(limits.TooLargeError):
    """Stages that are cut smaller would fit."""


def bound_from(
    work: Work, stages: Stages, shapes: Shapes, operands: Sequence[Slot], fuses_rows: bool
) -> tuple[Bound, tuple[Scalar, ...]]:
    """Also the scalars that follow the operands among its inputs."""
    return _Planner(stages, shapes, operands, fuses_rows).bound(work)


class _Planner:
    """It starts with the last pass. Each asks for the arrays that it reads."""

    def __init__(
        self, stages: Stages, shapes: Shapes, operands: Sequence[Slot], fuses: bool
    ) -> None:
        self._stages, self._shapes, self._fuses = stages, shapes, fuses
        self._grouping = Grouping(stages, shapes, fuses)
        self._slots: list[list[Slot]] = [list(operands), [], [], []]
        self._views: dict[str | Scalar, View] = {
            variable.name: View(place, operands[place].shape)
            for place, variable in enumerate(stages.types.inputs)
        }
        self._waiting: dict[_Group, list[_Item]] = {}

    def bound(self, work: Work) -> tuple[Bound, tuple[Scalar, ...]]:
        results = [_Item(self._direct(s), self._new(_RESULT, s)) for s in self._stages.results]
        for item in sorted(results, key=lambda item: self._turn(item.stage)):
            self._wait(item)
            if isinstance(self._stages.node_of(item.stage), Pool):
                # Its places are found from the result itself.
                self._views[item.stage.leaf] = View(item.slot, self._grouping.shape(item.stage))
        passes: list[Pass] = []
        while self._waiting:
            group = max(reversed(self._waiting), key=lambda group: group.level)
            passes[:0] = self._passes(group, self._waiting.pop(group))
        starts = [sum(map(len, self._slots[:part])) for part in range(len(self._slots))]

        def final(views: Sequence[View]) -> tuple[View, ...]:
            return tuple(View(starts[slot // _PART] + slot % _PART, shape) for slot, shape in views)

        passes = [p._replace(inputs=final(p.inputs), outputs=final(p.outputs)) for p in passes]
        slots = tuple(slot for part in self._slots for slot in part)
        bound = Bound(work, slots, starts[_RESULT], len(results), tuple(passes))
        return bound, tuple(read for read in self._views if isinstance(read, Scalar))

    def _direct(self, result: Stage) -> Stage:
        """A result that is just another stage's array is filled by that stage."""
        source = None if result.node else self._stages.stages.get(getattr(result.value, "name", ""))
        is_alike = source and source.dtype == computed(result.dtype)
        if source and is_alike and self._grouping.source(result):
            return source._replace(dtype=result.dtype)
        return result

    def _reduction(self, stage: Stage) -> Reduction | None:
        return self._shapes.reduction(stage.node) if stage.node else None

    def _turn(self, result: Stage) -> tuple[bool, int]:
        """Those that may join another's pass come after it."""
        return self._is_plain(result), -self._grouping.position(result).level

    def _is_plain(self, stage: Stage) -> bool:
        return not (self._grouping.position(stage).rows or self._grouping.is_solitary(stage))

    def _wait(self, item: _Item) -> None:
        stage, (level, rows) = item.stage, self._grouping.position(item.stage)
        group = _Group(max(level, 0), rows.shape if rows else self._shapes.of(stage.element), rows)
        if not (self._is_plain(stage) or (rows and self._shares_its_pass(stage, rows))):
            group = group._replace(alone=item.slot)
        elif item.slot // _PART == _RESULT:
            # A result may come from a later pass. An array that is read cannot.
            later = (each for each in self._waiting if each.level >= level)
            hosts = (
                each for each in later if rows is None or (each.rows, each.alone) == (rows, None)
            )
            group = next((each for each in hosts if each.shape == group.shape), group)
        self._waiting.setdefault(group, []).append(item)

    def _shares_its_pass(self, stage: Stage, rows: Rows) -> bool:
        """A plain reduction alone rounds only once to any dtype."""
        if not self._fuses:
            return False
        is_simple = is_float(stage.dtype) and stage.held == stage.dtype
        return (
            is_simple
            or self._grouping.needs_rows(stage)
            or bool(self._grouping.inner([stage], rows))
        )

    def _new(self, part: int, stage: Stage) -> int:
        return self._slot(part, Slot(self._grouping.shape(stage), stage.dtype))

    def _slot(self, part: int, slot: Slot) -> int:
        self._slots[part].append(slot)
        return part * _PART + len(self._slots[part]) - 1

    def _view(self, read: str | Scalar) -> View:
        if read in self._views:
            return self._views[read]
        if isinstance(read, Scalar):
            view = View(self._slot(_SCALAR, Slot((), read.held)), ())
        else:
            stage = self._stages.stages[read]
            source = self._grouping.viewed(stage)
            slot = self._view(source).slot if source else self._new(_TEMPORARY, stage)
            if not source:
                self._wait(_Item(stage, slot))
            view = View(slot, self._grouping.shape(stage))
        self._views[read] = view
        return view

    def _passes(self, group: _Group, items: Sequence[_Item]) -> list[Pass]:
        stages, rows, grouping = [item.stage for item in items], group.rows, self._grouping
        totals = [stage for stage in stages if grouping.takes_rows(stage)]
        inner = grouping.inner(stages, rows) if rows else []
        if rows and (inner or len(totals) > 1 or any(map(grouping.needs_rows, totals))):
            own = [stage.leaf for stage in totals]
            results = [
                (Var(stage.leaf), self._stages.stages[stage.leaf].dtype)
                if stage in totals
                else (stage.value, stage.held)
                for stage in stages
            ]
            typed = self._stages.graph(results, [*inner, *own])
            if _fits(typed.graph):
                spanning = [*stages, *map(self._stages.stages.__getitem__, inner)]
                return [self._with_rows(rows, items, typed.graph, typed.reads, spanning)]
            if len(items) == 1 and inner:
                raise TooWideError("one pass would hold too many totals")
        else:
            # Only a pass's first result is reduced.
            items = sorted(items, key=lambda item: not self._reduction(item.stage))
            first = items[0].stage
            if (reduction := self._reduction(first)) and reduction.gather:
                read = (each for each in self._stages.operands(first) if isinstance(each, Var))
                return [self._plain(items, None, [self._view(each.name) for each in read])]
            if len(items) == 1 and reduction and (source := grouping.source(first)):
                return [self._plain(items, None, [self._view(source)])]
            typed = self._stages.graph([(item.stage.value, item.stage.held) for item in items])
            if _fits(typed.graph):
                return [self._plain(items, typed.graph, list(map(self._view, typed.reads)))]
        if len(items) == 1:
            _refuse(typed.reads)
        half = len(items) // 2
        return self._passes(group, items[:half]) + self._passes(group, items[half:])

    def _plain(self, items: Sequence[_Item], graph: Graph | None, inputs: Sequence[View]) -> Pass:
        first = items[0].stage
        shape, reduction = self._shapes.of(first.element), self._reduction(first)
        outputs = [View(item.slot, shape) for item in items]
        if reduction:
            outputs[0] = outputs[0]._replace(shape=self._kept(first, shape, reduction))
        unread = self._unread([first], inputs)
        return Pass(graph, shape, tuple(inputs), tuple(outputs), reduction, unread)

    def _with_rows(
        self,
        rows: Rows,
        items: Sequence[_Item],
        graph: Graph,
        reads: Sequence[str | Scalar],
        spanning: Sequence[Stage],
    ) -> Pass:
        def shape_of(stage: Stage) -> Shape:
            if not self._grouping.takes_rows(stage):
                return self._shapes.of(stage.element)
            return rows.shape if self._shapes.of_node(stage.node) == rows.shape else rows.kept

        inputs = tuple(map(self._view, reads))
        outputs = tuple(View(item.slot, shape_of(item.stage)) for item in items)
        return Pass(
            graph, rows.shape, inputs, outputs, None, self._unread(spanning, inputs), rows.axes
        )

    def _unread(self, stages: Sequence[Stage], inputs: Sequence[View]) -> tuple[View, ...]:
        places = sorted({i for stage in stages for i in self._shapes.inputs(stage.element)})
        spanning = (View(place, self._slots[_OPERAND][place].shape) for place in places)
        return tuple(view for view in spanning if view.shape and view not in inputs)

    def _kept(self, stage: Stage, shape: Shape, reduction: Reduction) -> Shape:
        if reduction.windows:
            return self._shapes.of_node(stage.node)
        return axes.reduced(shape, reduction.axes, keepdims=True)


def _fits(graph: Graph) -> bool:
    inputs, totals = len(graph.inputs), sum(n.operation in ROW_OPERATIONS for n in graph.nodes)
    is_small = inputs <= limits.MAX_INPUTS and inputs + len(graph.results) <= limits.MAX_ARRAYS
    return is_small and totals <= limits.MAX_TOTALS


def _refuse(reads: Sequence[str | Scalar]) -> None:
    if sum(isinstance(read, str) for read in reads) <= limits.MAX_INPUTS:
        raise Reconsider("numbers")
    raise TooWideError(f"one pass would read more than {limits.MAX_INPUTS} arrays")
