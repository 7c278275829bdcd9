"""Reads a command's output as it comes. All of it is searched, but only its ends are kept."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence

import regex

from rlxops_tools.sweep import likeness, numbers
from rlxops_tools.sweep.patterns import Pattern

KEPT_BYTES = 8 * 1024
# Patterns see a longer line in pieces.
LONGEST_LINE = 1 << 20
# A metric also sees this much of the piece before, so that no number is cut where two meet.
_LEAD = 4096


class Watcher:
    """For one stream. `metrics` and `ignore` are regular expressions.

    Its methods raise a SlowPatternError if a match is slow, or once no seconds are left.
    """

    def __init__(
        self,
        expect: Sequence[str],
        metrics: Mapping[str, str],
        ignore: Sequence[str],
        seconds_left: Callable[[], float] = lambda: math.inf,
        keeps_numbers: bool = False,
    ) -> None:
        self._keeps_numbers, self.numbers = keeps_numbers, list[str]()
        self._wanted = {text: text.encode(errors="surrogateescape") for text in expect}
        self._patterns = {name: Pattern(text, seconds_left) for name, text in metrics.items()}
        self._ignored = [Pattern(text, seconds_left) for text in ignore]
        self._lead = ""
        self._overlap = max(map(len, self._wanted.values()), default=0)
        self._head = self._tail = self._recent = self._line = b""
        self._size, self._hash = 0, hashlib.sha256()
        self.found: set[str] = set()
        self._last_matches: dict[str, regex.Match[str]] = {}

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        window = self._recent + data
        self.found |= {text for text, wanted in self._wanted.items() if wanted in window}
        self._recent = window[max(0, len(window) - self._overlap) :]
        if not (self._patterns or self._ignored or self._keeps_numbers):
            self._hash.update(data)
            return
        # A progress bar ends its lines with CR. The last one waits, since it may start a CRLF.
        lines = (self._line + data).splitlines(keepends=True)
        self._line = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        for line in lines:
            self._take(line)
        while len(self._line) > LONGEST_LINE + len(b"\r\n"):
            self._take(self._line[:LONGEST_LINE], is_whole=False)
            self._line = self._line[LONGEST_LINE:]

    def _take(self, ended: bytes, is_whole: bool = True) -> None:
        line = ended.rstrip(b"\r\n")
        ending = ended[len(line) :]
        for start in range(0, len(line), LONGEST_LINE):
            rest = line[start : start + LONGEST_LINE].decode(errors="surrogateescape")
            is_last = is_whole and start + LONGEST_LINE >= len(line)
            metrics = self._patterns.values() if self._find_metrics(rest, is_last) else ()
            for pattern in (*metrics, *self._ignored):
                rest = pattern.removed_from(rest)
            if self._keeps_numbers and len(self.numbers) <= likeness.MOST_NUMBERS:
                rest, found = likeness.parted(rest)
                self.numbers += found
            self._hash.update(rest.encode(errors="surrogateescape"))
            # A line that is ignored whole may as well be absent.
            ending = ending if rest else b""
        self._hash.update(ending)

    def _find_metrics(self, piece: str, is_last: bool) -> bool:
        """Whether a metric's pattern may match in the piece alone."""
        text, may_match = self._lead + piece, bool(self._lead)
        for name, pattern in self._patterns.items():
            if not (match := pattern.last_in(text)):
                continue
            may_match = True
            # One that ends earlier was seen with the piece before. At the end, `$` would be fooled.
            is_new = match.end() >= len(self._lead) - numbers.CONTEXT
            if is_new and (is_last or match.end() < len(text)):
                self._last_matches[name] = match
        self._lead = "" if is_last else text[-_LEAD:]
        return may_match

    @property
    def metrics(self) -> dict[str, float | str]:
        """From each one's last match: its number, or why that is none."""
        found: dict[str, float | str] = {}
        for name, match in self._last_matches.items():
            try:
                found[name] = numbers.read(match)
            except numbers.NotANumberError as error:
                found[name] = str(error)
        return found

    def end(self) -> str:
        """A digest of the output, less what the patterns match."""
        self._take(self._line)
        self._line = b""
        return self._hash.hexdigest()

    @property
    def text(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes are left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="backslashreplace")
