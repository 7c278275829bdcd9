"""The switches that turn a scheme's id into a call."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rlxops_codegen import symbols
from rlxops_codegen.expr.ir import Call, Const, Expr, Prim, Type, Var, predicate, select
from rlxops_codegen.model import Family, Kind, Op, Reduction, Scheme


@dataclass(frozen=True)
class SwitchCase:
    id: int
    # The id's constant, less the prefix.
    constant: str
    value: Expr


@dataclass(frozen=True)
class Switch:
    name: str
    inputs: tuple[Var, ...]
    cases: tuple[SwitchCase, ...]
    otherwise: Const


def start_value(reduction: Reduction, element: str) -> Const:
    if element in symbols.FLOAT_ELEMENTS:
        return Const(reduction.start)
    values = symbols.integer_range(element)
    return Const(int(min(max(reduction.start, values[0]), values[-1])), Type.INTEGER)


def switches(family: Family, scheme: Scheme, element: str) -> Iterator[Switch]:
    for count in family.switch_params:
        yield from _taking(count, family, scheme, element)


def _taking(count: int, family: Family, scheme: Scheme, element: str) -> Iterator[Switch]:
    """An op's params beyond `count` have their defaults."""
    is_float = element in symbols.FLOAT_ELEMENTS
    type = Type.FLOAT if is_float else Type.INTEGER
    args = tuple(Var(name, type) for name in family.args)
    params = tuple(Var(f"param_{index}") for index in range(count * is_float))
    numbered = [op for op in family.ops if scheme.name in op.ids]
    by_id = sorted(numbered, key=lambda op: op.ids[scheme.name])
    # An integer has no NaN, so callers ask the takes_integers switch first.
    unknown = Const(math.nan) if is_float or family.kind is Kind.COMPARE else Const(0, type)

    def switch(
        part: str, inputs: tuple[Var, ...], value: Callable[[Op], Expr], otherwise: Const = unknown
    ) -> Switch:
        cases = tuple(
            SwitchCase(
                op.ids[scheme.name], symbols.constant_name(family, scheme.name, op.name), value(op)
            )
            for op in by_id
            if is_float or op.function.integer
        )
        return Switch(
            symbols.switch_name(family, scheme.name, part, count), inputs, cases, otherwise
        )

    def call(op: Op, derivative: int | None = None) -> Expr:
        defaults = [Const(default) for _, default in op.function.params]
        given: tuple[Expr, ...] = (*params[: len(defaults)], *defaults[count:])
        return Call(op.function.name, (*args, *given), type, derivative)

    def start(op: Op) -> Expr:
        assert op.reduction is not None
        return start_value(op.reduction, element)

    def finish(op: Op) -> Expr:
        last_step = op.reduction and op.reduction.finish
        return Call(last_step.name, (args[0], Var("count"))) if last_step else args[0]

    def residual(op: Op) -> Expr:
        step = op.reduction and op.reduction.residual
        return Call(step.name, (*args, Var("lost"))) if step else Const(0.0)

    def gradient(index: int, op: Op) -> Expr:
        slope, dy, zero = call(op, index), Var("dy"), Const(0.0)
        # On a flat piece the gradient is 0, even where dy is not finite.
        finite = select(predicate("lt", Prim("abs", (dy,)), Const(math.inf)), dy, zero)
        held = select(predicate("eq", slope, zero), finite, dy)
        return Prim("mul", (held if op.function.flats[index] else dy, slope))

    def finish_residual(op: Op) -> Expr:
        step = op.reduction and op.reduction.finish_residual
        return Call(step.name, (args[0], Var("count"), Var("lost"))) if step else Var("lost")

    def backward(index: int) -> Switch:
        part, inputs = symbols.backward_part(family, index), (*args, Var("dy"), *params)
        return switch(part, inputs, functools.partial(gradient, index))

    if family.kind is Kind.COMPARE:
        yield switch("", args + params, lambda op: select(call(op), Const(1.0), Const(0.0)))
    else:
        yield switch("", args + params, call)
    if family.kind is Kind.REDUCE:
        yield switch("start", (), start)
        if is_float:
            yield switch("finish", (args[0], Var("count")), finish)
        if element == "f32":
            yield switch("residual", (*args, Var("lost")), residual)
        if element == "f32" and "finish_residual" in symbols.switch_parts(family):
            yield switch("finish_residual", (args[0], Var("count"), Var("lost")), finish_residual)
    if family.kind.has_backward and is_float:
        yield from map(backward, range(len(args)))
    if element == "f32":
        no, yes = Const(False, Type.BOOL), Const(True, Type.BOOL)
        yield switch("takes_integers", (), lambda op: yes if op.function.integer else no, no)
