"""A user's patterns. They are written for `re`, and run by `regex`, which has a time limit."""

import re
from collections.abc import Callable

import regex

# For one pattern on one line. A sweep cannot be stopped within a match, so this is short.
MOST_SECONDS = 2.0

# `regex` reads `{e}` as a fuzzy match where `re` reads text. Escapes and counts stay as they are.
_BRACE = re.compile(r"(\\N\{[^{}]*\}|\\.|\{(?:[0-9]+|[0-9]*,[0-9]*)\})|\{", re.DOTALL)


class SlowPatternError(Exception):
    pass


class Pattern:
    def __init__(self, text: str, seconds_left: Callable[[], float]) -> None:
        self._text, self._seconds_left = text, seconds_left
        self._compiled = regex.compile(_BRACE.sub(lambda m: m[1] or r"\{", text), regex.VERSION0)

    def last_in(self, line: str) -> "regex.Match[str] | None":
        last = None
        try:
            for match in self._compiled.finditer(line, timeout=self._limit(line)):
                last = match
        except (TimeoutError, MemoryError):
            raise self._too_slow(line) from None
        return last

    def removed_from(self, line: str) -> str:
        try:
            return self._compiled.sub("", line, timeout=self._limit(line))
        except (TimeoutError, MemoryError):
            raise self._too_slow(line) from None

    def _limit(self, line: str) -> float:
        if (seconds := self._seconds_left()) <= 0:
            raise self._too_slow(line)
        return min(seconds, MOST_SECONDS)

    def _too_slow(self, line: str) -> SlowPatternError:
        return SlowPatternError(
            f"the pattern {self._text!r} timed out on a line of {len(line):,} characters; "
            "start it with fixed text"
        )
