"""The row ops' values on the CPU."""

import ml_dtypes
import numpy as np
import pytest

import rlxops as rx
from support import row_ops, ulp

RANDOM = np.random.default_rng(0)
# Each way in which the engine cuts a call: the shape, and the axes of a row.
CUTS = [
    ((1,), -1),
    ((5, 1), -1),
    ((3, 7), -1),
    ((3000, 3), -1),
    ((301, 64), -1),
    ((70, 100), -1),
    ((40, 769), -1),
    ((3, 5000), -1),
    ((2, 70001), -1),
    ((17, 70001), -1),
    ((300, 64), 0),
    ((3000, 64), 0),
    ((90, 1500), 0),
    ((5000, 3), 0),
    ((4, 33, 50), 1),
    ((4, 33, 50), (0, 2)),
    ((6, 5, 40), (1, 2)),
    ((300, 300), None),
]
LAYOUTS = [np.asarray, np.asfortranarray, lambda x: x[::-1, ..., ::-1] if x.ndim > 1 else x[::-1]]


def normal(shape, dtype=np.float32):
    return (4 * RANDOM.standard_normal(shape)).astype(dtype)


@pytest.mark.parametrize("case", row_ops.HARD_CASES, ids=lambda case: case["name"])
def test_a_hard_case(case):
    row_ops.check_hard_case(case, "cpu")


@pytest.mark.parametrize(("shape", "axis"), CUTS, ids=str)
def test_every_cut_and_layout(shape, axis):
    x = normal(shape)
    for index, name in enumerate(row_ops.TRUTHS):
        row_ops.check_bound(name, x, axis)
        if x.size < 10**6:
            row_ops.check_bound(name, LAYOUTS[1 + index % 2](x), axis)


@pytest.mark.parametrize("name", row_ops.TRUTHS)
@pytest.mark.parametrize("dtype", ["float64", "float16", ml_dtypes.bfloat16, ">f4"])
def test_other_dtypes(name, dtype):
    for shape, axis in (((9, 300), -1), ((40, 40), 0), ((70001,), 0)):
        row_ops.check_bound(name, normal(shape, dtype), axis)


@pytest.mark.parametrize("name", row_ops.TRUTHS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("length", "axis"), [(2, 1), (50, 1), (50, 0), (1500, 1)])
def test_rows_of_every_size_and_offset(name, dtype, length, axis):
    info = np.finfo(dtype)
    sizes = 2.0 ** np.linspace(info.minexp - info.nmant + 3, info.maxexp - 2, 60)[:, None]
    spreads = 2.0 ** -RANDOM.integers(0, info.nmant, (60, 1))
    noise = RANDOM.uniform(-1, 1, (60, length))
    x = np.concatenate([sizes * noise, sizes * (1 + spreads * noise)]).astype(dtype)
    x = x if axis else np.ascontiguousarray(x.T)
    row_ops.check_bound(name, x, axis)
    if name.endswith("_norm"):
        row_ops.check_bound(
            name, x[np.ptp(x, 1) > 0] if axis else x[:, np.ptp(x, 0) > 0], axis, eps=0
        )


def test_a_hard_row_changes_no_other():
    x = normal((9, 300))
    mixed = x.copy()
    mixed[4] = 1e30 * (x[4] + 100)
    for call in (rx.layer_norm, rx.rms_norm, rx.l2_norm):
        ulp.assert_same(np.delete(call(mixed), 4, 0), np.delete(call(x), 4, 0))


def test_one_long_hard_row():
    x = (1e30 * (100 + RANDOM.standard_normal(100_000))).astype(np.float32)
    for name in ("layer_norm", "rms_norm", "std"):
        row_ops.check_bound(name, x)


def test_the_tail_of_a_softmax_keeps_what_the_difference_drops():
    x = RANDOM.uniform(-100, 0, (200, 200)).astype(np.float32) / 2
    x[:, 0] = RANDOM.uniform(40, 52, 200)
    row_ops.check_bound("softmax", x)
    row_ops.check_bound("log_softmax", x)


@pytest.mark.parametrize(
    ("shape", "axis"), [c for c in CUTS if not isinstance(c[1], tuple)], ids=str
)
@pytest.mark.parametrize("dtype", ["f4", "i2", "?", "f8"])
def test_places_and_scans(shape, axis, dtype):
    for layout in LAYOUTS[: 3 if np.prod(shape) < 10**6 else 1]:
        x = layout(RANDOM.integers(-9000, 9000, shape).astype(dtype))
        ulp.assert_same(rx.argmax(x, axis), np.asarray(np.argmax(x, axis)))
        ulp.assert_same(rx.argmin(x, axis, True), np.argmin(x, axis, keepdims=True))
        if axis is not None:
            sums = np.cumsum(x, axis, np.float64 if x.dtype.kind == "f" else None)
            ulp.assert_same(rx.cumsum(x, axis), sums.astype(x.sum().dtype))


@pytest.mark.parametrize(("shape", "axis"), [c for c in CUTS if isinstance(c[1], int)], ids=str)
def test_a_scan_from_the_end(shape, axis):
    dy = RANDOM.integers(-9, 9, shape).astype(np.float32)
    expected = np.flip(np.cumsum(np.flip(dy, axis), axis), axis)
    ulp.assert_same(rx.cumsum.backward(dy, dy, axis)["x"], expected)


def test_a_prefix_comes_back_into_range():
    for dtype, huge in ((np.float32, 2.0**127), (np.float64, 2.0**1023)):
        x = np.array([huge, huge, -huge, -huge], dtype)
        assert rx.cumsum(x).tolist() == [huge, np.inf, huge, 0]


@pytest.mark.parametrize("shape", [(5,), (3, 7), (3000, 3), (70, 100), (4, 3, 2000), (2, 70001)])
def test_cross_entropy(shape):
    x, target = normal(shape), RANDOM.integers(0, shape[-1], shape[:-1])
    x[..., 0] += 40 * (target == 0)
    logs = row_ops.TRUTHS["log_softmax"](x.astype(np.longdouble), -1)
    losses = np.where(target == 1, 0, -np.take_along_axis(logs, target[..., None], -1)[..., 0])
    with np.errstate(invalid="ignore"):
        totals = {"none": losses, "sum": losses.sum(), "mean": losses.sum() / (target != 1).sum()}
    for reduction, true in totals.items():
        for given in (target, target.astype(np.uint32)):
            found = rx.cross_entropy(x, given, 1, reduction)
            assert found.dtype == np.float32 and ulp.ulp_error(found, true).max() <= 8


def test_weights_lie_along_the_axes_of_a_row():
    x, w, b = normal((5, 5, 5)), normal(5), normal(5)
    plain = rx.layer_norm(x, axis=1)
    for given in (w, w[:, None]):
        np.testing.assert_allclose(
            rx.layer_norm(x, given, b, axis=1), plain * w[:, None] + b[:, None], atol=1e-5
        )
    ulp.assert_same(rx.layer_norm(x, bias=b), rx.layer_norm(x) + b)
    ulp.assert_same(rx.rms_norm(x, w), rx.rms_norm(x) * w)
    assert rx.rms_norm(x.astype("f2"), w).dtype == np.float32


def test_rows_of_no_elements_and_no_rows():
    none = np.ones((3, 0), np.float32)
    for call in (rx.softmax, rx.log_softmax, rx.layer_norm, rx.rms_norm, rx.l2_norm, rx.cumsum):
        assert (call(none).shape, call(none.T).shape) == ((3, 0), (0, 3))
    assert rx.logsumexp(none, 1).tolist() == [-np.inf] * 3
    assert np.isnan(rx.var(none, 1)).all() and rx.argmax(none, 0).shape == (0,)
    assert np.isnan(rx.cross_entropy(none.T, np.zeros(0, int)))
    assert np.isnan(rx.var(np.ones(1), correction=1)) and rx.var([1.0, 2.0], correction=2) == np.inf


def test_in_place():
    for shape in ((9, 300), (2, 70001), (300, 5)):
        x = normal(shape)
        x[1] = 1e30 * (x[1] + 100)
        for call in (rx.softmax, rx.layer_norm, rx.cumsum):
            own = x.copy()
            ulp.assert_same(call(own, out=own), call(x))


def test_no_result_depends_on_the_threads_or_the_instruction_set():
    from support.processes import run_python

    program = """
        import hashlib
        digest, random = hashlib.sha256(), np.random.default_rng(0)
        for shape, axis in (((301, 64), 1), ((40, 769), 1), ((2, 70001), 1), ((3000, 64), 0)):
            x = random.standard_normal(shape, np.float32)
            for call in (rx.softmax, rx.log_softmax, rx.layer_norm, rx.rms_norm, rx.cumsum):
                digest.update(call(x, axis=axis).tobytes())
                digest.update(call.backward(x[::-1], x, axis=axis)["x"].tobytes())
        print(digest.hexdigest())
    """
    settings = [{"RLX_CPU_ISA": isa} for isa in rx.cpu.available_isas()]
    settings += [{"RLX_NUM_THREADS": count} for count in ("1", "5")]
    assert len({run_python(program, **each) for each in settings}) == 1


INTEGERS = [np.dtype(kind + size) for kind in "iu" for size in "1248"]


@pytest.mark.parametrize("source", ["f2", "f4", "f8"])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_float_truncates_and_saturates(source, dtype):
    with np.errstate(over="ignore"):
        x = (
            (2.0 ** np.arange(-1, 66)[:, None] * [1, 0.99999994, 1.2345678912345])
            .astype(source)
            .ravel()
        )
    x = np.concatenate([x, -x, np.array([np.nan, np.inf, -np.inf], source)])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    expected = [int(max(low, min(high, v))) if v == v else 0 for v in x.tolist()]
    assert rx.cast(x, dtype).dtype == dtype and rx.cast(x, dtype).tolist() == expected


@pytest.mark.parametrize("source", ["i4", "u4", "i8", "u8"])
def test_an_integer_rounds_once(source):
    top = 8 * np.dtype(source).itemsize - 2
    halfway = 2**top + 2 ** (top - 8)
    x = np.array([halfway - 1, halfway, halfway + 1, 257, 0], source)
    expected = [2**top, 2**top, 2**top + 2 ** (top - 7), 256, 0]
    assert ulp.widened(rx.cast(x, "bfloat16")).tolist() == expected
    if x.dtype.kind == "i":
        assert ulp.widened(rx.cast(-x, "bfloat16")).tolist() == [-each for each in expected]


def test_other_casts_are_numpys():
    x = np.array([0, 1, 200, 70000, -3])
    for source in ("?", "u1", "i8"):
        for dtype in ("?", "i1", "u2", "f4", "f8"):
            ulp.assert_same(rx.cast(x.astype(source), dtype), x.astype(source).astype(dtype))
    assert rx.cast([np.nan, 0.0, 0.5], bool).tolist() == [True, False, True]
    assert rx.fuse("cast(x, 'float16') - x")(np.float32([2049])).tolist() == [-1]


def test_where_and_clamp_keep_integers():
    x = np.array([2**62 + 1, -5, 3])
    ulp.assert_same(rx.where(x > 0, x, -1), np.where(x > 0, x, -1))
    for bounds in ((0, 4), (None, 2), (0, None), (4, 0), (0.5, None)):
        ulp.assert_same(rx.clamp(x, *bounds), np.clip(x, *bounds))
    ulp.assert_same(rx.clamp(x), x)


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rx.softmax(X, 2), rx.AxisError, "axis 2 is out of range"),
        (lambda: rx.softmax(X, 1.5), rx.ArgumentError, "axis takes whole numbers"),
        (lambda: rx.argmax(X, (0, 1)), rx.AxisError, "one axis or None"),
        (lambda: rx.cumsum(X, None), rx.AxisError, "one axis"),
        (lambda: rx.argmax(X[:, :0], 1), rx.ShapeError, "no elements"),
        (lambda: rx.layer_norm(X, np.ones(2)), rx.ShapeError, r"weight has shape \(2,\)"),
        (lambda: rx.layer_norm(X[0], None, X), rx.ShapeError, "bias has shape"),
        (lambda: rx.cross_entropy(X, [0, 1, 2]), rx.ShapeError, "target has shape"),
        (lambda: rx.cross_entropy(X, [0.0, 1.0]), rx.DTypeError, "is an integer"),
        (lambda: rx.cross_entropy(X, [0, 3]), rx.ArgumentError, "out of range"),
        (lambda: rx.cross_entropy(X, [0, -1]), rx.ArgumentError, "out of range"),
        (lambda: rx.cross_entropy(X, [0, 2**32]), rx.ArgumentError, "out of range"),
        (lambda: rx.cross_entropy.backward(1.0, X, [0, 3]), rx.ArgumentError, "out of range"),
        (lambda: rx.cross_entropy(X, [0, 1], reduction="max"), rx.ArgumentError, "'mean', 'sum'"),
        (lambda: rx.where(X, X, X), rx.DTypeError, "c is a condition"),
        (lambda: rx.cast(X, "complex64"), rx.DTypeError, "complex64"),
        (lambda: rx.cast(X, None), rx.DTypeError, "dtype"),
        (lambda: rx.rms_norm(X, eps="small"), rx.Error, "eps"),
        (lambda: rx.fuse("softmax(x, dim=1)"), rx.ExpressionError, "no option 'dim'"),
        (lambda: rx.fuse("cast(x)"), rx.ExpressionError, "lacks 'dtype'"),
        (lambda: rx.fuse("softmax(x, axis=k)"), rx.ExpressionError, "axis must be"),
    ],
)
def test_bad_input(call, error, words):
    for _ in range(2):
        with pytest.raises(error, match=words):
            call()
