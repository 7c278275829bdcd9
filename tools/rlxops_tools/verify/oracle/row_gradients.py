"""The gradients of a composite op's formula in reverse mode, with the magnitudes of their terms.

A gradient is a sum over the ways in which an operand reaches the result, and those may cancel.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.derive import NotDifferentiableError, derive
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Function, Prim, Type, Var
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Composite, Op
from rlxops_codegen.reading.composites import inputs_of
from rlxops_tools.verify.oracle.row_domains import Rows, direction


class Gradient(NamedTuple):
    value: Any
    # The sum of its terms' magnitudes. It is infinite at a kink, where any slope will do.
    size: Any

    def times(self, slope: Any, is_kink: Any = False) -> "Gradient":
        steepness = np.where(is_kink, np.inf, np.abs(slope))
        return Gradient(_product(self.value, slope), _product(self.size, steepness))

    def plus(self, other: "Gradient") -> "Gradient":
        return Gradient(self.value + other.value, self.size + other.size)

    def summed_to(self, shape: tuple[int, ...]) -> "Gradient":
        whole = np.broadcast_shapes(shape, *map(np.shape, self), (1, 1))
        axes = tuple(axis for axis, extent in enumerate(shape or (1, 1)) if extent == 1)
        return Gradient(*(np.broadcast_to(each, whole).sum(axes, keepdims=True) for each in self))


def _product(a: Any, b: Any) -> Any:
    """What does not reach the result adds nothing, even beside an infinity or a NaN."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def pull_back(
    domain: Rows, op: Composite, args: Sequence[Any], dy: Gradient
) -> dict[int, Gradient]:
    """By the place of each operand that reaches the result."""
    inputs = inputs_of(op)
    steps = {
        each.targets[0]: each.value
        for each in op.formula.statements
        if isinstance(each, Assign) and each.targets[0] and isinstance(each.value, Prim | Call)
    }
    atoms = (*inputs, *steps)
    every = replace(op.formula, results=(*atoms, *op.formula.results))
    values: dict[Any, Any] = dict(
        zip(every.results, domain.evaluator.body(every, inputs, args), strict=True)
    )
    active = {each for each in inputs[: len(op.operands)] if each.type is Type.FLOAT}
    for target, step in steps.items():
        if target.type is Type.FLOAT and not active.isdisjoint(step.args):
            active.add(target)
    found: dict[Any, Gradient] = {}

    def add(atom: Any, gradient: Gradient) -> None:
        if atom in active:
            gradient = gradient.summed_to(np.shape(values[atom]))
            found[atom] = found[atom].plus(gradient) if atom in found else gradient

    add(op.formula.results[0], dy)
    for target, step in reversed(steps.items()):
        if target in found:
            given = [domain.constant(a) if isinstance(a, Const) else values[a] for a in step.args]
            wanted = [place for place, arg in enumerate(step.args) if arg in active]
            for place, share in _shares(domain, step, given, wanted, found.pop(target)):
                add(step.args[place], share)
    return {place: found[each] for place, each in enumerate(inputs) if each in found}


def _shares(
    domain: Rows, step: Prim | Call, args: Sequence[Any], wanted: Sequence[int], dy: Gradient
) -> Iterator[tuple[int, Gradient]]:
    if isinstance(step, Row) and step.name == rows.APPLIED:
        yield from pull_back(domain, domain.namespace.applied(step.op), args, dy).items()
    elif isinstance(step, Row):
        yield 0, _along_rows(domain, step, args, dy)
    elif isinstance(step, Call):
        function = domain.namespace.functions[step.function]
        if max(wanted) >= len(function.grads):
            raise NotDifferentiableError(f"a param of '{function.name}' depends on an argument")
        yield from ((i, dy.times(domain.evaluator.call(function, args, i))) for i in wanted)
    else:
        function = _function_of(step.name, tuple(arg.type for arg in step.args))
        is_kink = step.name in ("max", "min") and np.logical_not(
            (args[0] < args[1]) | (args[1] < args[0])
        )
        for place in wanted:
            slope = domain.evaluator.body(derive(function, place, {}).body, function.args, args)
            yield place, dy.times(slope, is_kink)


@functools.cache
def _function_of(primitive: str, types: tuple[Type, ...]) -> Function:
    args = tuple(Var(f"a{place}", type) for place, type in enumerate(types))
    return Function(primitive, "", args, formula=Body((), (Prim(primitive, args),)))


def _along_rows(domain: Rows, step: Row, args: Sequence[Any], dy: Gradient) -> Gradient:
    values = np.broadcast_to(args[0], domain.shape)
    if step.name == rows.AT:
        return dy.times(domain.numbers(domain.places == args[1]))
    op = domain.namespace.spec.reduction(step.op)
    if step.name == rows.TOTAL:
        return dy.times(np.broadcast_to(_slope_of_total(domain, op, values), domain.shape))
    way = direction(step)
    dy = Gradient(*(np.broadcast_to(each, domain.shape)[:, ::way] for each in dy))
    for span, totals in reversed(list(domain.rounds_of_scan(op, values[:, ::way]))[:-1]):
        pair, joined = [totals[:, :-span], totals[:, span:]], Gradient(*(a[:, span:] for a in dy))
        earlier, later = (joined.times(domain.evaluator.call(op.function, pair, i)) for i in (0, 1))
        dy = Gradient(*(np.hstack([a[:, :span], b]) for a, b in zip(dy, later, strict=True)))
        dy = dy.plus(Gradient(*(np.pad(each, ((0, 0), (0, span))) for each in earlier)))
    return Gradient(*(each[:, ::way] for each in dy))


def _slope_of_total(domain: Rows, op: Op, values: Any) -> Any:
    if op.reduction is None or op.reduction.backward is None:
        raise NotDifferentiableError(f"the spec gives '{op.name}' no 'backward'")
    known = {op.function.args[1].name: values}
    for total in op.reduction.backward.totals:
        terms = _value(domain, total.formula, known)
        # Here a total is never out of range, and so is all head.
        is_scale = total.part == "scale"
        known[total.name] = (
            domain.numbers(1)
            if is_scale
            else domain.total(domain.namespace.spec.reduction(total.op), terms)
        )
    return _value(domain, op.reduction.backward.slope, known)


def _value(domain: Rows, body: Body, known: Mapping[str, Any]) -> Any:
    return domain.evaluator.body(body, list(map(Var, known)), list(known.values()))
