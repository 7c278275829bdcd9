"""A composite op's gradients as more of its values: by its `backward`, or else derived.

The derivative of each elementwise step is that of `expr.derive`, and of each total its reduction's.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from rlxops_codegen.emit.rows.values import DY, PLACE, Step, Values, is_scan
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.derive import ALWAYS, ONE, ZERO, NotDifferentiableError, derive
from rlxops_codegen.expr.flat_pieces import STEPS, may_vanish
from rlxops_codegen.expr.ir import Body, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.expr.rows import Row, Varies
from rlxops_codegen.model import Composite, Kind, Op, Spec

# The key of the sum in a spec that has none.
PLAIN_SUM = ""


class _Share(NamedTuple):
    """A part of a value's gradient."""

    value: Expr
    # Whether each element has one, even if the value that it is for varies by row.
    is_by_element: bool
    # Whether it may be 0 on a whole piece, and must then stay 0 beside an infinity or a NaN.
    is_masked: bool = False


def sum_key(spec: Spec) -> str:
    """The reduction that adds gradients up. A built-in one comes first."""
    ops = {**spec.borrowed, **spec.reductions}.items()
    return next((key for key, op in ops if isinstance(op, Op) and _is_sum(op)), PLAIN_SUM)


def _is_sum(op: Op) -> bool:
    body, args = op.function.formula, op.function.args
    adds = body is not None and body.results[0] in (Prim("add", args), Prim("add", args[::-1]))
    return adds and op.reduction is not None and not op.reduction.finish


def gradients(values: Values) -> dict[Var, Expr]:
    """At each element, for each operand that has one. It may raise NotDifferentiableError."""
    op = values.op
    if values.result.type is not Type.FLOAT:
        return {}
    found = _written(values, op, tuple(values.inputs), DY) if op.backward else _Sweep(values).run()
    return {operand: gradient for operand, gradient in found if isinstance(operand, Var)}


def _with_gradient(op: Composite, inputs: tuple[Expr, ...]) -> list[Expr]:
    return [v for each, v in zip(op.operands, inputs, strict=False) if each.role.has_gradient]


def _written(
    values: Values, op: Composite, inputs: tuple[Expr, ...], dy: Expr
) -> list[tuple[Expr, Expr]]:
    assert op.backward is not None
    found = values.of(op.backward, values.inputs_by_name(op, inputs) | {DY.name: dy})
    return list(zip(_with_gradient(op, inputs), found, strict=True))


class _Sweep:
    def __init__(self, values: Values) -> None:
        self._values, self._sum = values, sum_key(values.spec)
        self._operands = _with_gradient(values.op, tuple(values.inputs))
        self._shares: dict[Expr, list[_Share]] = {operand: [] for operand in self._operands}
        self._vanishing: set[Expr] = set()
        for value, step in values.steps.items():
            is_flat = step.type is not Type.FLOAT or getattr(step, "name", "") in STEPS
            if not is_flat and any(arg in self._shares for arg in step.args):
                self._shares[value] = []
            if may_vanish(step, values.spec.functions, self._vanishing.__contains__):
                self._vanishing.add(value)

    def run(self) -> list[tuple[Expr, Expr]]:
        values = self._values
        self._shares.get(values.result, []).append(_Share(DY, not values.op.is_total))
        for value, step in reversed(list(values.steps.items())):
            if self._shares.get(value):
                gradient = self._gradient(value)
                shares = (
                    self._of_call(value, gradient)
                    if value in values.calls
                    else self._of_row(step, gradient)
                    if isinstance(step, Row)
                    else self._of_step(step, gradient)
                )
                for operand, share in shares:
                    made = share._replace(value=values.add(share.value))
                    self._shares.get(operand, []).append(made)
        return [(each, self._gradient(each).value) for each in self._operands]

    def _gradient(self, value: Expr) -> _Share:
        def added(parts: list[Expr]) -> Expr:
            pair = functools.partial(Prim, "add")
            return functools.reduce(lambda a, b: self._values.add(pair((a, b))), parts or [ZERO])

        shares, is_by_element = self._shares[value], self._values.varies(value) is Varies.BY_ELEMENT
        parts = [share.value for share in shares if share.is_by_element]
        if parts and not is_by_element:
            parts = [self._total(self._sum, added(parts))]
        parts += [share.value for share in shares if not share.is_by_element]
        whole = added(parts)
        if isinstance(value, Var) and isinstance(whole, Var) and value in self._values.labels:
            self._values.labels.setdefault(whole, f"d_{self._values.labels[value]}")
        return _Share(whole, is_by_element, all(share.is_masked for share in shares))

    def _total(self, key: str, term: Expr) -> Expr:
        return self._values.add(Row(rows.TOTAL, (term,), Type.FLOAT, key))

    def _times(self, gradient: _Share, slope: Expr) -> Expr:
        if slope == ONE:
            return gradient.value
        product = Prim("mul", (gradient.value, slope))
        if not gradient.is_masked or isinstance(slope, Const):
            return product
        return ir.select(ir.predicate("eq", gradient.value, ZERO), ZERO, product)

    def _of_step(self, step: Step, gradient: _Share) -> Iterator[tuple[Expr, _Share]]:
        operands = tuple(dict.fromkeys(arg for arg in step.args if isinstance(arg, Var)))
        function = Function("", "", operands, formula=Body((), (step,)))
        for index, operand in enumerate(operands):
            if operand in self._shares:
                found = derive(function, index, self._values.spec.functions)
                body = ir.without_dead_code(Body(found.statements, (found.slope, found.reached)))
                slope, reached = self._values.of(body, {each.name: each for each in operands})
                if isinstance(step, Prim) and step.name == "select":
                    slope = ONE
                elif slope in self._vanishing and reached == ALWAYS:
                    reached = ir.predicate("ne", slope, ZERO)
                value = ir.select(reached, self._times(gradient, slope), ZERO)
                is_masked = gradient.is_masked or reached != ALWAYS
                yield operand, _Share(value, gradient.is_by_element, is_masked)

    def _of_call(self, value: Var, gradient: _Share) -> Iterator[tuple[Expr, _Share]]:
        op, inputs = self._values.calls[value]
        if any(param in self._shares for param in inputs[len(op.operands) :]):
            raise NotDifferentiableError(f"a param of '{op.name}' depends on an argument")
        for operand, share in _written(self._values, op, inputs, gradient.value):
            yield operand, _Share(share, gradient.is_by_element or op.kind is Kind.ROW, True)

    def _of_row(self, step: Row, gradient: _Share) -> Iterator[tuple[Expr, _Share]]:
        term = step.args[0]
        if step.name == rows.AT:
            is_there = ir.predicate("eq", PLACE, step.args[1])
            yield term, _Share(ir.select(is_there, gradient.value, ZERO), True, True)
            return
        op = self._values.spec.reduction(step.op)
        if not is_scan(step):
            slope = self._slope(op, term)
            value = self._times(gradient, slope)
            if may_be_zero := self._is_choice(slope):
                value = ir.select(ir.predicate("eq", slope, ZERO), ZERO, value)
            yield term, _Share(value, True, gradient.is_masked or may_be_zero)
        elif _is_sum(op):
            other = rows.SUFFIX if step.name == rows.PREFIX else rows.PREFIX
            yield term, _Share(Row(other, (gradient.value,), Type.FLOAT, step.op), True)
        else:
            raise NotDifferentiableError(f"{step.name}_{op.name} has no derivative")

    def _is_choice(self, slope: Expr) -> bool:
        """As the slope of a maximum is, which leaves most elements out."""
        step = self._values.steps.get(slope) if isinstance(slope, Var) else None
        return isinstance(step, Prim) and step.name == "select"

    def _slope(self, op: Op, term: Expr) -> Expr:
        if not (op.reduction and op.reduction.backward):
            raise NotDifferentiableError(f"the reduction '{op.name}' has no 'backward'")
        known = {op.function.args[1].name: term}
        for total in op.reduction.backward.totals:
            [part] = self._values.of(total.formula, known)
            # These totals are not held in parts, so the head is all of one.
            made = known[total.name] = ONE if total.part == "scale" else self._total(total.op, part)
            if isinstance(made, Var):
                self._values.labels.setdefault(made, total.name)
        return self._values.of(op.reduction.backward.slope, known)[0]
