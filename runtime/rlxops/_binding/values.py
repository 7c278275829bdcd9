"""What is known of one value of a program, once the inputs' dtypes are."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rlxops.base.dtypes import DType, is_float
from rlxops.base.promotion import Kind, Rank
from rlxops_codegen.expr import operators
from rlxops_codegen.expr.ir import Call, Expr, Prim

# The least and the greatest that an integer can be.
Span = tuple[int, int]

COMPARISONS = frozenset(operators.COMPARISONS.values())
COUNTING = frozenset(("add", "sub", "neg"))
ROUNDINGS = ("floor", "ceil", "trunc", "round")

_SPANS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "max": max,
    "min": min,
}


class Value(NamedTuple):
    # A constant, an input, or an operation on constants and names.
    expr: Expr
    # As NumPy would have it. A 16-bit float is held as float32.
    dtype: DType
    rank: Rank
    # What an operation converts its operands to. None for an input, and for two integers compared.
    operands: DType | None = None
    # It depends on Python numbers alone, so the host computes it as Python would.
    is_uniform: bool = False
    # Known for a count of truths, and for a choice between literals.
    span: Span | None = None
    # It is integer arithmetic that may wrap, and so is computed in any float that it feeds.
    may_wrap: bool = False
    # It is `+ - * **` of integers all the way down, so it is right modulo a power of two.
    is_modular: bool = False
    # Of integer arithmetic: the greatest magnitude that its operands, and it, can have.
    operand_reach: float = 0
    reach: float = 0
    # It comes from int() or uint(), whose arithmetic is meant to wrap.
    is_pinned: bool = False
    # It is made of Python numbers but varies, and is computed in the dtype that it meets.
    adapts: bool = False
    # It may be 0 on a whole piece, as a mask or a relu may.
    may_vanish: bool = False

    @property
    def kind(self) -> Kind:
        return Kind(self.dtype, self.rank)

    @property
    def name(self) -> str:
        return name_of_step(self.expr) if isinstance(self.expr, Prim | Call) else ""

    @property
    def args(self) -> tuple[Expr, ...]:
        return self.expr.args if isinstance(self.expr, Prim | Call) else ()

    @property
    def is_number(self) -> bool:
        """Whether it promotes as a Python number does, such as `0.5 if keep else 1`."""
        return self.rank is Rank.NUMBER

    def __str__(self) -> str:
        return (
            {"i": "int", "f": "float"}.get(self.dtype.kind, "bool")
            if self.is_number
            else str(self.dtype)
        )


def name_of_step(step: Prim | Call) -> str:
    """A built-in op that is just a primitive has that primitive's name."""
    return step.name if isinstance(step, Prim) else step.function


def fits(span: Span | None, dtype: DType) -> bool:
    if span is None or is_float(dtype):
        return False
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low <= span[0] and span[1] <= high


def reaches(name: str, operands: Sequence[Value], dtype: DType) -> tuple[float, float]:
    """A value's `operand_reach` and `reach`. A Python integer is taken to fit the dtype."""

    def of(value: Value) -> float:
        if value.span:
            return float(max(map(abs, value.span)))
        return value.reach or 2.0 ** (8 * (dtype if value.is_number else value.dtype).itemsize)

    each = list(map(of, operands))
    if name == "**":
        is_huge = each[1] * math.log2(max(each[0], 1)) > 64
        return max(each), math.inf if is_huge else max(each[0], 1) ** each[1]
    return max(each), math.prod(each) if name == "mul" and all(each) else sum(each)


def span_of(name: str, operands: Sequence[Value]) -> Span | None:
    spans = [value.span for value in operands if value.span]
    if len(spans) < len(operands):
        return None
    if name == "select":
        ends = [*spans[0], *spans[1]]
    elif name == "neg":
        ends = [-end for end in spans[0]]
    elif name in _SPANS:
        ends = list(itertools.starmap(_SPANS[name], itertools.product(*spans)))
    else:
        return None
    return (min(ends), max(ends)) if max(map(abs, ends)) < 2**63 else None
