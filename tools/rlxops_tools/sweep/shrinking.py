"""Finds the fewest variables with which a cell still fails."""

import itertools
import math
from collections.abc import Callable, Sequence

# Beyond one run for each variable, at most so many go to showing that no smaller set fails.
MOST_TRIALS = 128


def fewest(names: Sequence[str], fails: Callable[[Sequence[str]], bool]) -> Sequence[str]:
    """None of the result can be left out. Within the limit, no smaller set at all fails."""
    if fails(()):
        return ()
    kept, before = list(names), 0
    # Again while it shrinks, since one variable can hide that another is not needed.
    while len(kept) != before:
        before = len(kept)
        for name in kept:
            rest = [other for other in kept if other != name]
            kept = rest if fails(rest) else kept
    trials = 0
    for size in range(1, len(kept)):
        if (trials := trials + math.comb(len(names), size)) > MOST_TRIALS:
            break
        if smaller := next(filter(fails, itertools.combinations(names, size)), None):
            return smaller
    return kept
