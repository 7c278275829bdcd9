"""Rewrites NumPy's spellings in fused text as the language's own."""

import ast

from rlxops_codegen import keywords
from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate
from rlxops_codegen.program.namespace import Namespace

NUMPY, OURS = ("np", "numpy"), ("rx", "rlxops")
# These come before the spec's aliases. Any other function of NumPy has the same name and meaning
# in the language, or none.
_FUNCTIONS = {
    "expit": "sigmoid",
    "fabs": "abs",
    "log_expit": "log_sigmoid",
    "max": "reduce_max",
    "min": "reduce_min",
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
    "bitwise_left_shift": ast.LShift,
    "bitwise_right_shift": ast.RShift,
    "right_shift": ast.RShift,
    "equal": ast.Eq,
    "not_equal": ast.NotEq,
    "less": ast.Lt,
    "less_equal": ast.LtE,
    "greater": ast.Gt,
    "greater_equal": ast.GtE,
}
_KEYWORDS = {"a_min": "min", "a_max": "max", "ddof": "correction"}
# By name: how many arguments by position mean the same here. Ours has another order, or default.
_BY_POSITION = {"reduce": 2, "var": 2, "std": 2, "argmax": 2, "argmin": 2}
_FLATTENS = "cumsum"
# As a power, it does not wrap where it feeds a float.
_SQUARE = "square"


class _Rewriter:
    def __init__(self, code: Scalar, namespace: Namespace, report: Report) -> None:
        self._code, self._namespace, self._report = code, namespace, report
        self._project = namespace.spec.project

    def of_attribute(self, node: ast.Attribute) -> ast.expr:
        if getattr(node.value, "id", "") in (*NUMPY, "math") and node.attr in CONSTANTS:
            return ast.copy_location(ast.Name(node.attr, ast.Load()), node)
        return node

    def of_call(self, call: ast.Call) -> ast.expr:
        match call.func:
            case ast.Attribute(ast.Name(module), name) if module in (*NUMPY, *OURS):
                is_numpys = module in NUMPY or not self._is_known(name)
            case ast.Name(name) if name not in self._namespace.own:
                is_numpys = not self._is_known(name)
            case _:
                return call
        call.func = ast.copy_location(ast.Name(name, ast.Load()), call.func)
        is_operator = (is_numpys or name == _SQUARE) and not call.keywords
        if is_operator and (operator := _as_operator(name, call.args)):
            return ast.fix_missing_locations(ast.copy_location(operator, call))
        call.func.id = (
            _FUNCTIONS.get(name) or self._project.aliases.get(name, name)
            if is_numpys
            else self._behind_keywords(name, call)
        )
        if call.func.id in self._namespace.own:
            message = f"this means a built-in {call.func.id}, which your own op of that name hides"
            self._report.error(locate(self._code, call), message)
        if not is_numpys:
            return call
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

    def _behind_keywords(self, name: str, call: ast.Call) -> str:
        if not (offered := self._project.keywords.get(name)):
            return name
        given: dict[str | None, ast.expr] = dict(zip(offered, call.args[1:], strict=False))
        if any(each.arg in given for each in call.keywords) or len(call.args) > 1 + len(offered):
            return name
        given |= {each.arg: each.value for each in call.keywords}
        values = {k or "": v.value if isinstance(v, ast.Constant) else v for k, v in given.items()}
        try:
            meant, rest = keywords.behind(name, offered, values)
        except ValueError as error:
            self._report.error(locate(self._code, call), str(error))
            return name
        call.args = call.args[:1]
        call.keywords = [ast.copy_location(ast.keyword(k, given[k]), given[k]) for k in rest]
        return meant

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
        case "invert" | "bitwise_invert", [a]:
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
