"""A phase of a pass with rows, as steps on registers."""

from typing import NamedTuple

from rlxops_codegen.lower.registers import Instruction, Schedule, scheduled
from rlxops_codegen.lower.steps import SCAN, LoopTable, Lowering, Step, Values
from rlxops_codegen.lower.sweeps import SCANS, Phase, Way
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import Graph, Node
from rlxops_codegen.program.namespace import Namespace

_SINK = "sink"
_STORING = (Way.ARRAY, Way.SLOT, Way.KEPT)


class Lowered(NamedTuple):
    # A loop's `constant` is 1 more than the sink that it may write straight into, or else 0.
    schedule: Schedule
    # Where each sink finds its values.
    registers: tuple[int, ...]
    # The sources that only loops read which take one value for all elements.
    may_repeat: frozenset[int]


def lowered(namespace: Namespace, loops: LoopTable, phase: Phase) -> Lowered:
    steps, inputs = _PhaseLowering(namespace, loops, phase).steps, len(phase.sources)
    found = scheduled(steps, inputs, len(phase.sinks))
    if found.registers > limits.MAX_REGISTERS:
        raise limits.TooLargeError(f"it holds more than {limits.MAX_REGISTERS} values at once")
    needs_all = (
        step.inputs
        for step in steps
        if not (step.loop.endswith("_f32") and loops.is_of_an_op(step.loop))
    )
    sinks: list[Instruction] = found.instructions[-len(phase.sinks) :]
    return Lowered(
        found._replace(instructions=found.instructions[: -len(phase.sinks)]),
        tuple(sink.inputs[0] for sink in sinks),
        frozenset(range(inputs)).difference(*needs_all),
    )


def steps_and_sinks(
    namespace: Namespace, loops: LoopTable, phase: Phase
) -> tuple[list[Step], list[int]]:
    """With the value that each sink takes."""
    steps, count = _PhaseLowering(namespace, loops, phase).steps, len(phase.sinks)
    return steps[:-count], [sink.inputs[0] for sink in steps[-count:]]


class _PhaseLowering(Lowering):
    def __init__(self, namespace: Namespace, loops: LoopTable, phase: Phase) -> None:
        self._phase = phase
        super().__init__(namespace, loops, phase.graph)

    def _computed(self, graph: Graph, node: Node, values: Values) -> int:
        if node.operation not in SCANS:
            return super()._computed(graph, node, values)
        operand = self._value(graph.operand(node.args[0]), values)
        return self._emit(Step(SCAN, (operand,), node.derivative or 0, (node.type, node.label)))

    def _store(self, graph: Graph, values: Values) -> None:
        results, sinks = self._results(graph, values), self._phase.sinks
        if sinks[0].way is Way.ARRAY:
            results = self._ending(graph, results)
        for place, (value, sink) in enumerate(zip(results, sinks, strict=True)):
            step = self.steps[value - self.inputs] if value >= self.inputs else None
            if step and step.loop in self.loops.numbers and sink.way in _STORING:
                self.steps[value - self.inputs] = step._replace(constant=place + 1)
        self.steps += [Step(_SINK, (value,)) for value in results]
