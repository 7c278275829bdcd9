"""Rewrites NumPy's spellings in fused text as the language's own."""

import ast

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate
from rlxops_codegen.program.namespace import Namespace

NUMPY, OURS = ("np", "numpy"), ("rx", "rlxops")
# A function of NumPy that is not here has the same name and meaning in the language, or none.
_FUNCTIONS = {
    "absolute": "abs",
    "amax": "reduce_max",
    "amin": "reduce_min",
    "arctan": "atan",
    "arctan2": "atan2",
    "clip": "clamp",
    "expit": "sigmoid",
    "fabs": "abs",
    "fmod": "mod",
    "log_expit": "log_sigmoid",
    "max": "reduce_max",
    "maximum": "max",
    "mean": "reduce_mean",
    "min": "reduce_min",
    "minimum": "min",
    "negative": "neg",
    "prod": "reduce_prod",
    "rint": "round",
    "sum": "reduce_sum",
}
_OPERATORS: dict[str, type[ast.operator] | type[ast.cmpop]] = {
    "add": ast.Add,
    "subtract": ast.Sub,
    "multiply": ast.Mult,
    "divide": ast.Div,
    "true_divide": ast.Div,
    "floor_divide": ast.FloorDiv,
    "remainder": ast.Mod,
    "mod": ast.Mod,
    "power": ast.Pow,
    "pow": ast.Pow,
    "bitwise_and": ast.BitAnd,
    "bitwise_or": ast.BitOr,
    "bitwise_xor": ast.BitXor,
    "left_shift": ast.LShift,
    "right_shift": ast.RShift,
    "equal": ast.Eq,
    "not_equal": ast.NotEq,
    "less": ast.Lt,
    "less_equal": ast.LtE,
    "greater": ast.Gt,
    "greater_equal": ast.GtE,
}
_LOGICAL = {"logical_and": ast.And, "logical_or": ast.Or}
_KEYWORDS = {"a_min": "min", "a_max": "max", "ddof": "correction"}
# By name: how many arguments by position mean the same here. Ours has another order, or default.
_BY_POSITION = {"reduce": 2, "var": 2, "std": 2, "argmax": 2, "argmin": 2}
_FLATTENS = "cumsum"


class _Rewriter:
    def __init__(self, code: Scalar, namespace: Namespace, report: Report) -> None:
        self._code, self._namespace, self._report = code, namespace, report

    def of_attribute(self, node: ast.Attribute) -> ast.expr:
        if getattr(node.value, "id", "") in (*NUMPY, "math") and node.attr in CONSTANTS:
            return ast.copy_location(ast.Name(node.attr, ast.Load()), node)
        return node

    def of_call(self, call: ast.Call) -> ast.expr:
        match call.func:
            case ast.Attribute(ast.Name(module), name) if module in (*NUMPY, *OURS):
                is_numpys = module in NUMPY
            case ast.Name(name) if not self._is_known(name):
                is_numpys = True
            case _:
                return call
        call.func = ast.copy_location(ast.Name(name, ast.Load()), call.func)
        if not is_numpys:
            return call
        if not call.keywords and (operator := _as_operator(name, call.args)):
            return ast.fix_missing_locations(ast.copy_location(operator, call))
        call.func.id = _FUNCTIONS.get(name, name)
        for keyword in call.keywords:
            keyword.arg = _KEYWORDS.get(keyword.arg or "", keyword.arg)
        if len(call.args) > _BY_POSITION.get(call.func.id.partition("_")[0], len(call.args)):
            self._report.error(
                locate(self._code, call), f"give what follows the axis of {name} by name"
            )
        if (
            name == _FLATTENS
            and len(call.args) < 2
            and "axis" not in (k.arg for k in call.keywords)
        ):
            self._report.error(
                locate(self._code, call), f"give the axis of {name}, which NumPy's would flatten"
            )
        return call

    def _is_known(self, name: str) -> bool:
        namespace = self._namespace
        return bool(namespace.find(name)) or name in (
            *namespace.callable_composites,
            *namespace.reductions,
        )


def _as_operator(name: str, args: list[ast.expr]) -> ast.expr | None:
    match name, args:
        case _, [a, b] if name in _OPERATORS:
            operator = _OPERATORS[name]()
            return (
                ast.Compare(a, [operator], [b])
                if isinstance(operator, ast.cmpop)
                else ast.BinOp(a, operator, b)
            )
        case _, [a, b] if name in _LOGICAL:
            return ast.BoolOp(_LOGICAL[name](), [a, b])
        case "logical_not", [a]:
            return ast.UnaryOp(ast.Not(), a)
        case "invert", [a]:
            return ast.UnaryOp(ast.Invert(), a)
        case "square", [a]:
            return ast.BinOp(a, ast.Pow(), ast.Constant(2))
    return None


def rewrite(code: Scalar, tree: ast.Module, namespace: Namespace, report: Report) -> None:
    """In place, and from the leaves up. It does not recurse, since a chain may be very long."""
    rewriter = _Rewriter(code, namespace, report)

    def changed(node: object) -> object:
        if isinstance(node, ast.Call):
            return rewriter.of_call(node)
        return rewriter.of_attribute(node) if isinstance(node, ast.Attribute) else node

    for parent in reversed(list(ast.walk(tree))):
        for field, value in ast.iter_fields(parent):
            setattr(
                parent,
                field,
                list(map(changed, value)) if isinstance(value, list) else changed(value),
            )
