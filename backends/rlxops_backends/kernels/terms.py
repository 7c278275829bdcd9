"""The map that computes some results of a pass, and whether a device can run it."""

from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.dtypes import BOOL, element_of, of_element
from rlxops.base.ops import BINARY, COMPARE, UNARY, Op
from rlxops.core.bound import Pass, View, Work
from rlxops.errors import DeviceError
from rlxops_backends.kernels.description import Kernel, kernel_for
from rlxops_backends.kernels.functions import SYMBOL, function_for
from rlxops_backends.kernels.plans import Plan, Slot, per_word
from rlxops_backends.kernels.user_spec import OwnSwitch
from rlxops_codegen.program.graph import BACKWARD, CALL, Node

_POINTER_BYTES = 8


class Term(NamedTuple):
    kernel: Kernel
    # Of the kernel's inputs.
    views: tuple[View, ...]
    # Its inputs, and then its params.
    operands: list[Slot]

    @property
    def inputs(self) -> list[Slot]:
        return self.operands[: len(self.views)]


def term_for(
    label: str,
    work: Work,
    each: Pass,
    places: Sequence[int],
    slots: Sequence[Slot],
    own: OwnSwitch | None,
) -> Term:
    assert each.graph is not None
    graph, read = each.graph.narrowed(places)
    if not read:
        graph, read = graph.with_unread_input(), [0]
    views = [each.inputs[place] for place in read]
    operands = [as_loaded(slots[v.slot], type) for v, type in zip(views, graph.inputs, strict=True)]
    node = graph.nodes[-1]
    op = (
        (own or _op_of(node)) if len(graph.nodes) == len(read) + 1 == graph.results[0] + 1 else None
    )
    if op and len(places) == 1:
        # One op is its case of the generated switch, which users' own kernels call too.
        names = op.family.args if isinstance(op, Op) else op.args
        call = op.family.kind if isinstance(op, Op) else work.call.removesuffix("_backward")
        order, part = list(node.args), ""
        if node.derivative is not None:
            order.insert(len(names), order.pop())
            call, part = (
                f"{call}_backward",
                "backward" + f"_{names[node.derivative]}" * (len(names) > 1),
            )
        count = len(names) + bool(part)
        if all(operands[place].is_scalar for place in order[count:]):
            kernel = kernel_for(label, call, op, graph.element(node), count, part)
            return Term(
                kernel, tuple(views[i] for i in order[:count]), [operands[i] for i in order]
            )
    function, dtype = (
        function_for(work.namespace, graph, work.label),
        of_element(graph.result_types[0]),
    )
    kernel = Kernel(
        "map",
        SYMBOL,
        0,
        element_of(dtype),
        len(operands),
        compares=dtype == BOOL,
        immediates=tuple(index for index, slot in enumerate(operands) if slot.is_scalar),
        program=function,
        results=len(places),
        loaded=graph.inputs,
        trips=function.trips,
    )
    return Term(kernel, tuple(views), operands)


def as_loaded(slot: Slot, type: str) -> Slot:
    """A scalar travels with the arguments, in the type that it is loaded as."""
    return slot._replace(dtype=of_element(type)) if slot.is_scalar else slot


def _op_of(node: Node) -> Op | None:
    """Two integers are compared by the primitive that has the op's name."""
    name = node.label if node.operation in (CALL, BACKWARD) else node.operation
    tables = (UNARY, BINARY, COMPARE) if node.operation in (CALL, BACKWARD) else (COMPARE,)
    return next((table.find(name) for table in tables if name in table.by_name), None)


def refusal(plan: Plan, kernel: Kernel, result: Slot) -> DeviceError | None:
    """For the general kernel, so that what fits does not depend on the arrays' sizes."""
    term = kernel.term or kernel
    if term.program is None:
        return None
    lack, values = lack_of_room(plan, kernel), per_word(result.dtype) * (2 if kernel.term else 1)
    if not lack and plan.most_values(kernel) < values:
        need = f"up to {term.trips} for each of {values} values"
        lack = f"is cut short after {plan.limits.trips} loop trips", need
    if not lack:
        return None
    return DeviceError(
        f"on {plan.device}, a kernel {lack[0]}, but {term.program.label} needs {lack[1]}. "
        "Split the expression"
    )


def lack_of_room(plan: Plan, kernel: Kernel) -> tuple[str, str] | None:
    """The limit that its buffers or its arguments are past, and what it needs."""
    limits, arrays = plan.limits, len(kernel.read)
    buffers = arrays + len(kernel.written)
    if buffers > limits.buffers:
        need = f"{buffers}: {arrays} for input arrays and {buffers - arrays} for results"
        return f"binds at most {limits.buffers} buffers", need
    size = len(kernel.pack({})) + _POINTER_BYTES * buffers
    if size > limits.argument_bytes:
        need = f"{size} for its {kernel.inputs} inputs"
        return f"takes at most {limits.argument_bytes} bytes of arguments", need
    return None
