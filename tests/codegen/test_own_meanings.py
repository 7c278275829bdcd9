"""A spec can say what a runtime has: its own meaning of a name, gradient and source of math."""

import pytest

from support.command import rlxops
from support.devices import require_device
from support.native_builds import run
from support.spec_folder import SpecFolder
from support.tools import require_program

PROJECT = "version: 2\nprefix: my\npackage: out\nlanguages: [c, glsl]\nmath: builtin\n"
OPS = """\
version: 2
family: {name: act, enum: Act, kind: unary, args: [x]}
schemes: {default: {}}
ops:
  round:
    ids: {default: 0}
    formula: trunc(x) + (copysign(1, x) if abs(x - trunc(x)) >= 0.5 else 0)
    grad: 1
    surrogate_grad: true
    ulp: 0
  ceil: {ids: {default: 1}, from: floor}
  exact: {ids: {default: 2}, from: sigmoid}
  quick: {ids: {default: 3}, from: sigmoid, math: native}
  wave: {ids: {default: 4}, formula: "sin(x) * round(2.5)", math: native}
"""


@pytest.fixture
def spec(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "project.yaml").write_text(PROJECT)
    (source / "ops.yaml").write_text(OPS)
    return SpecFolder(tmp_path / "own", source)


def header(spec, language):
    return next((spec.out / "out" / language).glob("my_ops.*")).read_text()


def test_names_and_gradients_mean_what_the_spec_says(spec, tmp_path):
    calls = "my_round(2.5f), my_round_grad(2.5f), my_ceil(2.5f), my_wave(1.5707964f), my_quick(0)"
    main = f'#include <stdio.h>\nint main(void) {{ printf("%g %g %g %g %g", {calls}); }}'
    text = header(spec.generate(), "c") + main
    run(require_program("cc"), "-Wall", "-Werror", "-xc", "-", "-lm", input=text, cwd=tmp_path)
    assert run(tmp_path / "a.out") == "3 1 2 2 0.5"


def test_a_gradient_that_is_no_derivative_must_say_so(spec):
    spec.edit("    surrogate_grad: true\n", "", "ops.yaml")
    assert "not the derivative of 'round'" in str(spec.faults())
    assert "add 'surrogate_grad: true'" in str(spec.faults())


def test_native_math_for_one_op(spec):
    text = header(spec.generate(), "c")
    assert "No bound: the math is native.\nstatic inline float my_quick(" in text
    assert "Within 4 ULP.\nstatic inline float my_exact(" in text and "return sinf(x_);" in text
    done = rlxops("parity", "--spec", str(spec.spec), "--device=cpu", "--dtype=float32")
    assert done.status == 0 and "(no bound)" in done.out and "(bound 4)" in done.out


def test_native_math_for_one_language(spec):
    require_device("vulkan")
    spec.edit("math: builtin", "math: {glsl: native}", "project.yaml")
    spec.generate()
    assert "ULP" not in header(spec, "glsl") and "Within 4 ULP" in header(spec, "c")
    options = ["--spec", str(spec.spec), "--op=exact", "--dtype=float32"]
    for device, words in (("cpu", "(bound 4)"), ("vulkan", "(no bound)")):
        done = rlxops("parity", *options, "--device", device)
        assert done.status == 0 and words in done.out


def test_a_language_that_is_not_emitted_has_no_math(spec):
    spec.edit("math: builtin", "math: {wgsl: native}", "project.yaml")
    assert "'languages' does not list wgsl" in str(spec.faults())
