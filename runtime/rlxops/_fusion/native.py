"""Hands a fused call to the native library, as steps."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rlxops import _native
from rlxops._call import Call
from rlxops._dtypes import BOOL, DType, name_of
from rlxops._fusion import recipes
from rlxops._fusion.program import Program
from rlxops._gpu.kernels import element_of
from rlxops.errors import ExpressionError
from rlxops_codegen.fusion.limits import TooLargeError
from rlxops_codegen.fusion.loops import Loops
from rlxops_codegen.fusion.lowering import FILL, SKIP, Lowering
from rlxops_codegen.fusion.registers import Schedule, schedule
from rlxops_generated.abi import STEPS

_NO_INPUTS = (-1, -1, -1)


@functools.cache
def _loops() -> Loops:
    return Loops(recipes.built_in().spec)


def scheduled(program: Program, element: str) -> Schedule:
    routine = program.routine(element)
    lowering = Lowering(program.namespace, _loops(), element, len(routine.inputs))
    try:
        lowering.finish(routine)
        return schedule(lowering.steps, len(routine.inputs))
    except TooLargeError as error:
        raise ExpressionError(f"{program.label} is too large for the CPU: {error}") from None


@functools.lru_cache(recipes.REMEMBERED)
def _assembled(program: Program, dtype: DType) -> tuple[Any, Any]:
    """An rlx_program, and the steps that it points to."""
    library = _native.library()
    setup, instructions, registers = scheduled(
        program, "u8" if dtype == BOOL else element_of(dtype)
    )
    numbers = {FILL: library.c.RLX_STEP_FILL, SKIP: library.c.RLX_STEP_SKIP, **STEPS}
    rows = [
        (numbers[loop], output, inputs + _NO_INPUTS[len(inputs) :], constant)
        for loop, output, inputs, constant in (*setup, *instructions)
    ]
    steps, code = library.ffi.new("rlx_step[]", rows), library.codes[name_of(dtype)]
    fields = (steps, len(rows), len(setup), registers, code, program.gives_truths)
    return library.ffi.new("rlx_program *", fields), steps


def launcher(call: Call) -> Callable[[Sequence[Any], Any], None]:
    assert call.program is not None
    library, assembled = _native.library(), _assembled(call.program, call.dtype)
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
