"""A pass as the rlx_program that librlxops runs."""

import functools
from typing import Any

from rlxops.base.ops import REDUCE
from rlxops.core import native
from rlxops.core.bound import Pass
from rlxops_backends.cpu.steps import LOOPS, code_of, step_array
from rlxops_codegen.lower.registers import schedule
from rlxops_codegen.program.graph import Graph, width
from rlxops_codegen.program.namespace import Namespace

_REMEMBERED = 512


def program_for(namespace: Namespace, each: Pass) -> tuple[Any, object]:
    """The struct, and what it points to."""
    ffi, fields = native.library().ffi, {"input_count": 1, "result_count": 1, "reduction": -1}
    if each.row_axes is not None:
        from rlxops_backends.cpu import rows

        of_rows = rows.fields_for(namespace, each)
        return ffi.new("rlx_program *", fields | of_rows[0]), of_rows
    owned: dict[str, Any] = {**fields, **(_steps(namespace, each.graph) if each.graph else {})}
    if reduction := each.reduction:
        owned["reduction"] = REDUCE.find(reduction.op).opcodes[reduction.call]
        owned["windows"] = ffi.new("rlx_window[]", reduction.windows)
        owned["window_count"] = len(reduction.windows)
        owned["count_include_pad"] = reduction.count_include_pad
        if reduction.gather:
            owned["gather"] = getattr(native.library().c, f"RLX_GATHER_{reduction.gather.upper()}")
            owned["input_count"] = len(each.inputs)
    return ffi.new("rlx_program *", owned), owned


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
