"""Derived derivatives, as compiled C computes them, and the check on a written one."""

import json
import math
from dataclasses import replace

import pytest

from rlxops_codegen.expr.derive import derive
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.reading.spec import load_spec
from support.spec_folder import SpecFolder
from support.switches import AS_C, compile_switches

POINTS = (-2.3, -0.4, 0.7, 1.9)
SMOOTH = {
    "t * t * t - 2 * t + 1": lambda t: 3 * t * t - 2,
    "(t + 5) / (t * t + 1)": lambda t: (1 - 10 * t - t * t) / (t * t + 1) ** 2,
    "3 / t - t / 3": lambda t: -3 / t**2 - 1 / 3,
    "-sqrt(t ** 2 + 1)": lambda t: -t / math.sqrt(t * t + 1),
    "abs(t - 1) * t": lambda t: abs(t - 1) + math.copysign(1, t - 1) * t,
    "copysign(t * t, -t)": lambda t: -2 * abs(t),
    "fma(t, 2 * t, -t)": lambda t: 4 * t - 1,
    "max(t, t * t) + min(3 * t, 1)": lambda t: (1 if 0 < t < 1 else 2 * t) + 3 * (t < 1 / 3),
    "t * t if t > 0 else -t": lambda t: 2 * t if t > 0 else -1,
    "floor(t) * t + round(t) + bit_and(t, 3)": math.floor,
    "grow(-t * t)": lambda t: -2 * t * math.exp(-t * t),
    "bend(2 * t, gain=3) + bend(t)": lambda t: 6 * math.exp(2 * t) + math.exp(t) / 2,
    "midway(t * t, 3 * t)": lambda t: t + 1.5,
    "s = t * t\ns = s * t\ns *= s\ns": lambda t: 6 * t**5,
    "s = t * t\nd_s = 5 * s\ns + d_s": lambda t: 12 * t,
    "s = t * t\ns = 4\ns * t": lambda t: 4,
    "pi": lambda t: 0,
}
# The derivative at 0, where each has a kink or a tie.
KINKS = {"abs(t)": 0, "max(t, 0)": 0.5, "min(3 * t, t)": 2, "max(t, t)": 1, "ceil(t)": 0}
# At -1, where a slope of 0 meets one that is infinite.
FLAT = [
    "sqrt(ramp(t))",
    "sqrt(max(t, 0))",
    "sqrt(written(t))",
    "sqrt(2 * (t if t > 0 else 0))",
    "sqrt((t > 0) * t)",
    "sqrt(floor(-t / 2) + ramp(t))",
    "ramp(-sqrt(t + 1))",
    "c = t > 0\ns = t if c else 0\nc = t < 0\nsqrt(s) + c",
]
KEYED = {
    "written": "formula: max(t, 0)\n    grad: 1 if t > 0 else 0",
    "single": "formula: t\n    grad_kernel: 1 + 2 ** -20",
    "limited": "formula: t * ramp(t) / (1 + abs(t))\n    limits: {-inf: 0, inf: inf}\n"
    "    grad_limits: {inf: 1}",
    "calling": "formula: 2 * written(t)",
}
NUMBERS = {name: 3 + index for index, name in enumerate([*SMOOTH, *KINKS, *FLAT, *KEYED])}


@pytest.fixture(scope="module")
def switches(tmp_path_factory):
    folder = SpecFolder(tmp_path_factory.mktemp("derivatives"))
    text = folder.read("curves.yaml")
    for key, number in NUMBERS.items():
        name = key if key in KEYED else f"op{number}"
        keys = KEYED.get(key, f"formula: {json.dumps(key)}")
        text += f"  {name}:\n    ids: {{old: {number}, later: {number}}}\n    {keys}\n"
    folder.write("curves.yaml", text)
    header = folder.generate().out / "toy_tables/c/toy_ops.h"
    return compile_switches(header, "gcc", AS_C, folder.root)


def slope(switches, key, t, element="_f64"):
    return switches[f"toy_curve_old_backward{element}"](NUMBERS[key], t, 1, 0)


@pytest.mark.parametrize("formula", SMOOTH)
def test_the_derived_derivative(switches, formula):
    found = [slope(switches, formula, t) for t in POINTS]
    assert found == pytest.approx(list(map(SMOOTH[formula], POINTS)), rel=1e-12)
    assert math.isnan(slope(switches, formula, math.nan))


@pytest.mark.parametrize("formula", KINKS)
def test_kinks_and_ties(switches, formula):
    assert slope(switches, formula, 0) == KINKS[formula]


@pytest.mark.parametrize("formula", FLAT)
def test_a_flat_piece_is_a_branch_not_taken(switches, formula):
    assert slope(switches, formula, -1) == slope(switches, formula, -1, "") == 0
    assert switches["toy_curve_old_backward"](NUMBERS[formula], -1, math.inf, 0) == 0


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sin(t)", [math.cos(0.5), -math.sin(0.5), -math.cos(0.5)]),
        ("t * exp(2 * t)", [2 * math.e, 6 * math.e, 16 * math.e]),
        ("relu(t) * t ** 3", [0.5, 3, 12]),
    ],
)
def test_a_derivative_can_be_differentiated_again(folder, formula, expected):
    folder.write("project.yaml", folder.read("project.yaml") + "math: builtin\n")
    folder.add_op(f"formula: {formula}")
    functions = load_spec(folder.spec).functions
    function, found = functions["extra"], []
    for _ in expected:
        function = replace(function, formula=derive(function, 0, functions).body)
        found.append(PythonEvaluator(functions).body(function.formula, function.inputs, [0.5]))
    assert found == pytest.approx(expected, rel=1e-12)


def test_a_written_grad_settles_a_kink_for_callers_too(switches):
    assert slope(switches, "written", 0) == slope(switches, "calling", 0) == 0


def test_grad_kernel_is_for_float32_only(switches):
    assert (slope(switches, "single", 1, ""), slope(switches, "single", 1)) == (1 + 2**-20, 1)


@pytest.mark.parametrize("element", ["", "_f64"])
def test_limits_give_the_values_at_the_infinities(switches, element):
    ends = (-math.inf, math.inf)
    forward = switches[f"toy_curve_old{element}"]
    assert [forward(NUMBERS["limited"], t, 0) for t in ends] == [0, math.inf]
    assert [slope(switches, "limited", t, element) for t in ends] == [0, 1]


@pytest.mark.parametrize(
    ("keys", "where"),
    [
        ("grad: t\nformula: t * t", "t = 0.0371 it gives 0.0371, and the derivative is 0.0742"),
        ("grad: 1\nformula: abs(t)", "t = -0.0371 it gives 1, and the derivative is -1"),
        ("grad: nan\nformula: t", "t = 0.0371 it gives nan, and the derivative is 1"),
        (
            "grad: 1\nformula: k * t\nparams: {k: 1}",
            "t = 0.0371, k = 0.85 it gives 1, and the derivative is 0.85",
        ),
    ],
)
def test_a_wrong_grad_is_refused(folder, keys, where):
    folder.add_op(keys)
    assert folder.faults() == [
        f"curves.yaml:32:11: this is not the derivative of 'extra': at {where}; "
        "if that is meant, add 'surrogate_grad: true'"
    ]


def test_a_grad_may_overflow_on_the_way(folder):
    folder.add_op("formula: ramp(t)\ngrad: 1 / (1 + grow(-1000 * t))")
    assert folder.faults() == []


def test_the_grad_of_a_library_function_is_checked_numerically(folder):
    folder.edit("grad: grow(t)", "grad: 1.001 * grow(t)", "math.yaml")
    [fault] = folder.faults()
    assert fault.startswith("math.yaml:8:11: this is not the derivative of 'grow': at t = 0.0371")


@pytest.mark.parametrize(
    ("grad", "fault"),
    [
        ("0.5", "9:11: give 'grad' by argument: {u: ..., v: ...}"),
        ("{w: 0.5}", "9:12: unknown argument 'w'; expected one of: u, v"),
        ("{u: 0.5, v: 1}", "9:23: this is not the derivative of 'midway'"),
    ],
)
def test_a_binary_grad_is_given_by_argument(folder, grad, fault):
    folder.write("blends.yaml", f"{folder.read('blends.yaml')}    grad: {grad}\n")
    [found] = folder.faults()
    assert found.startswith(f"blends.yaml:{fault}")


def test_a_derived_grad_must_fit_float32_unless_it_has_a_kernel(folder):
    folder.add_op("formula: t * 1e300 / 1e300\nkernel: t")
    message = "1e+300 is outside the range of float32"
    assert folder.faults() == [f"curves.yaml:32:14: {message}"]
    folder.edit("kernel: t", "kernel: t\n    grad_kernel: 1")
    assert folder.faults() == []


def test_the_docs_print_the_derived_derivative(folder):
    folder.add_op("formula: |\n  s = 3 * t * t\n  return grow(s)")
    derivative = "`d_s = 3 * t + 3 * t; s = 3 * t * t; grow_grad(s) * d_s`"
    assert f"| {derivative} |" in folder.generate().generated("docs/ops.md")
