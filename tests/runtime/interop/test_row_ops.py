"""Row ops, and a pool's indices and gradient, on Dask arrays and on labelled ones."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import rlxops as rx

RANDOM = np.random.default_rng(0)
X, DY = RANDOM.standard_normal((2, 6, 8)).astype(np.float32)
W, TARGET = X[0] + 2, np.array([0, 7, 3, 3, -100, 1])

ACROSS_CHUNKS = {
    "softmax": rx.softmax,
    "log_softmax": rx.log_softmax,
    "logsumexp": lambda x: rx.logsumexp(x, -1),
    "layer_norm": lambda x: rx.layer_norm(x, W, W),
    "hard layer_norm": lambda x: rx.layer_norm(x * 1e30),
    "rms_norm": lambda x: rx.rms_norm(x, W),
    "std": lambda x: rx.std(x + 1e4, 1, 1),
    "whole var": rx.var,
    "clamp": lambda x: rx.clamp(x, -1, W),
    "cast": lambda x: rx.cast(x, "int8"),
    "block": lambda x: rx.fuse("h = x + r\nreturn h, rms_norm(h, w)")(x, DY, W)[1],
    "softmax backward": lambda x: rx.softmax.backward(DY, x)["x"],
    "weight's gradient": lambda x: rx.layer_norm.backward(DY, x, W, W)["weight"],
    "prod pool's gradient": lambda x: rx.pool_prod.backward(DY[:, :7], x, [2], [1])["x"],
}
IN_ONE_CHUNK = {
    "argmax": lambda x: rx.argmax(x, 1),
    "cumsum": rx.cumsum,
    "cross_entropy": lambda x: rx.cross_entropy(x, TARGET),
    "loss's gradient": lambda x: rx.cross_entropy.backward(1.0, x, TARGET)["logits"],
    "indices": lambda x: rx.pool_max(x, [3], [2], return_indices=True)[1],
    "max pool's gradient": lambda x: rx.pool_max.backward(DY[:, :4], x, [2])["x"],
}


def assert_lazy_and_equal(call, chunks):
    found, wanted = call(da.from_array(X, chunks)), call(X)
    assert isinstance(found, da.Array)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found.compute(), wanted, 2e-6, 2e-6, strict=True)


@pytest.mark.parametrize("name", [*ACROSS_CHUNKS, *IN_ONE_CHUNK])
def test_whole_rows_in_each_chunk(name):
    assert_lazy_and_equal((ACROSS_CHUNKS | IN_ONE_CHUNK)[name], ((1, 2, 3), 8))


@pytest.mark.parametrize("name", ACROSS_CHUNKS)
def test_rows_across_chunks(name):
    assert_lazy_and_equal(ACROSS_CHUNKS[name], (4, (1, 4, 3)))


@pytest.mark.parametrize("name", IN_ONE_CHUNK)
def test_what_needs_whole_rows_says_how_to_rechunk(name):
    with pytest.raises(rx.ShapeError, match=r"axis 1 has 2; use x.rechunk\({1: -1}\)"):
        IN_ONE_CHUNK[name](da.from_array(X, 4))


def test_lengths_that_dask_does_not_know():
    x = da.from_array(X, (2, 8))
    some = x[x[:, 0] > -0.5]
    kept = X[X[:, 0] > -0.5]
    for axis in (0, 1):
        np.testing.assert_allclose(rx.softmax(some, axis).compute(), rx.softmax(kept, axis), 1e-6)
    with pytest.raises(rx.ShapeError, match="compute_chunk_sizes"):
        rx.cumsum(some, 0)


FRAME = pd.DataFrame(X, list("fedcba"), list("stuvwxzy"))
ARRAY = xr.DataArray(FRAME, dims=("row", "column"))


def test_a_frame_keeps_its_labels_and_order():
    for call in (rx.softmax, rx.cumsum, lambda x: rx.layer_norm(x, axis=0)):
        pd.testing.assert_frame_equal(call(FRAME), pd.DataFrame(call(X), *FRAME.axes))
    pd.testing.assert_series_equal(rx.var(FRAME, 0), pd.Series(rx.var(X, 0), FRAME.columns))
    pd.testing.assert_series_equal(rx.argmax(FRAME, 1), pd.Series(X.argmax(1), FRAME.index))
    assert rx.std(FRAME) == rx.std(X)


def test_weights_and_targets_pair_by_label():
    weight, target = pd.Series(W, FRAME.columns)[::-1], pd.Series(TARGET, FRAME.index)[::-1]
    for x, wrap in ((FRAME, lambda s, _: s), (ARRAY, lambda s, d: xr.DataArray(s, dims=d))):
        w, t = wrap(weight, "column"), wrap(target, "row")
        np.testing.assert_array_equal(rx.rms_norm(x, w), rx.rms_norm(X, W))
        found = rx.cross_entropy(x, t, reduction="none")
        np.testing.assert_array_equal(found, rx.cross_entropy(X, TARGET, reduction="none"))
        gradient = rx.rms_norm.backward(x, x, w)["weight"]
        np.testing.assert_array_equal(gradient, rx.rms_norm.backward(X, X, W)["weight"][::-1])
    down = pd.Series(W[:6], FRAME.index)[::-1]
    np.testing.assert_array_equal(rx.rms_norm(FRAME, down, axis=0), rx.rms_norm(X, W[:6], axis=0))


def test_a_data_array_loses_only_the_dimensions_that_are_reduced():
    xr.testing.assert_equal(rx.softmax(ARRAY, 0), ARRAY.copy(data=rx.softmax(X, 0)))
    found = rx.logsumexp(ARRAY, 0)
    assert found.dims == ("column",) and found.indexes["column"].equals(FRAME.columns)
    centred = rx.fuse("x - reduce_mean(x, axis=0)")(ARRAY)
    xr.testing.assert_allclose(centred, ARRAY - ARRAY.mean("row"), atol=1e-6)
    values, places = rx.pool_max(ARRAY, [2], return_indices=True)
    assert values.dims == places.dims == ARRAY.dims and list(places.coords) == ["row"]


def test_labels_that_would_pair_wrongly_are_refused():
    square = FRAME.iloc[:, :6]
    with pytest.raises(rx.ShapeError, match="labels of one axis with those of another"):
        rx.fuse("x - reduce_max(x, axis=1)")(square)
    with pytest.raises(rx.ShapeError, match="would change the rows"):
        rx.rms_norm(ARRAY, ARRAY[0, :3].drop_vars("row"))
    with pytest.raises(rx.ShapeError, match="lacks the labels of some rows"):
        rx.cross_entropy(FRAME, pd.Series(TARGET, FRAME.index)[:3])
    with pytest.raises(rx.ShapeError, match="a Dataset has no order of axes"):
        rx.softmax(xr.Dataset({"a": ARRAY}))
