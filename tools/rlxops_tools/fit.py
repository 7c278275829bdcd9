"""Fits the polynomials of math.yaml to their recipes.

python -m rlxops_tools.fit exp_polynomial --terms 6
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rlxops_codegen import console
from rlxops_codegen.diagnostics import SpecError, UsageError, suggestion
from rlxops_codegen.expr.primitives import to_float32
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.model import Spec
from rlxops_codegen.printing.expression_printer import shortest_float32
from rlxops_codegen.reading.spec import load_spec

Floats = NDArray[np.float64]

_POINTS = 600
_REWEIGHTINGS = 150
_MAX_TERMS = 24


@dataclass(frozen=True)
class FitPoints:
    x: Floats
    target: Floats
    weight: Floats

    def worst_error(self, coefficients: Sequence[float]) -> float:
        singles = [to_float32(value) for value in coefficients]
        values = np.polynomial.polynomial.polyval(self.x, singles)
        return float(np.max(np.abs(self.weight * (values - self.target))))


def sample(spec: Spec, name: str) -> FitPoints:
    if name not in spec.polynomials:
        hint = suggestion(name, spec.polynomials, or_list=True)
        raise UsageError(f"unknown polynomial '{name}'{hint}")
    recipe = spec.polynomials[name]
    low, high = recipe.interval
    # Chebyshev points crowd the ends but miss them, where a recipe is often 0 / 0.
    x = (low + high) / 2 + (high - low) / 2 * np.polynomial.chebyshev.chebpts1(_POINTS)
    evaluator = PythonEvaluator(spec.functions)
    target, weight = (
        np.array([evaluator.call(function, [at]) if function else 1.0 for at in x.tolist()])
        for function in (recipe.approximates, recipe.weight)
    )
    if not np.isfinite(target * weight).all():
        raise UsageError(f"the recipe of '{name}' is not finite all over its interval")
    return FitPoints(x, target, weight)


def fit(samples: FitPoints, terms: int) -> list[float]:
    """Rounds one coefficient at a time to float32, and lets the later ones make up for it."""
    with np.errstate(all="ignore"):
        powers = np.vander(samples.x, terms, increasing=True) * samples.weight[:, None]
    if not np.isfinite(powers).all():
        raise OverflowError
    remaining = samples.target * samples.weight
    coefficients = []
    for term in range(terms):
        coefficients.append(to_float32(_minimax(powers[:, term:], remaining)[0]))
        if not np.isfinite(coefficients[-1]):
            raise OverflowError
        remaining = remaining - coefficients[-1] * powers[:, term]
    return coefficients


def _minimax(basis: Floats, target: Floats) -> Floats:
    """Lawson's method: least squares, with ever more emphasis where the error is largest."""
    emphasis = np.ones(len(target))
    for _ in range(_REWEIGHTINGS):
        root = np.sqrt(emphasis / emphasis.max())
        solution: Floats = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        error = np.abs(basis @ solution - target)
        if not (emphasis * error).any():
            break
        emphasis *= error / error.max()
    return solution


def main(arguments: Sequence[str] | None = None) -> int:
    return console.guarded(lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rlxops_tools.fit",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every polynomial")
    parser.add_argument("--spec", type=Path, default=Path("spec"), metavar="DIR")
    parser.add_argument(
        "--terms", type=int, choices=range(2, _MAX_TERMS + 1), metavar="N", help="default: as now"
    )
    options = parser.parse_args(arguments)
    try:
        # Until it is fitted, a kernel that calls the polynomial would fail its spot check.
        spec = load_spec(options.spec, for_gen=False)
        for name in options.names or spec.polynomials:
            samples = sample(spec, name)
            try:
                fitted = fit(samples, options.terms or len(spec.polynomials[name].coefficients))
            except OverflowError:
                raise UsageError(f"the fit of '{name}' leaves the range of float32") from None
            print(f"{name}:  # worst weighted error {samples.worst_error(fitted):.2e}")
            print(f"  coefficients: [{', '.join(map(shortest_float32, fitted))}]")
    except (SpecError, UsageError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
