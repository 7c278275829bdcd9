"""Puts a program's stages into as few passes as their shapes allow."""

from collections.abc import Mapping, Sequence

from rlxops._binding import axes
from rlxops._binding.scalars import Reconsider, Scalar
from rlxops._binding.shapes import Shapes
from rlxops._binding.stages import Stage, Stages
from rlxops.core.bound import Bound, Pass, Reduction, Slot, View, Work
from rlxops.core.operands import Shape
from rlxops_codegen.expr.ir import Var
from rlxops_codegen.program import limits

# Until the scalars are counted, a slot goes by its part of the table and its place there.
_OPERAND, _SCALAR, _RESULT, _TEMPORARY = range(4)
_PART = 1 << 20


def bound_from(
    work: Work,
    stages: Stages,
    shapes: Shapes,
    reductions: Mapping[str, Reduction | None],
    operands: Sequence[Slot],
) -> tuple[Bound, tuple[Scalar, ...]]:
    """Also the scalars that follow the operands among its inputs."""
    return _Planner(stages, shapes, reductions, operands).bound(work)


class _Planner:
    def __init__(
        self,
        stages: Stages,
        shapes: Shapes,
        reductions: Mapping[str, Reduction | None],
        operands: Sequence[Slot],
    ) -> None:
        self._stages, self._shapes, self._reductions = stages, shapes, reductions
        self._slots: list[list[Slot]] = [list(operands), [], [], []]
        self._views: dict[str | Scalar, View] = {
            variable.name: View(place, operands[place].shape)
            for place, variable in enumerate(stages.types.inputs)
        }
        self._passes: list[Pass] = []

    def bound(self, work: Work) -> tuple[Bound, tuple[Scalar, ...]]:
        results = [(stage, self._new(_RESULT, stage)) for stage in self._stages.results]
        # A pass reduces only its first result, and may compute any others of its shape beside it.
        groups = [[each] for each in results if each[0].node]
        by_shape = {self._shapes.of(group[0][0].element): group for group in groups}
        for each in results:
            if not each[0].node:
                if (shape := self._shapes.of(each[0].element)) not in by_shape:
                    groups.append(by_shape.setdefault(shape, []))
                by_shape[shape].append(each)
        for group in groups:
            self._add(group)
        starts = [sum(map(len, self._slots[:part])) for part in range(len(self._slots))]

        def final(views: Sequence[View]) -> tuple[View, ...]:
            return tuple(View(starts[slot // _PART] + slot % _PART, shape) for slot, shape in views)

        passes = (
            p._replace(inputs=final(p.inputs), outputs=final(p.outputs)) for p in self._passes
        )
        slots = tuple(slot for part in self._slots for slot in part)
        bound = Bound(work, slots, starts[_RESULT], len(results), tuple(passes))
        return bound, tuple(read for read in self._views if isinstance(read, Scalar))

    def _new(self, part: int, stage: Stage) -> int:
        shapes = self._shapes
        shape = shapes.of_node(stage.node) if stage.node else shapes.of(stage.element)
        return self._slot(part, Slot(shape, stage.dtype))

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
            leaf = None if self._reductions[stage.node] else self._leaf(stage)
            slot = self._new(_TEMPORARY, stage) if leaf is None else leaf.slot
            if leaf is None:
                self._add([(stage, slot)])
            view = View(slot, self._shapes.of_node(stage.node))
        self._views[read] = view
        return view

    def _leaf(self, stage: Stage) -> View | None:
        """The array that holds the stage's elements already, if there is one."""
        if not (isinstance(stage.value, Var) and self._stages.types.is_array(stage.value)):
            return None
        view = self._view(stage.value.name)
        return view if view.shape == self._shapes.of(stage.element) else None

    def _add(self, group: Sequence[tuple[Stage, int]]) -> None:
        first = group[0][0]
        shape, reduction = self._shapes.of(first.element), self._reductions.get(first.node)
        graph, leaf = None, self._leaf(first) if reduction and len(group) == 1 else None
        if leaf is None:
            typed = self._stages.graph([stage for stage, _ in group])
            graph, reads = typed.graph, typed.reads
            if len(group) > 1 and (
                len(reads) > limits.MAX_INPUTS or len(reads) + len(group) > limits.MAX_ARRAYS
            ):
                self._add(group[: len(group) // 2])
                self._add(group[len(group) // 2 :])
                return
            _check_count(reads)
        inputs = tuple(map(self._view, reads)) if leaf is None else (leaf,)
        outputs = [View(slot, shape) for _, slot in group]
        if reduction:
            outputs[0] = outputs[0]._replace(shape=self._kept(first, shape, reduction))
        spanning = (
            View(i, self._slots[_OPERAND][i].shape) for i in self._shapes.inputs(first.element)
        )
        unread = tuple(view for view in spanning if view.shape and view not in inputs)
        self._passes.append(Pass(graph, shape, inputs, tuple(outputs), reduction, unread))

    def _kept(self, stage: Stage, shape: Shape, reduction: Reduction) -> Shape:
        if reduction.windows:
            return self._shapes.of_node(stage.node)
        return axes.reduced(shape, reduction.axes, keepdims=True)


def _check_count(reads: Sequence[str | Scalar]) -> None:
    if len(reads) > limits.MAX_INPUTS:
        if any(isinstance(read, Scalar) for read in reads):
            raise Reconsider("numbers")
        raise limits.TooLargeError(f"one pass would read more than {limits.MAX_INPUTS} arrays")
