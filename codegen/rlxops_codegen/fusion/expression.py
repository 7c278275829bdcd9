"""The text of a fused expression, checked: its inputs, its math and its outermost reduction."""

import ast
import copy
import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Function, Prim, Table, Type, Var
from rlxops_codegen.expr.parser import locate, parse_body, syntax_tree
from rlxops_codegen.expr.primitives import CONSTANTS, to_float32
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.fusion import habits, limits
from rlxops_codegen.fusion.flat import Flattener, inputs_of
from rlxops_codegen.fusion.namespace import Namespace
from rlxops_codegen.model import Op
from rlxops_codegen.reading.yaml_nodes import Scalar

# Calls take these beside the inputs.
KEYWORDS = ("out", "device", "wrt")
_OPTIONS = {"axis": None, "keepdims": False, "dtype": None}
# With the casts that take a float to them and back.
_BIT_OPS = ("and", "or", "xor", "invert", "to_int", "to_float")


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
    # The inputs that stand where a truth does. They arrive as numbers like the rest.
    masks: frozenset[str]
    function: Function
    reducing: Reducing | None
    # Whether the text holds a float, beside which integers promote as they do beside Python's.
    has_floats: bool

    @property
    def gives_truths(self) -> bool:
        return self.function.results == (Type.BOOL,)

    @functools.cached_property
    def inverted(self) -> list[tuple[str, ...]]:
        """For each `~` of nothing but inputs, or of bit ops between them: those inputs."""
        assert self.function.formula is not None
        inputs = zip(self.function.args, self.names, strict=True)
        sources: dict[str, tuple[str, ...]] = {var.name: (name,) for var, name in inputs}
        found = []
        for statement in self.function.formula.statements:
            match statement:
                case Assign((Var(target),), Prim(name, args)) if name in _BIT_OPS:
                    parts = [sources.get(getattr(arg, "name", ""), ()) for arg in args]
                    if all(parts):
                        sources[target] = tuple(dict.fromkeys(itertools.chain(*parts)))
                        found += [sources[target]] * (name == "invert")
        return found


@dataclass(frozen=True)
class _Scope:
    """The constants of math.yaml are left out: `x * drop` would silently lose an input."""

    namespace: Namespace

    @property
    def constants(self) -> Mapping[str, float | int]:
        return {}

    @property
    def tables(self) -> Mapping[str, Table]:
        return self.namespace.spec.tables

    @property
    def operators(self) -> Mapping[str, str]:
        return self.namespace.spec.operators

    def function_names(self) -> Iterable[str]:
        return self.namespace.callable.keys()

    def function(self, name: str, used_at: Location) -> Function | None:
        return self.namespace.callable[name]

    def check_variable(self, name: str, location: Location) -> None:
        """Any name will do, since none reaches generated code."""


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
    tree = syntax_tree(code, report)
    if tree is None or habits.refuse(code, tree, namespace, report):
        report.raise_faults()
    assert tree is not None
    tree, reducing = _without_reduction(code, tree, namespace, report)
    found = free_names(tree)
    names = tuple(found)
    masks = frozenset(getattr(test, "id", "") for test in habits.conditions(tree)) & set(names)
    if (alone := code.text.strip()) in namespace.callable:
        report.error(code.location, f"'{alone}' is a function; call it as {alone}(x)")
    for name in found.keys() & KEYWORDS:
        report.error(
            locate(code, found[name]), f"calls take '{name}' themselves; rename this input"
        )
    formula = _flat_body(code, tree, names, masks, Mode.FORMULA, namespace, report)
    if formula:
        _check_whole(code, names, formula, reducing, report)
    report.raise_faults()
    assert formula is not None
    integer = _flat_body(code, tree, names, masks, Mode.INTEGER, namespace, Report())
    results = (formula.results[0].type,)
    function = Function("", "", inputs_of(len(names)), (), results, formula, integer=integer)
    used = namespace.narrowed(name.id for name in callees(tree))
    return Expression(used, names, masks, function, reducing, _has_floats(tree, formula))


def _has_floats(tree: ast.Module, formula: Body) -> bool:
    """Such as `2.0` and `float(...)`, or `pi` and `1 / 3`, which only their values give away."""
    constants = (node.value for node in ir.nodes(formula) if isinstance(node, Const))
    return (
        any(isinstance(getattr(node, "value", None), float) for node in ast.walk(tree))
        or any(callee.id == "float" for callee in callees(tree))
        or not all(float(value).is_integer() for value in constants)
    )


def _flat_body(
    code: Scalar,
    tree: ast.Module,
    names: tuple[str, ...],
    masks: frozenset[str],
    mode: Mode,
    namespace: Namespace,
    report: Report,
) -> Body | None:
    declared = [Var(name, Type.BOOL if name in masks else mode.element) for name in names]
    body = parse_body(code, declared, mode, _Scope(namespace), report, tree=tree)
    if body is None:
        return None
    flat, values = Flattener(), dict[str, Expr]()
    for name, value in zip(names, inputs_of(len(names), mode.element), strict=True):
        is_set = ir.predicate("ne", value, Const(0, mode.element))
        values[name] = flat.value(is_set) if name in masks else value
    return flat.body(*flat.inline(body, values))


def _check_whole(
    code: Scalar, names: tuple[str, ...], formula: Body, reducing: Reducing | None, report: Report
) -> None:
    def fault(message: str) -> None:
        report.error(code.location, message)

    [result, *others] = formula.results
    if not 1 <= len(names) <= limits.MAX_NAMES:
        fault(f"a fused expression has 1 to {limits.MAX_NAMES} inputs, not {len(names)}")
    if others:
        fault(f"a fused expression has one result, not {len(formula.results)}")
    if result.type is not Type.FLOAT and (reducing or result.type is not Type.BOOL):
        role = "what is reduced" if reducing else "the result"
        fault(f"type error: {role} is {result.type.value}; convert it with float(...)")
    for node in ir.nodes(formula):
        # float64 could hold it, but which dtype will come is not yet known.
        if (
            isinstance(node, Const)
            and math.isfinite(node.value)
            and math.isinf(to_float32(node.value))
        ):
            fault(f"{node.value!r} is outside the range of float32; pass it as an input")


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
