"""Computes what depends on Python numbers alone, such as `1 - beta`, before a call starts.

So it has Python's value, on every device, and is rounded only where it meets an array.
"""

import ast
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rlxops._binding.operations import operation
from rlxops._binding.values import Value
from rlxops.base.dtypes import BOOL, FLOAT64, INT64, element_of, is_float, of_element
from rlxops.core.bound import Slot, Work, one_pass
from rlxops.core.operands import scalar
from rlxops.core.policy import CPU
from rlxops.core.sessions import session_for
from rlxops.errors import ScalarRangeError
from rlxops_codegen.expr.ir import Call, Const, Expr, Var
from rlxops_codegen.expr.primitives import fold
from rlxops_codegen.program.graph import GraphBuilder
from rlxops_codegen.program.namespace import Namespace

_GROWING = ("add", "sub", "mul", "**")
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "select": lambda condition, if_true, if_false: if_true if condition else if_false,
    "both": lambda a, b: a and b,
    "either": lambda a, b: a or b,
    "not": lambda a: not a,
    "float": lambda a: a,
}


def known(atom: Expr, numbers: Mapping[str, Any]) -> Any:
    assert isinstance(atom, Const | Var)
    return atom.value if isinstance(atom, Const) else numbers[atom.name]


def number_from(text: str) -> Any:
    """What `repr` gave."""
    return float(text) if text.endswith(("inf", "nan")) else ast.literal_eval(text)


def evaluate(
    namespace: Namespace, uniform: Mapping[str, Value], given: Iterable[Any]
) -> dict[str, Any]:
    """Each uniform value. The first ones are the Python numbers that were given."""
    numbers = dict(zip(uniform, given, strict=False))
    for name, value in list(uniform.items())[len(numbers) :]:
        numbers[name] = compute(namespace, value, [known(arg, numbers) for arg in value.args])
    return numbers


def compute(namespace: Namespace, value: Value, args: Sequence[Any]) -> Any:
    if value.name == "**" and args[1] < 0:
        value = value._replace(dtype=FLOAT64, operands=FLOAT64)
    number = _folded(namespace, value, args)
    is_growing = value.name in _GROWING or (value.name == "<<" and args[1] >= 0)
    if number is None and is_growing and value.dtype == INT64:
        raise ScalarRangeError("an integer in this expression is beyond the range of float64")
    if number is None:
        number = _on_the_cpu(namespace, value, args)
    if is_float(value.dtype):
        return number if type(number) is float else scalar(number, FLOAT64).item()
    return bool(number) if value.dtype == BOOL else number + 0


def _folded(namespace: Namespace, value: Value, args: Sequence[Any]) -> Any:
    name = "not" if value.name == "~" and value.dtype == BOOL else value.name
    if isinstance(value.expr, Call):
        signs = (sign for sign in ("//", "%") if namespace.spec.operators.get(sign) == name)
        return fold(next(signs, ""), list(args), whole=False)
    if name == "**" and type(args[0]) is float and 0 < args[0] <= 1 and 0 <= args[1] < 2**53:
        # A decay, which cannot overflow. The generator's exact power takes 20 times as long.
        return args[0] ** args[1]
    if name == "int":
        return int(args[0]) if isinstance(args[0], int) or math.isfinite(args[0]) else None
    return _IN_PYTHON[name](*args) if name in _IN_PYTHON else fold(name, list(args), whole=False)


def _on_the_cpu(namespace: Namespace, value: Value, args: Sequence[Any]) -> Any:
    """A function, or what Python would raise for, such as a division by zero."""
    dtype = FLOAT64 if value.operands is None or is_float(value.operands) else INT64
    graph, element = GraphBuilder(), element_of(dtype)
    inputs = [graph.input(position, element) for position in range(len(args))]
    finished, keys = graph.finished([operation(graph, namespace, value, inputs, element)])
    result, work = Slot((), of_element(finished.result_types[0])), Work(namespace, value.name)
    bound = one_pass(work, finished, (), [Slot((), dtype)] * len(keys), [result])
    arrays = [scalar(args[key], dtype) for key in keys]
    return session_for(CPU).prepare(bound).run(arrays, [None], False)[0].item()
