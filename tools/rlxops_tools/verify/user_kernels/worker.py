"""The process that runs kernels on one device. A kernel can take it down, and nothing else."""

import faulthandler
import os
import resource
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import rlxops as rx
from rlxops_tools.verify.user_kernels import runners
from rlxops_tools.verify.user_kernels.jobs import Build, Launch


class _Server:
    def __init__(self) -> None:
        self._programs: dict[Build, Any] = {}

    def connect(self, module: str, device: str, scratch: Path) -> Any:
        self._runner = runners.connect(module, device, scratch)
        return self._runner.about

    def build(self, build: Build) -> None:
        if build not in self._programs:
            self._programs[build] = self._runner.build(build)
        self._chosen = build

    def launch(self, launch: Launch) -> list[bytes]:
        return self._runner.run(self._programs[self._chosen], self._chosen.parameters, launch)


def _end_with_the_parent() -> None:
    """Its end of our standard input closes however it dies, even while a kernel hangs."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def serve(connection: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    server = _Server()
    while True:
        try:
            action, arguments = connection.recv()
        except EOFError:
            os._exit(0)
        try:
            connection.send((getattr(server, action)(*arguments), None))
        except (rx.Error, OSError) as error:
            connection.send((None, str(error)))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
