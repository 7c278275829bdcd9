"""The text of a fused expression, checked: its inputs, its math and its outermost reduction."""

import ast
import copy
from dataclasses import dataclass
from typing import Any

from rlxops_codegen.diagnostics import Fault, Report, suggestion
from rlxops_codegen.expr.ir import Body, Call, Type, Var
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.syntax import Format1Code, locate, syntax_tree
from rlxops_codegen.model import Op
from rlxops_codegen.program import limits
from rlxops_codegen.program.namespace import Namespace, TextScope, calls_in
from rlxops_codegen.user_code import spelling_hints
from rlxops_codegen.user_code.format_1 import Format1Text, read_format_1

# Calls take these beside the inputs.
KEYWORDS = ("out", "device", "wrt")
_OPTIONS = {"axis": None, "keepdims": False, "dtype": None}


@dataclass(frozen=True)
class Reducing:
    op: Op
    axis: int | tuple[int, ...] | None
    keepdims: bool
    dtype: str | None


@dataclass(frozen=True, eq=False)
class Expression:
    # Holds only the own ops that it calls.
    namespace: Namespace
    # In the order of the text.
    names: tuple[str, ...]
    # The inputs that stand where a truth does.
    masks: frozenset[str]
    # Its values have no dtypes until a call brings some.
    body: Body | Format1Text
    reducing: Reducing | None = None

    @property
    def refusal(self) -> Fault | None:
        """Why an own op that it calls cannot run."""
        bodies = [self.body] if isinstance(self.body, Body) else self.body.function.bodies
        return next(filter(None, map(self.namespace.refusals.get, calls_in(*bodies))), None)


def _in_order(tree: ast.AST) -> list[ast.Name]:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return sorted(names, key=lambda node: (node.lineno, node.col_offset))


def callees(tree: ast.AST) -> list[ast.Name]:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return [call.func for call in calls if isinstance(call.func, ast.Name)]


def free_names(tree: ast.Module) -> dict[str, ast.Name]:
    """What is read before it is assigned, with its first use."""
    called, bound, found = set(callees(tree)), set(CONSTANTS), dict[str, ast.Name]()
    for statement in tree.body:
        names = [name for name in _in_order(statement) if name not in called]
        for name in names:
            if isinstance(name.ctx, ast.Load) and name.id not in bound:
                found.setdefault(name.id, name)
        bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return found


def read_expression(code: Scalar, namespace: Namespace) -> Expression:
    """The checked expression, or a SpecError with every fault."""
    report = Report()
    tree = syntax_tree(code, report, long_chains=True)
    if tree is None or spelling_hints.refuse(code, tree, namespace, report):
        report.raise_faults()
    assert tree is not None
    tree, reducing = _without_reduction(code, tree, namespace, report)
    found = free_names(tree)
    names = tuple(found)
    masks = frozenset(getattr(test, "id", "") for test in spelling_hints.conditions(tree)) & set(
        names
    )
    used = namespace.narrowed(name.id for name in callees(tree))
    if isinstance(code, Format1Code):
        return Expression(
            used, names, masks, read_format_1(code, tree, names, masks, used), reducing
        )
    if namespace.find(alone := code.text.strip()):
        report.error(code.location, f"'{alone}' is a function; call it as {alone}(x)")
    for name in found.keys() & KEYWORDS:
        report.error(
            locate(code, found[name]), f"calls take '{name}' themselves; rename this input"
        )
    inputs = [Var(name, Type.OPEN) for name in names]
    body = parse_body(code, inputs, Mode.FUSED, TextScope(namespace), report, tree=tree)
    if body and not 1 <= len(names) <= limits.MAX_NAMES:
        message = f"a fused expression has 1 to {limits.MAX_NAMES} inputs, not {len(names)}"
        report.error(code.location, message)
    if body and len(body.results) > 1:
        report.error(code.location, f"a fused expression has one result, not {len(body.results)}")
    report.raise_faults()
    assert body is not None
    return Expression(used, names, masks, body, reducing)


def call_of(op: Op, namespace: Namespace) -> Expression:
    """An own op on its arguments, and then its params."""
    inputs = tuple(Var(variable.name, Type.OPEN) for variable in op.function.inputs)
    type = Type.BOOL if op.function.results == (Type.BOOL,) else Type.OPEN
    body = Body((), (Call(op.function.name, inputs, type),))
    return Expression(namespace, tuple(variable.name for variable in inputs), frozenset(), body)


def _without_reduction(
    code: Scalar, tree: ast.Module, namespace: Namespace, report: Report
) -> tuple[ast.Module, Reducing | None]:
    reducing, last = None, copy.copy(tree.body[-1])
    match last:
        case (
            ast.Expr(value=ast.Call(func=ast.Name(id=name)) as call)
            | ast.Return(value=ast.Call(func=ast.Name(id=name)) as call)
        ) if name in namespace.reductions:
            if not call.args:
                report.error(locate(code, call), f"'{name}' takes an expression")
                report.raise_faults()
            reducing = Reducing(namespace.reductions[name], **_options(code, call, report))
            last.value = call.args[0]
            tree = ast.Module([*tree.body[:-1], last], [])
    inner = [callee for callee in callees(tree) if callee.id in namespace.reductions]
    for callee in inner:
        report.error(locate(code, callee), "only one reduction can be fused, and only outermost")
    if inner:
        report.raise_faults()
    return tree, reducing


def _options(code: Scalar, call: ast.Call, report: Report) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for extra in call.args[len(_OPTIONS) + 1 :]:
        report.error(locate(code, extra), f"after the expression come only {', '.join(_OPTIONS)}")
    keywords = [(keyword.arg or "", keyword.value) for keyword in call.keywords]
    for name, node in (*zip(_OPTIONS, call.args[1:], strict=False), *keywords):
        if name in options:
            report.error(locate(code, node), f"'{name}' is given twice")
        elif name not in _OPTIONS:
            hint = suggestion(name, _OPTIONS, or_list=True)
            report.error(locate(code, node), f"a reduction has no option '{name}'{hint}")
        else:
            try:
                options[name] = _option(name, node)
            except ValueError as error:
                report.error(locate(code, node), f"{name} must be {error}")
    return _OPTIONS | options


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
        case "dtype", ast.Constant(value=str(text)):
            return text
    raise ValueError("True or False" if name == "keepdims" else "a name in quotes, such as 'int32'")


def _axis(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(index)) if not isinstance(index, bool):
            return index
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_axis(operand)
    raise ValueError("a whole number, a tuple of them, or None")
