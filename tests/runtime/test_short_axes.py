"""Short rows, narrow columns and channels-last arrays, around each limit of the engines."""

import numpy as np
import pytest

import rlxops as rx
from support import samples

EXTENTS = (1, 2, 3, 4, 5, 8, 12, 16, 17, 31, 32, 33, 64, 100, 511, 512, 513, 1023, 1024, 2049, 4097)
DTYPES = ("float32", "float64", "float16", "int8", "int32", "int64")


def random_shape(rng):
    while True:
        shape = tuple(map(int, rng.choice(EXTENTS, rng.integers(2, 5))))
        if np.prod(shape, dtype=float) < samples.COUNT / 8 + 30_000:
            return shape


def random_view(rng, shape, dtype):
    """Of small whole numbers, so that every total is exact."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = [int(rng.choice([1, 1, 1, 1, 1, 1, 2, 3, 4, 5, -1])) for _ in shape]
    steps = steps if abs(np.prod(steps)) < 9 else [1] * len(shape)
    gaps = rng.random(len(shape)) < 0.2
    whole = [
        shape[axis] * abs(step) + gap for axis, step, gap in zip(order, steps, gaps, strict=True)
    ]
    stepped = rng.integers(-3, 4, whole).astype(dtype)[tuple(slice(None, None, s) for s in steps)]
    return stepped[tuple(slice(shape[axis]) for axis in order)].transpose(np.argsort(order))


@pytest.mark.parametrize("dtype", DTYPES)
def test_maps(dtype):
    rng, f = samples.generator(dtype), rx.fuse("return a * b - a, a + 1")
    for _ in range(60):
        shape = random_shape(rng)
        a = random_view(rng, shape, dtype)
        b = random_view(rng, [n if rng.random() < 0.6 else 1 for n in shape], dtype)
        out = random_view(rng, shape, dtype) if rng.random() < 0.3 else None
        assert np.array_equal(rx.sub(b, a, out=out), b - a), (a.shape, a.strides, b.strides)
        assert np.array_equal(rx.lt(a, b), a < b)
        assert all(map(np.array_equal, f(a, b), (a * b - a, a + 1)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions(dtype):
    rng = samples.generator(dtype)
    for _ in range(100):
        x = random_view(rng, random_shape(rng), dtype)
        axes = tuple(axis for axis in range(x.ndim) if rng.random() < 0.5) or (x.ndim - 1,)
        total, about = x.sum(axes, dtype=float), (x.shape, x.strides, axes)
        found = rx.reduce_sum(x, axis=axes)
        assert np.array_equal(found, total.astype(found.dtype)), about
        assert np.array_equal(rx.reduce_max(x, axis=axes), x.max(axes)), about
        doubled = rx.fuse(f"reduce_sum(x + x, axis={axes})")(x)
        assert np.array_equal(doubled, (2 * total).astype(doubled.dtype)), about


@pytest.mark.parametrize("length", [2, 3, 6, 12, 31, 32, 45, 512])
@pytest.mark.parametrize("op", ["sum", "prod"])
def test_a_huge_element_leaves_the_bits_of_other_totals(op, length):
    x = np.exp(samples.generator().normal(0, 0.01, (70, length)))
    for axis, array in ((1, x), (0, x.T.copy())):
        with_huge = array.copy()
        np.moveaxis(with_huge, axis, 1)[0] = 1e308
        assert np.array_equal(rx.reduce(op, with_huge, axis)[1:], rx.reduce(op, array, axis)[1:])


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8"])
@pytest.mark.parametrize("channels", [7, 8, 70, 2100])
def test_a_channels_last_pool_gives_the_same_and_keeps_its_layout(dtype, channels):
    rng = samples.generator(dtype)
    for _ in range(8):
        axes = int(rng.integers(1, 4))
        sizes = rng.integers(5, 8 if channels > 99 or axes > 2 else 40, axes)
        stored = rng.integers(-3, 4, (2, *sizes, channels)).astype(dtype)
        x = np.moveaxis(stored[..., :: rng.choice([1, 1, -1])], -1, 1)
        window = rng.integers(2, 4, axes).tolist(), int(rng.integers(1, 4)), int(rng.integers(0, 2))
        options = {"dilation": int(rng.integers(1, 3)), "count_include_pad": bool(rng.integers(2))}
        for op in ("max", "mean", "sum"):
            want = rx.pool(op, np.ascontiguousarray(x), *window, **options)
            for _ in range(2):
                assert np.array_equal(found := rx.pool(op, x, *window, **options), want)
                assert np.moveaxis(found, 1, -1).flags.c_contiguous
            assert np.array_equal(rx.pool(op, x, *window, **options, out=np.zeros_like(want)), want)
