"""The text of a fused expression, as a checked program."""

import ast
import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.ir import Expr, Prim, Type, Var
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.syntax import Format1Code, locate, syntax_tree
from rlxops_codegen.expr.untyped import UntypedReader
from rlxops_codegen.program import limits
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace, TextScope
from rlxops_codegen.program.nodes import BROADCAST, FORMAT_1, REDUCE, Reduce
from rlxops_codegen.program.program import Program, interned
from rlxops_codegen.user_code import spelling_hints

# Calls take these beside the inputs.
KEYWORDS = ("out", "device", "wrt")
_OPTIONS = {"axis": None, "keepdims": False, "dtype": None}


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


def read_expression(code: Scalar, namespace: Namespace) -> Program:
    """The checked program, or a SpecError with every fault."""
    report = Report()
    tree = syntax_tree(code, report, long_chains=True)
    if tree is None or spelling_hints.refuse(code, tree, namespace, report):
        report.raise_faults()
    assert tree is not None
    tree, reductions = _without_reductions(code, tree, namespace, report)
    found = free_names(tree)
    names = tuple(found)
    masks = frozenset(getattr(test, "id", "") for test in spelling_hints.conditions(tree)) & set(
        names
    )
    used = namespace.narrowed(name.id for name in callees(tree))
    flat, inputs = Flattener(), inputs_of(len(names))
    if isinstance(code, Format1Code):
        from rlxops_codegen.user_code.format_1 import read_format_1

        text = read_format_1(code, tree, names, masks, used)
        value = flat.value(Prim(FORMAT_1, inputs, Type.OPEN))
        return interned(
            replace(_program(used, names, masks, flat, [value], reductions), format_1=text)
        )
    if namespace.find(alone := code.text.strip()):
        report.error(code.location, f"'{alone}' is a function; call it as {alone}(x)")
    for name in found.keys() & KEYWORDS:
        report.error(
            locate(code, found[name]), f"calls take '{name}' themselves; rename this input"
        )
    declared = [Var(name, Type.OPEN) for name in names]
    body = parse_body(
        UntypedReader(code, TextScope(namespace), Mode.FUSED, report), declared, tree=tree
    )
    if body and not 1 <= len(names) <= limits.MAX_NAMES:
        message = f"a fused expression has 1 to {limits.MAX_NAMES} inputs, not {len(names)}"
        report.error(code.location, message)
    if body and len(body.results) > limits.MAX_RESULTS:
        message = f"a fused expression has at most {limits.MAX_RESULTS} results"
        report.error(code.location, f"{message}, not {len(body.results)}")
    report.raise_faults()
    assert body is not None
    values = flat.inline(body, dict(zip(names, inputs, strict=True)))
    if len(values) == 1:
        # Also an input that does not reach the only result has a part in its shape.
        values = (flat.value(Prim(BROADCAST, (*values, *inputs), _type_of(*values))),)
    return interned(_program(used, names, masks, flat, values, reductions))


def _type_of(value: Expr) -> Type:
    return Type.BOOL if value.type is Type.BOOL else Type.OPEN


def _program(
    namespace: Namespace,
    names: tuple[str, ...],
    masks: frozenset[str],
    flat: Flattener,
    values: Sequence[Expr],
    reductions: Sequence[Reduce | None],
) -> Program:
    results = [
        flat.value(replace(reduction, args=(value,))) if reduction else value
        for value, reduction in zip(values, reductions, strict=True)
    ]
    conditions = tuple(place for place, name in enumerate(names) if name in masks)
    voters = tuple(place for place, name in enumerate(names) if name not in masks)
    return Program(namespace, names, flat.body(*results), conditions, voters)


def _without_reductions(
    code: Scalar, tree: ast.Module, namespace: Namespace, report: Report
) -> tuple[ast.Module, list[Reduce | None]]:
    """Takes away the reduction, if any, that stands outermost in each result."""
    reductions: list[Reduce | None] = []

    def inside(result: ast.expr) -> ast.expr:
        match result:
            case ast.Call(func=ast.Name(id=name)) if name in namespace.reductions:
                if not result.args:
                    report.error(locate(code, result), f"'{name}' takes an expression")
                    report.raise_faults()
                op, options = namespace.reductions[name].name, _options(code, result, report)
                reductions.append(Reduce(REDUCE, (), Type.OPEN, op, **options))
                return result.args[0]
        reductions.append(None)
        return result

    last = copy.copy(tree.body[-1])
    if isinstance(last, ast.Expr | ast.Return) and last.value:
        if isinstance(last.value, ast.Tuple):
            last.value = ast.copy_location(
                ast.Tuple(list(map(inside, last.value.elts))), last.value
            )
        else:
            last.value = inside(last.value)
        tree = ast.Module([*tree.body[:-1], last], [])
    inner = [callee for callee in callees(tree) if callee.id in namespace.reductions]
    for callee in inner:
        report.error(locate(code, callee), "a reduction can stand only outermost in a result")
    if inner:
        report.raise_faults()
    return tree, reductions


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
