"""Conditions on a matrix's axes, in a typed subset of Python. Python never runs them."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate, syntax_tree
from rlxops_codegen.matrix.cells import Combination, Item

TEXT, NUMBER, TRUTH = "text", "a number", "a truth"
# By axis and attribute: what its text is read as.
AttributeTypes = Mapping[str, Mapping[str, str]]

_FAULTY = "faulty"
_READERS: dict[str, Callable[[str], Any]] = {
    TEXT: str,
    NUMBER: float,
    TRUTH: lambda text: text.lower() == "true",
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_CHANGES = {"lower": str.lower, "upper": str.upper}
_TESTS = {"startswith": str.startswith, "endswith": str.endswith}


@dataclass(frozen=True)
class Predicate:
    text: str = "True"
    holds: Callable[[Combination], bool] = field(default=lambda _: True, compare=False, repr=False)


class _Typed(NamedTuple):
    type: str
    value: Callable[[Combination], Any]


def _list_of(type: str) -> str:
    return f"a list of {type.removeprefix('a ')} values"


def read_predicate(
    code: Scalar, types: AttributeTypes, axes: Mapping[str, Sequence[Item]], report: Report
) -> Predicate:
    checker, holds = _Checker(code, types, axes, report), Predicate().holds
    match syntax_tree(code, report):
        case ast.Module(body=[ast.Expr(value=node)]):
            holds = checker.expect(node, TRUTH).value
        case ast.Module():
            report.error(code.location, "expected one condition; equality is written ==")
    return Predicate(code.text.strip(), holds)


@dataclass
class _Checker:
    code: Scalar
    types: AttributeTypes
    axes: Mapping[str, Sequence[Item]]
    report: Report

    def fault(self, node: ast.AST, message: str) -> _Typed:
        self.report.error(locate(self.code, node), message)
        return _Typed(_FAULTY, lambda _: False)

    def expect(self, node: ast.expr, *wanted: str) -> _Typed:
        found = self.check(node)
        if found.type in (*wanted, _FAULTY):
            return found
        return self.fault(node, f"type error: expected {' or '.join(wanted)}, found {found.type}")

    def check(self, node: ast.expr) -> _Typed:
        match node:
            case ast.Constant(value=bool(truth)):
                return _Typed(TRUTH, lambda _: truth)
            # As YAML spells them.
            case ast.Name(id="true" | "false" as word):
                return _Typed(TRUTH, lambda _: word == "true")
            case ast.Constant(value=int() | float() | str() as value):
                return _Typed(TEXT if isinstance(value, str) else NUMBER, lambda _: value)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as size)):
                return _Typed(NUMBER, lambda _: -size)
            case ast.Attribute(value=ast.Name(id=axis), attr=name):
                return self._attribute(node, axis, name)
            case ast.Name(id=name) if name in self.types:
                return self.fault(node, f"'{name}' is an axis; write {name}.id")
            case ast.Name(id=name):
                hint = suggestion(name, self.types) or f'; text is quoted, as "{name}"'
                return self.fault(node, f"unknown name '{name}'{hint}")
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                inner = self.expect(operand, TRUTH).value
                return _Typed(TRUTH, lambda at: not inner(at))
            case ast.BoolOp(op=op, values=values):
                parts = [self.expect(value, TRUTH).value for value in values]
                join = all if isinstance(op, ast.And) else any
                return _Typed(TRUTH, lambda at: join(part(at) for part in parts))
            case ast.List(elts=[_, *_]) | ast.Tuple(elts=[_, *_]) | ast.Set():
                return self._list(node.elts)
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                lefts = [node.left, *node.comparators]
                links = list(map(self._comparison, lefts, ops, node.comparators))
                return _Typed(TRUTH, lambda at: all(link(at) for link in links))
            case ast.Call(func=ast.Attribute(value=owner, attr=name), args=args, keywords=[]):
                return self._method(node, self.expect(owner, TEXT).value, name, args)
        return self.fault(node, f"'{ast.unparse(node)[:60]}' cannot be used in a condition")

    def _attribute(self, node: ast.AST, axis: str, name: str) -> _Typed:
        if axis not in self.types:
            hint = suggestion(axis, self.types, or_list=True)
            return self.fault(node, f"unknown axis '{axis}'{hint}")
        if problem := attribute_problem(axis, name, self.axes[axis]):
            return self.fault(node, problem)
        type = self.types[axis].get(name, TEXT)
        return _Typed(type, lambda at: _READERS[type](at[axis][name]))

    def _list(self, nodes: Sequence[ast.expr]) -> _Typed:
        first = self.expect(nodes[0], TEXT, NUMBER)
        if first.type == _FAULTY:
            return first
        items = [first, *(self.expect(node, first.type) for node in nodes[1:])]
        return _Typed(_list_of(first.type), lambda at: tuple(item.value(at) for item in items))

    def _comparison(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr
    ) -> Callable[[Combination], bool]:
        is_equality = isinstance(op, ast.Eq | ast.NotEq)
        is_search = isinstance(op, ast.In | ast.NotIn)
        # Text has no order here, since "10" would come before "9".
        types = (TEXT, NUMBER, TRUTH) if is_equality else (TEXT, NUMBER) if is_search else (NUMBER,)
        a, test = self.expect(left, *types), _COMPARISONS[type(op)]
        wanted = (_list_of(a.type), *[TEXT] * (a.type == TEXT)) if is_search else (a.type,)
        b = self.check(right) if a.type == _FAULTY else self.expect(right, *wanted)
        return lambda at: test(a.value(at), b.value(at))

    def _method(
        self, node: ast.AST, owner: Callable[[Combination], str], name: str, args: list[ast.expr]
    ) -> _Typed:
        if name in _CHANGES and not args:
            return _Typed(TEXT, lambda at: _CHANGES[name](owner(at)))
        if name in _TESTS and len(args) == 1:
            part = self.expect(args[0], TEXT, _list_of(TEXT)).value
            return _Typed(TRUTH, lambda at: _TESTS[name](owner(at), part(at)))
        known = [*(f"{each}()" for each in _CHANGES), *(f"{each}(text)" for each in _TESTS)]
        return self.fault(node, f"text has only these methods: {', '.join(known)}")


def attribute_problem(axis: str, name: str, items: Sequence[Item]) -> str | None:
    lacking = [item["id"] for item in items if name not in item]
    if lacking and len(lacking) == len(items):
        hint = suggestion(name, {key for item in items for key in item}, or_list=True)
        return f"axis '{axis}' has no attribute '{name}'{hint}"
    return f"the {axis} '{lacking[0]}' has no attribute '{name}'" if lacking else None
