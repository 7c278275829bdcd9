"""What people write out of NumPy's habits, and how the expression language spells it."""

import ast
from collections.abc import Container, Iterator

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Type
from rlxops_codegen.expr.primitives import PRIMITIVES
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate
from rlxops_codegen.model import Role
from rlxops_codegen.program.namespace import Namespace

_LOGICAL = (ast.BitAnd, ast.BitOr, ast.BitXor)


def is_truth(node: ast.AST | None, tree: ast.Module, namespace: Namespace) -> bool:
    """By its look, for use before the types are checked."""
    truths: set[str] = set()

    def looks_so(part: ast.AST | None) -> bool:
        while isinstance(part, ast.BinOp) and isinstance(part.op, _LOGICAL):
            if not looks_so(part.right):
                return False
            part = part.left
        match part:
            case ast.Name(id=name):
                return name in truths
            case ast.IfExp(body=if_true, orelse=if_false):
                return looks_so(if_true) and looks_so(if_false)
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return looks_so(operand)
            case ast.Call(func=ast.Name(id=name)) if function := namespace.find(name):
                return function.results == (Type.BOOL,)
            case ast.Call(func=ast.Name(id=name)) if name in PRIMITIVES:
                return PRIMITIVES[name].result is Type.BOOL
            case ast.Constant(value=bool()):
                return True
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                return True
        return False

    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if looks_so(value):
                truths.add(name)
    return looks_so(node)


def conditions(tree: ast.AST, namespace: Namespace) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.IfExp(test=test) | ast.UnaryOp(op=ast.Not(), operand=test):
                yield test
            case ast.BoolOp(values=values):
                yield from values
            case ast.Call(func=ast.Name(id=name)) if name in namespace.callable_composites:
                operands = namespace.callable_composites[name].operands
                given = dict(zip((each.name for each in operands), node.args, strict=False))
                given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
                truths = (each.name for each in operands if each.role is Role.BOOL)
                yield from filter(None, map(given.get, truths))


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
    before = report.count
    for node in ast.walk(tree):
        if advice := _spelling(node, namespace, siblings):
            report.error(locate(code, node), advice)
    return report.count > before


def _spelling(node: ast.AST, namespace: Namespace, siblings: Container[str]) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name)) if namespace.find(name) or name in siblings:
            return None
        case ast.Call(func=ast.Name(id=name)) if name in namespace.callable_composites:
            return None
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            for spelled, op in namespace.reductions.items():
                if name == op.name and not namespace.find(name):
                    return f"this reduction is written {spelled}(...)"
            if namespace.find(name) or name in namespace.callable_composites:
                return f"there are no modules or methods; write {name}(...)"
        case ast.Subscript(value=ast.Name(id=name)) if name not in namespace.spec.tables:
            return f"'{name}' cannot be indexed here; index the array before you pass it"
    return None
