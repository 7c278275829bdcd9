"""The derivatives of reductions and pools, from the `backward` that the spec gives each op."""

from collections.abc import Callable
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import ONE, ZERO, NotDifferentiableError
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var
from rlxops_codegen.model import Backward, Spec, Total
from rlxops_codegen.program.nodes import (
    BROADCAST,
    COUNTS,
    PLACES,
    REDUCE,
    RESHAPED,
    SPREAD,
    STORED,
    TAPS,
    Pool,
    Reduce,
)
from rlxops_codegen.program.tape import Tape

# A gradient times a slope.
Times = Callable[[Expr, Expr], Expr]


def slope_of_reduction(tape: Tape, value: Var, node: Reduce) -> Expr:
    operand = node.args[0]
    if node.part:
        # A head is linear in each element, and none of those is 0.
        return tape.value(Prim("div", (value, operand)))

    def reduced(total: Total, term: Expr) -> Expr:
        terms = (Prim(BROADCAST, (term, operand)),)
        own = replace(node, args=terms, type=Type.FLOAT, keepdims=True, dtype=None)
        return replace(own, op=total.op, part=total.part)

    return _slope(tape, node.op, operand, reduced)


def _backward_of(spec: Spec, op: str) -> tuple[str, Backward]:
    """With the name that an element has in it."""
    entry = spec.reductions[op]
    if entry.reduction is None or entry.reduction.backward is None:
        raise NotDifferentiableError(f"the spec gives '{op}' no 'backward'")
    return entry.function.args[1].name, entry.reduction.backward


def _slope(tape: Tape, op: str, element: Expr, total_of: Callable[[Total, Expr], Expr]) -> Expr:
    name, backward = _backward_of(tape.namespace.spec, op)
    known = {name: element}
    for total in backward.totals:
        known[total.name] = tape.value(total_of(total, tape.of_floats(total.formula, known)))
    return tape.of_floats(backward.slope, known)


def _is_even(spec: Spec, op: str) -> bool:
    """Whether the slope follows from the count alone, so that no array needs to hold each tap."""
    name, backward = _backward_of(spec, op)
    bodies = (backward.slope, *(total.formula for total in backward.totals))
    read = ir.names_in(each for body in bodies for each in ir.nodes(body))
    return name not in read and all(total.op == "sum" for total in backward.totals)


def through_pool(tape: Tape, value: Var, node: Pool, gradient: Expr, times: Times) -> Expr:
    """The gradient of its operand: each element adds up its shares of the windows that hold it."""
    spec, x = tape.namespace.spec, node.args[0]

    def gathered(name: str, *read: Expr, type: Type = Type.FLOAT) -> Expr:
        return tape.value(replace(node, name=name, args=(x, *read), type=type, op="sum"))

    def stored(values: Expr, like: Expr) -> Expr:
        return Prim(STORED, (Prim(BROADCAST, (values, like)), like))

    if spec.reductions[node.op].picks_an_element:
        places = replace(node, name=PLACES, args=(x, x, value), type=Type.OPEN)
        return gathered(SPREAD, stored(tape.converted(gradient), value), places)
    taps = gathered(TAPS, stored(tape.converted(x), x))
    is_input = ir.predicate("ne", gathered(TAPS, stored(ONE, x)), ZERO)
    kept = tape.value(Reduce(REDUCE, (taps,), Type.FLOAT, "sum", -1, keepdims=True))
    is_even = _is_even(spec, node.op)

    def total_of(total: Total, term: Expr) -> Expr:
        if total.op == "sum" and (is_even or isinstance(term, Const)):
            counts = gathered(COUNTS)
            shaped = counts if is_even else Prim(RESHAPED, (stored(counts, value), kept))
            return Prim("mul", (tape.converted(term), shaped))
        reduction = spec.reductions[total.op].reduction
        assert reduction is not None
        terms = (ir.select(is_input, term, Const(reduction.start)),)
        return Reduce(REDUCE, terms, Type.FLOAT, total.op, -1, keepdims=True, part=total.part)

    slope = _slope(tape, node.op, taps, total_of)
    if not is_even:
        gradient = tape.value(Prim(RESHAPED, (gradient, kept), gradient.type))
    shares = tape.value(times(tape.converted(gradient), slope))
    return gathered(SPREAD, stored(shares, value if is_even else taps))
