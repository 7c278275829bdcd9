"""pandas' objects are paired and labelled as its own arithmetic does."""

import itertools

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import rlxops as rx
from support.processes import run_python

S = pd.Series([1.0, 2.0, 4.0], list("bca"), name="s")
F = pd.DataFrame(np.arange(9.0).reshape(3, 3) ** 2, list("zxy"), list("bca"))
MIXED = F.astype({"b": "int64", "c": "float32"}).assign(d=[2**62 + 1, 5, 6])
LEVELS = pd.MultiIndex.from_product([list("ab"), [2, 1]], names=["k", "n"])

SERIES = {
    "plain": S,
    "reversed": S[::-1],
    "renamed": S.rename("t"),
    "shifted": pd.Series([8, 16, 32], list("cad")),
    "repeats": pd.Series([3.0, 5.0, 7.0], list("aab")),
    "nullable": pd.Series([2**60 + 1, None, 3], list("abc"), "Int64"),
    "nullable floats": pd.Series([0.5, None, 3], list("cbd"), "Float32"),
    "empty": S[:0],
}
FRAMES = {
    "plain": F,
    "reversed": F.iloc[::-1, ::-1],
    "shifted": F.rename(index={"z": "w"}, columns={"b": "e"}),
    "mixed": MIXED,
    "nullable": F.astype({"b": "Int64", "c": "Float64"}).mask(F == 9),
}


def assert_same(found, expected):
    assert type(found) is type(expected)
    by_kind = {pd.Series: assert_series_equal, pd.DataFrame: assert_frame_equal}
    by_kind.get(type(expected), assert_index_equal)(found, expected, check_exact=True)


@pytest.mark.parametrize("family", [SERIES, FRAMES], ids=["Series", "DataFrame"])
def test_every_pair_subtracts_as_in_pandas(family):
    for a, b in itertools.product(family.values(), repeat=2):
        if family is SERIES or a.columns.symmetric_difference(b.columns).empty:
            assert_same(rx.sub(a, b), a - b)
        else:
            assert_same(*(each.astype("Float64") for each in (rx.sub(a, b), a - b)))


@pytest.mark.parametrize("a", [S, SERIES["nullable"], F, MIXED], ids=range(4))
def test_scalars_and_plain_arrays_pair_by_position(a):
    row = np.arange(a.shape[-1])
    for b in (2, 0.5, row, np.ones(a.shape, np.int8), pd.Index(row)):
        assert_same(rx.sub(a, b), a - b)
        assert_same(rx.sub(b, a), -(a - b) + 0)
    assert_same(rx.sub(a, row.tolist()), a - row)
    assert_same(rx.sub(a, torch.from_numpy(row)), a - row)
    assert_same(rx.neg(a), -a)


def test_a_series_lies_along_the_columns():
    for series in (S[::-1], SERIES["shifted"]):
        assert_same(rx.sub(F, series), F - series)
        assert_same(rx.sub(series, F), series - F)


def test_levels_and_arrow_columns():
    levelled, keyed = pd.Series([1.0, 2, 3, 4], LEVELS), S[["b", "a"]].rename_axis("k")
    assert_same(rx.sub(levelled, levelled[::-1] * 3), levelled - levelled[::-1] * 3)
    assert_same(rx.sub(levelled, keyed), levelled - keyed)
    arrow = SERIES["nullable"].astype("int64[pyarrow]")
    assert_same(rx.sub(arrow, arrow[::-1] * 2), arrow - arrow[::-1] * 2)


def test_an_index_stays_an_index():
    index = pd.Index([3, 1, 2], name="i")
    assert_same(rx.sub(index, index[::-1]), index - index[::-1])
    assert_same(rx.exp(index.astype("int8") * 0), pd.Index([1, 1, 1], "float32", name="i"))
    assert rx.lt(index, 2).tolist() == [False, True, False]
    assert rx.reduce_sum(index) == 6


def test_comparisons_align_as_the_methods_do():
    for b in (S[::-1] * [1, 2, 0.5], SERIES["shifted"], SERIES["nullable"]):
        assert_same(rx.lt(S, b), S.lt(b))


def test_a_bit_op_takes_no_gap_for_a_zero():
    a, b = pd.Series({"a": 2**40, "b": 1}), pd.Series({"a": 2, "c": 4})
    for left, right in ((a, b), (a.to_frame(), b.to_frame()), (a.to_frame().T, b)):
        with pytest.raises(rx.DTypeError, match="a is an integer, so it has no value"):
            rx.bit_or(left, right)
    either = rx.bit_or(a.convert_dtypes(), b.convert_dtypes())
    assert_same(either, pd.Series([2**40 + 2, None, None], list("abc"), "Int64"))
    assert_same(rx.add(a, b), a + b)
    with pytest.raises(rx.DTypeError, match="b is bool, so it has no value"):
        rx.mul(S, (S > 1)[:2])


def test_nullable_bools_have_three_values():
    a = pd.Series([True, False, None] * 3, dtype="boolean")
    b = a.sort_values(ignore_index=True)[::-1]
    assert_same(rx.bit_and(a, b), a & b)
    assert_same(rx.bit_or(a, b), a | b)
    assert_same(rx.bit_xor(a, b), a ^ b)
    assert_same(rx.fuse("a | b")(a, b), a | b)


def test_sparse_and_categorical_numbers_give_dense_ones():
    for dtype in ("Sparse[float]", "category"):
        assert_same(rx.neg(S.astype(dtype)), -S)


def test_a_fused_call_aligns_all_its_inputs():
    a, b, c = S, SERIES["shifted"], S[::-1]
    assert_same(rx.fuse("a * b - c")(a, b, c), a * b - c)
    assert_same(rx.fuse("a * b - c")(a, FRAMES["reversed"], F), a * FRAMES["reversed"] - F)
    assert_same(rx.fuse("a if m else 0")(S, (S > 1)[::-1]), S.where(S > 1, 0).sort_index())
    assert rx.fuse("reduce_sum(a * b)")(S, S[::-1]) == 21
    expected = (F * FRAMES["reversed"]).sum(axis=1)
    assert_same(rx.fuse("reduce_sum(a * b, 1)")(F, FRAMES["reversed"]), expected)


def test_a_reduction_keeps_the_labels_of_the_axis_that_stays():
    assert (rx.reduce_sum(S), rx.reduce_max(F)) == (7, 64)
    for frame, axis in itertools.product([F, MIXED.drop(columns="d")], [0, 1]):
        assert_same(rx.reduce_sum(frame, axis), frame.sum(axis=axis))
    assert_same(rx.sub(F, rx.reduce_max(F, 1, keepdims=True)), F.sub(F.max(axis=1), axis=0))
    assert rx.pool_max(S, [2], stride=1).tolist() == [2, 4]
    assert np.isnan(rx.reduce_sum(SERIES["nullable"]))
    assert rx.reduce_sum(SERIES["nullable"].dropna()) == 2**60 + 4


def test_a_gradient_has_the_labels_of_its_input():
    b, dy = (S * 10)[::-1], pd.Series([3.0, 5.0, 7.0], list("cab"))
    expected = [(dy * other).reindex(own.index).rename("s") for own, other in ((S, b), (b, S))]
    for found in (
        rx.binary_backward("mul", S, b, dy),
        rx.fuse("a * b").backward(dy, S, b).values(),
    ):
        for gradient, wanted in zip(found, expected, strict=True):
            assert_same(gradient, wanted)
    assert_same(rx.unary_backward("relu", S - 1.5, dy), dy * (S > 1.5))


def test_gradients_of_reductions_and_of_broadcast_inputs():
    dy, weights = pd.Series([1.0, 10.0, 100.0], list("xyz")), S[::-1]
    found = rx.fuse("reduce_sum(f * w * k, 1)").backward(dy, F, weights, 2.0)
    assert_same(found["f"], (F * 0 + 2).mul(dy, axis=0).mul(S).reindex_like(F))
    assert_same(found["w"], (2 * F.mul(dy, axis=0).sum())[weights.index].rename("s"))
    assert found["k"] == (F * S).mul(dy, axis=0).sum().sum()
    assert_same(rx.fuse("reduce_sum(a * b)").backward(1.0, S, S[::-1], wrt="a")["a"], S)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rx.fuse("a * w + b")(S, np.ones(3), S[::-1]), "w has no labels"),
        (lambda: rx.sub(S, S[::-1], out=np.empty(3)), "out has no labels"),
        (lambda: rx.neg(S, out=S.copy()), "out cannot be a pandas"),
        (lambda: rx.neg(np.ones(3), out=S.copy()), "out cannot be a pandas"),
        (lambda: rx.reduce_sum([S, S[::-1]], 0), "list x have different labels"),
        (lambda: rx.to_device([[S], [S[::-1]]], "cpu"), "list x have different labels"),
        (lambda: rx.fuse("a + b + c")(S, S[::-1], rx.to_device(S, "cpu")), "DeviceArray has no"),
        (lambda: rx.add(S, np.ones((2, 3))), "labels cover only"),
        (lambda: rx.add(S, S.to_xarray()), "to_xarray"),
        (lambda: rx.add(S.index[:2].map(ord), S.index.map(ord)), "different lengths"),
        (lambda: rx.add(S.rename_axis("q"), pd.Series(1.0, LEVELS)), "cannot align b with a"),
        (lambda: rx.neg(LEVELS), "x has dtype object"),
        (lambda: rx.neg(F.assign(e="text")), "x has dtype"),
        (lambda: rx.binary_backward("mul", S, S, S[:2]), "labels of dy do not pair"),
        (lambda: rx.binary_backward("mul", S, SERIES["repeats"], 1.0), "do not pair"),
    ],
)
def test_what_has_no_right_pairing_is_an_error(call, message):
    with pytest.raises(rx.Error, match=message):
        call()


def test_labels_that_agree_go_with_arrays_that_have_none():
    out, held = np.empty(3), rx.to_device(S, "cpu")
    assert rx.add(S, S, out=out) is out and out.tolist() == [2, 4, 8]
    assert (held - S * 3).numpy().tolist() == [-2, -4, -8]
    assert (S * 3 - held).numpy().tolist() == [2, 4, 8]
    assert rx.add(S, da.ones(3)).compute().tolist() == [2, 3, 5]
    assert rx.reduce_sum([S, S], 0).tolist() == [2, 4, 8]


def test_a_dask_series_is_aligned_too():
    lazy = dd.from_pandas(S.reset_index(drop=True), 2)
    assert rx.sub(lazy, S.reset_index(drop=True)[::-1]).tolist() == [0, 0, 0]


def test_neither_library_is_imported():
    code = "import sys; rx.add((1, 2), np.float32(1)); print({'pandas', 'xarray'} & {*sys.modules})"
    assert run_python(code) == "set()"
