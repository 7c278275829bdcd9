"""Reads the text of a fused function that was saved in format 1.

There the signs were those of C, and all inputs were converted to one dtype before the first
operation. So the text is read as a body of the spec is, once for floats and once for integers.
"""

import ast
import itertools
from collections.abc import Iterator

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.checker import TypeChecker
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace, TextScope
from rlxops_codegen.program.program import Format1Text

# With the casts that take a float to them and back.
_BIT_OPS = ("and", "or", "xor", "invert", "to_int", "to_float")


def inverted(text: Format1Text) -> Iterator[tuple[int, ...]]:
    """For each `~` of nothing but inputs, or of bit ops between them: those inputs."""
    assert text.function.formula is not None
    sources: dict[str, tuple[int, ...]]
    sources = {arg.name: (index,) for index, arg in enumerate(text.function.args)}
    for statement in text.function.formula.statements:
        match statement:
            case Assign((Var(target),), Prim(name, args)) if name in _BIT_OPS:
                parts = [sources.get(getattr(arg, "name", ""), ()) for arg in args]
                if all(parts):
                    sources[target] = tuple(dict.fromkeys(itertools.chain(*parts)))
                    yield from [sources[target]] * (name == "invert")


def read_format_1(
    code: Scalar,
    tree: ast.Module,
    names: tuple[str, ...],
    masks: frozenset[str],
    namespace: Namespace,
) -> Format1Text:
    scope, report = TextScope(namespace), Report()

    def flat_body(mode: Mode, report: Report) -> Body | None:
        declared = [Var(name, Type.BOOL if name in masks else mode.element) for name in names]
        if (
            body := parse_body(TypeChecker(code, scope, mode, report), declared, tree=tree)
        ) is None:
            return None
        flat, values = Flattener(), dict[str, Expr]()
        for name, value in zip(names, inputs_of(len(names), mode.element), strict=True):
            is_set = ir.predicate("ne", value, Const(0, mode.element))
            values[name] = flat.value(is_set) if name in masks else value
        return flat.body(*flat.inline(body, values))

    formula, integer = flat_body(Mode.FORMULA, report), flat_body(Mode.INTEGER, Report())
    report.raise_faults()
    assert formula is not None
    args, results = inputs_of(len(names), Type.FLOAT), (formula.results[0].type,)
    function = Function("", "", args, (), results, formula, integer=integer)
    return Format1Text(function, _has_floats(tree, formula), scope.distrusted)


def _has_floats(tree: ast.Module, formula: Body) -> bool:
    """Such as `2.0` and `float(...)`, or `pi` and `1 / 3`, which only their values give away."""
    constants = (node.value for node in ir.nodes(formula) if isinstance(node, Const))
    return any(
        isinstance(getattr(node, "value", None), float)
        or getattr(getattr(node, "func", None), "id", "") == "float"
        for node in ast.walk(tree)
    ) or not all(float(value).is_integer() for value in constants)
