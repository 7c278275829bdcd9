"""What a result on a device is used for."""

import numpy as np
import pytest

import rlxops as rx
from support.devices import require_device

X = np.linspace(-3, 3, 24, dtype=np.float32).reshape(2, 3, 4)
USES = [
    lambda x: x[1],
    lambda x: x[..., ::-2, None, -1],
    lambda x: x[0, 1, 2],
    lambda x: x.reshape(4, -1) + 1,
    lambda x: x.T,
    lambda x: x.astype(np.int32),
    lambda x: x.sum(axis=(0, 2)),
    lambda x: x.max(1, keepdims=True),
    lambda x: np.mean(x),
    lambda x: x.std(axis=-1, ddof=1),
    lambda x: np.exp(x),
    lambda x: np.maximum(x, 0.5),
    lambda x: np.float32(2) * x,
    lambda x: np.where(x > 0, x, -1),
    lambda x: np.clip(x, None, 1),
]


@pytest.fixture(params=["cpu", "vulkan"])
def held(request):
    require_device(request.param)
    return rx.to_device(X, request.param)


def test_each_use_stays_on_the_device_and_means_what_it_does_in_numpy(held):
    for use in USES:
        got, expected = use(held), use(X)
        assert (got.device, got.shape, got.dtype) == (held.device, expected.shape, expected.dtype)
        np.testing.assert_allclose(got.numpy(), expected, rtol=1e-5, atol=1e-6)


def test_numbers_and_rows(held):
    total = rx.reduce_max(held)
    assert (float(total), int(total), total.item(), f"{total:.1f}") == (3.0, 3, 3.0, "3.0")
    assert len(held) == 2 and [row.shape for row in held] == [(3, 4)] * 2
    assert np.shape(held) == X.shape and np.allclose(held, X)
    assert np.concatenate([held, held]).shape == (4, 3, 4)


def test_a_part_is_a_copy(held):
    for part in (held[0], held.reshape(-1), held.T):
        part *= 0
    np.testing.assert_array_equal(held.numpy(), X)
    assert np.negative(held, out=held) is held and held[0, 0, 0].item() == 3


@pytest.mark.parametrize(
    ("use", "error", "cause"),
    [
        (float, rx.ArgumentError, "is not one number"),
        (lambda x: x[x > 0], rx.ArgumentError, "takes no DeviceArray as an index"),
        (lambda x: x[2], IndexError, "out of bounds"),
        (lambda x: x.reshape(5), rx.ShapeError, "size 24"),
        (np.cbrt, rx.ArgumentError, "unknown function 'cbrt'. Call .numpy"),
        (lambda x: len(x.sum()), TypeError, "no length"),
    ],
)
def test_a_misuse_says_why(use, error, cause):
    with pytest.raises(error, match=cause):
        use(rx.to_device(X, "cpu"))
