"""The derivative of a formula, by forward differentiation.

A branch that is not taken adds nothing, even where its slope of 0 would meet an infinity, as in
`sqrt(x if x > 0 else 0)`. A flat piece of a function, such as relu's, is such a branch.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.flat_pieces import STEPS, may_vanish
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
)

ZERO: Expr = Const(0.0)
ONE = Const(1.0)
ALWAYS, NEVER = Const(True, Type.BOOL), Const(False, Type.BOOL)


class NotDifferentiableError(Exception):
    pass


class Derivative(NamedTuple):
    statements: tuple[ir.Statement, ...]
    slope: Expr
    # Whether the argument reaches the result by the branches taken. Elsewhere the slope is 0.
    reached: Expr

    @property
    def body(self) -> Body:
        return ir.without_dead_code(Body(self.statements, (self.slope,)))


def derive(
    function: Function, argument: int, functions: Mapping[str, Function], *, smooth: bool = False
) -> Derivative:
    """A `smooth` one tests no factor for 0, which would hide its own derivative at that point."""
    assert function.formula is not None
    taken = ir.names_in([*function.inputs, *ir.assigned(function.formula.statements)])
    slopes = _Slopes(functions, taken, smooth)
    slopes.known[function.args[argument].name] = _Slope(ONE)
    slope = slopes.of_body(function.formula)
    return Derivative(tuple(slopes.statements), slope.masked, slope.reached)


def has_flat_piece(derivative: Expr) -> bool:
    """Of a derivative that is written out: whether it is 0, or has a branch that is."""
    if isinstance(derivative, Prim) and derivative.name == "select":
        return any(map(has_flat_piece, derivative.args[1:]))
    return derivative == ZERO


def _number(a: Expr) -> Expr:
    return Const(float(a.value)) if isinstance(a, Const) else a


def _neg(a: Expr) -> Expr:
    if isinstance(a, Const):
        return ZERO if a == ZERO else Const(-a.value)
    return a.args[0] if isinstance(a, Prim) and a.name == "neg" else Prim("neg", (a,))


def _add(a: Expr, b: Expr) -> Expr:
    return b if a == ZERO else a if b == ZERO else Prim("add", (a, b))


def _sub(a: Expr, b: Expr) -> Expr:
    return _neg(b) if a == ZERO else a if b == ZERO else Prim("sub", (a, b))


def _mul(a: Expr, b: Expr) -> Expr:
    a, b = _number(a), _number(b)
    if ZERO in (a, b):
        return ZERO
    for factor, other in ((a, b), (b, a)):
        if isinstance(factor, Const) and abs(factor.value) == 1:
            return other if factor == ONE else _neg(other)
    return Prim("mul", (a, b))


def _choose(condition: Expr, a: Expr, b: Expr) -> Expr:
    if a == b or isinstance(condition, Const):
        return b if condition == NEVER else a
    return Prim("select", (condition, a, b))


def _chosen_truth(condition: Expr, a: Expr, b: Expr) -> Expr:
    if (a, b) == (ALWAYS, NEVER):
        return condition
    if (a, b) == (NEVER, ALWAYS) and not isinstance(condition, Const):
        return predicate("not", condition)
    return a if a == b else ir.select(condition, a, b)


def _sign(a: Expr) -> Expr:
    below = _choose(predicate("lt", a, ZERO), Const(-1.0), ZERO)
    return _choose(predicate("gt", a, ZERO), ONE, below)


class _Slope(NamedTuple):
    value: Expr
    reached: Expr = ALWAYS
    # Whether `value` is 0 where it is not reached. After a product it may be NaN there.
    is_masked: bool = True

    @property
    def masked(self) -> Expr:
        return self.value if self.is_masked else _choose(self.reached, self.value, ZERO)

    def scaled(self, scale: Callable[[Expr], Expr]) -> "_Slope":
        if self.value == ZERO or (value := scale(self.value)) == ZERO:
            return _NONE
        return _Slope(value, self.reached, self.is_masked and value == self.value)

    def times(self, factor: Expr) -> "_Slope":
        return self.scaled(lambda slope: _mul(factor, slope))

    def where(self, condition: Expr) -> "_Slope":
        if self.value == ZERO:
            return _NONE
        return _Slope(self.value, _chosen_truth(condition, self.reached, NEVER), is_masked=False)


_NONE = _Slope(ZERO, NEVER)


def _joined(a: _Slope, b: _Slope, join: Callable[[Expr, Expr], Expr] = _add) -> _Slope:
    if ZERO in (a.value, b.value):
        return (b if a.value == ZERO else a)._replace(value=join(a.value, b.value))
    either = ALWAYS if b.reached == ALWAYS else _chosen_truth(a.reached, ALWAYS, b.reached)
    return _Slope(join(a.masked, b.masked), a.reached if a.reached == b.reached else either)


def _branches(condition: Expr, a: _Slope, b: _Slope) -> _Slope:
    reached = _chosen_truth(condition, a.reached, b.reached)
    return _Slope(_choose(condition, a.masked, b.masked), reached)


def _share(loses: str, wins: str, a: Expr, b: Expr, slope: _Slope) -> _Slope:
    """What `a` passes on through a max or min: all, half at a tie, or nothing."""
    tied = _choose(predicate("eq", a, b), Const(0.5), Const(math.nan))
    weight = _choose(predicate(wins, a, b), ONE, tied)
    return _branches(predicate(loses, a, b), _NONE, slope.times(weight))


class _Slopes:
    def __init__(self, functions: Mapping[str, Function], taken: set[str], smooth: bool) -> None:
        self.functions, self.taken, self._smooth = functions, taken, smooth
        self.known: dict[str, _Slope] = {}
        self.statements: list[ir.Statement] = []
        # The truth behind each name that is 1 where it holds, and 0 elsewhere.
        self._gates: dict[str, Expr | None] = {}
        # The names that may be 0 on a whole piece.
        self.vanishing: set[str] = set()

    def of_body(self, body: Body) -> _Slope:
        for statement in body.statements:
            assert isinstance(statement, Assign)
            if target := statement.targets[0]:
                self._assign(target, statement.value)
        return self.of(body.results[0])

    def _assign(self, target: Var, value: Expr) -> None:
        # These come before the value, which may overwrite a name that they read.
        gate, may_vanish = self._gate(value), self._may_vanish(value)
        self.known[target.name] = self._held(target.name, self.of(value))
        self._gates[target.name] = gate and self._named(f"is_{target.name}", gate, Type.BOOL)
        (self.vanishing.add if may_vanish else self.vanishing.discard)(target.name)
        self.statements.append(Assign((target,), value))

    def _held(self, name: str, slope: _Slope) -> _Slope:
        value = self._named(f"d_{name}", slope.value, Type.FLOAT)
        reached = self._named(f"reaches_{name}", slope.reached, Type.BOOL)
        return slope._replace(value=value, reached=reached)

    def _of_operand(self, expr: Expr) -> _Slope:
        """One with branches gets names, since each operation on it would repeat them."""
        slope = self.of(expr)
        is_plain = isinstance(slope.reached, Const) or isinstance(expr, Var)
        return slope if is_plain else self._held("part", slope)

    def _fresh(self, name: str, type: Type) -> Var:
        stem, count = name, len(self.taken)
        while name in self.taken:
            name, count = f"{stem}_{count}", count + 1
        self.taken.add(name)
        return Var(name, type)

    def _named(self, name: str, expr: Expr, type: Type) -> Expr:
        if isinstance(expr, Const):
            return expr
        variable = self._fresh(name, type)
        self.statements.append(Assign((variable,), expr))
        return variable

    def _gate(self, expr: Expr) -> Expr | None:
        match expr:
            case Var(name) if expr.type is not Type.BOOL:
                return self._gates.get(name)
            case Prim("select", (condition, Const(1), Const(0))):
                return condition
        return expr if expr.type is Type.BOOL else None

    def _may_vanish(self, expr: Expr) -> bool:
        if self._smooth:
            return False
        if isinstance(expr, Prim | Call):
            return may_vanish(expr, self.functions, self._may_vanish)
        return expr.type is Type.BOOL or (isinstance(expr, Var) and expr.name in self.vanishing)

    def _unless_zero(self, slope: _Slope, factor: Expr) -> _Slope:
        """A factor that is 0 on a whole piece, such as a mask, makes its product flat there."""
        return slope.where(predicate("ne", factor, ZERO)) if self._may_vanish(factor) else slope

    def of(self, expr: Expr) -> _Slope:
        if expr.type is not Type.FLOAT:
            return _NONE
        if isinstance(expr, Var):
            return self.known.get(expr.name, _NONE)
        if isinstance(expr, Call):
            return self._chain_rule(expr) if expr.derivative is None else self._written_out(expr)
        if isinstance(expr, Prim) and expr.name not in STEPS:
            return self._primitive(expr)
        return _NONE

    def _written_out(self, call: Call) -> _Slope:
        """A derivative has none of its own in the spec, so its body is differentiated in place."""
        assert call.derivative is not None
        function = self.functions[call.function]
        rename = functools.cache(lambda variable: self._fresh(variable.name, variable.type))
        for variable, arg in zip(function.inputs, call.args, strict=True):
            self._assign(rename(variable), arg)
        return self.of_body(ir.with_variables_renamed(function.grads[call.derivative], rename))

    def _chain_rule(self, call: Call) -> _Slope:
        slopes, function = list(map(self._of_operand, call.args)), self.functions[call.function]
        if any(slope.value != ZERO for slope in slopes[len(function.args) :]):
            raise NotDifferentiableError(f"a param of '{call.function}' depends on an argument")
        total = _NONE
        for index, slope in enumerate(slopes[: len(function.args)]):
            partial: Expr = Call(call.function, call.args, derivative=index)
            # As in a product, another argument that is 0 on a whole piece may make this one flat.
            others = call.args[:index] + call.args[index + 1 : len(function.args)]
            is_flat = any(function.flats[index : index + 1]) or any(map(self._may_vanish, others))
            if slope.value != ZERO and is_flat and not self._smooth:
                partial = self._named("partial", partial, Type.FLOAT)
                slope = slope.times(partial).where(predicate("ne", partial, ZERO))
            else:
                slope = slope.times(partial)
            total = _joined(total, slope)
        return total

    def _product(self, a: Expr, b: Expr, da: _Slope, db: _Slope) -> _Slope:
        """A truth as a factor is a choice between the other factor and 0."""
        for gate, slope in ((self._gate(a), db), (self._gate(b), da)):
            if gate:
                return slope.where(gate)
        by_a = self._unless_zero(da.scaled(lambda slope: _mul(slope, b)), b)
        return _joined(by_a, self._unless_zero(db.times(a), a))

    def _primitive(self, expr: Prim) -> _Slope:
        match expr.name, expr.args, list(map(self._of_operand, expr.args)):
            case "neg", _, [da]:
                return _joined(_NONE, da, _sub)
            case "add" | "sub", _, [da, db]:
                return _joined(da, db, _add if expr.name == "add" else _sub)
            case "mul", (a, b), [da, db]:
                return self._product(a, b, da, db)
            case "fma", (a, b, _), [da, db, dc]:
                return _joined(self._product(a, b, da, db), dc)
            case "div", (a, b), [da, db]:
                by_b = self._unless_zero(db.times(expr), a)
                return _joined(da, by_b, _sub).scaled(lambda up: Prim("div", (up, b)))
            case "sqrt", _, [da]:
                return da.times(Const(0.5)).scaled(lambda half: Prim("div", (half, expr)))
            case "abs", (a,), [da]:
                return da.times(_sign(a))
            case "copysign", (a, b), [da, _]:
                return da.times(_mul(_sign(a), Prim("copysign", (ONE, b))))
            case "select", (condition, _, _), [_, da, db]:
                return _branches(condition, da, db)
            case "max" | "min", (a, b), [da, db]:
                order = ("lt", "gt") if expr.name == "max" else ("gt", "lt")
                return _joined(_share(*order, a, b, da), _share(*order, b, a, db))
        raise NotDifferentiableError(f"'{expr.name}' has no derivative")
