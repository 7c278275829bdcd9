"""Dask arrays give lazy results, equal to those of the same call on the whole array."""

import pickle

import dask
import dask.array as da
import distributed
import ml_dtypes
import numpy as np
import pytest
import tblib.pickling_support

import rlxops as rx
from rlxops.base.ops import REDUCE
from rlxops_generated import functions
from support import ulp
from support.processes import run_python

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (6, 5, 8)).astype(np.float32)
CHUNKS = ((1, 0, 3, 2), (5,), (0, 3, 5, 0))


def refuse_to_compute(*_, **__):
    pytest.fail("an array was computed while the graph was built")


@pytest.fixture(autouse=True)
def nothing_computes_unasked():
    with dask.config.set(scheduler=refuse_to_compute):
        yield


def lazy(array, chunks=CHUNKS):
    return da.from_array(array, chunks)


def computed(array):
    """Each block too has the shape and dtype that the graph declares."""
    whole, blocks = dask.compute(array, list(array.to_delayed().ravel()), scheduler="sync")
    for index, block in zip(np.ndindex(array.numblocks), blocks, strict=True):
        declared = [chunks[i] for chunks, i in zip(array.chunks, index, strict=True)]
        assert np.isnan(declared).any() or list(block.shape) == declared
        assert block.dtype == array.dtype
    return np.asarray(whole)


def assert_close(found, expected):
    """To the last place, since the order of a sum follows the chunks."""
    found = computed(found)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biu":
        return ulp.assert_same(found, expected)
    tolerance = max(1e-12, float(ml_dtypes.finfo(expected.dtype).eps))
    np.testing.assert_allclose(found.astype("f8"), expected.astype("f8"), rtol=tolerance)


def masked_rows(array, keep):
    """An array whose chunks have unknown lengths."""
    return lazy(array, 2)[lazy(keep, 2)]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, wrap: rx.gelu(x),
        lambda x, wrap: rx.exp(x.astype("int8")),
        lambda x, wrap: rx.mul(x.astype("f2"), 0.1),
        lambda x, wrap: rx.lt(0, x),
        lambda x, wrap: rx.sub(X[0], x),
        lambda x, wrap: rx.add(x, [1, 2, 3, 4, 5, 6, 7, 8]),
        lambda x, wrap: rx.add(x, wrap(X[::-1], 4)),
        lambda x, wrap: rx.add(wrap(X[:1, :, :1], ((0, 1), (2, 3), (1, 0))), x),
        lambda x, wrap: rx.add(x[0, 0, 0], x),
        lambda x, wrap: rx.add(x[0, 0, 0], X),
        lambda x, wrap: rx.neg(x[0, 0, 0]),
        lambda x, wrap: rx.add(wrap(X[0, 0, :0], ((0, 0),)), wrap(X[0, 0, :0], ((0, 0, 0),))),
        lambda x, wrap: rx.unary_backward("silu", x, wrap(X[0], 2)),
        lambda x, wrap: rx.pool_mean(wrap(X, (2, 2, 8)), [3], padding=1),
    ],
)
def test_results_have_the_same_bits(call):
    ulp.assert_same(computed(call(lazy(X), lazy)), call(X, lambda array, _: array))


@pytest.mark.parametrize("op", rx.ReduceOp)
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("float32", {}),
        ("float32", {"axis": 1}),
        ("float64", {"axis": (0, 1), "keepdims": True}),
        ("float16", {"axis": -1}),
        ("bfloat16", {"axis": 0, "dtype": "float32"}),
        ("int8", {"axis": 2}),
        ("bool", {"axis": 0}),
    ],
)
def test_reductions(op, dtype, options):
    x = X.astype(dtype)
    assert_close(rx.reduce(op, lazy(x), **options), rx.reduce(op, x, **options))


@pytest.mark.parametrize(
    ("op", "dtype", "values", "expected"),
    [
        ("sum", "f2", [2048, 1, 2048, 1, -4096, 0], 2),
        ("sum", "f4", [1, 2.0**-24] * 100 + [-1, 0] * 100, 100 * 2.0**-24),
        ("sum", "f4", [3e38, 3e38, -3e38, -3e38], 0),
        ("mean", "f2", [60000] * 7, 60000),
        ("mean", "f4", [3e38] * 5, 3e38),
        ("mean", "i8", [2**62] * 5, 2.0**62),
        ("prod", "f4", [2.0**100, 2.0**100, 2.0**-100, 2.0**-100], 1),
        ("sum", "f2", [60000] * 3, np.inf),
        ("max", "f4", [1, 2, np.nan, 3, 4], np.nan),
    ],
)
def test_a_chunks_total_is_not_rounded(op, dtype, values, expected):
    found = computed(rx.reduce(op, lazy(np.array(values, dtype), 2)))
    ulp.assert_same(found, np.array(expected, found.dtype))


def test_a_mean_of_more_elements_than_memory_holds_is_planned_at_once():
    assert rx.reduce_mean(da.ones((10**6, 10**6), dtype="f4", chunks=10**5), 0).shape == (10**6,)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("shape", [(), (8,), (5, 1), (6, 1, 8), X.shape])
def test_gradients_are_summed_over_chunks(dtype, shape):
    a, b = np.abs(X).astype(dtype), RANDOM.uniform(1, 2, shape).astype(dtype)
    found = rx.binary_backward("div", lazy(a), lazy(b, 3), a)
    expected = rx.binary_backward("div", a, b, a)
    ulp.assert_same(computed(found[0]), expected[0])
    assert_close(found[1], expected[1])


def test_both_gradients_may_be_sums_and_of_nothing():
    for rows in (0, 6):
        a, b = np.ones((rows, 1)), X[0, 0].astype("f8")
        found = rx.binary_backward("mul", lazy(a, 4), lazy(b, ((0, 8),)), 1.0)
        for each, expected in zip(found, rx.binary_backward("mul", a, b, 1.0), strict=True):
            assert_close(each, expected)


@pytest.mark.parametrize("op", rx.ReduceOp)
@pytest.mark.parametrize("axis", [0, 2])
def test_unknown_chunk_sizes(op, axis):
    keep = np.array([1, 0, 0, 0, 1, 1], bool)
    x = masked_rows(X, keep)
    found = rx.reduce(op, rx.add(rx.mul(x, x), X[0]), axis)
    assert_close(found, rx.reduce(op, X[keep] * X[keep] + X[0], axis))


def test_no_elements_in_chunks_of_unknown_sizes():
    nothing = masked_rows(X[:, 0, 0], np.zeros(6, bool))
    found = [computed(rx.reduce(op, nothing)) for op in ("sum", "prod", "mean")]
    np.testing.assert_equal(found, [0, 1, np.nan])
    for each in (nothing, nothing.blocks[0]):
        with pytest.raises(rx.ShapeError, match="max of no elements"):
            computed(rx.reduce_max(each))


def test_unknown_chunks_that_differ_are_not_broadcast():
    a, b = (masked_rows(X[:4], np.array(keep, bool)) for keep in ([1, 1, 1, 0], [1, 0, 1, 1]))
    with pytest.raises(rx.ShapeError, match="do not line up"):
        computed(rx.add(a, b))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: rx.unary("gleu", x), rx.UnknownOpError, "gelu"),
        (lambda x: rx.add(x, X[..., :3]), rx.ShapeError, "cannot broadcast"),
        (lambda x: rx.neg(x.astype("c8")), rx.DTypeError, "complex64"),
        (lambda x: rx.neg(da.ma.masked_less(x, 0)), rx.DTypeError, "masked"),
        (lambda x: rx.neg([x, x]), rx.DTypeError, "list of Dask arrays"),
        (lambda x: rx.reduce_sum(x, 3), rx.AxisError, "out of range"),
        (lambda x: rx.reduce_max(x[:0]), rx.ShapeError, "no elements"),
        (lambda x: rx.neg(x, device="cdua"), rx.ParseDeviceError, "cuda"),
        (lambda x: rx.neg(x, out=X.copy()), rx.ArgumentError, "out= does not go with Dask"),
        (lambda x: rx.neg(X, out=x), rx.ArgumentError, "out= does not go with Dask"),
        (lambda x: rx.to_device(X, "cpu") + x, rx.MixedDevicesError, "a Dask array"),
        (lambda x: rx.pool_max(x, 2), rx.ShapeError, r"x.rechunk\({2: -1}\)"),
        (lambda x: rx.pool_max(x[x > 0], [2]), rx.ShapeError, "compute_chunk_sizes"),
        (lambda x: rx.add(x[x > 0], X[0, 0]), rx.ShapeError, "compute_chunk_sizes"),
        (lambda x: rx.add(x[x > 0], x[0][x[0] > 0]), rx.ShapeError, "do not line up"),
    ],
)
def test_errors_come_when_the_graph_is_built(call, error, message):
    with pytest.raises(error, match=message):
        call(lazy(X, 3))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_a_block_that_its_declared_dtype_cannot_hold_is_refused(dtype):
    mislabelled = da.map_blocks(np.asarray, da.full(4, 300, dtype=dtype), dtype="int8")
    with pytest.raises(rx.DTypeError, match=f"block has dtype {dtype}, but .* declares int8"):
        computed(rx.add(mislabelled, 1))


def test_a_reduction_that_cannot_be_split_says_so(monkeypatch):
    mean = REDUCE.find("mean")
    monkeypatch.setitem(REDUCE._ops, "mean", mean._replace(info=mean.info._replace(partial="")))
    ulp.assert_same(computed(rx.reduce_mean(lazy(X), 1)), rx.reduce_mean(X, 1))
    with pytest.raises(rx.ShapeError, match="rechunk the reduced axes"):
        rx.reduce_mean(lazy(X))


def test_equal_calls_share_their_tasks_and_others_do_not():
    x = lazy(X)
    assert rx.reduce_mean(rx.add(x, 1)).name == rx.reduce_mean(rx.add(x, 1)).name
    calls = [rx.add(x, 1), rx.add(x, 2), rx.sub(x, 1), rx.sub(1, x), rx.reduce_sum(x, 0)]
    calls += [rx.reduce_sum(x, 2), rx.reduce_sum(x, 2, dtype="f8"), rx.add(x, 1, device="vulkan")]
    assert len({each.name for each in calls}) == len(calls)


def test_blocks_run_on_the_named_device(machine):
    machine.add("vulkan")
    total = rx.reduce_mean(lazy(np.abs(X), (2, 5, 8)), device="vulkan")
    assert_close(total, rx.reduce_mean(np.abs(X), device="cpu"))
    assert machine.runs.count("vulkan") >= 3


def test_enums_functions_and_errors_pickle():
    members = [*rx.Activation, *rx.BinaryOp, *rx.CmpOp, *rx.ReduceOp, *rx.Device]
    for each in (*members, rx.unary, rx.pool, *(getattr(rx, name) for name in functions.__all__)):
        assert pickle.loads(pickle.dumps(each)) is each
    kinds = [kind for kind in vars(rx.errors).values() if isinstance(kind, type)]
    detailed = [rx.ParseDeviceError("no such", "cdua"), rx.ExpressionError("bad", 2, 7)]
    for error in (*detailed, *(kind("why") for kind in kinds)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_fault_in_an_expression_pickles_with_its_traceback():
    with pytest.raises(rx.ExpressionError) as caught:
        rx.fuse("a + gelo(b)")
    # As importing distributed does for every error class that exists by then.
    tblib.pickling_support.install(rx.ExpressionError)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error), error.column) == (rx.ExpressionError, str(caught.value), 5)


def test_a_fresh_workers_threads_share_one_library_and_import_neither_dask_nor_torch():
    program = """
        import concurrent.futures, sys
        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            assert len(set(threads.map(lambda _: rx.core.native.library(), range(4)))) == 1
        rx.add((1, 2), np.float32(1)), np.from_dlpack(rx.to_device([1], "cpu") + 1)
        print({"dask", "distributed", "torch"} & set(sys.modules))
    """
    assert run_python(program) == "set()"


def test_on_a_cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):

        def work(x):
            fused = rx.fuse("reduce_mean(gelu(x) + 1, axis=0)")
            return fused(x), *rx.binary_backward("mul", x, X[0, 0], x)

        for found, expected in zip(dask.compute(*work(lazy(X))), work(X), strict=True):
            np.testing.assert_allclose(found, expected, rtol=2**-22, strict=True)
        ulp.assert_same(client.submit(rx.gelu, X).result(), rx.gelu(X))
        assert client.submit(lambda op: op.pool_opcode, rx.ReduceOp.MAX).result() == 0
        error = client.submit(rx.parse_device, "cdua").exception()
        assert (type(error), error.input) == (rx.ParseDeviceError, "cdua")
