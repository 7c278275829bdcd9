"""A pass with rows as the rlx_rows that librlxops runs."""

import functools
import itertools
from typing import Any

from rlxops.base.ops import REDUCE
from rlxops.core import native
from rlxops.core.bound import Pass
from rlxops.core.row_layout import by_row
from rlxops_backends.cpu import hot
from rlxops_backends.cpu.steps import LOOPS, code_of, step_array
from rlxops_codegen.expr.rows import SUFFIX
from rlxops_codegen.lower import phases, sweeps
from rlxops_codegen.lower.sweeps import Phase, Port, Way
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import Graph, width
from rlxops_codegen.program.namespace import Namespace

_REMEMBERED = 512
# In the order of `rlx_rows.plans`: whether each is for usual rows, and whether it keeps values.
_PLANS = ((True, True), (True, False), (False, False))


def fields_for(namespace: Namespace, each: Pass) -> tuple[dict[str, Any], "_Built"]:
    """Those of its rlx_program, and what they point to."""
    graph, axes, ffi = each.graph, each.row_axes, native.library().ffi
    assert graph is not None and axes is not None
    built = _built(namespace, graph, *by_row(each))
    is_reversed = any(node.operation == SUFFIX for node in graph.nodes)
    mask = sum(1 << axis for axis in axes)
    fields = {
        "rows": ffi.new("rlx_rows *", (built.plans, built.registers, is_reversed, mask)),
        "input_count": len(graph.inputs),
        "result_count": len(graph.results),
        "dtypes": ffi.new("int32_t[]", list(map(code_of, (*graph.inputs, *graph.result_types)))),
        "step_count": len(graph.nodes),
        "compiling": built.hot.struct,
    }
    return fields, built


class _Built:
    def __init__(
        self, namespace: Namespace, graph: Graph, inputs: frozenset[int], results: frozenset[int]
    ) -> None:
        self._namespace, self._inputs = namespace, len(graph.inputs)
        self._owned: list[Any] = []
        self._lowered: dict[Phase, phases.Lowered] = {}
        # Those for usual rows, with their places among the compiled loops.
        self._sweeps: dict[Phase, int] = {}
        self.registers = 0
        self.plans = [
            self._plan(
                sweeps.plan(graph, inputs, results, is_usual=is_usual, keeps=keeps), is_usual
            )
            for is_usual, keeps in _PLANS
        ]
        self.hot = hot.Program(functools.partial(_source, namespace, list(self._sweeps)))

    def _array(self, type: str, items: list[Any]) -> Any:
        self._owned.append(native.library().ffi.new(f"{type}[]", items))
        return self._owned[-1]

    def _plan(self, plan: sweeps.Plan, is_usual: bool) -> tuple[Any, ...]:
        for phase in (phase for phase in plan.phases if phase.is_sweep and is_usual):
            self._sweeps.setdefault(phase, len(self._sweeps))
        if plan.slots > limits.MAX_ROW_VALUES:
            raise limits.TooLargeError(f"it holds over {limits.MAX_ROW_VALUES} values for a row")
        *offsets, size = itertools.accumulate((width(type) // 8 for type in plan.kept), initial=0)
        made = self._array("rlx_phase", [self._phase(phase, offsets) for phase in plan.phases])
        return made, len(plan.phases), plan.totals, plan.slots, size

    def _phase(self, phase: Phase, offsets: list[int]) -> tuple[Any, ...]:
        if phase not in self._lowered:
            self._lowered[phase] = phases.lowered(self._namespace, LOOPS, phase)
        (setup, instructions, registers), homes, may_repeat = self._lowered[phase]
        self.registers = max(self.registers, registers)
        self._owned.append(steps := step_array([*setup, *instructions]))

        def port(given: Port, type: str, register: int, detail: int) -> tuple[int, ...]:
            way = getattr(native.library().c, f"RLX_WAY_{given.way.name}")
            number = offsets[given.number] if given.way is Way.KEPT else given.number
            return way, number, code_of(type), register, detail

        graph = phase.graph
        sources = [
            port(given, type, place, place in may_repeat)
            for place, (given, type) in enumerate(zip(phase.sources, graph.inputs, strict=True))
        ]
        sinks = [
            port(given, type, home, _detail(given))
            for given, type, home in zip(phase.sinks, graph.result_types, homes, strict=True)
        ]
        return (
            *(steps, self._array("rlx_port", sources), self._array("rlx_port", sinks)),
            *(len(steps), len(setup), len(sources), len(sinks), registers),
            *(max(map(width, graph.types)) // 8, phase.is_sweep, "f64" not in graph.types),
            self._sweeps.get(phase, -1),
        )


def _source(namespace: Namespace, of: list[Phase]) -> str:
    from rlxops_backends.cpu import sources

    return sources.of_sweeps(namespace, of)


def _detail(sink: Port) -> int:
    op = "min" if sink.way is Way.FIRST else sink.op
    return REDUCE.find(op).opcodes["reduce"] if op else sink.place


_built = functools.lru_cache(_REMEMBERED)(_Built)
