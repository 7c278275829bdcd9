"""Instructions as the rlx_step that librlxops runs."""

from collections.abc import Sequence
from typing import Any

from rlxops.base.dtypes import name_of, of_element
from rlxops.base.ops import REDUCE
from rlxops.core import native
from rlxops_codegen.lower.registers import PARAM, Instruction
from rlxops_codegen.lower.steps import FILL, SCAN, SKIP, LoopTable
from rlxops_codegen.program.graph import CONVERT
from rlxops_generated.abi import OP_STEPS, STEPS

LOOPS = LoopTable(STEPS, OP_STEPS)
_NO_INPUTS = (-1, -1, -1)


def code_of(type: str) -> int:
    return native.library().codes[name_of(of_element(type))]


def step_array(instructions: Sequence[Instruction]) -> Any:
    return native.library().ffi.new("rlx_step[]", list(map(_step, instructions)))


def _step(instruction: Instruction) -> tuple[Any, ...]:
    loop, output, reads, constant, types = instruction
    if loop == CONVERT:
        constant = code_of(types[0]) | code_of(types[1]) << 8
    elif loop == PARAM:
        constant = code_of(types[0]) | constant << 8
    elif loop == SCAN:
        constant = code_of(types[0]) | REDUCE.find(types[1]).opcodes["reduce"] << 8 | constant << 32
    is_own = loop in (FILL, SKIP, CONVERT, PARAM, SCAN)
    number = getattr(native.library().c, f"RLX_STEP_{loop.upper()}") if is_own else STEPS[loop]
    return number, output, reads + _NO_INPUTS[len(reads) :], constant
