"""A float op's results beside its inputs, and the search for the worst of them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlxops_codegen.model import Op
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.bounds import Bound
from rlxops_tools.verify.oracle.elementwise import Oracle, Screened
from rlxops_tools.verify.oracle.formats import Array

# How many results are settled beyond those that the screen finds out of bounds.
_WORST_SETTLED = 2
_DOUBTS_SETTLED = 6
# How much cancellation leaves the screen fit to judge.
_SPARE_BITS = {"float64": 10}
_SPARE_BITS_OTHERWISE = 22
_SMALLEST_NORMAL = 2.0**-126


@dataclass(frozen=True)
class Samples:
    """All arrays are flat float64, with one element for each result."""

    oracle: Oracle
    op: Op
    derivative: int | None
    bound: Bound
    args: list[Array]
    params: list[Array]
    dy: Array
    got: Array

    def at(self, places: Any) -> "Samples":
        args, params = ([a[places] for a in arrays] for arrays in (self.args, self.params))
        return replace(self, args=args, params=params, dy=self.dy[places], got=self.got[places])

    def screened(self) -> tuple[Array, Array, Array]:
        """Each result's error, its true value, and whether the screen is in doubt of that."""
        function, derivative = self.op.function, self.derivative
        values, doubtful = self._screen()
        errors = self.errors(values)
        for places, flushed in self.flushed_readings(errors):
            other = self.oracle.screen(function, flushed.args + flushed.params, derivative).values
            errors[places] = np.minimum(errors[places], flushed.errors(other))
        return errors, values * self.dy, doubtful

    def _screen(self) -> Screened:
        spare_bits = _SPARE_BITS.get(self.bound.dtype, _SPARE_BITS_OTHERWISE)
        inputs = self.args + self.params
        return self.oracle.screen(self.op.function, inputs, self.derivative, spare_bits)

    def true_values(self) -> Array:
        """At dy = 1, with each doubt settled."""
        values, doubtful = self._screen()
        for place in np.flatnonzero(doubtful):
            values[place] = self.at([place])._precise_value()[0]
        return values

    def worst(self) -> tuple[int, float, float]:
        """The place of the largest error, that error, and the true value there."""
        errors, truth, doubtful = self.screened()
        doubts = np.flatnonzero(doubtful)
        doubts = doubts[:: max(1, -(-len(doubts) // _DOUBTS_SETTLED))]
        found = [(*self._settled(place), place) for place in doubts.tolist()]
        order = np.argsort(-errors, kind="stable")
        for rank, place in enumerate(order):
            is_suspect = errors[place] > self.bound.limit
            has_failed = is_suspect and any(error > self.bound.limit for error, *_ in found)
            if not errors[place] or (rank >= _WORST_SETTLED and (has_failed or not is_suspect)):
                if not is_suspect:
                    found.append((errors[place], truth[place], place))
                break
            found.append((*self._settled(place), place))
        error, value, place = max(found, key=lambda entry: entry[0])
        return int(place), float(error), float(value)

    def _settled(self, place: int) -> tuple[float, float]:
        one = self.at([place])
        value = one._precise_value()
        errors = one.errors(value)
        for _, flushed in one.flushed_readings(errors):
            errors = np.minimum(errors, flushed.errors(flushed._precise_value()))
        return errors[0], (value * one.dy)[0]

    def _precise_value(self) -> Array:
        point = [float(array[0]) for array in self.args + self.params]
        return np.array([self.oracle.settle(self.op.function, point, self.derivative)])

    def errors(self, values: Array) -> Array:
        """`values` are the true ones at dy = 1."""
        truth = values * self.dy
        if not (self.bound.near_zero and self.op.grad_zero):
            return self.bound.errors(self.got, truth)
        low, high = self.op.grad_zero
        units = self.bound.units(truth)
        absolute = np.abs(self.dy) * self.bound.near_zero / self.bound.limit
        if self.bound.dtype != "float32":
            absolute = np.maximum(absolute, units)
        inside = (low <= self.args[0]) & (self.args[0] <= high)
        return self.bound.errors(self.got, truth, np.where(inside, absolute, units))

    def flushed_readings(self, errors: Array) -> Iterator[tuple[Array, "Samples"]]:
        """The inexact results again, with each choice of their subnormal arguments read as zero."""
        if not self.bound.flushes:
            return
        tiny = [(arg != 0) & (np.abs(arg) < _SMALLEST_NORMAL) for arg in self.args]
        for choice in itertools.product((False, True), repeat=len(tiny)):
            chosen = list(itertools.compress(tiny, choice))
            places = np.flatnonzero(np.logical_and.reduce([errors > 0, *chosen]))
            if chosen and len(places):
                part = self.at(places)
                pairs = zip(part.args, choice, strict=True)
                yield places, replace(part, args=[a * 0 if zero else a for a, zero in pairs])


def param_values(op: Op, given: dict[str, float], dtype: str) -> list[float]:
    """As the kernel receives them."""
    values = [given.get(name, default) for name, default in op.function.params]
    computed_in = "float64" if dtype == "float64" else "float32"
    return [float(value) for value in formats.rounded(values, computed_in)]
