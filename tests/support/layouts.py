"""Hypothesis strategies for arrays in every layout, and the settings that keep them repeatable."""

import math

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from support import samples


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


dtypes = st.sampled_from(samples.DTYPES)
float_dtypes = st.sampled_from(samples.FLOATS)
# Values and layouts come from one seed, since drawing each through Hypothesis is far slower.
generators = st.integers(0, 2**32).map(np.random.default_rng)
# Around the lengths at which vectors, rows, tiles and tasks end.
_extents = st.integers(1, 5) | st.sampled_from([0, 7, 17, 33, 64, 255, 257, 2049, 16385])


@st.composite
def shapes(draw, most_axes=4, most_elements=40_000):
    shape = []
    for extent in draw(st.lists(_extents, max_size=most_axes)):
        fits = math.prod(max(n, 1) for n in shape) * extent <= most_elements
        shape.append(extent if fits else 1)
    return tuple(shape)


def part_of(rng, shape):
    """A shape that broadcasts to `shape`."""
    if rng.random() < 0.4:
        return shape
    kept = shape[rng.integers(len(shape) + 1) * rng.integers(2) :]
    return tuple(extent if rng.random() < 0.6 else 1 for extent in kept)


def scattered(rng, x):
    """A writable copy of x, perhaps with gaps, reversed, transposed, misaligned or byte-swapped."""
    dtype = x.dtype
    if dtype.kind in "iuf" and rng.random() < 0.2:
        dtype = dtype.newbyteorder()
    order = rng.permutation(x.ndim) if rng.random() < 0.4 else np.arange(x.ndim)
    steps = rng.choice([1, 1, 1, 1, -1, 2, -3], x.ndim)
    strides, size, offset = [0] * x.ndim, x.itemsize, 0
    for axis in order[::-1]:
        strides[axis] = size * int(steps[axis])
        reach = abs(strides[axis]) * max(x.shape[axis] - 1, 0)
        offset += reach * (steps[axis] < 0)
        size += reach + int(rng.choice([0, 0, 0, 0, 1, x.itemsize]))
    shift = int(rng.random() < 0.2)
    memory = np.full(size + shift, 0xA5, np.uint8)
    copy = np.ndarray(x.shape, dtype, memory, int(offset) + shift, strides)
    copy[...] = x
    return copy


def array(rng, shape, dtype):
    """A read-only array of moderate values in some layout, which may repeat along an axis."""
    stored = part_of(rng, shape) if rng.random() < 0.15 else shape
    return np.broadcast_to(scattered(rng, samples.moderate(rng, stored, dtype)), shape)


def plain(x):
    return np.array(x, x.dtype.newbyteorder("=") if x.dtype.kind in "iuf" else x.dtype, order="C")
