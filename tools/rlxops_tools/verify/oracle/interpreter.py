"""Walks a spec's formulas and integer bodies, in whichever arithmetic it is given."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from rlxops_codegen.expr.ir import (
    Assign,
    Body,
    Call,
    Const,
    Expr,
    Function,
    Prim,
    Rare,
    Statement,
    Type,
    Var,
)
from rlxops_codegen.expr.primitives import WHOLE
from rlxops_codegen.model import Kind, Spec

Values = dict[str, Any]


class Arithmetic(Protocol):
    """Works on arrays, or on single numbers. A truth is a NumPy bool or a Python one."""

    def constant(self, const: Const) -> Any: ...
    def primitive(self, name: str, type: Type, args: Sequence[Any]) -> Any: ...
    def libm(self, name: str, args: Sequence[Any]) -> Any: ...


class Interpreter:
    def __init__(self, spec: Spec, arithmetic: Arithmetic, *, integers: bool = False) -> None:
        self._spec = spec
        self._arithmetic = arithmetic
        self._integers = integers

    @functools.cached_property
    def _activations(self) -> set[str]:
        families = (family for family in self._spec.families if family.kind is Kind.UNARY)
        return {op.function.name for family in families for op in family.ops}

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        """The function's value, or its derivative by one argument. Params follow the arguments."""
        if self._integers:
            return self._body(function.integer, function, args)
        if derivative is not None:
            value = self._body(function.grads[derivative], function, args)
        elif function.libm:
            value = self._arithmetic.libm(function.libm, args)
        else:
            value = self._body(function.formula, function, args)
        for end, limit in function.limits if derivative is None else function.grad_limits:
            value = _choose(args[0] == end, self._arithmetic.constant(Const(limit)), value)
        if derivative is not None and function.name in self._activations:
            # NaN goes through every op, even one whose derivative is a constant.
            value = _choose(args[0] != args[0], self._arithmetic.constant(Const(math.nan)), value)
        return value

    def _body(self, body: Body | None, function: Function, args: Sequence[Any]) -> Any:
        assert body is not None
        values = {variable.name: arg for variable, arg in zip(function.inputs, args, strict=True)}
        self._run(body.statements, values)
        return self._value(body.results[0], values)

    def _run(self, statements: Iterable[Statement], values: Values) -> None:
        for statement in statements:
            if isinstance(statement, Assign):
                if target := statement.targets[0]:
                    values[target.name] = self._value(statement.value, values)
            elif isinstance(statement, Rare):
                self._run_where(self._value(statement.condition, values), statement, values)
            else:
                running: Any = True
                for trip in range(statement.trips):
                    if statement.until is not None:
                        running = running & np.logical_not(self._value(statement.until, values))
                    if counter := statement.counter:
                        values[counter.name] = self._arithmetic.constant(Const(trip, counter.type))
                    if not self._run_where(running, statement, values):
                        break

    def _run_where(self, condition: Any, block: Any, values: Values) -> bool:
        if not np.any(condition):
            return False
        inner = dict(values)
        self._run(block.statements, inner)
        for name, before in values.items():
            if inner[name] is not before:
                values[name] = _choose(condition, inner[name], before)
        return True

    def _value(self, expr: Expr, values: Values) -> Any:
        match expr:
            case Const():
                return self._arithmetic.constant(expr)
            case Var(name):
                return values[name]
            case Call(name, args, _, derivative):
                given = [self._value(arg, values) for arg in args]
                return self.call(self._spec.functions[name], given, derivative)
            case Prim("select", (condition, if_true, if_false)):
                truth = self._value(condition, values)
                if np.ndim(truth) == 0:
                    return self._value(if_true if truth else if_false, values)
                return np.where(truth, self._value(if_true, values), self._value(if_false, values))
        # A table is read by kernels only.
        assert isinstance(expr, Prim)
        given = [self._value(arg, values) for arg in expr.args]
        if expr.args[-1].type in WHOLE:
            given = [_unwrapped(expr, index, value) for index, value in enumerate(given)]
        return self._arithmetic.primitive(expr.name, expr.args[-1].type, given)


def _unwrapped(expr: Prim, index: int, value: Any) -> Any:
    """A literal bound or shift count keeps its meaning where the type cannot hold it."""
    literal = expr.args[index]
    if not isinstance(literal, Const) or literal.type not in WHOLE or int(value) == literal.value:
        return value
    limits = np.iinfo(value.dtype)
    if expr.name in ("max", "min"):
        return value.dtype.type(limits.min if literal.value < 0 else limits.max)
    if expr.name in ("shl", "shr") and index:
        return value.dtype.type(limits.max)
    # NumPy compares with a Python integer exactly.
    return int(literal.value) if expr.type is Type.BOOL else value


def _choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    if np.ndim(condition) == 0:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)
