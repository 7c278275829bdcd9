"""Adds calls to a graph in their cheapest form that has the same bits.

A function's body may come down to a few primitives once an argument is a constant, as that of a
power does for a small whole exponent. Which do is for the spec to say.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Call, Const, Expr, Function, Prim, Rare, Type, Var
from rlxops_codegen.expr.primitives import fold, to_float32
from rlxops_codegen.program.graph import (
    CALL,
    CONSTANT,
    GraphBuilder,
    Node,
)
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import UNLESS_ZERO

_CHEAP = ("add", "sub", "mul", "div", "neg")
_MOST_NODES = 8
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "both": lambda a, b: a and b,
    "either": lambda a, b: a or b,
    "not": operator.not_,
    "isnan": math.isnan,
    "trunc": lambda a: math.modf(a)[1],
}
# Stands for a value that is worth no closer look.
_COSTLY = Var("", Type.INVALID)


def call(graph: GraphBuilder, namespace: Namespace, node: Node) -> int:
    """`node` is a call, or BACKWARD for a derivative with its factor."""
    function = namespace.functions[node.label]
    inputs = node.args[: len(function.inputs)]
    if (cheap := _specialized(graph, namespace, node._replace(args=inputs))) is not None:
        return cheap if node.operation == CALL else _times(graph, function, node, cheap)
    params = inputs[len(function.args) :]
    has_loop = node.label in namespace.spec.functions and node.label in namespace.ops
    if node.operation == CALL or (has_loop and all(map(graph.is_uniform, params))):
        return graph.add(node)
    return times_slope(graph, function, node)


def times_slope(graph: GraphBuilder, function: Function, backward: Node) -> int:
    """What a BACKWARD node is, from the function's derivative."""
    slope = graph.add(backward._replace(operation=CALL, args=backward.args[:-1]))
    return _times(graph, function, backward, slope)


def _times(graph: GraphBuilder, function: Function, backward: Node, slope: int) -> int:
    if (factor := backward.args[-1]) == graph.constant(1.0, backward.type):
        return slope
    product = graph.primitive("mul", factor, slope)
    assert backward.derivative is not None
    is_flat = any(function.flats[backward.derivative : backward.derivative + 1])
    return graph.primitive(UNLESS_ZERO, product, slope) if is_flat else product


def _specialized(graph: GraphBuilder, namespace: Namespace, node: Node) -> int | None:
    operands = [graph[arg] for arg in node.args]
    element = operands[-1].type
    if node.label not in namespace.spec.functions or element not in ("f32", "f64"):
        return None
    if all(operand.operation != CONSTANT for operand in operands):
        return None
    args = tuple(
        Const(float(operand.label)) if operand.operation == CONSTANT else Var(str(arg))
        for arg, operand in zip(node.args, operands, strict=True)
    )
    value = _Folding(namespace, element).call(Call(node.label, args, derivative=node.derivative))

    def added(expr: Expr) -> int:
        if isinstance(expr, Prim):
            return graph.primitive(expr.name, *map(added, expr.args))
        assert isinstance(expr, Const | Var)
        return graph.constant(expr.value, element) if isinstance(expr, Const) else int(expr.name)

    return added(value) if value.type is Type.FLOAT and node.type == element else None


class _Folding:
    """Runs a body on constants and names, and gives a constant, a small tree, or `_COSTLY`."""

    def __init__(self, namespace: Namespace, element: str) -> None:
        self._namespace, self._element = namespace, element

    def call(self, call: Call) -> Expr:
        if _COSTLY in call.args or not any(isinstance(arg, Const) for arg in call.args):
            return _COSTLY
        routine = self._namespace.routine(call, self._element)
        values = {each.name: arg for each, arg in zip(routine.inputs, call.args, strict=True)}
        self._run(routine.body.statements, values)
        [result, *others] = routine.body.results
        return _COSTLY if others else self._value(result, values)

    def _run(self, statements: Sequence[ir.Statement], values: dict[str, Expr]) -> None:
        for each in statements:
            known = self._value(each.condition, values) if isinstance(each, Rare) else None
            if isinstance(each, ir.Loop) and each.until and each.trips == 1 and not each.counter:
                stops = self._value(each.until, values)
                known = Const(not stops.value, Type.BOOL) if isinstance(stops, Const) else None
            if isinstance(each, Assign) and len(each.targets) == 1 and each.targets[0]:
                values[each.targets[0].name] = self._value(each.value, values)
            elif not isinstance(each, Assign) and isinstance(known, Const):
                self._run(each.statements if known.value else (), values)
            else:
                values |= dict.fromkeys(ir.names_in(ir.assigned([each])), _COSTLY)

    def _value(self, expr: Expr, values: dict[str, Expr]) -> Expr:
        if isinstance(expr, Const | Var):
            return values[expr.name] if isinstance(expr, Var) else self._rounded(expr)
        if isinstance(expr, Prim) and expr.name == "select":
            if not isinstance(condition := self._value(expr.args[0], values), Const):
                return _COSTLY
            return self._value(expr.args[1 if condition.value else 2], values)
        args = tuple(self._value(arg, values) for arg in expr.args)
        if isinstance(expr, Call):
            return self.call(replace(expr, args=args))
        return self._primitive(replace(expr, args=args)) if isinstance(expr, Prim) else _COSTLY

    def _primitive(self, prim: Prim) -> Expr:
        known = [arg.value for arg in prim.args if isinstance(arg, Const)]
        if prim.name in ("both", "either") and (decisive := prim.name == "either") in known:
            return Const(decisive, Type.BOOL)
        if len(known) == len(prim.args) and prim.type in (Type.FLOAT, Type.BOOL):
            rule = _ON_CONSTANTS.get(prim.name)
            number = rule(*known) if rule else fold(prim.name, known, whole=False)
            return _COSTLY if number is None else self._rounded(Const(number, prim.type))
        if prim.name == "rounded":
            return prim.args[0]
        is_cheap = prim.name in _CHEAP and prim.type is Type.FLOAT and _COSTLY not in prim.args
        return prim if is_cheap and sum(1 for _ in ir.walk(prim)) <= _MOST_NODES else _COSTLY

    def _rounded(self, const: Const) -> Const:
        is_single = const.type is Type.FLOAT and self._element == "f32"
        return Const(to_float32(const.value)) if is_single else const
