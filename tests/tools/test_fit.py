"""The polynomials of math.yaml meet their recipes, and the tool that fits them works."""

import math
import re

import numpy as np
import pytest
import yaml

from rlxops_codegen.reading.spec import load_spec
from rlxops_tools import fit
from support.spec_folder import REAL, SpecFolder

NAMES = list(yaml.safe_load((REAL / "math.yaml").read_text(encoding="utf-8"))["polynomials"])


@pytest.fixture(scope="module")
def spec():
    return load_spec(REAL)


@pytest.fixture
def folder(tmp_path):
    return SpecFolder(tmp_path)


def run(folder, capsys, *arguments):
    status = fit.main(["--spec", str(folder.spec), *arguments])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("name", NAMES)
def test_a_polynomial_meets_its_recipe_as_well_as_a_fresh_fit(spec, name):
    samples, written = fit.sample(spec, name), spec.polynomials[name].coefficients
    error = samples.worst_error(written)
    # The weights make this the relative error of the function that the polynomial serves.
    assert error < (2**-54 if name.endswith("_f64") else 2**-23)
    assert error < 1.5 * samples.worst_error(fit.fit(samples, len(written)))


def test_a_known_minimax_line(folder, capsys):
    slope = math.sinh(1)
    intercept = (math.e - slope * math.log(slope)) / 2
    status, out, _ = run(folder, capsys, "rough", "--terms", "2")
    assert status == 0
    assert yaml.safe_load(out)["rough"]["coefficients"] == pytest.approx([intercept, slope], 1e-2)
    assert float(re.search(r"error (\S+)", out)[1]) == pytest.approx(0.2788, 1e-2)


def test_the_printed_coefficients_paste_into_the_spec(folder, capsys):
    _, out, _ = run(folder, capsys, "--terms", "8")
    folder.edit("coefficients: [1, 1, 0.5]", out.splitlines()[1].strip(), "math.yaml")
    coefficients = load_spec(folder.spec, for_gen=False).polynomials["rough"].coefficients
    x = np.linspace(-1, 1, 1001)
    assert abs(np.polynomial.polynomial.polyval(x, coefficients) - np.exp(x)).max() < 4e-7


def test_the_weight_moves_the_error(folder):
    folder.edit("    interval:", "    weight: 100 if x > 0 else 1\n    interval:", "math.yaml")
    samples = fit.sample(load_spec(folder.spec), "rough")
    error = abs(np.polynomial.polynomial.polyval(samples.x, fit.fit(samples, 3)) - samples.target)
    assert 20 * error[samples.x > 0].max() < error[samples.x < 0].max()


@pytest.mark.parametrize(("recipe", "expected"), [("0", [0, 0, 0]), ("2 - x * x", [2, 0, -1])])
def test_an_exact_recipe_is_found(folder, recipe, expected):
    folder.edit("grow(x)", recipe, "math.yaml")
    samples = fit.sample(load_spec(folder.spec), "rough")
    assert fit.fit(samples, 3) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grow(x)", "sqrt(x)", "the recipe of 'rough' is not finite all over its interval"),
        ("grow(x)", "grow(y)", "error: unknown name 'y'"),
        ("grow(x)", "1e300", "the fit of 'rough' leaves the range of float32"),
        (
            "grow(x)\n    interval: [-1, 1]",
            "x\n    interval: [-1e200, 1e200]",
            "the fit of 'rough' leaves the range of float32",
        ),
    ],
)
def test_a_bad_recipe_is_bad_input(folder, capsys, old, new, message):
    folder.edit(old, new, "math.yaml")
    status, out, err = run(folder, capsys)
    assert (status, out) == (2, "")
    assert message in err


def test_an_unknown_name_is_bad_usage(folder, capsys):
    message = "unknown polynomial 'ruogh'; did you mean 'rough'?\n"
    assert run(folder, capsys, "ruogh") == (2, "", message)
