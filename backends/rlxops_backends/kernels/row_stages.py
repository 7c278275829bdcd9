"""What the kernel of a pass with rows does between its loads and its stores."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.ops import REDUCE
from rlxops_backends.kernels.description import Kernel, kernel_for
from rlxops_backends.kernels.functions import GraphFunction
from rlxops_codegen.lower import plain_rows, source, sweeps
from rlxops_codegen.lower.sweeps import Phase, Way
from rlxops_codegen.program.graph import Graph
from rlxops_codegen.program.namespace import Namespace

_REMEMBERED = 512


class Stage(NamedTuple):
    phase: Phase
    # Slots with truths. A row in which none holds needs none of this sweep's totals.
    gates: tuple[int, ...]
    # The reduction of each sink, where those are totals.
    totals: tuple[Kernel, ...]


class RowStages(GraphFunction):
    def __init__(
        self,
        namespace: Namespace,
        graph: Graph,
        label: str,
        device: str,
        by_row: tuple[frozenset[int], frozenset[int]],
    ) -> None:
        super().__init__(namespace, graph, label)
        gated = plain_rows.gated(graph, by_row[0])
        phases = sweeps.plan(gated, *by_row, is_usual=False, keeps=False).phases
        self.stages = [_stage(device, phase) for phase in phases]
        self.sweeps = sum(phase.is_sweep for phase in phases)
        self.totals = list(dict.fromkeys(total for each in self.stages for total in each.totals))
        self.total_count = sum(len(each.totals) for each in self.stages)
        # The inputs that it loads, and the type of each slot.
        self.read = sorted({p.number for h in phases for p in h.sources if p.way is Way.ARRAY})
        self.slots = {
            port.number: type
            for phase in phases
            for port, type in zip(phase.sinks, phase.graph.result_types, strict=True)
            if port.way is not Way.ARRAY
        }

    def source(self, language: str, zeros: Sequence[str]) -> str:
        graphs = [stage.phase.graph for stage in self.stages]
        return source.own_ops(self.namespace, graphs, language)

    def statements(self, stage: Stage, language: str, zeros: Sequence[str]) -> str:
        return source.statements(self.namespace, stage.phase.graph, language, zeros)


stages_for = functools.lru_cache(_REMEMBERED)(RowStages)


def _stage(device: str, phase: Phase) -> Stage:
    graph = phase.graph
    ends = [graph.nodes[result] for result in graph.results]
    truths = [end.args[0] for end in ends if phase.is_sweep and end.operation == plain_rows.WHEN]
    gates = [phase.sources[truth].number for truth in truths if truth < len(phase.sources)]
    totals = tuple(
        kernel_for(device, "reduce", REDUCE.find(port.op), type, 1)
        for port, type in zip(phase.sinks, graph.result_types, strict=True)
        if port.way is Way.TOTAL
    )
    return Stage(
        phase._replace(graph=plain_rows.ungated(graph)),
        tuple(dict.fromkeys(gates)) if len(gates) == len(ends) else (),
        totals,
    )
