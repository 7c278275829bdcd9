"""An own op's check, and the kernels that it suggests."""

import math
import sys

import numpy as np
import pytest
from scipy import special

import rlxops as rx
from rlxops_tools.verify.oracle.formats import rounded, spacing
from rlxops_tools.verify.user_op_check import measure, rules, trees
from support.devices import SHADER_BOUNDS, require_device


def unseen_inputs(seed):
    generator = np.random.default_rng(seed)
    sizes = np.exp2(np.concatenate([generator.uniform(*e, 10000) for e in ((-149, 127), (-4, 7))]))
    return np.float32(generator.permutation(sizes) * generator.choice([-1, 1], len(sizes)))


def ulps(got, truth):
    errors = np.abs(got - truth) / spacing(truth, "float32")
    return np.where(got == rounded(truth, "float32"), 0, errors).max()


def less_tanh(x):
    series = x**3 * (1 / 3 - x * x * (2 / 15 - x * x * 17 / 315))
    return np.where(np.abs(x) < 0.01, series, x - np.tanh(x))


# The references are stable in float64, and written apart from the rules.
CURABLE = {
    "exp(x) - 1": ("`exp(x) - 1` cancels", np.expm1, np.exp),
    "log(1 + x)": ("`log(1 + x)` magnifies the rounding of `1 + x`", np.log1p, None),
    "1 - erf(x)": ("`1 - erf(x)` cancels", special.erfc, None),
    "log(1 + exp(x))": ("`exp(x)` overflows", lambda x: np.logaddexp(x, 0), special.expit),
    "sqrt(x * x + 1) - 1": (
        "`x * x` overflows",
        lambda x: x * x / (np.hypot(x, 1) + 1),
        lambda x: x / np.hypot(x, 1),
    ),
    "x - tanh(x)": ("`x - tanh(x)` cancels", less_tanh, lambda x: np.tanh(x) ** 2),
    "x * x - 2": ("`x * x - 2` cancels", lambda x: x * x - 2, None),
    "log(x) - 1": ("`log(x) - 1` cancels", lambda x: np.log1p((x - np.e) / np.e), None),
    "sqrt(a * a + b * b)": ("`a * a` overflows", np.hypot, lambda a, b: a / np.hypot(a, b)),
}


@pytest.mark.parametrize("formula", CURABLE)
def test_the_loss_is_named_and_the_suggestion_holds_on_other_inputs(formula):
    cause, value, slope = CURABLE[formula]
    op = rx.define("lossy", formula)
    result, before = op.check(), rx.fuse(f"lossy({', '.join(op.inputs)})")
    assert not result and not result.worst.passed and result.forward.error > 100
    advice = result.advice[None]
    assert advice.cause == cause and advice.measured.error <= 4
    assert f"this kernel measures {advice.measured.error:.3g} ULP" in str(result)
    assert rx.fuse(before.text) == before

    worst = np.float32(list(result.forward.input.values()))
    assert op(*worst) == result.forward.got
    assert result.forward.expected == pytest.approx(value(*np.float64(worst)), rel=1e-6, abs=0)

    cured = rx.define("cured", formula, **result.suggestion)
    args = [unseen_inputs(seed) for seed in range(len(op.inputs))]
    if formula == "log(x) - 1":
        args = [np.abs(args[0]) + np.float32(1e-3)]
    elif formula == "log(1 + x)":
        args = [args[0][args[0] > -1]]
    with np.errstate(all="ignore"):
        assert ulps(cured(*args), value(*np.float64(args))) <= 4
        if slope:
            assert ulps(cured.backward(1.0, *args)[op.inputs[0]], slope(*np.float64(args))) <= 8


def test_it_says_when_nothing_was_found():
    result = rx.define("snake", "x + sin(x) * sin(x)").check()
    assert result.forward.passed and result.worst is result.backward["x"]
    assert math.sin(2 * result.worst.input["x"]) == pytest.approx(-1)
    assert result.suggestion == {} and not result.advice["x"].measured.passed
    assert "no grad_kernel that meets the bound was found" in str(result)


def test_a_wrong_kernel_is_blamed_and_the_formula_offered():
    notched = "tanh(x) * (1.00001 if x == 0.8125 else 1)"
    result = rx.define("notched", "tanh(x)", kernel=notched).check()
    assert not result and result.worst.input == {"x": 0.8125}
    assert "the formula alone is accurate" in result.advice[None].cause
    assert result.suggestion == {"kernel": "tanh(x)"}


def test_a_suggestion_keeps_the_grad_kernels_that_pass():
    result = rx.define("product", "a * b", grad_kernel={"a": "b * 1", "b": "a * 1.00001"}).check()
    assert (result.backward["a"].passed, result.backward["b"].passed) == (True, False)
    assert result.suggestion == {"grad_kernel": {"a": "b * 1", "b": "a"}}


def test_the_bounds_follow_ulp():
    strict, loose = (rx.define("rough", "x / 3", kernel="x * 0.333333", ulp=u) for u in (4, 32))
    assert not strict.check() and 8 < strict.check().forward.error < 32
    result = loose.check()
    assert result and (result.forward.bound, result.backward["x"].bound) == (32, 64)
    assert not rx.define("rough", "x / 3", kernel="x * (1 / 3)", ulp=0).check()


def test_params_reach_both_the_op_and_the_oracle():
    op = rx.define("leaky", "x if x > 0 else k * x", kernel="max(x, k * x)", params={"k": 0.25})
    assert op.check() and op.check(k=0.1)
    result = op.check(k=3)
    assert not result and str(result).startswith("leaky FAILED on cpu in float32, k = 3\n")
    with pytest.raises(rx.ArgumentError, match="leaky has no param 'kk'"):
        op.check(kk=1)
    with pytest.raises(rx.ParseDeviceError):
        op.check(device="abacus")


def test_a_comparison_must_be_exact_and_has_no_backward():
    result = rx.define("below", "a < b").check()
    assert result and result.backward == {} and str(result).endswith("forward: exact")
    assert rx.define("below", "a < b", kernel="a <= b").check().suggestion == {"kernel": "a < b"}
    near = rx.define("near", "abs(a - b) < 1").check()
    assert not near and "the rounding of `abs(a - b)`" in str(near)


def test_three_arguments_and_a_loss_inside_another_own_op():
    rx.define("scaled", "a * b")
    result = rx.define("affine", "scaled(p, q) + r", args=["p", "q", "r"]).check()
    assert list(result.backward) == list(result.forward.input) == ["p", "q", "r"]
    assert result.suggestion == {"kernel": "fma(p, q, r)"}


def test_an_infinity_may_give_only_nan_or_the_limit():
    formula = "x / (1 + abs(x))"
    for at_infinity, passes in (("nan", True), ("sign(x)", True), ("0.5", False)):
        kernel = f"{at_infinity} if abs(x) == inf else {formula}"
        op = rx.define("soft", formula, kernel=kernel)
        assert op.check().forward.passed == passes


def test_a_shader_has_its_own_bounds_and_an_ieee_device_owes_the_cpus_bits(monkeypatch):
    adapter = require_device("vulkan")
    op = rx.define("square", "x * x", kernel="fma(x, x * 1e-6, x * x)")
    result = op.check(device="vulkan")
    assert result.device == rx.resolve_device("vulkan") and not op.check()
    assert (result.forward.bound, result.backward["x"].bound) == SHADER_BOUNDS

    real = measure.Gauge._run

    def one_ulp_off(gauge, op, derivative, args, device):
        on_cpu = real(gauge, op, derivative, args, rx.resolve_device("cpu"))
        return np.where((on_cpu == 1) & (device == gauge.device), np.float32(1 + 2**-23), on_cpu)

    monkeypatch.setattr(measure, "describe_device", lambda _: adapter._replace(ieee=True))
    monkeypatch.setattr(measure.Gauge, "_run", one_ulp_off)
    result = rx.define("same", "x").check(device="vulkan")
    assert not result and result.forward.error == 1 and "lack the CPU's bits" in str(result)


def test_each_rule_is_an_identity(oracle):
    parsed, compared = rules.parsed(oracle.spec), 0
    args = np.random.default_rng(0).uniform(-3, 3, (4, 400))
    for sides in parsed:
        left, right = (oracle.screen(trees.as_function(s, rules._HOLES), args)[0] for s in sides)
        is_real = np.isfinite(left)
        np.testing.assert_allclose(right[is_real], left[is_real], rtol=1e-7, atol=1e-12)
        compared += bool(is_real.any())
    negated = sum(getattr(left, "name", "") == "sub" for left, _ in parsed) // 2
    assert compared == len(rules._RULES) + 1 + negated


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpmath", None)
    with pytest.raises(rx.LibraryError, match=r"needs mpmath: install rlxops\[parity\]"):
        rx.define("same", "x").check()
