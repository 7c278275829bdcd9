"""A small set of rows in which every two choices that can meet do meet."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

# A factor with one of its levels. None is the level of a variable that is left unset.
Choice: TypeAlias = tuple[str, str | None]
# The levels that each factor can have together. An axis has one.
Setting: TypeAlias = Mapping[str, Sequence[str | None]]
Row: TypeAlias = dict[str, str | None]

# Greedy choices differ by where they start, so this many settings compete for each row.
_CANDIDATES = 8


class _Pairs:
    """Sets of pairs are integers, with a bit for each. A choice also pairs with itself."""

    def __init__(self) -> None:
        self.pairs: list[tuple[Choice, Choice]] = []
        self._bits: dict[tuple[Choice, Choice], int] = {}

    def bit(self, a: Choice, b: Choice) -> int:
        if (a, b) not in self._bits:
            self._bits[a, b] = self._bits[b, a] = len(self.pairs)
            self.pairs.append((a, b))
        return self._bits[a, b]

    def within(self, setting: Setting) -> int:
        choices = [(factor, level) for factor, levels in setting.items() for level in levels]
        pairs = itertools.combinations_with_replacement(choices, 2)
        return sum(1 << self.bit(a, b) for a, b in pairs if a == b or a[0] != b[0])


def cover(settings: Sequence[Setting]) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its setting. The same settings always give the same rows."""
    pairs = _Pairs()
    reach = [pairs.within(setting) for setting in settings]
    missing, used = (1 << len(pairs.pairs)) - 1, set[int]()

    def gain(row: Row) -> int:
        return missing & pairs.within({factor: [level] for factor, level in row.items()})

    while missing:
        # A setting that is used again needs no further baseline.
        ranked = sorted(
            (number for number in range(len(settings)) if reach[number] & missing),
            key=lambda number: (-(reach[number] & missing).bit_count(), number not in used),
        )
        rows = [(n, _row(settings[n], reach[n] & missing, pairs)) for n in ranked[:_CANDIDATES]]
        number, row = max(rows, key=lambda each: gain(each[1]).bit_count())
        missing &= ~gain(row)
        used.add(number)
        yield number, row


def _row(setting: Setting, wanted: int, pairs: _Pairs) -> Row:
    row: Row = {factor: levels[0] for factor, levels in setting.items() if len(levels) == 1}
    # Starts from a wanted pair, so that each row covers at least one.
    row |= dict(pairs.pairs[wanted.bit_length() - 1])

    def worth(choice: Choice) -> int:
        return sum(wanted >> pairs.bit(choice, other) & 1 for other in row.items())

    for factor, levels in setting.items():
        if factor not in row:
            row[factor] = max(((factor, level) for level in levels), key=worth)[1]
    return row
