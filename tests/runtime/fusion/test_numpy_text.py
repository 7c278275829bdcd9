"""Text that looks like NumPy gives NumPy's result, in `fuse` and in `define`."""

import itertools
import operator
import random

import ml_dtypes
import numpy as np
import pytest

import rlxops as rx
from support import random_text, ulp

INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}
A = np.array


def ends(dtype):
    limits = np.iinfo(dtype)
    return A([limits.min, limits.min + 1, limits.max - 1, limits.max, 0, 1, 2, 7], dtype)


@pytest.mark.parametrize("seed", range(12))
def test_random_formulas_on_mixed_dtypes(seed):
    choose, generator = random.Random(seed), np.random.default_rng(seed)
    inputs = {name: random_text.small(generator, choose.choice(DTYPES)) for name in "abcd"}
    inputs |= {"n": 3, "r": 1.5}
    for text, expected in random_text.formulas(choose, inputs, 60):
        f = rx.fuse(text)
        found = f(*(inputs[name] for name in f.inputs))
        assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist()), text


CASES = [
    ("x / 255", {"x": A([0, 128, 255], "u1")}),
    ("x * (9 / 5 * 10)", {"x": A([1, 10], "i4")}),
    ("((p >> 24) & 255) / 255.0", {"p": A([0xFF102030], "u4")}),
    ("a < b", {"a": A([2**63 - 1]), "b": A([2**63], "u8")}),
    ("x % 360", {"x": A([-10.0])}),
    ("(x > 0) * x", {"x": A([-1, 2], "f")}),
    ("(x > 0) & (y > 0) | ~(x < y) ^ (y > 1)", {"x": A([-1, 2, 3], "f"), "y": A([1, 1, -4])}),
    ("x // 2", {"x": A([-3, 3], "i1")}),
    (" + ".join(["x * 0.1"] * 200), {"x": A([1, 3], "f")}),
    ("x * (1 - beta)", {"x": A([1, 3], "f"), "beta": 0.999}),
    ("x * 2 ** -n + x * 2 ** 0.5", {"x": A([1, 3], "f"), "n": 70}),
    ("(x * 1103515245 + 12345) % 2 ** 31 / 2 ** 31", {"x": A([2**31 - 1, 12345678912])}),
    ("(t - t0) / 1e9", {"t": A([1_700_000_000_000_000_001]), "t0": 1_700_000_000_000_000_000}),
    ("(t - u) * x", {"t": A([2**62 + 1]), "u": A([2**62]), "x": A([3], "f")}),
    ("x * (1 - m) + ~(m * m)", {"x": A([1, 2], "f"), "m": A([True, False])}),
    ("1 / (0.5 * -i)", {"i": A([0, 4], "i1")}),
    ("x == 0.1", {"x": A([0.1, 0.2], "f2")}),
    ("x >= k", {"x": A([0.1, 0.2], "f2"), "k": 0.1}),
    ("(x / 10 >= 0.3) & (0.3 >= x / 10) & (x / 10 == 0.3)", {"x": A([2, 3, 4], "f2")}),
    ("(x / 10 < k) | (k < x / 10)", {"x": A([1, 2, 3], "f2"), "k": 0.2}),
    ("(x * 0.1 == 0.1) & (abs(y) != 0.1)", {"x": A([1, 1], "f2"), "y": A([-0.1, 1], "f2")}),
    ("(abs(t) - abs(u)) / 1e9", {"t": A([2**60 + 100]), "u": A([-(2**60)])}),
    ("(max(t - 1, u) - u) / 3", {"t": A([2**60 + 100]), "u": A([2**60])}),
    ("(-1) ** i * x", {"i": A([2**53 + 1]), "x": A([1.0])}),
    ("(a * (a - 2) - (a - 1) ** 2) * x", {"a": A([30001], "i2"), "x": A([1], "f")}),
    ("(a * (a - 2) - (a - 1) ** 2) / 2", {"a": A([2**30 + 1], "i4")}),
    ("x * 10 ** -n", {"x": A([1234], "i4"), "n": 3}),
    ("x * 10 ** -n", {"x": A([1234], "i4"), "n": -3}),
    ("x * 1e300", {"x": A([1.5])}),
    ("a * b + c", {"a": A([100], "i1"), "b": A([3], "i1"), "c": A([1])}),
    ("x ** 2.0 + x ** 2", {"x": A([3], "i2")}),
]


@pytest.mark.parametrize(("text", "inputs"), CASES, ids=[text[:40] for text, _ in CASES])
def test_what_python_gives_the_same_text(text, inputs):
    with np.errstate(divide="ignore"):
        ulp.assert_same(rx.fuse(text)(**inputs), eval(text, dict(inputs)))


@pytest.mark.parametrize("as_number", [False, True])
def test_a_condition_on_integers_is_exact(as_number):
    i, j = (n if as_number else A([n]) for n in (2**53, 2**53 + 1))
    own = rx.define("picked", "x if i == j else 0", args=["x", "i", "j"])
    for f in (rx.fuse("x if i == j else 0"), own, rx.fuse("picked(x, i, j)")):
        ulp.assert_same(f(A([1.5], "f"), i, j), A([0], "f"))
        ulp.assert_same(f.backward(1.0, A([1.5], "f"), i, j, wrt="x")["x"], A([0], "f"))


@pytest.mark.parametrize(("name", "sign"), COMPARISONS.items())
def test_any_two_integers_compare_truly(name, sign):
    compare, f, called = getattr(operator, name), rx.fuse(f"a {sign} b"), rx.fuse(f"{name}(a, b)")
    for first, second in itertools.product(INTEGERS, repeat=2):
        a, b = ends(first)[:, None], ends(second)
        expected = compare(a.astype(object), b.astype(object)).tolist()
        assert f(a, b).tolist() == called(a, b).tolist() == expected
    for dtype, number in itertools.product(INTEGERS, (-(2**70), -1, 127, 2**63, 2**64)):
        a = ends(dtype)
        expected = compare(a.astype(object), number).tolist()
        assert f(a, number).tolist() == rx.fuse(f"a {sign} {number}")(a).tolist() == expected
        assert f(number, a).tolist() == compare(number, a.astype(object)).tolist()


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
@pytest.mark.parametrize("sign", ["//", "%"])
def test_floor_division_and_its_remainder(dtype, sign):
    generator = np.random.default_rng(0)
    if dtype in INTEGERS:
        values = np.concatenate([ends(dtype), A([-1, -2, -7]).astype(dtype)])
    else:
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.1, -0.1, 1e-30, -1e30, 2**23 + 1, 3]
        spread = generator.standard_normal(90) * 10.0 ** generator.integers(-4, 8, 90)
        values = np.concatenate([edges, spread]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = random_text.SIGNS[sign](values[:, None], values)
    ulp.assert_same(rx.fuse(f"a {sign} b")(values[:, None], values), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(a + b) / 2", [227.5, 2]),
        ("(a - 128) / 128.0", [127 / 128, -127 / 128]),
        ("abs(a - b) * 0.5", [27.5, 1]),
        ("sqrt(a ** 2 + b * b * 0.0)", [255, 1]),
        ("d = a - b\nd / 2 if d > 0 else 0", [27.5, 0]),
        ("reduce_mean(a + b)", 229.5),
        ("a * 300 * 0.5", [38250, 150]),
        ("a + b", [199, 4]),
        ("(a + b) // 2 * 1.0", [99, 2]),
    ],
)
def test_integer_arithmetic_that_feeds_a_float_does_not_wrap(text, expected):
    f, inputs = rx.fuse(text), {"a": A([255, 1], "u1"), "b": A([200, 3], "u1")}
    assert f(*(inputs[name] for name in f.inputs)).tolist() == expected


def test_truths_add_up():
    x = A([0.5, 199.5], "f")
    ulp.assert_same(rx.fuse("(x > 0) + (x > 1) - (x > 500)")(x), A([1, 2], "i1"))
    ulp.assert_same(rx.fuse(" + ".join(f"(x > {n})" for n in range(200)))(x), A([1, 200], "i2"))
    ulp.assert_same(rx.fuse("((x > 0) + (x > 1)) * 100")(x), A([100, 200]))
    ulp.assert_same(rx.fuse("reduce_sum(x > 0)")(np.tile(x, 150)), A(300))
    ulp.assert_same(rx.fuse("reduce_max(x > 1)")(x), A(True))


def test_a_choice_between_numbers_is_a_number():
    x = A([-1, 2], "f")
    ulp.assert_same(rx.fuse("(0.1 if x > 0 else n) * x")(x, 3), A([-3, 0.2], "f"))
    ulp.assert_same(rx.fuse("float(x > 0)")(x), A([0, 1], "f"))
    ulp.assert_same(rx.fuse("255 if x > 1 else 0")(A([1, 2], "u1")), A([0, 255], "u1"))
    ulp.assert_same(rx.fuse("1 if x > 1 else -1")(A([1, 2], "u1")), A([-1, 1]))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_beside_a_short_float_a_number_is_rounded_only_to_be_compared(dtype):
    x, wide = A([3000, 0.1], dtype), A([3000, 0.1], dtype).astype("f")
    for divide in (rx.div, rx.fuse("a / b"), lambda a, b: (rx.to_device(a, "cpu") / b).numpy()):
        ulp.assert_same(divide(x, 131072.5), (wide / 131072.5).astype(dtype))
    expected = rx.unary_backward("recip", wide[:1], 65536).astype(dtype)
    ulp.assert_same(rx.unary_backward("recip", x[:1], 65536), expected)
    ulp.assert_same(rx.binary_backward("div", 1, x[:1], 65536.0)[1], expected)
    above = rx.define("is_tenth", "x == 0.1")
    assert rx.eq(x, 0.1).tolist() == rx.fuse("x == 0.1")(x).tolist() == above(x).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "inputs", "error", "message"),
    [
        ("x^2", [A([1.0])], rx.DTypeError, r"for a power, write '\*\*'"),
        ("x > 0 & x < 1", [A([1.0])], rx.DTypeError, "put each comparison in parentheses"),
        ("~x", [A([1], "f")], rx.DTypeError, "takes integers or truths.*has float32"),
        ("a | b", [A([1]), A([1], "u8")], rx.DTypeError, "has int64 and uint64"),
        ("x ** -1", [A([2])], rx.ArgumentError, "negative integer power"),
        ("x ** n", [A([2]), -1], rx.ArgumentError, "negative integer power"),
        ("x * 10 ** 400", [A([2.0])], rx.ScalarRangeError, "beyond the range of float64"),
        ("x * (n << n)", [A([2.0]), 10**6], rx.ScalarRangeError, "beyond the range of float64"),
        ("x if x & 1 else 0", [A([2])], rx.DTypeError, "must be bool, not int64"),
    ],
)
def test_what_numpy_refuses_is_refused(text, inputs, error, message):
    with pytest.raises(error, match=message):
        rx.fuse(text)(*inputs)


def test_the_functions_named_after_the_opcodes_keep_the_c_forms():
    assert rx.fuse("div(a, 2) * 10 + mod(a, 2)")(A([-7])).tolist() == [-31]
    assert rx.fuse("bit_xor(a, 2) + mod(a, 2)")(A([-7.5])).tolist() == [-6.5]


def test_an_own_op_types_its_formula_as_fused_text_but_never_wraps():
    x = A([0, 128, 255], "u1")
    ulp.assert_same(rx.define("scaled", "x / 255")(x), x / 255)
    ulp.assert_same(rx.define("cubed", "x * x * x")(x), x.astype(float) ** 3)
    ulp.assert_same(rx.define("halved", "x // 2")(A([2**62 + 3, -1])), A([2**61 + 1, -1]))
    ulp.assert_same(
        rx.define("halved_ramp", "(x > 0) * x // 2")(A([-1, 3], "f")), A([-0.0, 1], "f")
    )
    ulp.assert_same(rx.define("inside", "(x > 0) & ~(x > 2)")(A([1.0, 3.0])), A([True, False]))
    assert rx.define("long_sum", " + ".join(["x"] * 200)).backward(1.0, A([2.0]))["x"] == 200
    assert np.isnan(rx.define("ramp", "x if x > 0 else 0").backward(1, A([np.nan], "f2"))["x"])


def test_more_scalars_than_a_call_has_inputs():
    text, x = " + ".join(f"x * (h - {n})" for n in range(40)), A([1, 3], "f")
    for h in (0.1, -np.inf):
        ulp.assert_same(rx.fuse(text)(x, h), eval(text, {"x": x, "h": h}))
    assert rx.fuse(text).backward(1.0, x, 0.1)["h"] == 160


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_computed_16_bit_value_compares_as_if_rounded(dtype):
    x = np.arange(2**16, dtype="u2").view(dtype)
    x = x[np.abs(x.astype("f")) < 100]
    for number, (name, sign) in itertools.product([0.1, -0.3, 1e-6, 3.9999], COMPARISONS.items()):
        expected = getattr(operator, name)((x.astype("f") / 3).astype(dtype), A(number, dtype))
        assert np.array_equal(rx.fuse(f"x / 3 {sign} k")(x, number), expected), (number, sign)


def test_a_computed_16_bit_value_keeps_its_range_in_a_comparison():
    f = rx.fuse("0 < x * x < 1e5")
    assert f(A([0, 1e-4, 300, 400], "f2")).tolist() == [False, True, True, False]


def test_integers_beyond_their_dtype_are_floats_through_max_and_powers():
    a = A([2**62], "i8")
    assert rx.fuse("(max(a * 8, 0) - a) / 1")(a) == 7 * 2.0**62
    assert rx.fuse("2 ** i / 1")(A([-3, 3, 70])).tolist() == [0.125, 8, 2.0**70]
    assert rx.fuse("x * n ** -1")(A([1], "f"), 0) == np.inf
