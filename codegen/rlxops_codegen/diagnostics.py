"""Faults in a spec, collected over a whole run and printed as a compiler would."""

from collections.abc import Iterable
from dataclasses import field

from rlxops_codegen.records import record

EXCERPT_WIDTH = 160


@record
class Source:
    path: str
    text: str = field(repr=False, compare=False)


@record
class Location:
    source: Source
    offset: int = 0

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + 1

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, with a caret under this place."""
        caret = self.column - 1
        line = self.source.text[self.offset - caret :].partition("\n")[0]
        skipped = max(0, caret - EXCERPT_WIDTH * 3 // 4)
        shown = printable(line[skipped : skipped + EXCERPT_WIDTH])
        return f"{self.line:>5} | {shown}\n      | {' ' * (caret - skipped)}^"


Note = tuple[Location, str]


@record
class Fault:
    location: Location
    message: str
    notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.location}: error: {printable(self.message)}", self.location.excerpt()]
        lines += [f"{place}: note: {printable(text)}" for place, text in self.notes]
        return "\n".join(lines)


class UsageError(Exception):
    """Bad input that has no place in a file, such as a missing folder."""


class SpecError(Exception):
    """Every fault of one run, in file order."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = sorted(faults, key=lambda f: (f.location.source.path, f.location.offset))
        super().__init__("\n".join(map(str, self.faults)))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.faults,)


class Report:
    def __init__(self) -> None:
        # A dict, since an aliased node is read once per use and must be reported once.
        self._faults: dict[Fault, None] = {}
        self.count = 0

    def error(self, location: Location, message: str, *notes: Note) -> None:
        self._faults[Fault(location, message, notes)] = None
        self.count += 1

    def raise_faults(self) -> None:
        if self._faults:
            raise SpecError(self._faults)


def printable(text: str) -> str:
    """Text that cannot steer a terminal, with every character still in its column."""
    return "".join(c if c.isprintable() else " " for c in text)


def suggestion(word: str, choices: Iterable[str], *, or_list: bool = False) -> str:
    """The end of a message about an unknown `word`."""
    import difflib  # Only errors need it, and it is slow to import.

    known = sorted(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"; did you mean '{by_lower_case[nearest[0]]}'?"
    return f"; expected one of: {', '.join(known)}" if or_list and known else ""
