"""What people write out of NumPy's habits, and how the expression language spells it."""

import ast
from collections.abc import Container, Iterator

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Type
from rlxops_codegen.expr.parser import locate
from rlxops_codegen.expr.primitives import PRIMITIVES
from rlxops_codegen.fusion.namespace import Namespace
from rlxops_codegen.reading.yaml_nodes import Scalar

_ON_TRUTHS = {ast.BitAnd: "and", ast.BitOr: "or", ast.Invert: "not"}


def is_truth(node: ast.AST | None, tree: ast.Module, namespace: Namespace) -> bool:
    """By its look, for use before the types are checked."""
    truths: set[str] = set()

    def looks_so(part: ast.AST | None) -> bool:
        match part:
            case ast.Name(id=name):
                return name in truths
            case ast.IfExp(body=chosen):
                return looks_so(chosen)
            case ast.Call(func=ast.Name(id=name)) if name in PRIMITIVES:
                return PRIMITIVES[name].result is Type.BOOL
            case ast.Call(func=ast.Name(id=name)) if name in namespace.callable:
                return namespace.callable[name].results == (Type.BOOL,)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                return True
        return False

    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if looks_so(value):
                truths.add(name)
    return looks_so(node)


def conditions(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.IfExp(test=test) | ast.UnaryOp(op=ast.Not(), operand=test):
                yield test
            case ast.BoolOp(values=values):
                yield from values


def refuse(
    code: Scalar,
    tree: ast.Module,
    namespace: Namespace,
    report: Report,
    siblings: Container[str] = (),
) -> bool:
    """Whether it reported any. The parser would refuse them too, but not say what to write.

    `siblings` are the ops that are being defined with this text.
    """
    before, tests = report.count, set(conditions(tree))
    for node in ast.walk(tree):
        advice = _spelling(node, namespace, siblings)
        if isinstance(node, ast.BinOp | ast.UnaryOp) and (word := _ON_TRUTHS.get(type(node.op))):
            operands = ast.iter_child_nodes(node)
            if node in tests or any(is_truth(each, tree, namespace) for each in operands):
                advice = f"bit operators take numbers; for truths, write '{word}'"
        if advice:
            report.error(locate(code, node), advice)
    return report.count > before


def _spelling(node: ast.AST, namespace: Namespace, siblings: Container[str]) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name)) if name in namespace.callable or name in siblings:
            return None
        case ast.Call(func=ast.Name(id="where") | ast.Attribute(attr="where")):
            return "there is no 'where'; write 'a if condition else b'"
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            for spelled, op in namespace.reductions.items():
                if name == op.name and name not in namespace.callable:
                    return f"this reduction is written {spelled}(...), outermost in fused text"
            if name in namespace.callable:
                return f"there are no modules or methods; write {name}(...)"
        case ast.Subscript(value=ast.Name(id=name)) if name not in namespace.spec.tables:
            return f"'{name}' cannot be indexed here; index the array before you pass it"
    return None
