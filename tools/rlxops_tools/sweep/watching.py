"""Reads a command's output as it comes. All of it is searched, but only its ends are kept."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence

KEPT_BYTES = 8 * 1024
# Patterns see a longer line in pieces.
LONGEST_LINE = 1 << 20


class Watcher:
    """For one stream. `metrics` and `ignore` are regular expressions."""

    def __init__(
        self, expect: Sequence[str], metrics: Mapping[str, str], ignore: Sequence[str]
    ) -> None:
        self._wanted = {text: text.encode(errors="surrogateescape") for text in expect}
        self._patterns = {name: re.compile(pattern) for name, pattern in metrics.items()}
        self._ignored = list(map(re.compile, ignore))
        self._overlap = max(map(len, self._wanted.values()), default=0)
        self._head = self._tail = self._recent = self._line = b""
        self._size, self._hash = 0, hashlib.sha256()
        self.found: set[str] = set()
        self.metrics: dict[str, float] = {}

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        window = self._recent + data
        self.found |= {text for text, wanted in self._wanted.items() if wanted in window}
        self._recent = window[max(0, len(window) - self._overlap) :]
        if not (self._patterns or self._ignored):
            self._hash.update(data)
            return
        *lines, self._line = (self._line + data).split(b"\n")
        for line in lines:
            self._take(line, b"\n")
        while len(self._line) > LONGEST_LINE:
            self._take(self._line[:LONGEST_LINE])
            self._line = self._line[LONGEST_LINE:]

    def _take(self, line: bytes, ending: bytes = b"") -> None:
        for start in range(0, len(line), LONGEST_LINE):
            text = rest = line[start : start + LONGEST_LINE].decode(errors="surrogateescape")
            for name, pattern in self._patterns.items():
                for match in pattern.finditer(text):
                    self._note(name, match[min(1, pattern.groups)] or "")
            for pattern in (*self._patterns.values(), *self._ignored):
                rest = pattern.sub("", rest)
            self._hash.update(rest.encode(errors="surrogateescape"))
            # A line that is ignored whole may as well be absent.
            ending = ending if rest else b""
        self._hash.update(ending)

    def _note(self, name: str, text: str) -> None:
        """The last match counts. If that is no finite number, the metric is missing."""
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        self.metrics.pop(name, None)
        if math.isfinite(value):
            self.metrics[name] = value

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
