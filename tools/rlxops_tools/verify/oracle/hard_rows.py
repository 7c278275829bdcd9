"""Rows that find faults, each kind under the name that a report gives it."""

import math

import numpy as np

from rlxops_tools.verify.oracle import formats, inputs
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_domains import WIDE

ORDINARY = "ordinary"
# The screen's squares and sums of squares must stay this far inside its range.
_HEADROOM = 2.0**12
# What the screen's mean loses must be small beside every bound, of which float64's has 40 bits.
_JUDGED_BITS, _SPARE_BITS = 40, 5


def finite(generator: np.random.Generator, dtype: str, length: int) -> dict[str, Array]:
    if dtype not in formats.FLOATS:
        return _whole(generator, dtype, length)
    limits, wide = formats.limits_of(dtype), np.finfo(WIDE)
    most = float(min(WIDE(float(limits.max)), np.sqrt(wide.max) / _HEADROOM))
    least = float(max(WIDE(float(limits.tiny)), np.sqrt(wide.tiny) * 2.0**64))
    digits = min(limits.nmant - 2, wide.nmant - min(limits.nmant, _JUDGED_BITS) - _SPARE_BITS)

    def spread() -> Array:
        return np.clip(generator.standard_normal(length), -4, 4)

    is_chosen = np.arange(length) == generator.integers(length)
    found = {
        ORDINARY: spread(),
        "large mean": 2.0**digits + spread(),
        "huge squares": 4 * math.sqrt(most) * spread(),
        "wide": 30 * spread(),
        "one sign": 1 + generator.random(length),
        "tiny squares": math.sqrt(least) / 16 * spread(),
        "ties": np.rint(spread()),
        "narrow": spread() / 1024,
        "small mean": 1.5 + spread(),
        "negative mean": spread() - 1000,
        "one far ahead": spread() + 30 * is_chosen,
        "spike": spread() + 1000 * is_chosen,
        "rising": np.sort(8 * spread()),
        "constant": np.full(length, 1.81),
        "zeros": 0 * spread(),
        "huge": most / 4 * spread(),
        "huge mean": most * generator.uniform(0.5, 1, length),
        "largest": most * np.sign(spread()),
        "tiny": 64 * least * spread(),
        "subnormal": least / 16 * spread(),
    }
    return {name: formats.rounded(row, dtype) for name, row in found.items()}


def not_finite(generator: np.random.Generator, dtype: str, length: int) -> dict[str, Array]:
    def row(*specials: float, share: float = 0) -> Array:
        values, places = generator.standard_normal(length), generator.permutation(length)
        values[places[: len(specials)]] = specials[:length]
        values[places[: int(share * length)]] = specials[0]
        return formats.rounded(values, dtype)

    leading = np.where(np.arange(length) < length - 1, -math.inf, 1)
    return {
        "masked": row(-math.inf, share=0.5),
        "masked but the last": formats.rounded(leading, dtype),
        "all masked": row(-math.inf, share=1),
        "one infinity": row(math.inf),
        "infinities": row(math.inf, -math.inf, math.inf),
        "one NaN": row(math.nan),
        "NaNs and an infinity": row(math.nan, math.inf, math.nan),
        "all NaN": row(math.nan, share=1),
    }


def _whole(generator: np.random.Generator, dtype: str, length: int) -> dict[str, Array]:
    edges = inputs.specials(dtype)
    return {
        ORDINARY: inputs.moderate(generator, dtype, length),
        "any bits": inputs.bit_patterns(generator, dtype, length),
        "edges": generator.choice(edges, length),
        "lowest": np.full(length, edges[0]),
        "highest": np.full(length, edges[-1]),
        # Those that a float cannot tell apart.
        "close": edges[-1] ^ generator.integers(0, 4, length).astype(dtype),
    }


def elements(generator: np.random.Generator, dtype: str, count: int) -> Array:
    """A line for each of `count` operands of a pointwise op."""
    edges = inputs.specials(dtype)
    # Where a conversion saturates or overflows, and where it is halfway between two floats.
    ends = [2**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64)] + [65520]
    halfway = [2**top + 2 ** (top - bits) for top in (24, 30, 62) for bits in (8, 11, 24)]
    if dtype in formats.FLOATS:
        ties = [*halfway, *(value / 2**24 for value in halfway[:3]), 2.0**-25, 3 * 2.0**-25]
        near = inputs.with_neighbours([*ends, *ties], dtype)
    else:
        beside = [(value + step) % 2**64 for value in (*ends, *halfway) for step in (-1, 0, 1)]
        near = np.array(beside, np.uint64).astype(dtype)
    parts = [
        near,
        inputs.bit_patterns(generator, dtype, 256),
        inputs.moderate(generator, dtype, 256),
    ]
    pool = np.concatenate([edges, *parts])
    few = np.concatenate([edges[:3], edges[-2:], inputs.moderate(generator, dtype, 3)])
    lines = [pool, *(generator.permutation(pool) for _ in range(count - 1))]
    return np.concatenate([np.stack(lines), generator.choice(few, (count, 512))], axis=1)
