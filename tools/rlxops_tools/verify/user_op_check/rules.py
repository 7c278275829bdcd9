# ruff: noqa: E501
"""Identities whose right side may keep bits that the left side loses. Only a measurement tells."""

from collections.abc import Iterator

from rlxops_codegen.diagnostics import Location, Report, Source
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Expr, Prim, Type, Var
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.model import Spec
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.reading.library import Library
from rlxops_tools.verify.user_op_check import trees

Rule = tuple[Expr, Expr]

_HOLES = tuple(map(Var, "uvwz"))
_COMMUTING = ("add", "mul")
_SCALE = "(2 ** 64 if abs(u) + abs(v) < 2 ** -64 else 0.25 if abs(u) + abs(v) > 2 ** 64 else 1)"

# A sum or a product matches in either order, and u - v also matches v - u, negated.
_RULES = (
    # Functions that exist for this.
    ("exp(u) - 1", "expm1(u)"),
    ("exp(u) - exp(-u)", "expm1(u) - expm1(-u)"),
    ("exp(u) - exp(v)", "exp(v) * expm1(u - v) if abs(u - v) < 1 else exp(u) - exp(v)"),
    ("pow(u, v) - 1", "expm1(v * log(abs(u))) if 0.4 < pow(u, v) < 2 and abs(u) != 1 and 0 < abs(u) < inf else pow(u, v) - 1"),
    ("log(1 + exp(u))", "softplus(u)"),
    ("log1p(exp(u))", "softplus(u)"),
    ("log(1 + u)", "log1p(u)"),
    ("log(1 - u)", "log1p(-u)"),
    ("log(u) - log(v)", "log1p((u - v) / v) if abs(u - v) < v / 2 else log(u / v)"),
    ("log(u / v)", "log1p((u - v) / v) if abs(u - v) < abs(v) / 2 else log(u / v)"),
    ("log(exp(u) + exp(v))", "max(u, v) + (ln2 if u == v else softplus(-abs(u - v)))"),
    ("log(sigmoid(u))", "log_sigmoid(u)"),
    ("1 - erf(u)", "erfc(u)"),
    ("1 + erf(u)", "erfc(-u)"),
    ("1 - erfc(u)", "erf(u)"),
    ("1 / (1 + exp(u)) * exp(u)", "sigmoid(u)"),
    ("exp(u) / (1 + exp(u))", "sigmoid(u)"),
    ("u / (1 + exp(-u))", "silu(u)"),
    ("u * sigmoid(u)", "silu(u)"),
    ("1 / (1 + exp(-u))", "sigmoid(u)"),
    ("v / (1 + exp(u))", "v * sigmoid(-u)"),
    ("1 - sigmoid(u)", "sigmoid(-u)"),
    ("1 - tanh(u)", "2 * sigmoid(-2 * u)"),
    ("1 + tanh(u)", "2 * sigmoid(2 * u)"),
    ("1 - tanh(u) * tanh(u)", "4 * sigmoid(2 * u) * sigmoid(-2 * u)"),
    ("sqrt(u * u + v * v)", "hypot(u, v)"),
    ("sqrt(u * u + 1)", "hypot(u, 1)"),
    ("sqrt(u * u + v * v + w * w)", "hypot(hypot(u, v), w)"),
    # Half and double angles.
    ("1 - cos(u)", "2 * sin(u / 2) * sin(u / 2)"),
    ("1 + cos(u)", "2 * cos(u / 2) * cos(u / 2)"),
    ("1 - sin(u) * sin(u)", "cos(u) * cos(u)"),
    ("1 - cos(u) * cos(u)", "sin(u) * sin(u)"),
    ("cos(u) * cos(u) - sin(u) * sin(u)", "cos(2 * u)"),
    ("sin(u) * cos(u) + sin(u) * cos(u)", "sin(2 * u)"),
    # Conjugates.
    ("1 - cos(u)", "sin(u) * tan(u / 2)"),
    ("1 - sin(u)", "cos(u) * cos(u) / (1 + sin(u)) if sin(u) > 0.5 else 1 - sin(u)"),
    ("1 + sin(u)", "cos(u) * cos(u) / (1 - sin(u)) if sin(u) < -0.5 else 1 + sin(u)"),
    ("sqrt(u * u + 1) - 1", "u * (u / (hypot(u, 1) + 1)) if abs(u) < 4 else hypot(u, 1) - 1"),
    ("sqrt(u + 1) - 1", "u / (sqrt(u + 1) + 1) if u < 8 else sqrt(u + 1) - 1"),
    ("sqrt(u + v) - sqrt(u)", "v / (sqrt(u + v) + sqrt(u))"),
    ("sqrt(u) - sqrt(v)", "(u - v) / (sqrt(u) + sqrt(v)) if u / 4 < v < 4 * u else sqrt(u) - sqrt(v)"),
    ("hypot(u, v) - u", "v * (v / 2 / (hypot(u, v) / 2 + u / 2)) if u > abs(v) / 4 else hypot(u, v) - u"),
    ("u * u - v * v", "(u - v) * (u + v)"),
    # One rounding in place of two.
    ("u * v + w", "fma(u, v, w)"),
    ("u * v - w", "fma(u, v, -w)"),
    ("u * v - w * z", "fma(u, v, -(w * z)) - fma(w, z, -(w * z))"),
    ("exp(u * v)", "fma(exp(u * v), fma(u, v, -(u * v)), exp(u * v)) if -104 < u * v < 88.7 else exp(u * v)"),
    # Staying in range.
    ("u / hypot(u, v)", f"u * {_SCALE} / hypot(u * {_SCALE}, v * {_SCALE})"),
    ("v / hypot(u, v)", f"v * {_SCALE} / hypot(u * {_SCALE}, v * {_SCALE})"),
    ("(u + v) / 2", "(u + v) / 2 if abs(u) < 1 else u / 2 + v / 2"),
    ("u * v / w", "u * (v / w)"),
    ("v * (u + u)", "2 * (v * u)"),
    ("1 / u * v", "v / u"),
)  # fmt: skip


def parsed(spec: Spec) -> list[Rule]:
    library = Library(Report())
    library.constants |= spec.constants
    library.parsed |= spec.functions

    def tree(text: str) -> Expr | None:
        body = library.body(Scalar(Location(Source("<rule>", text)), text), _HOLES, Mode.FORMULA)
        return body.results[0] if body else None

    # A spec that lacks a function has no use for the rules that call it.
    pairs = [(tree(left), tree(right)) for left, right in _RULES]
    rules = [(left, right) for left, right in pairs if left and right]
    if (tanh := spec.functions.get("tanh")) and (square := tree("tanh(u) * tanh(u)")):
        slope = trees.expanded(tanh, 0, _HOLES[:1], Namespace(spec))
        rules.append((Prim("sub", (Const(1.0), slope)), square))
    return rules + [
        (Prim("sub", left.args[::-1]), Prim("neg", (right,)))
        for left, right in rules
        if isinstance(left, Prim) and left.name == "sub"
    ]


def rewrites(rules: list[Rule], tree: Expr, first: Expr | None) -> Iterator[Expr]:
    """The tree with one rule applied, for each rule that fits. Steps near `first` come first."""
    steps = [step for step in dict.fromkeys(ir.walk(tree)) if trees.children(step)]
    steps.sort(key=lambda step: first not in set(ir.walk(step)))
    for step in steps:
        for left, right in rules:
            for holes in _matches(left, step, {}):
                yield trees.substituted(tree, {step: trees.substituted(right, holes)})
                break


def _matches(pattern: Expr, tree: Expr, holes: dict[Expr, Expr]) -> Iterator[dict[Expr, Expr]]:
    if isinstance(pattern, Var):
        if tree.type is Type.FLOAT and holes.get(pattern, tree) == tree:
            yield holes | {pattern: tree}
        return
    if isinstance(pattern, Const) or isinstance(tree, Const | Var):
        yield from [holes] * (pattern == tree)
        return
    if trees.with_children(pattern, tree.args) != tree:
        return
    commutes = isinstance(tree, Prim) and tree.name in _COMMUTING
    for args in (tree.args, tree.args[::-1])[: 1 + commutes]:
        found = [holes]
        for part, arg in zip(pattern.args, args, strict=True):
            found = [more for known in found for more in _matches(part, arg, known)]
        yield from found
