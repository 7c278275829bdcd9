"""What one op of a kernel is tried on, and how its results are measured."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rlxops_codegen.model import Composite, Op
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels.memory import Trial

# What kernels compute in.
DTYPE = "float32"


class Meaning(NamedTuple):
    # As a report calls it.
    name: str
    op: Op | Composite
    oracle: Oracle


class Measured(NamedTuple):
    """Of each result. Errors and the limit are in ULP."""

    errors: Array
    truth: Array
    limit: float


class Exam(Protocol):
    """Results stand end to end. The first `ordinary` come from inputs that no driver finds hard."""

    trials: list[Trial]
    ordinary: int
    # That of the results.
    dtype: str
    # For each result: whether its inputs are finite, and what is special about them, or "".
    finite: Array
    specials: Array
    # Whether its inputs are as plain as the ordinary ones, though they may be round numbers.
    plain: Array

    @property
    def built_ins(self) -> list[str]:
        """The C library's functions that the op's formula calls."""

    def expected(self, meaning: Meaning) -> Array:
        """The ordinary results of any op, with NaN where a kernel may give what it likes."""

    def misreadings(self) -> Iterator[tuple[str, Array]]:
        """The ordinary results of the right op, taken in a wrong way."""

    def rough_mistake(self, got: Array) -> tuple[str, Array] | None:
        """A usual mistake that explains which results are wrong, and which those are."""

    def echoes(self) -> Iterator[tuple[str, Array]]:
        """What a kernel that computes nothing may hand back."""

    def slack(self) -> Array:
        """How far a plain result may be off, and still be this op."""

    def allowance(self) -> Array:
        """How far each result may be off under `tolerance: driver`."""

    def measure(self, got: Array, ulp: float | None, ieee: bool) -> Measured: ...

    def regions(self) -> Array:
        """For each result, a name that is shared by those of like inputs."""

    def input(self, place: int) -> str: ...


def crude(dtype: str, in_float32: float = 2.0**-8) -> float:
    """A share that is well above the rounding of a result in this dtype."""
    return max(
        in_float32, 4 * float(formats.limits_of(dtype).eps) if dtype in formats.FLOATS else 0
    )


def kinds_of(values: Array, otherwise: str = "") -> Array:
    """What is special about each float32 value."""
    tiny = np.abs(values) < formats.limits_of(DTYPE).smallest_normal
    conditions = [np.isnan(values), values == np.inf, values == -np.inf]
    conditions += [(values == 0) & np.signbit(values), values == 0, tiny]
    return np.select(conditions, ["NaN", "inf", "-inf", "-0", "0", "subnormal"], otherwise)


def shown(value: float) -> str:
    return formats.shown(formats.rounded(value, DTYPE)[()])
