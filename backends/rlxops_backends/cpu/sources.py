"""The source of a pass, for the system's compiler."""

from collections.abc import Sequence

from rlxops_codegen.lower import phases, vector_loop
from rlxops_codegen.lower.steps import LoopTable, Lowering
from rlxops_codegen.lower.sweeps import Phase, Way
from rlxops_codegen.lower.vector_loop import Array, Loop, UncompilableError
from rlxops_codegen.model import Linear
from rlxops_codegen.program.graph import UNIFORM, Graph
from rlxops_codegen.program.limits import TooLargeError
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.abi import OP_STEPS, SCALAR_STEPS, STEPS

# An op on integers has no loop here, so it is taken apart into primitives.
_ON_INTEGERS = {name for name in SCALAR_STEPS if not name.endswith("_f64")}
_LOOPS = LoopTable({name: n for name, n in STEPS.items() if name not in _ON_INTEGERS}, OP_STEPS)


def of_graph(namespace: Namespace, graph: Graph, stored: Sequence[str], reduction: str) -> str:
    """`stored` is as in an Array, for each input and result. `reduction` is that of the first."""
    try:
        steps, count = Lowering(namespace, _LOOPS, graph).steps, len(graph.inputs)
    except TooLargeError as error:
        raise UncompilableError(str(error)) from None
    inputs = [
        Array(node.type, dtype, node.label == UNIFORM)
        for node, dtype in zip(graph.nodes[:count], stored, strict=False)
    ]
    results = enumerate(
        map(Array, graph.result_types, stored[count:]), count + len(steps) - len(graph.results)
    )
    outputs = [(array, value) for value, array in results]
    op = namespace.spec.reduction(reduction) if reduction else None
    is_sum = op and op.reduction and op.reduction.linear is Linear.JOINTLY
    join = op.function.name if op and is_sum and graph.result_types[0] == "f32" else ""
    return _source(namespace, [Loop(steps, inputs, outputs, join)])


def of_sweeps(namespace: Namespace, sweeps: Sequence[Phase]) -> str:
    try:
        loops = [_sweep(namespace, each) for each in sweeps]
    except TooLargeError as error:
        raise UncompilableError(str(error)) from None
    return _source(namespace, loops)


def _source(namespace: Namespace, loops: Sequence[Loop | None]) -> str:
    if scalar := SCALAR_STEPS.intersection(s.loop for each in loops if each for s in each.steps):
        raise UncompilableError(f"its {min(scalar)} has no form on vectors")
    return vector_loop.source(namespace.spec, _LOOPS, loops)


def _sweep(namespace: Namespace, phase: Phase) -> Loop | None:
    steps, taken = phases.steps_and_sinks(namespace, _LOOPS, phase)
    graph, count = phase.graph, len(phase.sources)
    if len(steps) < 2 or not count:
        return None
    inputs = [
        Array(node.type, "", node.label == UNIFORM, port.way in (Way.ARRAY, Way.SLOT))
        for node, port in zip(graph.nodes, phase.sources, strict=False)
    ]
    # Of the sinks that take one value, the one that stores it writes it.
    ranked = sorted(range(len(taken)), key=lambda place: phase.sinks[place].way is Way.KEPT)
    writers = {taken[place]: place for place in ranked if taken[place] >= count}
    outputs = [
        (Array(type), value if writers.get(value) == place else None)
        for place, (type, value) in enumerate(zip(graph.result_types, taken, strict=True))
    ]
    return Loop(steps, inputs, outputs)
