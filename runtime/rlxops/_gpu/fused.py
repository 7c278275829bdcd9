"""The kernel of a fused program, and whether a device can run it."""

import functools
from collections.abc import Iterable, Sequence

from rlxops._fusion.program import SYMBOL, Program
from rlxops._gpu.kernels import Kernel
from rlxops._gpu.plans import Plan, Slot, per_word
from rlxops.base.dtypes import BOOL, DType, element_of
from rlxops.errors import DeviceError
from rlxops_codegen.expr import ir
from rlxops_codegen.program.graph import CALL

_POINTER_BYTES = 8


def kernel_for(program: Program, dtype: DType, inputs: Sequence[Slot]) -> Kernel:
    return Kernel(
        "map",
        SYMBOL,
        0,
        element_of(dtype),
        len(inputs),
        compares=dtype == BOOL,
        immediates=tuple(index for index, each in enumerate(inputs) if each.is_immediate),
        program=program,
        loaded=program.graph.inputs,
        trips=_trips(program),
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


def _trips(program: Program) -> int:
    """At worst. A loop's last test counts as one."""

    @functools.cache
    def of_call(function: str, derivative: int | None, element: str) -> int:
        body = program.namespace.routine(ir.Call(function, (), derivative=derivative), element).body
        statements = sum(of_statement(each, element) for each in body.statements)
        return statements + of_expressions(body.results, element)

    def of_expressions(roots: Iterable[ir.Expr | None], element: str) -> int:
        nodes = (node for root in roots if root for node in ir.walk(root))
        calls = (node for node in nodes if isinstance(node, ir.Call))
        return sum(of_call(call.function, call.derivative, element) for call in calls)

    def of_statement(statement: ir.Statement, element: str) -> int:
        if isinstance(statement, ir.Assign):
            return of_expressions([statement.value], element)
        inner = sum(of_statement(each, element) for each in statement.statements)
        if isinstance(statement, ir.Rare):
            return of_expressions([statement.condition], element) + inner
        return (statement.trips + 1) * (1 + of_expressions([statement.until], element) + inner)

    graph = program.graph
    calls = (node for node in graph.nodes if node.operation == CALL)
    return sum(of_call(node.label, node.derivative, graph.element(node)) for node in calls)
