"""Calls so small that their overhead is all their time, and the start of a process.

A contender is a statement, as a user would write it. So each runs in the same loop, and no
wrapper's time is counted.
"""

import contextlib
import functools
import importlib.util
import itertools
import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import rlxops as rx
from rlxops_tools.bench import measure
from rlxops_tools.bench.timing import Timing, race

SUITE = "call"
OURS = "rlxops"
START_UP = "start-up, in fresh processes"

_CALLS_A_READING = 200
_PROCESSES_A_ROUND = 3
# More than there are lengths.
_CHECKED_CALLS = 50
_GATE, _CHAIN = "silu(a) * b", "tanh(a * b + c)"

# By name: the op that --op selects it by, our statement, and the peer's.
_ON_ARRAYS = {
    "unary": ("exp", "rx.exp(a)", "np.exp(a)"),
    "binary": ("add", "rx.add(a, b)", "np.add(a, b)"),
    "changing scalar": ("mul", "rx.mul(a, next(scalars))", "np.multiply(a, next(scalars))"),
    "changing length": ("exp", "rx.exp(next(prefixes))", "np.exp(next(prefixes))"),
    "broadcast with out=": ("add", "rx.add(rows, a, out=out)", "np.add(rows, a, out=out)"),
    "strided view": ("exp", "rx.exp(strided)", "np.exp(strided)"),
    "row sum": ("sum", "rx.reduce_sum(rows, axis=1)", "rows.sum(axis=1)"),
    "fused chain": (_CHAIN, "chain(a, b, c)", "np.tanh(a * b + c)"),
}
_ON_TENSORS = {
    "gelu": ("gelu", "rxt.gelu(a)", "F.gelu(a)"),
    _GATE: (_GATE, "gate(a, b)", "F.silu(a) * b"),
    f"{_GATE} with backward": (
        _GATE,
        "grad(gate(u, v), (u, v), c)",
        "grad(F.silu(u) * v, (u, v), c)",
    ),
}
_FIRST_CALL = (
    f"import numpy, rlxops; x = numpy.ones(16, 'float32'); rlxops.fuse({_GATE!r})(x, x)",
    "import numpy",
)
_TIMED_START = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


class SmallCall(NamedTuple):
    group: str
    name: str
    peer: str
    op: str
    ours: str
    theirs: str


def cases() -> Iterator[SmallCall]:
    for name, row in _ON_ARRAYS.items():
        yield SmallCall("small calls on arrays, one thread", name, "NumPy", *row)
    for name, row in _ON_TENSORS.items() if importlib.util.find_spec("torch") else ():
        yield SmallCall("small calls through rlxops.torch, one thread", name, "PyTorch", *row)
    yield SmallCall(START_UP, "import and first fused call", "NumPy", _GATE, *_FIRST_CALL)


def measured(case: SmallCall, dtype: Any, rounds: int) -> dict[str, Any]:
    statements = {OURS: case.ours, case.peer: case.theirs}
    if case.group == START_UP:
        timings = _start_ups(statements, rounds)
        extra = {"multiple": timings[OURS].seconds / timings[case.peer].seconds}
        return measure.rated(case.name, timings, [case.peer], []) | extra
    names = functools.partial(_tensors if case.peer == "PyTorch" else _arrays, dtype)
    with _one_thread(case), np.errstate(all="ignore"):
        ours, theirs = (_results(statement, names()) for statement in statements.values())
        timers = {name: timeit.Timer(text, globals=names()) for name, text in statements.items()}
        works = {n: functools.partial(t.timeit, _CALLS_A_READING) for n, t in timers.items()}
        batches = race(works, rounds)
    timings = {n: Timing(*(s / _CALLS_A_READING for s in batch)) for n, batch in batches.items()}
    disagree = [] if measure.agree(theirs, ours, dtype.itemsize) else [case.peer]
    return measure.rated(case.name, timings, [case.peer], disagree)


def _arrays(dtype: Any) -> dict[str, Any]:
    """What the statements refer to. Each contender gets its own, with the same values."""
    values = np.random.default_rng(0).standard_normal((4, 64)).astype(dtype)
    rows = values[:, :16].copy()
    return {
        **dict(zip("abc", map(np.copy, rows), strict=False)),
        "rows": rows,
        "out": np.empty_like(rows),
        "strided": values[0, ::2],
        "scalars": itertools.count(0.5, 2.0**-20),
        "prefixes": itertools.cycle([values[0, :length] for length in range(16, 65)]),
        "chain": rx.fuse(_CHAIN),
        "np": np,
        "rx": rx,
    }


def _tensors(dtype: Any) -> dict[str, Any]:
    import torch

    import rlxops.torch as rxt

    arrays = _arrays(np.float32)
    a, b, c = (torch.tensor(arrays[name], dtype=getattr(torch, dtype.name)) for name in "abc")
    u, v = (each.clone().requires_grad_() for each in (a, b))
    functions = {"gate": rxt.fuse(_GATE), "grad": torch.autograd.grad}
    return {
        "a": a,
        "b": b,
        "c": c,
        "u": u,
        "v": v,
        "F": torch.nn.functional,
        "rxt": rxt,
    } | functions


@contextlib.contextmanager
def _one_thread(case: SmallCall) -> Iterator[None]:
    """rlxops and NumPy take no second thread for so little."""
    with contextlib.ExitStack() as restore:
        if case.peer == "PyTorch":
            import torch

            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def _results(statement: str, names: dict[str, Any]) -> Any:
    """Of many calls, since a cache could serve a later one with an earlier one's arguments."""
    flats = []
    for _ in range(_CHECKED_CALLS):
        result = eval(statement, names)
        parts = result if isinstance(result, tuple) else [result]
        flats += [np.ravel(part.tolist()) for part in parts]
    return np.concatenate(flats).astype(float)


def _start_ups(programs: Mapping[str, str], rounds: int) -> dict[str, Timing]:
    """Each process times itself, which leaves out the start of the interpreter."""
    medians: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(rounds):
        turns = [list(map(_seconds_of, programs.values())) for _ in range(_PROCESSES_A_ROUND)]
        for name, seconds in zip(programs, zip(*turns, strict=True), strict=True):
            medians[name].append(statistics.median(seconds))
    return {name: Timing(min(values), max(values)) for name, values in medians.items()}


def _seconds_of(program: str) -> float:
    variables = rx.env.for_a_child([], {"RLX_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"})
    # -P keeps a numpy.py in the working folder from being imported.
    command = [sys.executable, "-P", "-c", _TIMED_START.format(program)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        reason = "".join(done.stderr.splitlines()[-1:]) or f"status {done.returncode}"
        raise rx.Error(f"a fresh process cannot run `{program}`: {reason}")
    return float(done.stdout.split()[-1])
