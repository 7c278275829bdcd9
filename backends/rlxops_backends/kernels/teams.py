"""Divides a work group into teams, whose invocations share a total.

Nothing here depends on the GPU's model or on timing, so a result is the same on every run.
"""

import math
from typing import NamedTuple

from rlxops.backend import Limits

# The loads that an invocation makes where there are enough teams, and at the least.
_USUAL_LOADS, _FEWEST_LOADS = 8, 2
# Neighbouring invocations should read this many neighbouring runs, to use whole cache lines.
_NEIGHBOURS = 16
# More than these would leave a team of a reduction no neighbours in its group.
_MOST_SHARERS_ACROSS = 8


class Teams(NamedTuple):
    sharers: int
    in_group: int
    # Whether neighbouring invocations are in different teams.
    is_across: bool

    @property
    def arguments(self) -> dict[str, int]:
        sharer_bits, team_bits = self.sharers.bit_length() - 1, self.in_group.bit_length() - 1
        shifts = (team_bits, 0) if self.is_across else (0, sharer_bits)
        return {"sharers": self.sharers, "sharer_shift": shifts[0], "team_shift": shifts[1]}


def alone(limits: Limits) -> Teams:
    return Teams(1, limits.group_size, False)


def for_rows(limits: Limits, rows: int, length: int, run: int, neighbours: int) -> Teams:
    """`neighbours` rows lie side by side in memory, and an invocation loads `run` at a time."""
    loads, most = length / run, limits.group_size // min(_NEIGHBOURS, _power_from(neighbours))
    usual = loads / _USUAL_LOADS
    if neighbours == 1 and rows * length >= limits.wide_from:
        # A merge costs as much as a few elements, so single elements get a longer share.
        usual = max(usual / (4 if run == 1 else 1), min(loads, _NEIGHBOURS // min(run, 2)))
    filling = min(limits.invocations / rows, loads / _FEWEST_LOADS)
    sharers = max(1, min(most, _power_from(max(usual, filling))))
    return Teams(sharers, limits.group_size // sharers, neighbours > 1)


def for_columns(limits: Limits, columns: int, length: int, neighbours: int) -> Teams:
    """As `for_rows`, for a reduction that can also cut its columns into chunks."""
    found = for_rows(limits, columns, length, 1, neighbours)
    few = max(_MOST_SHARERS_ACROSS, limits.group_size // _power_from(neighbours))
    sharers = min(found.sharers, few)
    return Teams(sharers, limits.group_size // sharers, neighbours > 1)


def _power_from(least: float) -> int:
    return 1 << max(0, math.ceil(least) - 1).bit_length()
