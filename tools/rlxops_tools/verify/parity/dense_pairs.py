"""Many pairs for a binary op, most of them from where such ops go wrong."""

from collections.abc import Iterator

import numpy as np

from rlxops_tools.verify.oracle import formats, inputs
from rlxops_tools.verify.oracle.formats import Array

_REGIONS = 16


def pairs(generator: np.random.Generator, dtype: str, count: int) -> list[Array]:
    """One array for each argument. Each region has an equal share."""
    assert count % _REGIONS == 0
    with np.errstate(all="ignore"):
        regions = list(_regions(generator, dtype, count // _REGIONS))
    assert len(regions) == _REGIONS
    sides = zip(*regions, strict=True)
    return [np.concatenate([formats.rounded(part, dtype) for part in side]) for side in sides]


def _regions(generator: np.random.Generator, dtype: str, count: int) -> Iterator[list[Array]]:
    limits = formats.limits_of(dtype)
    # As powers of two: where results vanish, turn subnormal, and overflow.
    ends = least, normal, most = limits.minexp - limits.nmant, limits.minexp, limits.maxexp

    def uniform(low: float, high: float) -> Array:
        return generator.uniform(low, high, count)

    def signs() -> Array:
        return generator.integers(0, 2, count) * 2.0 - 1

    def octaves(low: float, high: float) -> Array:
        """Already rounded, since a partner is often computed from it."""
        return formats.widened(formats.rounded(np.exp2(uniform(low, high)) * signs(), dtype))

    def near_an_end() -> Array:
        return np.asarray(generator.choice(ends, count) + octaves(-12, 2))

    def near_one() -> Array:
        return formats.widened(formats.rounded(1 + octaves(-limits.nmant - 1, -1), dtype))

    def in_either_order(a: Array, b: Array) -> list[Array]:
        return [np.concatenate([a[::2], b[1::2]]), np.concatenate([b[::2], a[1::2]])]

    def patterns() -> Array:
        return formats.widened(inputs.bit_patterns(generator, dtype, count))

    # Every ratio, huge and tiny ones too; then ordinary sizes.
    yield [patterns(), patterns()]
    yield [octaves(-2, 2), octaves(-2, 2)]
    yield [octaves(-12, 12), octaves(-12, 12)]
    # Subnormals and special values.
    yield [octaves(least, normal + 2), octaves(least, normal + 2)]
    yield in_either_order(octaves(least, normal), patterns())
    yield in_either_order(
        formats.widened(generator.choice(inputs.specials(dtype), count)), patterns()
    )
    # Nearly equal magnitudes, and nearly whole ratios.
    size = octaves(least, most)
    yield [size, size * near_one() * signs()]
    yield [size * np.rint(octaves(0, limits.nmant + 4)), size]
    # A quotient or a product at an end of the range.
    yield [size, size / np.exp2(near_an_end())]
    yield [size, np.exp2(near_an_end()) / size]
    # Powers, of any base and of one near 1: over the whole range, and at its ends.
    for base in (np.abs(size), near_one()):
        yield [base, uniform(least, most) / np.log2(base)]
        yield [base, near_an_end() / np.log2(base)]
    # Whole numbers: exponents of either sign of base, and bits with shift counts.
    base = octaves(-4, 4)
    yield [base, np.rint(uniform(least, most) / np.log2(np.abs(base)))]
    yield [np.rint(octaves(0, 33)), np.rint(uniform(-4, 36))]
