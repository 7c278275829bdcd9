"""Runs each part of the work in its own process, so that a crash or a hang ends only that part."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rlxops_tools.hardware.report import FAILED, Result

# Drivers print too, so a result's line starts with this.
MARK = "rlxops result: "
PROCESS = "its process"
_SHOWN_LINES = 12


class Task(NamedTuple):
    section: str
    device: str
    # Which of how many processes that share the section. With no sharers, it takes a first look.
    share: int = 0
    sharers: int = 1


class _Process:
    def __init__(self, task: Task, options: Sequence[str], events: "queue.Queue[object]") -> None:
        self.task, self._errors = task, tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", f"{__package__}.worker", *map(str, task), *options]
        self.child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._errors)
        self.reader = threading.Thread(target=self._read, args=[events], daemon=True)
        self.reader.start()

    def _read(self, events: "queue.Queue[object]") -> None:
        assert self.child.stdout is not None
        with self.child.stdout as lines:
            for line in lines:
                _, mark, entry = line.partition(MARK.encode())
                if mark and line.endswith(b"\n"):
                    events.put(Result(*json.loads(entry)))
        self.child.wait()
        events.put(self)

    def failure(self) -> Result:
        self._errors.seek(0)
        last = self._errors.read().decode(errors="replace").splitlines()[-_SHOWN_LINES:]
        text = "\n    ".join([f"ended with status {self.child.returncode}", *last])
        return Result(self.task.section, self.task.device, PROCESS, FAILED, text)

    def close(self) -> None:
        self.child.kill()
        self._errors.close()


def run(
    tasks: Sequence[Task],
    at_once: int,
    seconds: float,
    report: Path,
    size: int,
    take: Callable[[Result], None],
) -> list[Task]:
    """Gives those that the time was too short for."""
    deadline, waiting, running = time.monotonic() + seconds, list(tasks), list[_Process]()
    events = queue.Queue[object]()
    try:
        while (waiting or running) and (left := deadline - time.monotonic()) > 0:
            while waiting and len(running) < at_once:
                running.append(_Process(waiting.pop(0), [str(report), str(size)], events))
            try:
                event = events.get(timeout=left)
            except queue.Empty:
                break
            if isinstance(event, Result):
                take(event)
            elif isinstance(event, _Process):
                if event.child.returncode:
                    take(event.failure())
                running.remove(event)
                event.close()
    finally:
        for process in running:
            process.close()
    return [*(process.task for process in running), *waiting]
