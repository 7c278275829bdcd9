"""Whether two runs have printed the same, to within a matrix's tolerance."""

import math
import re
from decimal import Decimal

from rlxops_codegen.matrix.model import Tolerance

MOST_NUMBERS = 100_000
# With the spaces that line it up. The digits of a name or a version, as in v1.2.3, are text.
_NUMBER = re.compile(
    r" ?([-+]?(?<![\w.])(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})"
    r"(?:[eE][-+]?\d{1,3})?)(?![\w]|\.\d) ?",
    re.ASCII,
)
_WHOLE = re.compile(r"[-+]?\d+")


def parted(line: str) -> tuple[str, list[str]]:
    """The text around its numbers, with each run of spaces as one, and the numbers."""
    parts = _NUMBER.split(re.sub(r"[ \t]+", " ", line))
    return "\r\r".join(parts[::2]), parts[1::2]


def first_gap(expected: str, got: str, tolerance: Tolerance | None) -> str | None:
    """Each has the numbers of one output. Two whole ones may be ids, so they must be equal."""
    for place, (one, other) in enumerate(zip(expected.split(), got.split(), strict=True), 1):
        is_loose = tolerance and not (_WHOLE.fullmatch(one) and _WHOLE.fullmatch(other))
        if Decimal(one) == Decimal(other):
            continue
        gap = abs(float(Decimal(one) - Decimal(other)))
        if not (tolerance and is_loose and math.isfinite(gap)) or (
            gap > tolerance.absolute + tolerance.relative * abs(float(one))
        ):
            return f"its number {place:,} is {other}, and not {one}"
    return None
