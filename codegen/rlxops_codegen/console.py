"""Runs a command so that a closed pipe, a full disk or Ctrl-C ends it with no traceback."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from rlxops_codegen.files import WriteError

_READER_GONE, _BAD_INPUT, _INTERRUPTED = 1, 2, 130


class _OutputLost(BaseException):
    """Passes the commands' own handlers, as Ctrl-C does."""


class _Stream:
    """Remembers the first write that failed, and drops all text from then on."""

    def __init__(self, stream: TextIO | None, *, ends_the_command: bool) -> None:
        self._stream, self.ends_the_command = stream, ends_the_command
        self.failure: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            # A path, a diff or a swept program may give text that the terminal's encoding lacks.
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def write(self, text: str) -> int:
        if self._stream is None:
            self._fail(OSError(errno.EBADF, "it is closed"))
        else:
            self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if self._stream is not None:
            self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *text: str) -> None:
        try:
            if self.failure is None:
                action(*text)
        except OSError as error:
            # Python would try the buffer again at exit, and complain.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        self.failure = error
        if self.ends_the_command:
            raise _OutputLost


def outlast_the_reader() -> None:
    """For a command that has files to write: it goes on when its text can no longer be printed."""
    if isinstance(sys.stdout, _Stream):
        sys.stdout.ends_the_command = False


def guarded(command: Callable[[], int]) -> int:
    """The exit status."""
    out: Any = _Stream(sys.stdout, ends_the_command=True)
    err: Any = _Stream(sys.stderr, ends_the_command=False)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = command()
        except _OutputLost:
            status = 0
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except OSError as error:
            print(f"error: {explained(error)}", file=err)
            status = _BAD_INPUT
        except SystemExit as stop:
            # From argparse, whose help may be what cannot be printed.
            raise SystemExit(_flushed(out, err) or stop.code) from None
        return max(status, _flushed(out, err))


def explained(error: OSError) -> str:
    if isinstance(error, WriteError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def _flushed(out: _Stream, err: _Stream) -> int:
    """The exit status that what became of standard output calls for."""
    out.ends_the_command = False
    out.flush()
    status = 0
    if isinstance(out.failure, BrokenPipeError):
        # As with `head`, which needs no message.
        status = _READER_GONE
    elif out.failure:
        err.write(f"error: cannot write to standard output: {out.failure.strerror}\n")
        status = _BAD_INPUT
    err.flush()
    return status
