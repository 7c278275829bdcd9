"""Reads the calls of fused text that have options: reductions and composite ops."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.expressions import INVALID
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.syntax import locate
from rlxops_codegen.expr.untyped import UntypedReader
from rlxops_codegen.model import Composite, Role
from rlxops_codegen.program import composites
from rlxops_codegen.program.flat import Flattener
from rlxops_codegen.program.namespace import Namespace, TextScope
from rlxops_codegen.program.nodes import REDUCE, Reduce
from rlxops_codegen.records import record

_OF_A_REDUCTION = {"axis": None, "keepdims": False, "dtype": None}
_DTYPE = r"bool|u?int(8|16|32|64)|b?float16|float(32|64)"
_WANTED = {
    "keepdims": "True or False",
    "dtype": "a name in quotes, such as 'int32'",
    "reduction": f"one of: {', '.join(map(repr, composites.REDUCTIONS_OF_A_LOSS))}",
}


@record
class _Called(Prim):
    """Its operands are those that were given, and then the params. Its name is the op's key."""

    given: tuple[bool, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()


class TextFlattener(Flattener):
    def __init__(self, namespace: Namespace) -> None:
        super().__init__()
        self._namespace = namespace

    def added(self, step: Any) -> Expr:
        if not isinstance(step, _Called):
            return super().added(step)
        op, rest = self._namespace.composites[step.name], iter(step.args)
        operands = [next(rest) if is_given else None for is_given in step.given]
        return composites.called(self, self._namespace, op, operands, [*rest], dict(step.options))


class TextReader(UntypedReader):
    def __init__(self, code: Scalar, namespace: Namespace, report: Report) -> None:
        super().__init__(code, TextScope(namespace), Mode.FUSED, report)
        self._namespace = namespace

    def check(self, node: ast.expr) -> Expr:
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in self._namespace.reductions:
                found = reduction(self.code, node, self._namespace, self.report)
                return replace(found, args=(self.check(node.args[0]),))
            case ast.Call(func=ast.Name(id=name)) if name in self._namespace.callable_composites:
                return self._composite(node, self._namespace.callable_composites[name])
        return super().check(node)

    def _composite(self, call: ast.Call, op: Composite) -> Expr:
        before = self.report.count
        given = arguments(self.code, call, op.signature, self.report)
        options = op.options | _options(self.code, given, op.options, self.report)
        if fault := self.report.count == before and option_fault(op, options):
            self.fault(call, fault)
        operands: list[Expr | None] = []
        for each in op.operands:
            node = given.get(each.name)
            if node is None or (each.default and getattr(node, "value", ...) is None):
                operands.append(None)
            else:
                operands.append(
                    self.expect(node, Type.BOOL if each.role is Role.BOOL else Type.OPEN)
                )
        params = [
            self.check(given[name]) if name in given else Const(default, Type.LITERAL)
            for name, default in op.params
        ]
        if self.report.count > before:
            return INVALID
        is_truth = op.formula.results[0].type is Type.BOOL or options.get("dtype") == "bool"
        return _Called(
            op.key,
            (*filter(None, operands), *params),
            Type.BOOL if is_truth else Type.OPEN,
            tuple(each is not None for each in operands),
            tuple(options.items()),
        )


def option_fault(op: Composite, options: Mapping[str, Any]) -> str | None:
    axis = options.get("axis", -1)
    if op.has_one_axis and (isinstance(axis, tuple) or (axis is None and not op.is_total)):
        return f"{op.name} takes one axis{' or None' * op.is_total}, not {axis}"
    if options.get("reduction", "none") not in composites.REDUCTIONS_OF_A_LOSS:
        return f"reduction must be {_WANTED['reduction']}; it is {options['reduction']!r}"
    if op.converts and not re.fullmatch(_DTYPE, options["dtype"] or ""):
        return f"dtype must be {_WANTED['dtype']}; it is {options['dtype']!r}"
    return None


def arguments(
    code: Scalar, call: ast.Call, signature: Mapping[str, Any], report: Report
) -> dict[str, ast.expr]:
    """By name, as Python would pass them."""
    called = ast.unparse(call.func)
    for extra in call.args[len(signature) :][:1]:
        report.error(locate(code, extra), f"'{called}' takes only {', '.join(signature)}")
    given = dict(zip(signature, call.args, strict=False))
    for keyword in call.keywords:
        name, place = keyword.arg or "", locate(code, keyword.value)
        if name in given:
            report.error(place, f"'{name}' is given twice")
        elif name not in signature:
            hint = suggestion(name, list(signature)[1:], or_list=True)
            report.error(place, f"'{called}' has no option '{name}'{hint}")
        else:
            given[name] = keyword.value
    for name in (name for name, default in signature.items() if default is ...):
        if name not in given:
            report.error(locate(code, call), f"'{called}' lacks '{name}'")
    return given


def reduction(code: Scalar, call: ast.Call, namespace: Namespace, report: Report) -> Reduce:
    """With no operand yet."""
    name = ast.unparse(call.func)
    if not call.args:
        report.error(locate(code, call), f"'{name}' takes an expression")
        report.raise_faults()
    given = arguments(code, call, {"the expression": ..., **_OF_A_REDUCTION}, report)
    options = _options(code, given, _OF_A_REDUCTION, report)
    return Reduce(REDUCE, (), Type.OPEN, namespace.reductions[name].name, **options)


def _options(
    code: Scalar, given: Mapping[str, ast.expr], names: Mapping[str, Any], report: Report
) -> dict[str, Any]:
    options = {}
    for name in filter(given.__contains__, names):
        try:
            options[name] = _option(name, given[name])
        except ValueError as error:
            report.error(locate(code, given[name]), f"{name} must be {error}")
    return options


def _option(name: str, node: ast.expr) -> Any:
    match name, node:
        case "axis" | "dtype", ast.Constant(value=None):
            return None
        case "axis", ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_axis, items))
        case "axis", _:
            return _axis(node)
        case "keepdims", ast.Constant(value=bool(flag)):
            return flag
        case "dtype" | "reduction", ast.Constant(value=str(text)):
            return text
    raise ValueError(_WANTED[name])


def _axis(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(index)) if not isinstance(index, bool):
            return index
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_axis(operand)
    raise ValueError("a whole number, a tuple of them, or None")
