"""The one walk that gives a body its value. A domain says what the numbers are."""

import abc
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rlxops_codegen.expr.ir import (
    Assign,
    Body,
    Call,
    Const,
    Expr,
    Function,
    Loop,
    Prim,
    Rare,
    Statement,
    Table,
    Var,
)

Values = dict[str, Any]


class Domain(abc.ABC):
    """A kind of number. One whose values are arrays also overrides the last four methods."""

    @abc.abstractmethod
    def constant(self, const: Const) -> Any: ...

    @abc.abstractmethod
    def primitive(self, prim: Prim, args: Sequence[Any]) -> Any:
        """Any but `select`. `args` are the values of `prim.args`."""

    @abc.abstractmethod
    def libm(self, name: str, args: Sequence[Any]) -> Any: ...

    def lookup(self, table: Table, index: Any) -> Any:
        return table.values[min(max(index, 0), len(table.values) - 1)]

    def is_single(self, condition: Any) -> bool:
        """Whether it is one truth, so that only the branch which it takes needs a value."""
        return True

    def holds_anywhere(self, condition: Any) -> bool:
        return bool(condition)

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        return if_true if condition else if_false


class OutOfTripsError(Exception):
    pass


class Evaluator:
    """A callee is its formula, or with `integers` its integer body. It is never its kernel."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        domain: Domain,
        *,
        integers: bool = False,
        activations: Collection[str] = (),
        tables: Mapping[str, Table] | None = None,
    ) -> None:
        """The derivative of each of `activations` is NaN at NaN, even if it is a constant."""
        self._functions, self._domain, self._integers = functions, domain, integers
        self._activations, self._tables = activations, tables or {}
        # For loops, whose nesting multiplies their trips.
        self.trips_left = math.inf

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        """The function's value, or its derivative by one argument. Params follow the arguments."""
        domain = self._domain
        if self._integers:
            assert function.integer is not None
            return self.body(function.integer, function.inputs, args)
        if derivative is None and function.libm:
            value = domain.libm(function.libm, args)
        else:
            body = function.formula if derivative is None else function.grads[derivative]
            assert body is not None
            value = self.body(body, function.inputs, args)
        for end, limit in function.limits if derivative is None else function.grad_limits:
            value = domain.select(args[0] == end, domain.constant(Const(limit)), value)
        if derivative is not None and function.name in self._activations:
            value = domain.select(args[0] != args[0], domain.constant(Const(math.nan)), value)
        return value

    def body(self, body: Body, inputs: Sequence[Var], args: Sequence[Any]) -> Any:
        """Several results come as a list."""
        values = {variable.name: arg for variable, arg in zip(inputs, args, strict=True)}
        self._run(body.statements, values)
        results = [self._value(result, values) for result in body.results]
        return results if len(results) > 1 else results[0]

    def _run(self, statements: Sequence[Statement], values: Values) -> None:
        for statement in statements:
            if isinstance(statement, Assign):
                value = self._value(statement.value, values)
                parts = value if len(statement.targets) > 1 else (value,)
                for target, part in zip(statement.targets, parts, strict=True):
                    if target:
                        values[target.name] = part
            elif isinstance(statement, Rare):
                condition = self._value(statement.condition, values)
                if self._domain.holds_anywhere(condition):
                    self._run_where(condition, statement.statements, values)
            else:
                self._loop(statement, values)

    def _loop(self, loop: Loop, values: Values) -> None:
        running: Any = True
        for trip in range(loop.trips):
            self.trips_left -= 1
            if self.trips_left < 0:
                raise OutOfTripsError
            if loop.until:
                running = self._domain.select(self._value(loop.until, values), False, running)
                if not self._domain.holds_anywhere(running):
                    break
            if loop.counter:
                values[loop.counter.name] = self._domain.constant(Const(trip, loop.counter.type))
            self._run_where(running, loop.statements, values)

    def _run_where(self, condition: Any, statements: Sequence[Statement], values: Values) -> None:
        """For a condition that holds somewhere."""
        if self._domain.is_single(condition):
            self._run(statements, values)
            return
        inner = dict(values)
        self._run(statements, inner)
        for name, before in values.items():
            if inner[name] is not before:
                values[name] = self._domain.select(condition, inner[name], before)

    def _value(self, expr: Expr, values: Values) -> Any:
        if isinstance(expr, Var):
            return values[expr.name]
        if isinstance(expr, Const):
            return self._domain.constant(expr)
        if isinstance(expr, Prim) and expr.name == "select":
            condition = self._value(expr.args[0], values)
            if self._domain.is_single(condition):
                return self._value(expr.args[1 if condition else 2], values)
            return self._domain.select(condition, *(self._value(a, values) for a in expr.args[1:]))
        args = [self._value(arg, values) for arg in expr.args]
        if isinstance(expr, Prim):
            return self._domain.primitive(expr, args)
        if isinstance(expr, Call):
            return self.call(self._functions[expr.function], args, expr.derivative)
        return self._domain.lookup(self._tables[expr.table], args[0])
