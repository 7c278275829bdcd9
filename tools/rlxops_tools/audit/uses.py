"""What every language's scanner takes and gives."""

import enum
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rlxops.errors import ArgumentError
from rlxops_tools.hosts.syntax import HOLE

# The texts that an expression may have: several where it loops over a list.
Texts = tuple[str, ...]
UNKNOWN: Texts = (HOLE,)
# How many constants may lie between a use and its text. This also ends a cycle.
MAX_STEPS = 12
_MAX_TEXTS = 1000
_MAX_LENGTH = 1000
_EXPRESSION_WIDTH = 60


class AuditError(ArgumentError):
    """A path, a catalog or an option that an audit cannot use."""


class Access(enum.StrEnum):
    READ = "read"
    SET = "set"
    UNSET = "unset"


@dataclass(frozen=True)
class File:
    path: str
    text: str = field(repr=False, compare=False)

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True)
class Wrapper:
    """A project's own function that reads or sets the variable named by one of its arguments."""

    words: tuple[str, ...]
    argument: int = 0
    written: str = ""
    access: Access = Access.READ

    @classmethod
    def named(cls, text: str, access: Access) -> "Wrapper":
        """`text` fits the format of a wrapper in env.yaml."""
        path, place = re.fullmatch(r"(.*?)(?::(\d+))?", text).groups()  # type: ignore[union-attr]
        return cls(tuple(re.findall(r"\w+", path)), int(place or 1) - 1, text, access)

    def may_be_in(self, file: File) -> bool:
        return all(word in file.text for word in self.words)

    def matches(self, callee: Sequence[str]) -> bool:
        return tuple(callee[-len(self.words) :]) == self.words


@dataclass(frozen=True)
class Use:
    path: str
    line: int
    access: Access
    # None where it is computed at run time. `expression` then shows how.
    name: str | None
    expression: str = ""
    wrapper: Wrapper | None = None


@dataclass(frozen=True)
class Gap:
    """A file or folder that the audit could not look into."""

    path: str
    reason: str


def uses_of(
    texts: Texts, path: str, line: int, access: Access, source: str, wrapper: Wrapper | None = None
) -> Iterator[Use]:
    """A use for each name that an argument may have. `source` is the argument as written."""
    for name in dict.fromkeys(
        None if HOLE in text else text for text in _as_c_reads(texts) if text
    ):
        shown = "" if name else " ".join(source.split())
        if len(shown) > _EXPRESSION_WIDTH:
            shown = shown[: _EXPRESSION_WIDTH - 3] + "..."
        yield Use(path, line, access, name, shown, wrapper)


def _as_c_reads(texts: Texts) -> Iterator[str]:
    return (text.partition("\0")[0] for text in texts)


def joined(parts: Iterable[Texts]) -> Texts:
    """The texts of a concatenation."""
    texts: Texts = ("",)
    for part in parts:
        if len(texts) * len(part) > _MAX_TEXTS:
            return UNKNOWN
        wholes = (head + tail for head, tail in itertools.product(texts, part))
        texts = tuple(t if len(t) <= _MAX_LENGTH else t[:_MAX_LENGTH] + HOLE for t in wholes)
    return texts


def assigned_names(texts: Texts) -> Texts:
    """The names in texts of the form NAME=value."""
    return tuple(text.partition("=")[0] for text in texts)


def dollar_names(texts: Texts) -> Texts:
    """The names in templates that hold $NAME or ${NAME}."""
    return _expanded(r"\$\{?([A-Za-z_]\w*)", texts)


def percent_names(texts: Texts) -> Texts:
    """The names in templates that hold %NAME%."""
    return _expanded(r"%(\w+)%", texts)


def _expanded(pattern: str, texts: Texts) -> Texts:
    return tuple(found[1] or HOLE for t in texts for found in re.finditer(f"{pattern}|{HOLE}", t))
