"""The derivative of a formula, by forward differentiation."""

import functools
import math
from collections.abc import Mapping

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import (
    Assign,
    Body,
    Call,
    Const,
    Expr,
    Function,
    Prim,
    Type,
    Var,
    predicate,
    select,
)

ZERO: Expr = Const(0.0)
ONE = Const(1.0)
_STEPS = ("floor", "ceil", "trunc", "round", "to_float")


class NotDifferentiableError(Exception):
    pass


def derive(function: Function, argument: int, functions: Mapping[str, Function]) -> Body:
    assert function.formula is not None
    formula = function.formula
    taken = ir.names_in([*function.inputs, *ir.assigned(formula.statements)])
    slopes = _Slopes({function.args[argument].name: ONE}, functions)
    statements = []
    for statement in formula.statements:
        assert isinstance(statement, Assign)
        if target := statement.targets[0]:
            slope = slopes.of(statement.value)
            if not isinstance(slope, Const):
                name = f"d_{target.name}"
                while name in taken:
                    name = f"d{name}"
                taken.add(name)
                # Before the value, which may overwrite a name that its slope reads.
                statements.append(Assign((Var(name),), slope))
                slope = Var(name)
            slopes.known[target.name] = slope
        statements.append(statement)
    return ir.without_dead_code(Body(tuple(statements), (slopes.of(formula.results[0]),)))


def _neg(a: Expr) -> Expr:
    if isinstance(a, Const):
        return ZERO if a == ZERO else Const(-a.value)
    return a.args[0] if isinstance(a, Prim) and a.name == "neg" else Prim("neg", (a,))


def _add(a: Expr, b: Expr) -> Expr:
    return b if a == ZERO else a if b == ZERO else Prim("add", (a, b))


def _sub(a: Expr, b: Expr) -> Expr:
    return _neg(b) if a == ZERO else a if b == ZERO else Prim("sub", (a, b))


def _mul(a: Expr, b: Expr) -> Expr:
    if ZERO in (a, b):
        return ZERO
    for factor, other in ((a, b), (b, a)):
        if isinstance(factor, Const) and abs(factor.value) == 1:
            return other if factor == ONE else _neg(other)
    return Prim("mul", (a, b))


def _div(a: Expr, b: Expr) -> Expr:
    return ZERO if a == ZERO else Prim("div", (a, b))


def _choose(condition: Expr, a: Expr, b: Expr) -> Expr:
    return a if a == b else select(condition, a, b)


def _sign(a: Expr) -> Expr:
    below = select(predicate("lt", a, ZERO), Const(-1.0), ZERO)
    return select(predicate("gt", a, ZERO), ONE, below)


def _share(loses: str, wins: str, a: Expr, b: Expr, slope: Expr) -> Expr:
    """What `a` passes on through a max or min: all, half at a tie, or nothing."""
    tied = select(predicate("eq", a, b), Const(0.5), Const(math.nan))
    weight = select(predicate(wins, a, b), ONE, tied)
    return _choose(predicate(loses, a, b), ZERO, _mul(weight, slope))


class _Slopes:
    def __init__(self, known: dict[str, Expr], functions: Mapping[str, Function]) -> None:
        self.known = known
        self.functions = functions

    def of(self, expr: Expr) -> Expr:
        if expr.type is not Type.FLOAT:
            return ZERO
        if isinstance(expr, Var):
            return self.known.get(expr.name, ZERO)
        if isinstance(expr, Call):
            return self._chain_rule(expr)
        if isinstance(expr, Prim) and expr.name not in _STEPS:
            return self._primitive(expr)
        return ZERO

    def _chain_rule(self, call: Call) -> Expr:
        slopes = [self.of(arg) for arg in call.args]
        arity = len(self.functions[call.function].args)
        if any(slope != ZERO for slope in slopes[arity:]):
            raise NotDifferentiableError(f"a param of '{call.function}' depends on an argument")
        terms = [
            _mul(Call(call.function, call.args, derivative=index), slope)
            for index, slope in enumerate(slopes[:arity])
        ]
        return functools.reduce(_add, terms, ZERO)

    def _primitive(self, expr: Prim) -> Expr:
        match expr.name, expr.args, [self.of(arg) for arg in expr.args]:
            case "neg", _, [da]:
                return _neg(da)
            case "add", _, [da, db]:
                return _add(da, db)
            case "sub", _, [da, db]:
                return _sub(da, db)
            case "mul", (a, b), [da, db]:
                return _add(_mul(da, b), _mul(a, db))
            case "fma", (a, b, _), [da, db, dc]:
                return _add(_add(_mul(da, b), _mul(a, db)), dc)
            case "div", (_, b), [da, db]:
                return _div(_sub(da, _mul(expr, db)), b)
            case "sqrt", _, [da]:
                return _div(_mul(Const(0.5), da), expr)
            case "abs", (a,), [da]:
                return _mul(_sign(a), da)
            case "copysign", (a, b), [da, _]:
                return _mul(_mul(_sign(a), Prim("copysign", (ONE, b))), da)
            case "select", (condition, _, _), [_, da, db]:
                return _choose(condition, da, db)
            case "max" | "min", (a, b), [da, db]:
                order = ("lt", "gt") if expr.name == "max" else ("gt", "lt")
                return _add(_share(*order, a, b, da), _share(*order, b, a, db))
        raise NotDifferentiableError(f"'{expr.name}' has no derivative")
