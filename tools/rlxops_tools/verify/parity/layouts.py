"""The shapes that an elementwise op is called with."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlxops_codegen.model import Spec
from rlxops_tools.verify.oracle import formats, inputs
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.parity import dense_pairs
from rlxops_tools.verify.parity.cases import Case

# Around each packed word, vector, work group and tile.
_SIZES = (4, 8, 16, 32, 64, 128, 256, 1024, 2048)
LENGTHS = (0, 1, 2, *(size + step for size in _SIZES for step in (-1, 0, 1)))
_BROADCASTS = (((5, 1), (7,)), ((33,), ()), ((), (3, 11)), ((2, 1, 3), (2, 17, 3)))
# Scaling by these is exact, so the bound for dy = 1 holds for them too.
_UPSTREAM = (1.0, -1.0, 0.5, -0.25)
_DENSE_PAIRS = 1 << 17


class ElementwiseTrial(NamedTuple):
    args: list[Array]
    # For a backward call only.
    dy: Array | None
    params: dict[str, float]

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(arg.shape for arg in self.args))


def trials(spec: Spec, case: Case) -> Iterator[ElementwiseTrial]:
    """The hard values first. No argument of a backward call is broadcast."""
    generator, dtype, arity = case.generator(), case.dtype, case.family.kind.arity
    if case.is_exhaustive:
        # float32 has too many for one trial, and is swept.
        every = np.arange(1 << 16, dtype=np.uint16).view(formats.dtype_of(dtype))
        args = [every] if arity == 1 else dense_pairs.pairs(generator, dtype, _DENSE_PAIRS)
        yield ElementwiseTrial(args, np.ones_like(args[0]) if case.is_backward else None, {})
        return
    hard = inputs.hard_values(generator, dtype, arity, inputs.breakpoints(spec, case.op))
    yield ElementwiseTrial(hard, np.ones_like(hard[0]) if case.is_backward else None, {})
    for index in case.share(len(LENGTHS), least=2):
        yield moderate(case, generator, [(LENGTHS[index],)] * arity)
    # Strided and reversed, and with other params than the defaults.
    strided = moderate(case, generator, [(6, 14)] * arity)
    yield ElementwiseTrial(
        [arg[::-1, ::2].T for arg in strided.args],
        None if strided.dy is None else strided.dy[::-1, ::2].T,
        other_params(case),
    )
    if arity > 1 and not case.is_backward:
        yield broadcast_trial(case)


def other_params(case: Case) -> dict[str, float]:
    return {name: 0.75 * default + 0.125 for name, default in case.op.function.params}


def broadcast_trial(case: Case) -> ElementwiseTrial:
    shapes = _BROADCASTS[case.share(len(_BROADCASTS), least=1)[0]]
    return moderate(case, case.generator(), list(shapes))


def moderate(
    case: Case, generator: np.random.Generator, shapes: list[tuple[int, ...]]
) -> ElementwiseTrial:
    args = [inputs.moderate(generator, case.dtype, math.prod(s)).reshape(s) for s in shapes]
    if not case.is_backward:
        return ElementwiseTrial(args, None, {})
    dy = generator.choice(_UPSTREAM, np.broadcast_shapes(*shapes))
    return ElementwiseTrial(args, formats.rounded(dy, case.dtype), {})
