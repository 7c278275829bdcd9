"""Plans a pass with rows: as one kernel if a work group can take a row, or else total by total."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rlxops.base.dtypes import INT32, DType, of_element
from rlxops.core.bound import Pass, Reduction, View, Work
from rlxops.core.operands import Shape
from rlxops.core.row_layout import by_row
from rlxops.errors import DeviceError
from rlxops_backends.kernels import row_groups, scans
from rlxops_backends.kernels.plans import Plan, Slot
from rlxops_codegen.expr import rows
from rlxops_codegen.lower import plain_rows, sweeps
from rlxops_codegen.lower.sweeps import Way
from rlxops_codegen.program.graph import INPUT, Graph, Node

_LONGEST_COUNTED = 2**31 - 1


def add(plan: Plan, work: Work, each: Pass, add_plain: Callable[[Pass], None]) -> None:
    _RowPass(plan, work, each, add_plain).add()


def _is_dense(slot: Slot) -> bool:
    return not (slot.is_immediate or slot.strides)


class _RowPass:
    def __init__(
        self, plan: Plan, work: Work, each: Pass, add_plain: Callable[[Pass], None]
    ) -> None:
        self._plan, self._work, self._pass, self._add_plain = plan, work, each, add_plain
        self._shape, self._axes = each.shape, each.row_axes or ()
        self._kept = tuple(1 if i in self._axes else n for i, n in enumerate(each.shape))

    def add(self) -> None:
        plan, outputs = self._plan, list(self._pass.outputs)
        if not math.prod(self._kept):
            return
        assert self._pass.graph is not None
        graph, checks_places = plain_rows.without_places(self._pass.graph)
        inputs = [*self._pass.inputs, *self._places(graph)]
        if checks_places:
            outputs.append(self._temporary(self._kept, INT32))
        graph, waiting = self._after_scans(graph, inputs, outputs)
        if waiting:
            self._compute(graph, inputs, waiting)
        if checks_places:
            plan.check_places(plan.slots[outputs[-1].slot])

    def _places(self, graph: Graph) -> tuple[View, View]:
        row = tuple(n if i in self._axes else 1 for i, n in enumerate(self._shape))
        length, last = math.prod(row), len(graph.inputs) - 1
        if length > _LONGEST_COUNTED and {last - 1, last} & set(plain_rows.needed(graph)):
            raise DeviceError(
                f"on {self._plan.device}, a row of {self._work.label} has at most "
                f"{_LONGEST_COUNTED:,} elements, but these have {length:,}"
            )
        counted = self._plan.constant(np.asarray(min(length, _LONGEST_COUNTED), INT32))
        return View(self._plan.counter().position, row), View(counted.position, ())

    def _temporary(self, shape: Shape, dtype: DType) -> View:
        return View(self._plan.temporary(math.prod(shape), dtype).position, shape)

    def _after_scans(
        self, graph: Graph, inputs: list[View], outputs: Sequence[View]
    ) -> tuple[Graph, list[View]]:
        """Each scan has its own launches, and is added to the inputs of what is left."""
        slots, waiting = self._plan.slots, list(outputs)
        while found := [
            i for i in plain_rows.needed(graph) if graph.nodes[i].operation in sweeps.SCANS
        ]:
            scan, node = found[0], graph.nodes[found[0]]
            [operand], dtype = node.args, of_element(node.type)
            source = inputs[operand] if operand < len(inputs) else None
            if not (source and source.shape == self._shape and _is_dense(slots[source.slot])):
                source = self._temporary(self._shape, dtype)
                self._compute(Graph(graph.nodes, (operand,)), inputs, [source])
            is_read = any(scan in graph.nodes[i].args for i in plain_rows.needed(graph))
            place = graph.results.index(scan) if graph.results.count(scan) == 1 else None
            target = None if place is None else slots[waiting[place].slot]
            if place is None or not target or target.strides or (is_read and target.dtype != dtype):
                result = self._temporary(self._shape, dtype)
            else:
                result = waiting.pop(place)
                graph = Graph(graph.nodes, tuple(i for i in graph.results if i != scan))
            extents = scans.extents_around(self._shape, self._axes)
            scans.add(self._plan, node, extents, slots[source.slot], slots[result.slot])
            graph = plain_rows.with_input_for(graph, scan)
            inputs.append(result)
        return graph, waiting

    def _compute(self, graph: Graph, inputs: Sequence[View], outputs: Sequence[View]) -> None:
        each = Pass(graph, self._shape, tuple(inputs), tuple(outputs), row_axes=self._axes)
        has_totals = any(graph.nodes[i].operation == rows.TOTAL for i in plain_rows.needed(graph))
        copies = row_groups.add(self._plan, self._work, each) if has_totals else None
        if copies is None:
            self._in_steps(each)
        for type, source, result in copies or ():
            same = Graph((Node(INPUT, type),), (0,))
            self._add_plain(Pass(same, result.shape, (source,), (result,)))

    def _in_steps(self, each: Pass) -> None:
        """A reduction for each total, and maps between them. Those use the whole device."""
        assert each.graph is not None
        plan = sweeps.plan(each.graph, *by_row(each), is_usual=False, keeps=False)
        held: dict[int, View] = {}
        for phase in plan.phases:
            shape, graph = self._shape if phase.is_sweep else self._kept, phase.graph
            inputs = tuple(
                each.inputs[port.number] if port.way is Way.ARRAY else held[port.number]
                for port in phase.sources
            )
            # A kernel has at least one input.
            inputs, mapped = inputs or (self._places(graph)[1],), dict[View, int]()
            for port, result, type in zip(
                phase.sinks, graph.results, graph.result_types, strict=True
            ):
                if port.way is Way.ARRAY:
                    mapped[each.outputs[port.number]] = result
                elif port.way is Way.SLOT and result < len(phase.sources):
                    held[port.number] = inputs[result]
                elif port.way is Way.SLOT:
                    held[port.number] = self._temporary(self._kept, of_element(type))
                    mapped[held[port.number]] = result
                else:
                    total = held[port.number] = self._temporary(self._kept, of_element(type))
                    term, reduction = Graph(graph.nodes, (result,)), Reduction(port.op, self._axes)
                    self._add_plain(Pass(term, shape, inputs, (total,), reduction))
            if mapped:
                rest = Graph(graph.nodes, tuple(mapped.values()))
                self._add_plain(Pass(rest, shape, inputs, tuple(mapped)))
