import json
import sys
import textwrap
import time
from pathlib import Path

import pytest

from support.command import rlxops

FLAGS = """
version: 1
axes:
  model: [{id: small, size: 1}, {id: large, size: 70}]
variables:
  A: {values: [0, 1], default: 0}
  B: {values: [0, 1], default: 0}
  C: {values: [x, y, z], applies_to: model.size > 7}
  D: {values: [0, 1], default: 0}
"""


class Bench:
    """A matrix and a program in a scratch folder. Each run of the program is logged."""

    def __init__(self, folder):
        self.folder = folder
        self.matrix(FLAGS)
        self.program("")

    def matrix(self, text):
        (self.folder / "flags.yaml").write_text(textwrap.dedent(text))

    def extend(self, text):
        self.matrix(FLAGS + textwrap.dedent(text))

    def program(self, code):
        start = (
            "import os, sys, time\n"
            "A, B, C, D = map(os.environ.get, 'ABCD')\n"
            "model = sys.argv[1]\n"
            "with open('runs.log', 'a') as log: print(model, A, B, C, D, file=log)\n"
        )
        (self.folder / "program.py").write_text(start + textwrap.dedent(code))

    def words(self, *options):
        command = [sys.executable, "-SI", "program.py", "{model.id}"]
        return ["sweep", "flags.yaml", *map(str, options), "--", *command]

    def sweep(self, *options):
        return rlxops(*self.words(*options))

    def report(self, *options):
        run = self.sweep("--json", *options)
        return {**json.loads(run.out), "status": run.status}

    def failures(self, *options):
        return {c["id"]: c for c in self.report(*options)["cells"] if c["status"] == "failed"}

    def runs(self):
        """Since the last time that this was asked."""
        log = self.folder / "runs.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def sleepers(self, count):
        """The process ids of so many children of cells, once they run."""
        self.wait_until(lambda: len(list(self.folder.glob("*.pid"))) >= count)
        return [int(path.stem) for path in self.folder.glob("*.pid")]

    def wait_until_gone(self, processes):
        def is_gone(process):
            try:
                return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] in "ZX"
            except OSError:
                return True

        self.wait_until(lambda: all(map(is_gone, processes)))

    HANGS = """
        if os.fork() == 0:
            open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
    """


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)
