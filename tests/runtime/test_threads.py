"""The thread pool."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rlxops as rx
from support import samples, ulp
from support.processes import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
WORKERS = """
        from pathlib import Path
        def workers():
            tasks = Path("/proc/self/task").iterdir()
            return [task for task in tasks if (task / "comm").read_text() == "rlxops\\n"]
        x = np.ones(2**21, "f4")
"""


def test_many_python_threads_at_once(library):
    library.c.rlx_set_threads(3)
    rows = samples.moderate(samples.generator(), (8, 300_000))

    def results(x):
        return [rx.relu(x), rx.reduce_sum(x), rx.pool_max(x, [500])]

    def repeat(x, wants):
        for _ in range(10):
            for got, want in zip(results(x), wants, strict=True):
                assert got.tobytes() == want.tobytes()

    with ThreadPoolExecutor(len(rows)) as executor:
        assert len(list(executor.map(repeat, rows, [results(x) for x in rows]))) == len(rows)


def test_the_gil_is_released_during_a_call(library):
    library.c.rlx_set_threads(1)
    x, out = np.full(2**19, 0.5), np.zeros(2**19)
    was_seen = threading.Event()

    def repeat():
        for _ in range(200):
            out.data.cast("B")[:] = bytes(out.nbytes)
            rx.mish(x, out=out)
            if was_seen.is_set():
                return

    caller = threading.Thread(target=repeat)
    caller.start()
    while caller.is_alive() and not was_seen.is_set():
        # Only a thread that runs during the call can see it half done.
        first, last = out.data[:: out.size - 1].tolist()
        if first and not last:
            was_seen.set()
    caller.join()
    assert was_seen.is_set()


def test_the_thread_count_may_change_between_calls(library):
    x = np.arange(200_000, dtype=np.float32)
    for threads in (5, 1, 2, 9, 0, 3):
        assert library.c.rlx_set_threads(threads) == 0
        ulp.assert_same(rx.neg(x), -x)


@linux_only
@pytest.mark.parametrize("wanted", [1, 2])
def test_affinity_sets_the_count_and_binds_the_workers_in_a_subprocess(wanted):
    cpus = set(sorted(os.sched_getaffinity(0))[:wanted])
    program = f"""{WORKERS}
        os.sched_setaffinity(0, {cpus})
        rx.exp(x)
        bound = all(os.sched_getaffinity(int(task.name)) == {cpus} for task in workers())
        print(rx.cpu.threads(), len(workers()), bound)
    """
    count = min(len(cpus), int(run_python("print(rx.cpu.threads())")))
    assert run_python(program) == f"{count} {count - 1} True"


@linux_only
def test_workers_start_late_and_sleep_when_idle_in_a_subprocess():
    program = f"""{WORKERS}
        import time
        rx.exp(x[:100])
        assert not workers()
        rx.exp(x)
        def activity():
            lines = [line for task in workers() for line in (task / "status").open()]
            return [line for line in lines if line.startswith("State") or "ctxt" in line]
        for _ in range(100):
            before = activity()
            time.sleep(0.1)
            if activity() == before and sum("sleeping" in line for line in before) == 3:
                print("asleep")
                break
        assert (rx.neg(x) == -1).all()
    """
    assert run_python(program, RLX_NUM_THREADS="4") == "asleep"


@linux_only
def test_forks_in_the_middle_of_calls_in_a_subprocess():
    program = f"""{WORKERS}
        import signal, threading
        def keep_busy():
            while True:
                rx.exp(x)
        threading.Thread(target=keep_busy, daemon=True).start()
        rx.exp(x)
        statuses = set()
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                is_right = rx.reduce_sum(rx.neg(x)) == -x.size
                os._exit(0 if is_right and len(workers()) == 2 else 1)
            statuses.add(os.waitpid(child, 0)[1])
        print(statuses)
    """
    assert run_python(program, RLX_NUM_THREADS="3") == "{0}"
