"""The functions that NumPy and JAX both have, under NumPy's names."""

import functools
from collections.abc import Callable
from typing import Any

from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers import row_formulas

_SAME = "tanh exp log sqrt abs sin cos tan floor ceil sign add".split()
_NAMES = {name: name for name in _SAME} | {
    "neg": "negative",
    "atan": "arctan",
    "recip": "reciprocal",
    "round": "rint",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "pow": "power",
    "mod": "fmod",
    "max": "maximum",
    "min": "minimum",
    "atan2": "arctan2",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
ON_INTEGERS = {
    "bit_and": "bitwise_and",
    "bit_or": "bitwise_or",
    "bit_xor": "bitwise_xor",
    "shl": "bitwise_left_shift",
    "shr": "bitwise_right_shift",
}
REDUCTIONS = ("sum", "mean", "max", "min", "prod")


def function(module: Any, case: Case) -> Callable[..., Any] | None:
    """The forward function of the case's op."""
    if case.call.startswith("row"):
        return row_formulas.function(module, case.op)
    if case.call == "reduce" and case.op in REDUCTIONS:
        return functools.partial(getattr(module, case.op), **case.options)
    if case.call in ("reduce", "pool"):
        return None
    if case.op in ON_INTEGERS:
        whole = getattr(module, ON_INTEGERS[case.op])
        return lambda a, b: whole(a.astype("int32"), b.astype("int32")).astype(a.dtype)
    if case.op == "relu":
        return lambda x, **out: module.maximum(x, 0, **out)
    return getattr(module, _NAMES[case.op]) if case.op in _NAMES else None
