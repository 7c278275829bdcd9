"""A pass as the rlx_program that librlxops runs."""

import functools
from typing import Any

from rlxops.base.dtypes import of_element
from rlxops.base.ops import REDUCE
from rlxops.core import native
from rlxops.core.bound import Pass
from rlxops_codegen.lower.registers import PARAM, Instruction, schedule
from rlxops_codegen.lower.steps import FILL, SKIP, LoopTable
from rlxops_codegen.program.graph import CONVERT, Graph, width
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.abi import OP_STEPS, STEPS

_REMEMBERED = 512
_NO_INPUTS = (-1, -1, -1)


def program_for(namespace: Namespace, each: Pass) -> tuple[Any, object]:
    """The struct, and what it points to."""
    ffi, fields = native.library().ffi, {"input_count": 1, "result_count": 1, "reduction": -1}
    owned: dict[str, Any] = {**fields, **(_steps(namespace, each.graph) if each.graph else {})}
    if reduction := each.reduction:
        owned["reduction"] = REDUCE.find(reduction.op).opcodes[reduction.call]
        owned["windows"] = ffi.new("rlx_window[]", reduction.windows)
        owned["window_count"] = len(reduction.windows)
        owned["count_include_pad"] = reduction.count_include_pad
    return ffi.new("rlx_program *", owned), owned


@functools.lru_cache(_REMEMBERED)
def _steps(namespace: Namespace, graph: Graph) -> dict[str, Any]:
    library, inputs, results = native.library(), len(graph.inputs), len(graph.results)
    codes = {
        type: library.codes[of_element(type).name] for type in {*graph.types, "i32", "u32", "f32"}
    }
    setup, instructions, registers = schedule(namespace, LoopTable(STEPS, OP_STEPS), graph)

    def row(instruction: Instruction) -> tuple[Any, ...]:
        loop, output, reads, constant, types = instruction
        if loop == CONVERT:
            constant = codes[types[0]] | codes[types[1]] << 8
        elif loop == PARAM:
            constant = codes[types[0]] | constant << 8
        is_own = loop in (FILL, SKIP, CONVERT, PARAM)
        number = getattr(library.c, f"RLX_STEP_{loop.upper()}") if is_own else STEPS[loop]
        return number, output, reads + _NO_INPUTS[len(reads) :], constant

    return {
        "steps": library.ffi.new("rlx_step[]", list(map(row, (*setup, *instructions)))),
        "step_count": len(setup) + len(instructions),
        "setup_count": len(setup),
        "registers": registers,
        "input_count": inputs,
        "result_count": results,
        "dtypes": library.ffi.new(
            "int32_t[]", [codes[t] for t in (*graph.inputs, *graph.result_types)]
        ),
        "widest": max(map(width, graph.types)) // 8,
    }
