"""Runs one cell's command, on this machine or on a cluster's worker."""

import contextlib
import os
import selectors
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from rlxops import env
from rlxops_codegen.matrix.model import Tolerance
from rlxops_tools.sweep import SweepError, likeness
from rlxops_tools.sweep.patterns import SlowPatternError
from rlxops_tools.sweep.watching import Watcher

_POLL_SECONDS = 0.05
# How long a command's children may go on writing after it has ended.
_GRACE_SECONDS = 1.0
# Is told a process group, and kills it once its input ends, as it does when this process dies.
_GUARD = 'read group || exit; read end; kill -s KILL -- "-$group"'


class StoppedError(Exception):
    """The sweep was interrupted, so this cell has no outcome."""


@dataclass(frozen=True)
class Job:
    words: tuple[str, ...]
    folder: str
    cleared: tuple[str, ...]
    env: dict[str, str]
    timeout: float
    expect: tuple[str, ...]
    metrics: dict[str, str]
    ignore: tuple[str, ...]
    depends_on: tuple[str, ...] | None
    # Whether the numbers of its output are kept apart from the text around them.
    keeps_numbers: bool = False

    def for_a_shell(self) -> str:
        unset = [word for name in self.cleared if name not in self.env for word in ("-u", name)]
        settings = [f"{name}={value}" for name, value in self.env.items()]
        # env would take a program whose path holds = for one more setting.
        passing = ["nice", "-n0"] if "=" in self.words[0] else []
        return shlex.join(["env", *unset, *settings, *passing, *self.words])


@dataclass(frozen=True)
class JobOutcome:
    # Negative for a signal, and None where there is a `trouble`.
    status: int | None
    # Why it has no exit status.
    trouble: str = ""
    seconds: float = 0.0
    stdout: str = ""
    stderr: str = ""
    # Of all its standard output, less what metrics and ignored patterns match.
    digest: str = ""
    missing: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    # For each metric whose last match is no sound number, what is wrong with it.
    unreadable: dict[str, str] = field(default_factory=dict)
    # With a tolerance: the numbers of its standard output, which the digest then leaves out.
    numbers: str = ""
    # With repeats: how far each metric scatters, and whether all runs printed the same.
    spreads: dict[str, float] = field(default_factory=dict)
    is_steady: bool = True

    def gap_to(self, expected: "JobOutcome", tolerance: Tolerance | None) -> str | None:
        """None for the same output. Else the first number that is off, or "" for other text."""
        if self.digest != expected.digest:
            return ""
        return likeness.first_gap(expected.numbers, self.numbers, tolerance)

    def with_readings(self, readings: Mapping[str, float | str]) -> "JobOutcome":
        """A reading is a metric's number, or why it has none."""
        return replace(
            self,
            metrics={name: each for name, each in readings.items() if not isinstance(each, str)},
            unreadable={name: each for name, each in readings.items() if isinstance(each, str)},
        )


def run(job: Job, is_stopped: Callable[[], bool]) -> JobOutcome:
    if is_stopped():
        raise StoppedError
    try:
        with _guard() as protect:
            return _run(job, is_stopped, protect)
    except OSError as error:
        # The machine is out of processes or files, which is no failure of the cell.
        raise SweepError(f"cannot run a cell: {error.strerror}; try fewer --jobs") from error


@contextlib.contextmanager
def _guard() -> Iterator[Callable[[int], object]]:
    """Gives a function that names a process group, which then does not outlive a kill -9."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        bufsize=0,
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        pipe = guard.stdin
        assert pipe
        try:
            yield lambda group: pipe.write(b"%d\n" % group)
        finally:
            guard.kill()


def _run(job: Job, is_stopped: Callable[[], bool], protect: Callable[[int], object]) -> JobOutcome:
    def seconds_left() -> float:
        if is_stopped():
            raise StoppedError
        return deadline + _GRACE_SECONDS - time.monotonic()

    watched = (job.expect, job.metrics, job.ignore, seconds_left)
    out, err = Watcher(*watched, job.keeps_numbers), Watcher(*watched)
    started = time.monotonic()
    deadline = started + job.timeout
    try:
        child = subprocess.Popen(
            job.words,
            cwd=job.folder,
            env=env.for_a_child(job.cleared, job.env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        if error.filename is None:
            raise
        return JobOutcome(None, f"cannot start {error.filename}: {error.strerror}")
    ended, digest, trouble = None, "", ""
    try:
        with child:
            try:
                protect(child.pid)
                ended = _watch(child, is_stopped, deadline, out, err)
            finally:
                # Also after a normal end, so that nothing of one cell disturbs the next.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
        digest, _ = out.end(), err.end()
    except SlowPatternError as error:
        trouble = str(error)
    if len(out.numbers) > likeness.MOST_NUMBERS:
        trouble = f"it prints over {likeness.MOST_NUMBERS:,} numbers, too many for a tolerance"
    if ended is None and not trouble:
        trouble = f"timed out after {job.timeout:g} s"
    return JobOutcome(
        status=None if trouble else child.returncode,
        trouble=trouble,
        seconds=(ended or time.monotonic()) - started,
        stdout=out.text,
        stderr=err.text,
        digest=digest,
        numbers="" if trouble else " ".join(out.numbers),
        missing=[text for text in job.expect if text and text not in out.found | err.found],
    ).with_readings(err.metrics | out.metrics)


def _watch(
    child: "subprocess.Popen[bytes]",
    is_stopped: Callable[[], bool],
    deadline: float,
    out: Watcher,
    err: Watcher,
) -> float | None:
    """When the command ended, or None if its time ran out."""
    assert child.stdout and child.stderr
    ended = None
    with selectors.DefaultSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, out)
        pipes.register(child.stderr, selectors.EVENT_READ, err)
        while True:
            if is_stopped():
                raise StoppedError
            for pipe, _ in pipes.select(_POLL_SECONDS) if pipes.get_map() else ():
                if data := os.read(pipe.fd, 1 << 20):
                    pipe.data.feed(data)
                else:
                    pipes.unregister(pipe.fileobj)
            if ended is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0 if pipes.get_map() else _POLL_SECONDS)
                    ended = time.monotonic()
                    deadline = ended + _GRACE_SECONDS
                    # Whatever it wrote last is read before the deadline is looked at.
                    continue
            if time.monotonic() > deadline or (ended and not pipes.get_map()):
                return ended
