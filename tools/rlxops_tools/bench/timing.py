"""Times several functions against each other."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

# Long enough for the last contender's threads to stop spinning.
_REST_SECONDS = 0.02
_WARM_UP_SECONDS = 0.005
_TURN_SECONDS = 0.02
_LEAST_CALLS = 3


class Timing(NamedTuple):
    """The medians of the best and the worst round."""

    seconds: float
    worst_seconds: float


def _calls(function: Callable[[], object], seconds: float, least: int) -> list[float]:
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(durations) < least:
        function()
        durations.append(time.perf_counter() - start)
    return durations


def race(functions: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Timing]:
    """Turns are interleaved, and each keeps its best round: a shared machine has slow spells."""
    medians: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(rounds):
        for name, function in functions.items():
            time.sleep(_REST_SECONDS)
            _calls(function, _WARM_UP_SECONDS, 1)
            medians[name].append(statistics.median(_calls(function, _TURN_SECONDS, _LEAST_CALLS)))
    return {name: Timing(min(values), max(values)) for name, values in medians.items()}
