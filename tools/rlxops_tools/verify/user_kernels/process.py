"""The parent's end of a worker: it turns a crash or a hang into an exception, and starts anew."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from rlxops import env
from rlxops.errors import DeviceError
from rlxops_codegen.diagnostics import printable
from rlxops_tools.verify.user_kernels.jobs import Build, Launch
from rlxops_tools.verify.user_kernels.runners import RunnerInfo

_COMPILE_SECONDS = 300
_LAST_WORDS = 300


class CrashError(DeviceError):
    """The worker died. `cause` is the same for the same death, and the message says more."""

    def __init__(self, cause: str, last_words: str = "") -> None:
        super().__init__(f"{cause}, after printing '{last_words}'" if last_words else cause)
        self.cause = cause


class HangError(CrashError):
    pass


class Worker:
    """A DeviceError from a method is the driver's or the compiler's refusal."""

    def __init__(self, runner: str, device: str, scratch: Path) -> None:
        self._arguments = (runner, device, scratch)
        self._log = scratch / "output"
        self._child: subprocess.Popen[bytes] | None = None

    def connect(self) -> RunnerInfo:
        if self._child is None:
            self._connection, theirs = multiprocessing.Pipe()
            with theirs, self._log.open("ab") as log:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.worker", str(theirs.fileno())],
                    # NumPy's idle threads would only slow its start.
                    env=env.for_a_child((), {"OPENBLAS_NUM_THREADS": "1"}),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            try:
                self._about: RunnerInfo = self._prepare("the driver", "connect", *self._arguments)
            except DeviceError:
                self.stop()
                raise
        return self._about

    def build(self, build: Build) -> None:
        """Later launches run this."""
        self.connect()
        self._prepare("the compiler", "build", build)

    def launch(self, launch: Launch, seconds: float) -> list[bytes]:
        """The buffers afterwards."""
        buffers: list[bytes] = self._ask(seconds, "launch", launch)
        return buffers

    def stop(self) -> None:
        if child := self._child:
            self._child = None
            with child, self._connection, contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

    def _prepare(self, who: str, action: str, *arguments: object) -> Any:
        try:
            return self._ask(_COMPILE_SECONDS, action, *arguments)
        except CrashError as error:
            raise DeviceError(f"{who} {error}") from error

    def _ask(self, seconds: float, action: str, *arguments: object) -> Any:
        child = self._child
        assert child is not None
        os.truncate(self._log, 0)
        try:
            self._connection.send((action, arguments))
            if not self._connection.poll(seconds):
                self.stop()
                raise HangError(f"does not end within {seconds:g} s")
            result, refusal = self._connection.recv()
        except (EOFError, OSError):
            self.stop()
            raise CrashError(_death(child.returncode), self._last_words()) from None
        if refusal is not None:
            raise DeviceError(refusal)
        return result

    def _last_words(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _LAST_WORDS))
            return printable(log.read().decode(errors="replace").strip().rpartition("\n")[2])


def _death(status: int) -> str:
    if status >= 0:
        return f"ends the process with status {status}"
    return f"crashes ({signal.strsignal(-status)})"
