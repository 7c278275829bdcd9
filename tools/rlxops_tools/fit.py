"""Fits the polynomials of math.yaml to their recipes.

python -m rlxops_tools.fit exp_polynomial --terms 6
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlxops_codegen import console
from rlxops_codegen.diagnostics import SpecError, UsageError, suggestion
from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.expr.primitives import FOR_FLOAT64, to_float32
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.model import Spec
from rlxops_codegen.printing.expression_printer import shortest_float32
from rlxops_codegen.reading.spec import load_spec

Floats = NDArray[np.float64]

_POINTS = 600
_REWEIGHTINGS = 150
_MAX_TERMS = 32
_LARGEST = 1e150
_PRECISE_BITS = 256


@dataclass(frozen=True)
class FitPoints:
    x: Floats
    # Fractions, since a float64 polynomial must come closer than a float64 can say.
    target: NDArray[Any]
    weight: Floats
    rounding: Callable[[float], float]

    def remaining(self, coefficients: Sequence[float]) -> Floats:
        """What the polynomial lacks, times the weight."""
        values = np.polynomial.polynomial.polyval(_exact(self.x), _exact(coefficients))
        lacking: Floats = (self.target - values).astype(float)
        return lacking * self.weight

    def worst_error(self, coefficients: Sequence[float]) -> float:
        return float(np.max(np.abs(self.remaining(list(map(self.rounding, coefficients))))))


def _exact(values: Iterable[float]) -> NDArray[Any]:
    return np.array(list(map(Fraction, values)), object)


def _precisely(spec: Spec, function: Function, x: float) -> Fraction | float:
    # It needs the extra rlxops[parity].
    from rlxops_tools.verify.oracle.precise import Precise

    domain = Precise(_PRECISE_BITS)
    value = Evaluator(spec.functions, domain).call(function, [domain.number(x)])
    near = float(value)
    return Fraction(near) + Fraction(float(value - near)) if np.isfinite(near) else near


def sample(spec: Spec, name: str) -> FitPoints:
    if name not in spec.polynomials:
        hint = suggestion(name, spec.polynomials, or_list=True)
        raise UsageError(f"unknown polynomial '{name}'{hint}")
    recipe = spec.polynomials[name]
    low, high = recipe.interval
    # Chebyshev points crowd the ends but miss them, where a recipe is often 0 / 0.
    x = (low + high) / 2 + (high - low) / 2 * np.polynomial.chebyshev.chebpts1(_POINTS)
    evaluator, is_double = PythonEvaluator(spec.functions), name.endswith(FOR_FLOAT64)

    def values(function: Function | None) -> list[Any]:
        if function and is_double:
            return [_precisely(spec, function, at) for at in x.tolist()]
        return [evaluator.call(function, [at]) if function else 1.0 for at in x.tolist()]

    target, weight = values(recipe.approximates), np.array(values(recipe.weight), float)
    if not np.isfinite(np.array(target, float) * weight).all():
        raise UsageError(f"the recipe of '{name}' is not finite all over its interval")
    return FitPoints(x, _exact(target), weight, float if is_double else to_float32)


def fit(samples: FitPoints, terms: int) -> list[float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    x, middle, half = samples.x, samples.x.mean(), np.ptp(samples.x) / 2
    # Powers of x are too much alike to solve for, so it solves for Chebyshev's polynomials.
    values = np.polynomial.chebyshev.chebvander((x - middle) / half, terms - 1)
    powers = _chebyshev_in_powers(Fraction(middle), Fraction(half), terms)
    coefficients = _exact([0] * terms)
    # The first turns only bring what remains down to where float64 can tell it.
    for turn in range(-2, terms):
        term = max(turn, 0)
        free, remaining = terms - term, samples.remaining(coefficients.tolist())
        with np.errstate(all="ignore"):
            basis = values[:, :free] * (x**term * samples.weight)[:, None]
        if not max(np.abs(basis).max(), np.abs(remaining).max()) < _LARGEST:
            raise OverflowError
        change = _exact(_minimax(basis, remaining))
        coefficients[term:] += change @ powers[:free, :free]
        if turn >= 0:
            coefficients[term] = Fraction(samples.rounding(float(coefficients[term])))
    return list(map(float, coefficients))


def _chebyshev_in_powers(middle: Fraction, half: Fraction, terms: int) -> NDArray[Any]:
    """A row for each polynomial of (x - middle) / half."""
    rows = np.zeros((terms, terms), object)
    rows[0, 0], rows[1, :2] = 1, (-middle / half, 1 / half)
    for degree in range(2, terms):
        last = rows[degree - 1]
        rows[degree] = 2 * (np.roll(last, 1) - middle * last) / half - rows[degree - 2]
    return rows


def _minimax(basis: Floats, target: Floats) -> Floats:
    """Lawson's method: least squares, with ever more emphasis where the error is largest."""
    emphasis = np.ones(len(target))
    best, least = np.zeros(basis.shape[1]), np.abs(target).max()
    for _ in range(_REWEIGHTINGS):
        root = np.sqrt(emphasis / emphasis.max())
        solution: Floats = np.linalg.lstsq(basis * root[:, None], target * root, rcond=0)[0]
        error = np.abs(basis @ solution - target)
        if error.max() < least:
            best, least = solution, error.max()
        if not (emphasis * error).any():
            break
        emphasis *= error / error.max()
    return best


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
            shown = repr if name.endswith(FOR_FLOAT64) else shortest_float32
            print(f"  coefficients: [{', '.join(map(shown, fitted))}]")
    except (SpecError, UsageError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
