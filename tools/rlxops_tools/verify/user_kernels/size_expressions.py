"""Arithmetic on a launch's sizes, in a subset of Python. Python never runs it."""

import ast
import math
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate, syntax_tree
from rlxops_codegen.reading.shapes import Fields

Values = Mapping[str, float]

_MOST_SHIFT, _MOST_NAMED = 128, 16


def _shifted(number: int, count: int) -> int:
    if count > _MOST_SHIFT:
        raise ValueError(f"a shift is by at most {_MOST_SHIFT}")
    return number << count


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: _shifted,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.USub: operator.neg,
}
# Each with its number of arguments.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "ceil": (math.ceil, 1),
    "floor": (math.floor, 1),
    "log2": (math.log2, 1),
    "min": (min, 2),
    "max": (max, 2),
}
_ALLOWED = "a rule has numbers, names, + - * / // % << >> | &, ceil, floor, log2, min and max"


@dataclass(frozen=True)
class SizeExpression:
    code: Scalar
    tree: ast.expr
    # With those that its named rules read, in their place.
    names: frozenset[str]
    named: Mapping[str, "SizeExpression"]

    def number(self, values: Values) -> float:
        try:
            named = {name: rule.number(values) for name, rule in self.named.items()}
            value: float = _value(self.tree, {**values, **named})
            # A whole number may be too large to be a float.
            float(value)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise self._fault(values, f"fails ({error})") from error
        return value

    def whole(self, values: Values, least: int, most: int) -> int:
        value = self.number(values)
        if not least <= value <= most or value != int(value):
            raise self._fault(values, f"is {value}, and not a whole number in {least}..{most}")
        return int(value)

    def _fault(self, values: Values, problem: str) -> ArgumentError:
        given = ", ".join(f"{name} = {values[name]}" for name in sorted(self.names))
        where = f" at {given}" if given else ""
        return ArgumentError(f"{self.code.location}: '{self.code.text}'{where} {problem}")


def _value(node: ast.expr, values: Values) -> Any:
    match node:
        case ast.Name(name):
            return values[name]
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_value(left, values), _value(right, values))
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_value(operand, values))
        case ast.Call(ast.Name(name), args):
            return _FUNCTIONS[name][0](*(_value(arg, values) for arg in args))
    assert isinstance(node, ast.Constant)
    return node.value


class Rules:
    """Reads the rules of one kernel."""

    def __init__(self, report: Report) -> None:
        self._report, self._named = report, dict[str, SizeExpression]()
        self.known: set[str] = set()
        # What the rules so far have read.
        self.names: set[str] = set()

    def define(self, named: Fields) -> None:
        for name, code in named.items():
            if name in self.known or len(self._named) == _MOST_NAMED:
                reason = "is taken" if name in self.known else f"is past {_MOST_NAMED} names"
                self._report.error(named.key_at(name), f"'{name}' {reason}")
            else:
                self._named[name] = _read(code, self.known, self._named, self._report)

    def read(self, code: Scalar) -> SizeExpression:
        rule = _read(code, self.known, self._named, self._report)
        self.names |= rule.names
        return rule


def _read(
    code: Scalar, plain: Collection[str], named: Mapping[str, SizeExpression], report: Report
) -> SizeExpression:
    """After a fault, the rule is one that is never evaluated."""
    names, known = set[str](), [*plain, *named]

    def at(node: ast.AST) -> Location:
        return locate(code, node)

    def check(node: ast.expr) -> None:
        parts: list[ast.expr] = []
        match node:
            case ast.Constant(int() | float()):
                pass
            case ast.Name(name):
                names.add(name)
                if name not in known:
                    hint = suggestion(name, known, or_list=True)
                    report.error(at(node), f"unknown name '{name}'{hint}")
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                parts = [left, right]
            case ast.UnaryOp(ast.USub(), operand):
                parts = [operand]
            case ast.Call(ast.Name(name), args, []) if (
                name in _FUNCTIONS and len(args) == _FUNCTIONS[name][1]
            ):
                parts = args
            case _:
                report.error(at(node), _ALLOWED)
        for part in parts:
            check(part)

    match syntax_tree(code, report):
        case ast.Module([ast.Expr(tree)]):
            check(tree)
            used = {name: named[name] for name in names & named.keys()}
            read = names.difference(used).union(*(rule.names for rule in used.values()))
            return SizeExpression(code, tree, frozenset(read), used)
        case ast.Module():
            report.error(code.location, _ALLOWED)
    return SizeExpression(code, ast.Constant(0), frozenset(), {})
