"""The text of a fused expression, as a checked program."""

import ast
import copy
from collections.abc import Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Expr, Prim, Type, Var
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import Format1Code, locate, syntax_tree
from rlxops_codegen.program import limits
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import BROADCAST, FORMAT_1, Reduce, changes_shape
from rlxops_codegen.program.program import Program, interned
from rlxops_codegen.user_code import numpy_names, spelling_hints
from rlxops_codegen.user_code.text_reader import TextFlattener, TextReader, reduction

# Calls take these beside the inputs.
KEYWORDS = ("out", "device", "wrt")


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
    if tree and not isinstance(code, Format1Code):
        numpy_names.rewrite(code, tree, namespace, report)
    if tree is None or spelling_hints.refuse(code, tree, namespace, report):
        report.raise_faults()
    assert tree is not None
    tree, outermost = _without_reduction(code, tree, namespace, report)
    found = free_names(tree)
    names, tests = tuple(found), spelling_hints.conditions(tree, namespace)
    masks = frozenset(getattr(test, "id", "") for test in tests) & set(names)
    used = namespace.narrowed(name.id for name in callees(tree))
    flat, inputs = TextFlattener(used), inputs_of(len(names))
    if isinstance(code, Format1Code):
        from rlxops_codegen.user_code.format_1 import read_format_1

        text = read_format_1(code, tree, names, masks, used)
        value = flat.value(Prim(FORMAT_1, inputs, Type.OPEN))
        program = _program(used, names, masks, flat, [value], outermost)
        return interned(replace(program, format_1=text))
    if namespace.find(alone := code.text.strip()):
        report.error(code.location, f"'{alone}' is a function; call it as {alone}(x)")
    for name in found.keys() & KEYWORDS:
        message = f"calls take '{name}' themselves; rename this input"
        report.error(locate(code, found[name]), message)
    declared = [Var(name, Type.OPEN) for name in names]
    body = parse_body(TextReader(code, namespace, report), declared, tree=tree)
    if body and not 1 <= len(names) <= limits.MAX_NAMES:
        message = f"a fused expression has 1 to {limits.MAX_NAMES} inputs, not {len(names)}"
        report.error(code.location, message)
    if body and len(body.results) > limits.MAX_RESULTS:
        message = f"a fused expression has at most {limits.MAX_RESULTS} results"
        report.error(code.location, f"{message}, not {len(body.results)}")
    report.raise_faults()
    assert body is not None
    try:
        values = flat.inline(body, dict(zip(names, inputs, strict=True)))
    except limits.TooLargeError as error:
        report.error(code.location, f"this text is too large: {error}")
        report.raise_faults()
    if len(values) == 1 and not any(changes_shape(each.value) for each in flat.statements):
        # Also an input that does not reach the only result has a part in its shape.
        values = (flat.value(Prim(BROADCAST, (*values, *inputs), _type_of(*values))),)
    return interned(_program(used, names, masks, flat, values, outermost))


def _type_of(value: Expr) -> Type:
    return Type.BOOL if value.type is Type.BOOL else Type.OPEN


def _program(
    namespace: Namespace,
    names: tuple[str, ...],
    masks: frozenset[str],
    flat: Flattener,
    values: Sequence[Expr],
    outermost: Reduce | None,
) -> Program:
    results = [flat.value(replace(outermost, args=tuple(values)))] if outermost else values
    conditions = tuple(place for place, name in enumerate(names) if name in masks)
    voters = tuple(place for place, name in enumerate(names) if name not in masks)
    program = Program(namespace, names, flat.body(*results), conditions, voters)
    return replace(program, voters=tuple(i for i in voters if i not in program.indices))


def _without_reduction(
    code: Scalar, tree: ast.Module, namespace: Namespace, report: Report
) -> tuple[ast.Module, Reduce | None]:
    """Takes away one that stands outermost in the only result. It spans all inputs."""
    match last := copy.copy(tree.body[-1]):
        case (
            ast.Expr(value=ast.Call(func=ast.Name(id=name)) as call)
            | ast.Return(value=ast.Call(func=ast.Name(id=name)) as call)
        ) if name in namespace.reductions:
            found = reduction(code, call, namespace, report)
            if not isinstance(call.args[0], ast.Tuple):
                last.value = call.args[0]
                return ast.Module([*tree.body[:-1], last], []), found
    return tree, None
