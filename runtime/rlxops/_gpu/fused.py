"""The kernel of a fused program, and whether a device can run it."""

import functools
from collections.abc import Iterable, Sequence

from rlxops._dtypes import DType
from rlxops._fusion.program import Program
from rlxops._gpu.kernels import Kernel, element_of
from rlxops._gpu.plans import Plan, Slot, per_word
from rlxops.errors import DeviceError
from rlxops_codegen.expr import ir

_POINTER_BYTES = 8


def kernel_for(program: Program, dtype: DType, inputs: Sequence[Slot]) -> Kernel:
    element = element_of(dtype)
    return Kernel(
        "map",
        program.symbol(element),
        0,
        element,
        len(inputs),
        compares=program.gives_truths,
        immediates=tuple(index for index, each in enumerate(inputs) if each.is_immediate),
        program=program,
        trips=_trips(program, element),
    )


def check(plan: Plan, program: Program, kernel: Kernel, result: Slot) -> None:
    """On the general kernel, so that what fits does not depend on the arrays' sizes."""

    def refuse(limit: str, need: str) -> DeviceError:
        return DeviceError(
            f"on {plan.device}, a kernel {limit}, but {program.label} needs {need}. "
            "Split the expression"
        )

    limits, arrays = plan.limits, len(kernel.read)
    buffers = arrays + len(kernel.written)
    if buffers > limits.buffers:
        need = f"{buffers}: {arrays} for input arrays and {buffers - arrays} for results"
        raise refuse(f"binds at most {limits.buffers} buffers", need)
    size = len(kernel.pack({})) + _POINTER_BYTES * buffers
    if size > limits.argument_bytes:
        need = f"{size} for its {kernel.inputs} inputs"
        raise refuse(f"takes at most {limits.argument_bytes} bytes of arguments", need)
    values = per_word(result.dtype) * (2 if kernel.term else 1)
    if plan.most_values(kernel) < values:
        need = f"up to {(kernel.term or kernel).trips} for each of {values} values"
        raise refuse(f"is cut short after {limits.trips} loop trips", need)


def _trips(program: Program, element: str) -> int:
    """At worst. A loop's last test counts as one."""

    @functools.cache
    def of_call(function: str, derivative: int | None) -> int:
        call = ir.Call(function, (), derivative=derivative)
        return of_body(program.namespace.routine(call, element).body)

    def of_expressions(roots: Iterable[ir.Expr | None]) -> int:
        nodes = (node for root in roots if root for node in ir.walk(root))
        return sum(of_call(n.function, n.derivative) for n in nodes if isinstance(n, ir.Call))

    def of_statement(statement: ir.Statement) -> int:
        if isinstance(statement, ir.Assign):
            return of_expressions([statement.value])
        inner = sum(map(of_statement, statement.statements))
        if isinstance(statement, ir.Rare):
            return of_expressions([statement.condition]) + inner
        return (statement.trips + 1) * (1 + of_expressions([statement.until]) + inner)

    def of_body(body: ir.Body) -> int:
        return sum(map(of_statement, body.statements)) + of_expressions(body.results)

    return of_body(program.routine(element).body)
