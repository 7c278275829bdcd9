"""xarray's objects are paired and labelled as its own arithmetic does."""

import itertools

import dask
import numpy as np
import pytest
import xarray as xr
from xarray.testing import assert_equal, assert_identical

import rlxops as rx

COORDS = {"x": [30, 10, 20], "y": list("bca"), "height": ("x", [1.5, 2.5, 3.5]), "run": 7}
A = xr.DataArray(np.arange(9.0).reshape(3, 3) ** 2, COORDS, ("x", "y"), "a", {"units": "m"})
ROW = xr.DataArray([1.0, 2.0, 4.0], {"y": list("cad")}, name="row", attrs={"units": "s"})
DATASET = xr.Dataset({"p": A, "q": A.T * 2, "r": A.isel(x=0, drop=True)}, attrs={"by": "us"})
ARRAYS = [
    A,
    A.T,
    A[::-1, 1:],
    ROW,
    A[0, 0],
    xr.DataArray([1, 2], dims="z"),
    A.variable.T[:, 0],
    DATASET,
    DATASET[["q", "p"]].isel(y=[2, 0]).assign_coords(t=[1, 2]),
]


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_every_pair_subtracts_as_in_xarray(join):
    with xr.set_options(arithmetic_join=join):
        for a, b in itertools.product(ARRAYS, repeat=2):
            try:
                expected = a - b
            except ValueError:
                with pytest.raises(rx.ShapeError):
                    rx.sub(a, b)
            else:
                assert_equal(rx.sub(a, b), expected)
                assert getattr(rx.sub(a, b), "name", None) == getattr(expected, "name", None)


def test_one_input_keeps_all_its_labels():
    for a in (A, A.variable, DATASET, A.stack(z=("x", "y"))):
        assert_identical(rx.abs(a), a)
        assert_identical(rx.mul(1, a), a)
    assert_equal(rx.sub(A, np.arange(3)), A - np.arange(3))
    assert_equal(rx.lt(A, A.T[::-1] * 0 + 9), A < 9)
    assert rx.sub(np.ones(2), A[0, 1]).tolist() == [0, 0]


def test_reductions_and_pools_keep_the_labels_that_still_hold():
    for a, axis in itertools.product([A, A.variable], [0, -1, None]):
        assert_equal(rx.reduce_sum(a, axis), a.sum(axis=axis))
        assert_equal(rx.reduce_max(a, axis, keepdims=True), a.max(axis=axis, keepdims=True))
    assert_equal(rx.reduce_sum(DATASET), DATASET.sum())
    assert_equal(rx.sub(A.T, rx.reduce_max(A, 1, keepdims=True)), A.T - A.max("y"))
    assert_equal(rx.pool_max(A, [2], stride=1), A[:, 1:].drop_vars("y"))
    assert_equal(rx.fuse("reduce_sum(a * b, 1)")(A, ROW), (A * ROW).sum("y"))


def test_a_gradient_has_the_labels_of_its_input():
    dy = (A + 1).T[::-1]
    da = (dy * ROW).reindex_like(A, fill_value=0).transpose("x", "y").assign_coords(A.coords)
    db = (dy * A).sum("x").reindex_like(ROW, fill_value=0).assign_coords(run=7)
    db = db.where(db.y != "d", 0).drop_vars("run")
    for found in (
        rx.binary_backward("mul", A, ROW, dy),
        tuple(rx.fuse("a * b").backward(dy, A, ROW).values()),
    ):
        assert_equal(found[0], da)
        assert_equal(found[1], db)
    assert_equal(rx.unary_backward("relu", A - 5, dy), (A > 5) * dy)


def test_gradients_of_a_reduction_a_kept_axis_and_a_dataset():
    dy = A.sum("y")[::-1]
    found = rx.fuse("reduce_sum(a * b, 1)").backward(dy, A, A.T)
    assert_equal(found["a"], A * dy)
    assert_equal(found["b"], A.T * dy)
    kept = A.max("y", keepdims=True)
    assert_equal(rx.binary_backward("sub", A.T, kept, 1.0)[1], xr.full_like(kept, -3))
    sets, number = rx.binary_backward("mul", DATASET, 2.0, DATASET)
    assert_equal(sets, DATASET * 2)
    assert number == sum((DATASET**2).sum().values())


def test_dask_arrays_stay_lazy():
    a = A.drop_vars("height")
    lazy, reversed_rows = a.chunk(x=2), a.T[::-1].chunk(y=1).rename(None)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it computed")):
        results = [
            rx.sub(lazy, reversed_rows * 3),
            rx.reduce_sum(lazy, 0),
            rx.fuse("reduce_sum(a * b)").backward(1.0, lazy, reversed_rows)["b"],
        ]
    for result, expected in zip(results, [a * -2, a.sum("x"), reversed_rows], strict=True):
        assert result.chunks
        assert_equal(result.compute(), expected.compute())
    assert results[0].name is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rx.fuse("a * w + b")(A, np.ones(3), A.T), "w has no labels"),
        (lambda: rx.fuse("a * w + b")(A, A.variable, A[::-1]), "w has no labels along 'x'"),
        (lambda: rx.sub(A, A.T, out=np.empty((3, 3))), "out has no labels"),
        (lambda: rx.neg(A, out=A.copy()), "out cannot be"),
        (lambda: rx.neg(DATASET, out=np.empty(3)), "does not go with a Dataset"),
        (lambda: rx.reduce_sum([A, A.T], 0), "list x have different labels"),
        (lambda: rx.reduce_sum(DATASET, 0), "no order of axes"),
        (lambda: rx.add(DATASET[["p"]], DATASET[["q"]]), "no data variable"),
        (lambda: rx.neg(DATASET.assign(s="text")), "in the variable 's'"),
        (lambda: rx.add(A.variable, A.variable[:2]), "cannot align a and b"),
        (lambda: rx.binary_backward("mul", A, A, A[:2]), "dy lacks some"),
        (lambda: rx.binary_backward("mul", ROW, ROW, A), "dy has the dimensions"),
        (lambda: rx.to_device(DATASET, "cpu"), "a Dataset, is no array"),
    ],
)
def test_what_has_no_right_pairing_is_an_error(call, message):
    with pytest.raises(rx.Error, match=message):
        call()


def test_labels_that_agree_go_with_arrays_that_have_none():
    out, held = np.empty((3, 3)), rx.to_device(A, "cpu")
    assert rx.add(A, A, out=out) is out and np.array_equal(out, 2 * A)
    assert np.array_equal((held + A).numpy(), 2 * A)
    assert_equal(A + held, 2 * A)
