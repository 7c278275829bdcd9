"""The oracle against values that are known without it."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from rlxops_codegen.model import Kind
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.oracle import folds
from rlxops_tools.verify.oracle.bounds import Bound
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.folds import Window
from support.spec_folder import SpecFolder

MAX = float(np.finfo(np.float32).max)


def op_of(oracle, kind, name):
    return oracle.spec.ops_of(Kind(kind))[name]


def sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("gelu", lambda x: x * mpmath.ncdf(x)),
        ("silu", lambda x: x * sigmoid(x)),
        ("mish", lambda x: x * mpmath.tanh(mpmath.log(1 + mpmath.exp(x)))),
        ("log_sigmoid", lambda x: mpmath.log(sigmoid(x))),
        ("tan", mpmath.tan),
    ],
)
def test_values_and_derivatives_match_the_textbook_forms(oracle, name, reference):
    function, points = op_of(oracle, "unary", name).function, [-13.0, -2.5, 1e-9, 0.75, 30.0]
    with mpmath.workprec(300):
        values = [float(reference(mpmath.mpf(x))) for x in points]
        slopes = [float(mpmath.diff(reference, x)) for x in points]
    for derivative, wanted in ((None, values), (0, slopes)):
        settled = [oracle.settle(function, [x], derivative) for x in points]
        np.testing.assert_allclose(settled, wanted, rtol=1e-13)
        screened = oracle.screen(function, [points], derivative).values
        np.testing.assert_allclose(screened, wanted, rtol=1e-12)


@pytest.mark.parametrize(
    ("kind", "name", "args", "wanted"),
    [
        ("unary", "gelu", [-math.inf], -0.0),
        ("unary", "softsign", [math.inf], 1.0),
        ("unary", "relu", [math.nan], math.nan),
        ("unary", "log", [-1.0], math.nan),
        ("unary", "round", [2.5], 2.0),
        ("binary", "pow", [1.0, math.nan], 1.0),
        ("binary", "pow", [-0.0, -3.0], -math.inf),
        ("binary", "pow", [-2.0, 0.5], math.nan),
        ("binary", "mod", [-(2.0**100), 3.0], -1.0),
        ("binary", "max", [-0.0, 0.0], 0.0),
        ("binary", "atan2", [-0.0, -1.0], -math.pi),
        ("binary", "bit_and", [1e20, -2.5], 2.0**31 - 2),
    ],
)
def test_special_values(oracle, kind, name, args, wanted):
    function = op_of(oracle, kind, name).function
    assert repr(oracle.settle(function, args)) == repr(wanted)
    assert repr(float(oracle.screen(function, args).values)) == repr(wanted)


def test_a_formula_that_cancels_is_doubted_and_then_settled(tmp_path):
    folder = SpecFolder(tmp_path)
    folder.add_op("summary: Cancels.\nformula: (t + sqrt(t * t + 4)) / 2")
    oracle = Oracle(load_spec(folder.spec))
    function = op_of(oracle, "unary", "extra").function
    values, doubtful = oracle.screen(function, [[-1e30, 3.0]], spare_bits=22)
    assert (values[0], doubtful.tolist()) == (0, [True, False])
    assert oracle.settle(function, [-1e30]) == pytest.approx(1e-30, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("name", "a", "b", "wanted"),
    [
        ("div", [-7, 7, -128], [2, 0, -1], [-3, 0, -128]),
        ("mod", [-7, 7], [3, 0], [-1, 0]),
        ("pow", [3, 2, -1], [5, -1, -3], [-13, 0, -1]),
        ("shr", [-8, -8, 8], [1, 8, -1], [-4, -1, 0]),
    ],
)
def test_integers(oracle, name, a, b, wanted):
    function = op_of(oracle, "binary", name).function
    assert oracle.integers(function, [np.int8(a), np.int8(b)]).tolist() == wanted


def test_a_long_sum_does_not_drift(oracle):
    x = np.full(100_000, 0.1, np.float32)
    total = folds.fold(oracle, op_of(oracle, "reduce", "sum"), folds.along_axes(x, [0]))
    assert total == float(Fraction(float(x[0])) * len(x))


@pytest.mark.parametrize(
    ("name", "count_include_pad", "wanted"),
    [
        ("max", False, [-1, -2, -4, -6]),
        ("mean", False, [-1.5, -3, -5, -6]),
        ("mean", True, [-1, -3, -5, -3]),
    ],
)
def test_a_pool_with_padding_and_an_overhang(oracle, name, count_include_pad, wanted):
    groups = folds.in_windows(-np.arange(1.0, 7), [Window(3, 2, (1, 1))], True, count_include_pad)
    assert folds.fold(oracle, op_of(oracle, "reduce", name), groups).tolist() == wanted


@pytest.mark.parametrize(
    ("bound", "got", "truth", "error"),
    [
        (Bound("float32", 4), 1 + 2.0**-22, 1.0, 2),
        # The unit is that of the true value, not of the result.
        (Bound("float32", 4), 1.0, 1 - 2.0**-24, 1),
        (Bound("float32", 4), 0.0, 3 * 2.0**-149, 3),
        (Bound("float32", 4), math.inf, 1e300, 0),
        (Bound("float32", 4), math.inf, MAX - 2.0**105, 2),
        (Bound("float32", 4), math.inf, -math.inf, math.inf),
        (Bound("float32", 4), math.nan, 1.0, math.inf),
        (Bound("float32", 4), 1.0, math.nan, math.inf),
        (Bound("float32", 4), math.nan, math.nan, 0),
        (Bound("float32", 0), 0.0, -0.0, 1),
        (Bound("float32", 16, flushes=True), 0.0, 2.0**-111, 0),
        (Bound("float32", 16, flushes=True), 0.0, 2.0**-109, 2**23),
        (Bound("float16", 1), 1 + 2.0**-10, 1.0, 1),
    ],
)
def test_how_an_error_is_counted(bound, got, truth, error):
    assert bound.errors(np.array([got]), np.array([truth])).tolist() == [error]
