"""Where cells run: here, or on a Dask cluster."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rlxops_tools.sweep import SweepError, process
from rlxops_tools.sweep.process import Job, Outcome, StoppedError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Place(NamedTuple):
    # Waits for the outcome. Many threads call it.
    run: Callable[[Job], Outcome]
    stop: Callable[[str], object]
    # How many cells run at once.
    slots: int


@contextlib.contextmanager
def opened(scheduler: str | None, jobs: int | None) -> Iterator[Place]:
    if scheduler is None:
        yield Place(process.run, process.stop, jobs or 1)
        return
    try:
        distributed = importlib.import_module("distributed")
    except ImportError as error:
        raise SweepError("--scheduler needs distributed: install rlxops[dask]") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SweepError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield _cluster(client, jobs)


def _cluster(client: Any, jobs: int | None) -> Place:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        client.run(exec, f"import {process.__name__}")
    except TimeoutError as error:
        raise SweepError(f"the cluster has had no worker for {_WORKER_SECONDS} s") from error
    except ImportError as error:
        raise SweepError(f"each worker needs rlxops installed: {error}") from error
    slots = jobs or sum(client.nthreads().values())
    return Place(functools.partial(_submit, client), functools.partial(_stop, client), slots)


def _submit(client: Any, job: Job) -> Outcome:
    try:
        # In a closure, or Dask would take the dataclass apart.
        outcome: Outcome = client.submit(functools.partial(process.run, job), pure=False).result()
    except StoppedError:
        raise
    except Exception as error:
        raise SweepError(f"the cluster lost a cell: {type(error).__name__}: {error}") from error
    return outcome


def _stop(client: Any, sweep: str) -> None:
    # With the scheduler gone, each cell still ends at its time-out.
    with contextlib.suppress(Exception):
        client.run(process.stop, sweep, on_error="ignore")
    # Wakes the threads that wait for cells which no worker has taken.
    client.close()
