"""Times several functions against each other."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

# Over a scheduler tick, since other threads' time is counted at ticks.
_REST_SECONDS = 0.012
_MOST_RESTS = 200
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


def _rest() -> None:
    """Waits until the last contender's threads have stopped spinning."""
    for _ in range(_MOST_RESTS):
        before = time.process_time()
        time.sleep(_REST_SECONDS)
        if time.process_time() - before <= _REST_SECONDS / 10:
            return


def race(functions: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Timing]:
    """Turns are interleaved, and each keeps its best round: a shared machine has slow spells."""
    medians: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(rounds):
        for name, function in functions.items():
            _rest()
            _calls(function, _WARM_UP_SECONDS, 1)
            medians[name].append(statistics.median(_calls(function, _TURN_SECONDS, _LEAST_CALLS)))
    return {name: Timing(min(values), max(values)) for name, values in medians.items()}
