"""Fused expressions on the CPU, against the unfused calls."""

import pickle
import random
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import rlxops as rx

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 2.0, 1e-40, 3e38, 1e10, -88.0]
SYMBOLS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "**": "pow"}
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def values(shape, seed, dtype=np.float32):
    generator = np.random.default_rng(seed)
    array = generator.standard_normal(shape) * 3
    array = np.where(generator.random(shape) < 0.05, generator.choice(SPECIAL, shape), array)
    with np.errstate(over="ignore"):
        return array.astype(dtype)


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def random_expression(choose, arrays, depth):
    """Its text, and its value by unfused calls."""
    if depth == 0:
        name = choose.choice(list(arrays))
        return name, arrays[name]
    (left, a), (right, b) = (random_expression(choose, arrays, depth - 1) for _ in "ab")
    match choose.randrange(5):
        case 0:
            op = choose.choice(list(rx.Activation)).value
            return f"{op}({left})", rx.unary(op, a)
        case 1:
            op = choose.choice(list(rx.BinaryOp)).value
            return f"{op}({left}, {right})", rx.binary(op, a, b)
        case 2:
            symbol, number = choose.choice(list(SYMBOLS)), choose.choice([2, 0.1, 3, 1e-3])
            return f"({left} {symbol} {number})", rx.binary(SYMBOLS[symbol], a, number)
        case 3:
            symbol = choose.choice(list(COMPARISONS))
            chosen = np.where(rx.compare(COMPARISONS[symbol], a, b), a, rx.neg(b))
            return f"({left} if {left} {symbol} {right} else -{right})", rx.mul(chosen, 1)
    symbol = choose.choice(list(SYMBOLS))
    return f"({left} {symbol} {right})", rx.binary(SYMBOLS[symbol], a, b)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_have_the_bits_of_the_unfused_calls(seed):
    choose = random.Random(seed)
    arrays = {"a": values((3, 1100), 1), "b": values(1100, 2), "c": values((3, 1), 3)}
    for _ in range(40):
        text, expected = random_expression(choose, arrays, choose.randint(1, 4))
        f = rx.fuse(text)
        assert f(*(arrays[name] for name in f.inputs)).tobytes() == expected.tobytes(), text


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_op_and_its_backward_alone(dtype):
    a, b, dy = (values(777, seed, dtype) for seed in range(3))
    for op in rx.Activation:
        assert_same(rx.fuse(f"{op.value}(a)")(a), rx.unary(op, a))
    for op in rx.BinaryOp:
        assert_same(rx.fuse(f"{op.value}(a, b)")(a, b), rx.binary(op, a, b))
    for op in rx.CmpOp:
        assert_same(rx.fuse(f"{op.value}(a, b)")(a, b), rx.compare(op, a, b))
    assert_same(rx.fuse("a ** 2")(a.astype(np.float32)), rx.pow(a.astype(np.float32), 2))
    for op in rx.Activation:
        fused = rx.fuse(f"{op.value}(a)").backward(dy, a)["a"]
        np.testing.assert_array_equal(fused, rx.unary_backward(op, a, dy), op.value)
    for op in rx.BinaryOp:
        fused = rx.fuse(f"{op.value}(a, b)").backward(dy, a, b)
        np.testing.assert_array_equal([*fused.values()], rx.binary_backward(op, a, b, dy), op.value)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_the_short_floats_round_once(dtype):
    a, b = values(3000, 1, dtype), values(3000, 2, dtype)
    f = rx.fuse("gelu(a) * b / (abs(a) + eps)")
    with np.errstate(over="ignore"):
        expected = f(a.astype(np.float32), b.astype(np.float32), 1e-9).astype(dtype)
    np.testing.assert_array_equal(f(a, b, 1e-9).astype(np.float32), expected.astype(np.float32))
    assert f(a, b, 1e-9).dtype == dtype


@pytest.mark.parametrize("dtype", "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split())
def test_integers_compute_as_in_the_unfused_calls(dtype):
    a, b = np.random.default_rng(0).integers(-(2**40), 2**40, (2, 999)).astype(dtype)
    b[::7] = 0
    expected = rx.bit_xor(rx.add(rx.div(rx.mul(a, 3), b), rx.mod(a, b)), rx.shr(rx.relu(a), 2))
    assert_same(rx.fuse("(div(a * 3, b) + mod(a, b)) ^ (relu(a) >> 2)")(a, b), expected)
    assert_same(rx.fuse("~a if a < b else b ** 3")(a, b), np.where(a < b, ~a, rx.pow(b, 3)))
    assert_same(rx.fuse("reduce_sum(a * b)")(a, b), rx.reduce_sum(rx.mul(a, b)))


@pytest.mark.parametrize(
    ("text", "given", "result"),
    [
        ("a + b", ("int8", "float16"), "float16"),
        ("a + b", ("int32", "float32"), "float64"),
        ("a + b", ("bool", "bool"), "int8"),
        ("a * 0.5 + b", ("int8", "int8"), "float64"),
        ("a * (1 / 3) + b", ("int8", "int8"), "float64"),
        ("a * 1e3 + b", ("int8", "int8"), "float64"),
        ("reduce_sum(float(a == b))", ("uint8", "uint8"), "float64"),
        ("float(a) * b * 2.0", ("bool", "float16"), "float16"),
        ("exp(a) + b", ("int8", "uint8"), "float16"),
        ("a < b < 3", ("int8", "float32"), "bool"),
        ("a and not b", ("bool", "bool"), "bool"),
        ("reduce_mean(a - b)", ("int8", "int8"), "float64"),
        ("reduce_sum(a - b, dtype='int32')", ("int8", "int8"), "int32"),
        ("reduce_sum(a - b, dtype='float32')", ("float16", "float16"), "float32"),
    ],
)
def test_result_dtypes(text, given, result):
    assert rx.fuse(text)(*(np.ones(2, dtype) for dtype in given)).dtype == result


def test_a_number_that_the_integers_cannot_hold_is_refused():
    with pytest.raises(rx.ScalarRangeError, match="300 does not fit int8"):
        rx.fuse("a + 300")(np.ones(2, np.int8))


def test_a_number_beyond_the_floats_is_an_infinity_and_a_warning_as_in_numpy():
    x = np.array([1, -1], np.float32)
    for multiply in (np.multiply, rx.mul, rx.fuse("a * b")):
        with pytest.warns(RuntimeWarning, match="overflow"):
            assert_same(multiply(x, 1e39), x * np.inf)


def test_a_condition_is_a_bool_input():
    f = rx.fuse("x if keep else fill")
    assert (f.inputs, f.conditions) == (("x", "keep", "fill"), {"keep"})
    assert f([1.0, 2.0], [True, False], -np.inf).tolist() == [1, -np.inf]
    gradients = f.backward([3.0, 4.0], x=[1.0, 2.0], keep=[True, False], fill=0.0)
    assert {name: value.tolist() for name, value in gradients.items()} == {"x": [3, 0], "fill": 4}
    with pytest.raises(rx.DTypeError, match="keep is a condition, so it must be bool, not float"):
        f(1.0, [0.5], 2.0)


def test_statements_and_any_names():
    f = rx.fuse("""
        half = sign / 2  # Shaders reserve these names, and math.yaml has a constant `drop`.
        half += Input * drop
        return half * pi + dy + self
    """)
    assert f.inputs == ("sign", "Input", "drop", "dy", "self")
    assert f(sign=2.0, Input=3.0, drop=5.0, dy=1.0, self=0.0) == 16 * np.pi + 1
    assert f.backward(2.0, 2.0, 3.0, 5.0, dy=1.0, self=0.0, wrt="dy") == {"dy": 2}


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (70, 5), (2, 3, 4100)])
def test_layouts(shape):
    f, a, b = rx.fuse("silu(a) * b + a"), values(shape, 1), values(shape, 2)
    expected = rx.add(rx.mul(rx.silu(a), b), a)
    strided = np.repeat(a[..., None], 2, -1)[..., 0]
    unaligned = np.ndarray(shape, np.float32, bytearray(b.nbytes + 1), 1)
    unaligned[...] = b
    assert_same(f(strided, unaligned), expected)
    assert_same(f(a.astype(">f4"), np.array(b, order="F")), expected)
    swapped = np.empty(shape[::-1], ">f4").T
    assert f(a, b, out=swapped) is swapped
    assert_same(swapped.astype(np.float32, order="C"), expected)
    assert_same(f(a, b, out=a), expected)


def test_an_out_that_overlaps_gives_what_a_separate_one_would():
    f, whole = rx.fuse("a * 2 + tanh(a)"), values(9000, 0)
    expected = f(whole[:-5])
    assert_same(f(whole[:-5], out=whole[5:]), expected)


@pytest.mark.parametrize("op", [op.value for op in rx.ReduceOp])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("shape", [(3, 5, 7), (40, 3, 700)])
def test_reductions(op, axis, shape):
    generator = np.random.default_rng(0)
    a, b = generator.random((shape[0], 1, shape[2]), "f"), generator.random(shape[1:], "f")
    terms = rx.exp(rx.div(rx.sub(a, b), 64))
    for keepdims in (False, True):
        fused = rx.fuse(f"reduce_{op}(exp((a - b) / 64), {axis}, keepdims={keepdims})")(a, b)
        expected = getattr(np, op)(terms.astype(float), axis, keepdims=keepdims)
        assert (fused.dtype, fused.shape) == (np.float32, expected.shape)
        np.testing.assert_allclose(fused, expected, rtol=2**-23)


def test_empty_reductions():
    assert rx.fuse("reduce_prod(a + 1, 0)")(np.ones((0, 2))).tolist() == [1, 1]
    with pytest.raises(rx.ShapeError, match="max of no elements"):
        rx.fuse("reduce_max(a + 1)")(np.ones(0))


def test_there_is_no_full_size_temporary(monkeypatch):
    a, row = np.ones((512, 1024), np.float32), np.ones(1024, np.float16)
    out, sizes, allocate = np.empty_like(a), [], rx.core.native.Library.allocate
    monkeypatch.setattr(
        rx.core.native.Library, "allocate", lambda *a: sizes.append(a) or allocate(*a)
    )
    chain, total = rx.fuse("gelu(a + b) * a"), rx.fuse("reduce_max(gelu(a + b) * a, axis=-1)")
    calls = [
        lambda: chain(a, row, out=out),
        lambda: total(a, row),
        lambda: total.backward(1.0, a, row, wrt="b"),
    ]
    for call in calls:
        call()
    tracemalloc.start()
    for call in calls:
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 20 and sizes == []


def test_the_most_inputs_and_many_constants():
    arrays = [values(300, seed) for seed in range(24)]
    text = "reduce_prod(" + " + ".join(f"x{index}" for index in range(24)) + ", ())"
    assert len(rx.fuse(text).backward(1.0, *arrays)) == 24
    lines = ["y = x", *(f"y = y * 0.5 + {index}" for index in range(600)), "y"]
    expected = arrays[0]
    for index in range(600):
        expected = rx.add(rx.mul(expected, 0.5), index)
    assert_same(rx.fuse("\n".join(lines))(arrays[0]), expected)


def test_arrays_held_on_the_cpu_stay_there():
    f, x = rx.fuse("reduce_sum(x * x, 1)"), rx.to_device([[1.0, 2.0], [3.0, 4.0]], "cpu")
    assert f(x).numpy().tolist() == [5, 25]
    assert f.backward(f(x), x)["x"].numpy().tolist() == [[10, 20], [150, 200]]


def test_it_pickles():
    f = rx.fuse("silu(a) * b + a")
    copy = pickle.loads(pickle.dumps(f))
    assert (copy, repr(copy)) == (f, "rlxops.fuse('silu(a) * b + a')")
    assert copy(1.0, 2.0) == f(1.0, 2.0)
