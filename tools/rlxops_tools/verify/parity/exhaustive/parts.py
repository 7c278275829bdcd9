"""The inputs of a sweep, in parts that are run, judged and kept one by one."""

from collections.abc import Iterator

import numpy as np

from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.parity import dense_pairs
from rlxops_tools.verify.parity.cases import Case

# By the number of arguments: the number of each part, and how many inputs one has.
NUMBERS = {1: range(128), 2: range(32)}
SIZES = {1: 1 << 25, 2: 1 << 19}
# The inputs of one call. With its results, they stay in the last cache.
_CHUNK = 1 << 19


def chunks(case: Case, part: int) -> Iterator[list[Array]]:
    """The arguments of each call. They hold until the next are asked for."""
    arity = case.family.kind.arity
    size = SIZES[arity]
    if arity > 1:
        yield dense_pairs.pairs(case.generator().spawn(part + 1)[part], case.dtype, size)
        return
    length = min(size, _CHUNK)
    bits = np.arange(length, dtype=np.uint32) + np.uint32(part * size)
    for _ in range(size // length):
        yield [bits.view(np.float32)]
        bits += np.uint32(length)
