"""Hands a fused call to the native library, as steps."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops._call import Call
from rlxops._fusion import recipes
from rlxops.base.dtypes import of_element
from rlxops.core import native
from rlxops.core.operands import Array
from rlxops.errors import ExpressionError
from rlxops_codegen.lower.loops import Loops
from rlxops_codegen.lower.registers import schedule
from rlxops_codegen.lower.steps import FILL, SKIP, Lowering
from rlxops_codegen.program.graph import CONVERT, Graph, width
from rlxops_codegen.program.limits import TooLargeError
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.abi import STEPS

_NO_INPUTS = (-1, -1, -1)


@functools.cache
def _loops() -> Loops:
    return Loops(recipes.built_in().spec)


@functools.lru_cache(recipes.REMEMBERED)
def _assembled(namespace: Namespace, graph: Graph) -> tuple[Any, ...]:
    """An rlx_program, and what it points to."""
    library, c = native.library(), native.library().c
    codes = {type: library.codes[of_element(type).name] for type in {*graph.types, "i32"}}
    lowered = Lowering(namespace, _loops(), graph).steps
    setup, instructions, registers = schedule(lowered, len(graph.inputs))
    numbers = {FILL: c.RLX_STEP_FILL, SKIP: c.RLX_STEP_SKIP, CONVERT: c.RLX_STEP_CONVERT, **STEPS}
    rows = [
        (
            numbers[loop],
            output,
            inputs + _NO_INPUTS[len(inputs) :],
            codes[types[0]] | codes[types[1]] << 8 if types else constant,
        )
        for loop, output, inputs, constant, types in (*setup, *instructions)
    ]
    steps = library.ffi.new("rlx_step[]", rows)
    loaded = library.ffi.new("int32_t[]", [codes[type] for type in graph.inputs])
    widest = max(map(width, graph.types)) // 8
    fields = (steps, len(rows), len(setup), registers, codes[graph.result_type], loaded, widest)
    return library.ffi.new("rlx_program *", fields), steps, loaded


def launcher(call: Call) -> Callable[[Sequence[Any], Any], None]:
    assert call.program is not None
    try:
        library, assembled = (
            native.library(),
            _assembled(call.program.namespace, call.program.graph),
        )
    except TooLargeError as error:
        raise ExpressionError(f"{call.label} is too large for the CPU: {error}") from None
    if call.op is None:
        return lambda inputs, target: library.check(
            library.c.rlx_fused(assembled[0], inputs, len(inputs), target)
        )
    opcode, shape = call.op.opcodes["reduce"], call.shape
    return lambda inputs, target: library.check(
        library.c.rlx_fused_reduce(
            opcode, assembled[0], inputs, len(inputs), shape, len(shape), target
        )
    )


def evaluate(namespace: Namespace, graph: Graph, scalars: Sequence[Array]) -> Any:
    """The graph's one value, as a Python number."""
    library, keep = native.library(), list[Any]()
    result, assembled = (
        np.empty((), of_element(graph.result_type)),
        _assembled(namespace, graph),
    )
    *inputs, target = [library.describe(array, keep) for array in (*scalars, result)]
    library.check(library.c.rlx_fused(assembled[0], inputs, len(inputs), target))
    return result.item()
