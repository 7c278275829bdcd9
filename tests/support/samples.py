"""Seeded inputs: bit patterns, special values, and the regions where binary ops are hard."""

import zlib

import ml_dtypes
import numpy as np

from support.ulp import rounded

# How many inputs an op is held to its bound on. A run under sanitizers lowers it.
COUNT = 1_000_000

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")]
SHORT_FLOATS = [np.dtype("float16"), BFLOAT16]
FLOATS = [*SHORT_FLOATS, np.dtype("float32"), np.dtype("float64")]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS]


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def bit_patterns(rng, count, dtype=np.float32):
    """Uniform over the dtype's bits, so with subnormals and NaNs."""
    if dtype == np.dtype(bool):
        return rng.random(count) < 0.5
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def moderate(rng, shape, dtype=np.float32):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return rng.integers(-9 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 10, shape, dtype)
    return np.asarray(rng.normal(0, 2, shape)).astype(dtype)


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        info, width = np.iinfo(dtype), 8 * dtype.itemsize
        values = [*range(-3, 4), -7, 7, 19, width - 1, width, width + 1, 2 * width, -width, 256]
        values += [2**32, 2**53 + 1, info.min, info.min + 1, info.max - 1, info.max]
        values += [info.max // 2, info.max // 2 + 1]
        return np.array([value for value in values if info.min <= value <= info.max], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, 7, 31, 32, 2**23 + 1, 2**24, 2**31, 2**32, np.inf, np.nan]
    sizes += map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    sizes += [1 - float(info.epsneg), 1 + float(info.eps), 0.5 - float(info.epsneg) / 2]
    return rounded([sign * float(size) for size in sizes for sign in (1, -1)], dtype)


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def nudged(rng, x, by=3):
    """Each float32 moved by up to `by` places."""
    bits = rounded(x, np.float32).view(np.int32)
    return (bits + rng.integers(-by, by + 1, bits.shape, np.int32)).view(np.float32)


def log_uniform(rng, count, low, high):
    """Either sign, with magnitudes from 2 ** low to 2 ** high."""
    return rng.choice([-1.0, 1.0], count) * np.exp2(rng.uniform(low, high, count))


def unary_regions(rng, count):
    """float32 inputs where activations bend, saturate and underflow, which bit patterns miss."""
    each = count // 8
    parts = [rng.uniform(-reach, reach, each) for reach in (1, 4, 16, 130)]
    parts += [log_uniform(rng, each, -30, 30), rng.uniform(-110, -80, each)]
    parts += [nudged(rng, np.rint(log_uniform(rng, each, 0, 24)) * (np.pi / 2))]
    parts += [nudged(rng, rng.integers(-16, 17, each) / 2, by=300)]
    return rounded(np.concatenate([rounded(part, np.float32) for part in parts]), np.float32)


def binary_regions(op, rng, count):
    """Pairs of float32 whose result is in range, near its ends, or decided by the last bits."""
    each = count // 8

    def spread(low, high):
        return log_uniform(rng, each, low, high)

    def uniform(reach):
        return rng.uniform(-reach, reach, each)

    wide = rounded(spread(-149, 128), np.float32).astype(np.float64)
    pairs = [(uniform(4), uniform(40)), (spread(-3, 34), uniform(40))]
    with np.errstate(all="ignore"):
        if op == "pow":
            near_one = nudged(rng, np.ones(each), by=200).astype(np.float64)
            for a in (np.abs(wide), near_one, rng.uniform(0.5, 2, each)):
                pairs.append((a, uniform(175) / np.log2(a)))
            pairs.append((-near_one, np.rint(uniform(175) / np.log2(near_one))))
            pairs += [(wide, nudged(rng, np.rint(uniform(3)), by=1)), (wide, spread(-149, 0))]
        else:
            multiple = wide * np.rint(spread(0, 26))
            pairs += [(nudged(rng, multiple, by=2), wide), (nudged(rng, wide), wide)]
            pairs += [(wide * spread(-3, 3), wide), (wide * spread(-30, 30), wide)]
            pairs += [(spread(-149, -120), spread(-149, 10)), (spread(120, 128), spread(-3, 128))]
    sides = zip(*pairs, strict=True)
    return [np.concatenate([rounded(part, np.float32) for part in side]) for side in sides]
