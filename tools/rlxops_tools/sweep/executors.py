"""Where cells run: here, or on a Dask cluster."""

import contextlib
import functools
import importlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rlxops_tools.sweep import SweepError, process
from rlxops_tools.sweep.process import Job, JobOutcome

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Executor(NamedTuple):
    # Waits for the outcome. Many threads call it.
    run: Callable[[Job], JobOutcome]
    # Ends the cells that run, and lets no more start.
    stop: Callable[[], object]
    # How many cells run at once.
    slots: int


@contextlib.contextmanager
def opened(scheduler: str | None, jobs: int | None) -> Iterator[Executor]:
    if scheduler is None:
        stopped = threading.Event()
        yield Executor(lambda job: process.run(job, stopped.is_set), stopped.set, jobs or 1)
        return
    try:
        distributed = importlib.import_module("distributed")
    except ImportError as error:
        raise SweepError("--scheduler needs distributed: install rlxops[dask]") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SweepError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    # Dask logs tracebacks for a lost scheduler, which the sweep's own error reports.
    logging.disable(logging.ERROR)
    try:
        with client:
            yield _cluster(client, jobs)
    finally:
        logging.disable(logging.NOTSET)


def _cluster(client: Any, jobs: int | None) -> Executor:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        client.run(exec, f"import {__name__}")
    except TimeoutError as error:
        raise SweepError(f"the cluster has had no worker for {_WORKER_SECONDS} s") from error
    except ImportError as error:
        raise SweepError(f"each worker needs rlxops installed: {error}") from error
    slots = jobs or sum(client.nthreads().values())
    return Executor(functools.partial(_submit, client), client.close, slots)


def _submit(client: Any, job: Job) -> JobOutcome:
    try:
        # In a closure, or Dask would take the dataclass apart.
        outcome: JobOutcome = client.submit(functools.partial(_on_worker, job), pure=False).result()
    except Exception as error:
        raise SweepError(f"the cluster lost a cell: {type(error).__name__}: {error}") from error
    return outcome


def _on_worker(job: Job) -> JobOutcome:
    """Dask cancels the tasks of a client that has closed or died, but lets them run on."""
    worker = importlib.import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return process.run(job, lambda: task.state == "cancelled")
