"""A pool's indices and gradient, window by window, and seeded windows to try them on."""

import itertools

import numpy as np

import rlxops as rx

OPS = ("sum", "mean", "max", "min", "prod")


def random_cases(count, seed=0, dtype=np.float32):
    """Each is an array with ties and zeros, and the pool's arguments."""
    rng = np.random.default_rng(seed)
    while count:
        axes = int(rng.integers(1, 4))
        shape = (*rng.integers(1, 3, rng.integers(3)), *rng.integers(1, 10, axes))
        kernel, stride, dilation = rng.integers(1, [[5], [5], [4]], (3, axes)).tolist()
        padding = rng.integers(0, kernel, (2, axes)).T.tolist()
        window = (kernel, stride, padding, dilation, *(rng.random(2) < 0.5).tolist())
        x = rng.choice([-2, -1, -1, 0.5, 0, 1, 1, 2], shape).astype(dtype)
        try:
            rx.pool_max(x, *window)
        except rx.ShapeError:
            continue
        count -= 1
        yield x, window


def _windows(x, result, kernel, stride, padding, dilation, ceil_mode, count_include_pad):
    """Each result's index, the indices of its elements, and what a mean divides by."""
    lead = x.ndim - len(kernel)
    for index in np.ndindex(result.shape):
        taps, count = [], 1
        for i, length in enumerate(x.shape[lead:]):
            spots = index[lead + i] * stride[i] - padding[i][0] + dilation[i] * np.arange(kernel[i])
            taps.append(spots[(spots >= 0) & (spots < length)])
            count *= np.sum(spots < length + padding[i][1]) if count_include_pad else len(taps[-1])
        yield index, [index[:lead] + tap for tap in itertools.product(*taps)], count


def _chosen(values, result):
    return (
        np.flatnonzero(values != values)[-1] if result != result else values.tolist().index(result)
    )


def indices(op, x, window):
    result, pooled = rx.pool(op, x, *window), x.shape[-len(window[0]) :]
    found = np.zeros(result.shape, np.int64)
    for index, taps, _ in _windows(x, result, *window):
        chosen = taps[_chosen(np.array([x[tap] for tap in taps]), result[index])]
        found[index] = np.ravel_multi_index(chosen[-len(pooled) :], pooled)
    return found


def gradient(op, x, dy, window):
    result, found = rx.pool(op, x, *window), np.zeros(x.shape)
    for index, taps, count in _windows(x, result, *window):
        values = np.array([x[tap] for tap in taps], float)
        if op == "prod":
            slopes = [np.delete(values, place).prod() for place in range(len(taps))]
        elif op in ("max", "min"):
            slopes = np.arange(len(taps)) == _chosen(values, result[index])
        else:
            slopes = 1 / count if op == "mean" else 1
        found[tuple(np.transpose(taps))] += np.multiply(slopes, float(dy[index]))
    return found


def check(op, x, window, device=None):
    pool = getattr(rx, f"pool_{op}")
    result = pool(x, *window)
    if op in ("max", "min"):
        values, places = pool(x, *window, return_indices=True, device=device)
        np.testing.assert_array_equal(values, result)
        np.testing.assert_array_equal(places, indices(op, x, window))
    if x.dtype.kind == "f":
        dy = (np.arange(result.size) % 7 - 2.5).astype(x.dtype).reshape(result.shape)
        found = pool.backward(dy, x, *window, device=device)["x"]
        assert found.dtype == result.dtype
        error = 4 * np.finfo(x.dtype).eps
        np.testing.assert_allclose(found, gradient(op, x, dy, window), error, 4 * error)
