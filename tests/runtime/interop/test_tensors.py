"""PyTorch tensors in plain calls."""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad

import rlxops as rx
from rlxops._interop.dlpack_import import Borrower
from rlxops.base.dtypes import NAMES


@pytest.fixture
def x():
    return torch.arange(-6.0, 6.0).reshape(3, 4)


def assert_equal(found, expected):
    assert type(found) is torch.Tensor and not found.requires_grad
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", NAMES)
def test_each_dtype_comes_back_and_is_not_copied(x, dtype):
    tensor = x.abs().to(getattr(torch, dtype)).T[1:]
    assert_equal(rx.max(tensor, tensor), tensor)
    assert Borrower().borrow(tensor, "x").ctypes.data == tensor.data_ptr()


def test_each_call_gives_tensors(x):
    assert_equal(rx.add(np.ones(4, np.float32), x), x + 1)
    assert_equal(rx.lt(x, 0), x < 0)
    assert_equal(rx.reduce_sum(x), x.sum())
    assert_equal(rx.neg(x[:0]), x[:0])
    assert_equal(rx.pool_max(x, [2]), torch.max_pool1d(x, 2))
    assert_equal(rx.unary_backward("relu", x, x), x.relu())
    assert_equal(rx.binary_backward("mul", x, x[0], x)[1], (x * x).sum(0))


def test_a_large_result_is_the_pools_memory():
    large = torch.ones(1 << 18)
    address = rx.neg(large).data_ptr()
    assert rx.neg(large.numpy()).ctypes.data == address


def test_an_input_is_left_resizable_and_at_its_version(x):
    rx.neg(x)
    assert x._version == 0 and x.resize_(100).shape == (100,)


def test_out_or_a_device_array_decides_the_kind(x):
    host, tensor = np.empty((3, 4), np.float32), torch.empty(4, 3).T
    assert rx.neg(x, out=host) is host
    assert rx.neg(host, out=tensor) is tensor
    assert_equal(tensor, x)
    assert type(rx.add(x, rx.to_device(x, "cpu"))) is rx.DeviceArray


def test_autograd_sees_a_write_to_out(x):
    loss = (torch.ones(3, 4, requires_grad=True) * x).sum()
    rx.neg(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_gradient_is_never_lost_silently(x):
    weight = torch.nn.Parameter(x.clone())
    calls = [
        lambda: rx.add(x, weight),
        lambda: rx.neg(x, out=weight),
        lambda: rx.to_device(weight * 2, "cpu"),
        lambda: torch.func.grad(lambda t: rx.reduce_sum(t))(x),
    ]
    for call in calls:
        with pytest.raises(rx.ArgumentError, match=r"needs a gradient.*rlxops\.torch"):
            call()
    with pytest.raises(rx.DTypeError, match="requires grad"):
        rx.neg([weight, weight])
    with torch.no_grad():
        assert_equal(rx.neg(weight), -x)
        assert rx.mul(weight, 2, out=weight) is weight
    assert_equal(weight.detach(), 2 * x)


def test_nor_is_a_tangent(x):
    with forward_ad.dual_level(), pytest.raises(rx.ArgumentError, match="needs a gradient"):
        rx.neg(torch._make_dual(x, x, 0))


def test_a_negated_view_is_read_by_its_values(x):
    negated = torch.complex(x, x).conj().imag
    assert negated.is_neg()
    assert_equal(rx.add(negated, 1), 1 - x)
    with pytest.raises(rx.ArgumentError, match="negated view"):
        rx.neg(x, out=negated)


def test_inference_tensors(x):
    with torch.inference_mode():
        out = rx.neg(x, out=torch.empty(3, 4))
    assert_equal(rx.neg(out), x)
    with pytest.raises(rx.ArgumentError, match="inference tensor"):
        rx.neg(x, out=out)


def test_a_subclass_gives_a_plain_tensor(x):
    class Tagged(torch.Tensor):
        pass

    assert_equal(rx.neg(x.as_subclass(Tagged)), -x)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda x: x.to_sparse(), "a sparse_coo tensor"),
        (lambda x: x.to("meta"), "a tensor on meta"),
        (lambda x: torch.complex(x, x).conj(), "dtype complex64"),
        (lambda x: FakeTensorMode().from_tensor(x), "FakeTensor"),
        (lambda x: torch._efficientzerotensor(3), "no memory"),
    ],
)
def test_refusals_name_their_cause(x, convert, message):
    with pytest.raises(rx.DTypeError, match=message):
        rx.neg(convert(x))


def test_an_expanded_out_is_refused(x):
    with pytest.raises(rx.ArgumentError, match="overlaps itself"):
        rx.neg(x, out=torch.empty(4).expand(3, 4))
