"""Times one case for every contender, and checks that they computed the same."""

import concurrent.futures
import contextlib
import functools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops.core import native
from rlxops_tools.bench import cases
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Contender, Work
from rlxops_tools.bench.timing import Timing, race

WITH_OUT, COPY = "with out=", "copy"

_CHECKED_ELEMENTS = 1 << 16
# Below this, waking Python threads takes longer than the copy.
_THREADED_COPY_BYTES = 1 << 22
# Loose, since some peers are that far off. The check is that they compute the same op.
_TOLERANCES = {8: 2e-3, 4: 2e-3, 2: 1e-1, 1: 0}
# A peer's quotient can round across a whole number, which moves mod's derivative by 1.
_STRAY_SHARE = 1e-4


def measure(
    case: Case, contenders: Sequence[Contender], dtype: Any, rounds: int, shows_limit: bool
) -> dict[str, Any]:
    with _threads_for(case):
        row = _measured(case, contenders, cases.inputs(case, dtype), rounds, shows_limit)
        if not case.shows_errors:
            return row
        # It needs the extra rlxops[parity].
        from rlxops_tools.bench import errors

        found = {c.name: errors.worst_ulp(case, c) for c in contenders if c.name in row["timings"]}
    fair = [ratio for name, ratio in row["ratios"].items() if found[name] <= errors.MOST_ULP]
    return row | {"errors": found, "ratio": min(fair, default=None)}


@contextlib.contextmanager
def _threads_for(case: Case) -> Iterator[None]:
    """The peers take as many as rlxops has."""
    set_threads, before = native.library().c.rlx_set_threads, rx.cpu.threads()
    set_threads(1 if case.is_on_one_thread else before)
    try:
        yield
    finally:
        set_threads(before)


def _measured(
    case: Case, contenders: Sequence[Contender], inputs: list[Any], rounds: int, shows_limit: bool
) -> dict[str, Any]:
    works = {c.name: work for c in contenders if (work := c.prepare(case, inputs))}
    own, *peers = works
    with np.errstate(all="ignore"), concurrent.futures.ThreadPoolExecutor() as threads:
        samples = {c.name: _sample(c, works[c.name]()) for c in contenders if c.name in works}
        # As for the peers that compile, the time is that of a long run.
        rx.cpu.compile_programs()
        if shows_limit:
            out = np.empty_like(inputs[0])
            works[WITH_OUT] = functools.partial(getattr(rx, case.op), *inputs, out=out)
            works[COPY] = _copy(out, inputs[0], threads)
        timings = race(works, rounds)
    if case.call.startswith("row") or len(case.peers) == 1:
        # A long row's shares are all under the tolerance, and its totals are far over 1.
        sizes = np.abs(samples[own])
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1
        samples = {name: sample / typical for name, sample in samples.items()}
    disagree = [n for n in peers if not agree(samples[n], samples[own], inputs[0].itemsize)]
    return rated(case.name, timings, peers, disagree)


def rated(
    case: str, timings: Mapping[str, Timing], peers: Sequence[str], disagree: Sequence[str]
) -> dict[str, Any]:
    """A row of the report. Our timing comes first."""
    own = next(iter(timings))
    ratios = {name: timings[name].seconds / timings[own].seconds for name in peers}
    return {
        "case": case,
        "timings": {name: timing._asdict() for name, timing in timings.items()},
        "ratios": ratios,
        "ratio": min(ratios.values(), default=None),
        "disagree": disagree,
    }


def _sample(contender: Contender, result: Any) -> Any:
    if isinstance(result, dict):
        result = tuple(result.values())
    flats = [
        np.ravel(contender.to_numpy(each))
        for each in (result if isinstance(result, tuple) else [result])
    ]
    steps = [flat.size // _CHECKED_ELEMENTS + 1 for flat in flats]
    return np.concatenate([f[::step].astype(float) for f, step in zip(flats, steps, strict=True)])


def agree(theirs: Any, ours: Any, itemsize: int) -> bool:
    tolerance = _TOLERANCES[itemsize]
    if theirs.shape != ours.shape:
        return False
    return bool(np.mean(~np.isclose(theirs, ours, tolerance, tolerance, True)) <= _STRAY_SHARE)


def _copy(out: Any, x: Any, threads: concurrent.futures.Executor) -> Work:
    """The C library's memcpy, on as many threads as rlxops has."""
    if x.nbytes < _THREADED_COPY_BYTES:
        return functools.partial(np.copyto, out, x)
    first, *others = zip(*(np.array_split(a, rx.cpu.threads()) for a in (out, x)), strict=True)

    def copy() -> None:
        pending = [threads.submit(np.copyto, *part) for part in others]
        np.copyto(*first)
        concurrent.futures.wait(pending)

    return copy


def summary(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    def mean(values: Sequence[float]) -> float | None:
        return statistics.geometric_mean(values) if values else None

    compared = [row for row in rows if row["ratio"] is not None]
    peers = dict.fromkeys(name for row in rows for name in row["ratios"])
    shares = [
        timings[COPY]["seconds"] / timings[WITH_OUT]["seconds"]
        for timings in (row["timings"] for row in rows)
        if COPY in timings
    ]
    lowest = min(compared, key=lambda row: row["ratio"], default=None)
    return {
        "geometric_mean": mean([row["ratio"] for row in compared]),
        "lowest": lowest and {"case": lowest["case"], "ratio": lowest["ratio"]},
        "by_peer": {p: mean([r["ratios"][p] for r in rows if p in r["ratios"]]) for p in peers},
        "share_of_copy": mean(shares),
    }
