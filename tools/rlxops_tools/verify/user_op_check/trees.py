"""A formula as one tree with no local names, and such a tree as text again."""

import ast
import collections
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.evaluate import Domain, Evaluator
from rlxops_codegen.expr.ir import Body, Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.program.namespace import Namespace

MOST_NODES = 600

_SPELLINGS = {
    **{
        name: f"({{}} {symbol} {{}})"
        for name, symbol in zip(
            "add sub mul div and or xor shl shr eq ne lt le gt ge both either".split(),
            "+ - * / & | ^ << >> == != < <= > >= and or".split(),
            strict=True,
        )
    },
    "rem": "mod({}, {})",
    "neg": "(-{})",
    "invert": "(~{})",
    "not": "(not {})",
    "select": "({1} if {0} else {2})",
    **{f"to_{name}": f"{name}({{}})" for name in ("float", "int", "uint")},
}


class TreeTooLargeError(Exception):
    pass


def children(tree: Expr) -> tuple[Expr, ...]:
    return () if isinstance(tree, Const | Var) else tree.args


def with_children(tree: Expr, args: Iterable[Expr]) -> Expr:
    return replace(tree, args=tuple(args)) if isinstance(tree, Prim | Call) else tree


def substituted(tree: Expr, changes: Mapping[Expr, Expr]) -> Expr:
    if tree in changes:
        return changes[tree]
    return with_children(tree, (substituted(child, changes) for child in children(tree)))


def size(tree: Expr) -> int:
    """Counts no further than just past MOST_NODES."""
    return sum(1 for _ in itertools.islice(ir.walk(tree), MOST_NODES + 1))


def as_function(tree: Expr, inputs: Sequence[Var]) -> Function:
    return Function("", "", tuple(inputs), formula=Body((), (tree,)))


def _bounded(tree: Expr) -> Expr:
    if size(tree) > MOST_NODES:
        raise TreeTooLargeError
    return tree


class _Trees(Domain):
    """The value of a step is its tree."""

    def constant(self, const: Const) -> Expr:
        return const

    def primitive(self, prim: Prim, args: Sequence[Expr]) -> Expr:
        match tree := _bounded(with_children(prim, args)):
            case Prim("mul", (Const(0.5), Prim("add", (a, b)))) if a == b:
                return a
        return tree

    def libm(self, name: str, args: Sequence[Expr]) -> Expr:
        return Call(name, tuple(args))

    def is_single(self, condition: Expr) -> bool:
        return False

    def select(self, condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
        return _bounded(Prim("select", (condition, if_true, if_false), if_true.type))


class _Expander(Evaluator):
    def __init__(self, namespace: Namespace) -> None:
        super().__init__(namespace.functions, _Trees())
        self._spec = namespace.spec

    def call(self, function: Function, args: Sequence[Expr], derivative: int | None = None) -> Any:
        tree = _bounded(Call(function.name, tuple(args), function.results[0]))
        if derivative is not None or function.name not in self._spec.functions:
            body = function.formula if derivative is None else function.grads[derivative]
            assert body is not None
            return self.body(body, function.inputs, args)
        if function.name == self._spec.operators["**"] and args[1] == Const(2):
            return Prim("mul", (args[0], args[0]))
        return tree


def expanded(
    function: Function, derivative: int | None, args: Sequence[Expr], namespace: Namespace
) -> Expr:
    """Derivatives and own ops are written out, so that a loss inside one of them is seen."""
    tree: Expr = _Expander(namespace).call(function, args, derivative)
    return tree


def line(tree: Expr, namespace: Namespace) -> str:
    return ast.unparse(ast.parse(_spelled(tree, namespace, lambda part: None)))


def text(tree: Expr, namespace: Namespace, taken: Iterable[str]) -> str:
    """A body, in which what is used twice has a name."""
    uses: collections.Counter[Expr] = collections.Counter()
    inner_first: list[Expr] = []

    def count(part: Expr) -> None:
        uses[part] += 1
        if uses[part] == 1 and children(part):
            for child in children(part):
                count(child)
            inner_first.append(part)

    count(tree)
    used = set(taken)
    fresh = (name for number in itertools.count(1) if (name := f"t{number}") not in used)
    names: dict[Expr, str] = {}
    lines = []
    for part in inner_first:
        if uses[part] > 1:
            value = _spelled(part, namespace, names.get)
            names[part] = next(fresh)
            lines.append(f"{names[part]} = {value}")
    result = _spelled(tree, namespace, names.get)
    return ast.unparse(ast.parse("\n".join([*lines, f"return {result}" if lines else result])))


def _spelled(tree: Expr, namespace: Namespace, name_of: Callable[[Expr], str | None]) -> str:
    if name := tree.name if isinstance(tree, Var) else name_of(tree):
        return name
    if isinstance(tree, Const):
        return f"({_number(tree)})"
    args = [_spelled(child, namespace, name_of) for child in children(tree)]
    if isinstance(tree, Call):
        callee = namespace.functions[tree.function]
        labels = [""] * len(callee.args) + [f"{param}=" for param, _ in callee.params]
        return f"{tree.function}({', '.join(map(str.__add__, labels, args))})"
    assert isinstance(tree, Prim)
    plain = f"{tree.name}({', '.join(['{}'] * len(args))})"
    is_whole_quotient = tree.name == "div" and tree.type is not Type.FLOAT
    return (plain if is_whole_quotient else _SPELLINGS.get(tree.name, plain)).format(*args)


def _number(const: Const) -> str:
    if const.type is not Type.FLOAT:
        return repr(const.value)
    # The shortest text with the same float32.
    with np.errstate(over="ignore"):
        short = str(np.float32(const.value))
    return short if short == "-0.0" else short.removesuffix(".0")
