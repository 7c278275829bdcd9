"""A pass as the rlx_program that librlxops runs."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rlxops.base.dtypes import name_of
from rlxops.base.ops import REDUCE
from rlxops.core import native
from rlxops.core.bound import Pass, Slot
from rlxops_backends.cpu import hot
from rlxops_backends.cpu.steps import LOOPS, code_of, step_array
from rlxops_codegen.lower.registers import schedule
from rlxops_codegen.program.graph import TRUTH, Graph, width
from rlxops_codegen.program.namespace import Namespace

_REMEMBERED = 512
_CONVERTED_IN_LOOPS = (("float16", "f32"), ("bfloat16", "f32"), ("bool", TRUTH))


class Program(NamedTuple):
    struct: Any
    # What that points to.
    owned: object
    hot: hot.Program | None


def program_for(namespace: Namespace, each: Pass, slots: Sequence[Slot]) -> Program:
    ffi, fields = native.library().ffi, {"input_count": 1, "result_count": 1, "reduction": -1}
    if each.row_axes is not None:
        from rlxops_backends.cpu import rows

        of_rows, built = rows.fields_for(namespace, each)
        return Program(ffi.new("rlx_program *", fields | of_rows), (of_rows, built), built.hot)
    owned: dict[str, Any] = {**fields, **(_steps(namespace, each.graph) if each.graph else {})}
    if reduction := each.reduction:
        owned["reduction"] = REDUCE.find(reduction.op).opcodes[reduction.call]
        owned["windows"] = ffi.new("rlx_window[]", reduction.windows)
        owned["window_count"] = len(reduction.windows)
        owned["count_include_pad"] = reduction.count_include_pad
        if reduction.gather:
            owned["gather"] = getattr(native.library().c, f"RLX_GATHER_{reduction.gather.upper()}")
            owned["input_count"] = len(each.inputs)
    compiled = None
    if each.graph:
        stored = tuple(_stored(each, each.graph, slots))
        # One step is one loop already, but for the conversions around it.
        if owned["step_count"] > 1 or {"float16", "bfloat16"}.intersection(stored):
            compiled = _hot(namespace, each.graph, stored, reduction.op if reduction else "")
            owned["compiling"] = compiled.struct
    return Program(ffi.new("rlx_program *", owned), owned, compiled)


def _stored(each: Pass, graph: Graph, slots: Sequence[Slot]) -> Iterator[str]:
    """For each input and result: its dtype, if a compiled loop converts that itself."""
    views, reduced = (*each.inputs, *each.outputs), len(each.inputs) if each.reduction else -1
    for place, (view, type) in enumerate(
        zip(views, (*graph.inputs, *graph.result_types), strict=True)
    ):
        dtype = name_of(slots[view.slot].dtype)
        is_direct = (dtype, type) in _CONVERTED_IN_LOOPS and view.shape and place != reduced
        yield dtype if is_direct and (dtype != "bool" or place < len(each.inputs)) else ""


@functools.lru_cache(_REMEMBERED)
def _hot(
    namespace: Namespace, graph: Graph, stored: tuple[str, ...], reduction: str
) -> hot.Program:
    def source() -> str:
        from rlxops_backends.cpu import sources

        return sources.of_graph(namespace, graph, stored, reduction)

    return hot.Program(source)


@functools.lru_cache(_REMEMBERED)
def _steps(namespace: Namespace, graph: Graph) -> dict[str, Any]:
    setup, instructions, registers = schedule(namespace, LOOPS, graph)
    dtypes = list(map(code_of, (*graph.inputs, *graph.result_types)))
    return {
        "steps": step_array([*setup, *instructions]),
        "step_count": len(setup) + len(instructions),
        "setup_count": len(setup),
        "registers": registers,
        "input_count": len(graph.inputs),
        "result_count": len(graph.results),
        "dtypes": native.library().ffi.new("int32_t[]", dtypes),
        "widest": max(map(width, graph.types)) // 8,
    }
