"""A small set of rows in which every two choices that can meet do meet."""

import functools
import heapq
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

# A factor with one of its levels. None is the level of a variable that is left unset.
Choice: TypeAlias = tuple[str, str | None]
# The levels that each factor can have together. An axis has one.
Setting: TypeAlias = Mapping[str, Sequence[str | None]]
Row: TypeAlias = dict[str, str | None]

# Greedy choices differ by where they start, so this many settings compete for each row.
_CANDIDATES = 8


class _Pairs:
    """A set of pairs is a square of bits in one integer, with a line for each choice.

    A choice also pairs with itself, so that one with no partner is covered too.
    """

    def __init__(self, settings: Sequence[Setting]) -> None:
        self.choices = list(
            dict.fromkeys((f, level) for each in settings for f in each for level in each[f])
        )
        self._numbers = {choice: number for number, choice in enumerate(self.choices)}

    def line(self, choices: Iterable[Choice]) -> int:
        return sum(1 << self._numbers[choice] for choice in choices)

    def start(self, choice: Choice) -> int:
        return self._numbers[choice] * len(self.choices)

    def within(self, setting: Setting) -> int:
        lines = {f: self.line((f, level) for level in levels) for f, levels in setting.items()}
        every, pairs = sum(lines.values()), 0
        for factor, levels in setting.items():
            for choice in ((factor, level) for level in levels):
                pairs |= (every - lines[factor] + self.line([choice])) << self.start(choice)
        return pairs


def cover(settings: Sequence[Setting]) -> Iterator[tuple[int, Row]]:
    """Each row with the number of its setting. The same settings always give the same rows."""
    pairs = _Pairs(settings)
    reach = [pairs.within(setting) for setting in settings]
    missing, used = functools.reduce(operator.or_, reach, 0), set[int]()

    def gain(row: Row) -> int:
        return missing & pairs.within({factor: [level] for factor, level in row.items()})

    def rank(number: int) -> tuple[int, bool, int]:
        # A setting that is used again needs no further baseline.
        return -(reach[number] & missing).bit_count(), number not in used, number

    # A rank only gets worse while it waits, so one that is still right is the best.
    waiting = sorted(map(rank, range(len(settings))))
    while missing:
        best: list[int] = []
        while waiting and len(best) < _CANDIDATES:
            before = heapq.heappop(waiting)
            if (now := rank(before[-1]))[0] and now == before:
                best.append(now[-1])
            elif now[0]:
                heapq.heappush(waiting, now)
        rows = [(n, _row(settings[n], reach[n] & missing, pairs)) for n in best]
        number, row = max(rows, key=lambda each: gain(each[1]).bit_count())
        missing &= ~gain(row)
        used.add(number)
        for each in best:
            heapq.heappush(waiting, rank(each))
        yield number, row


def _row(setting: Setting, wanted: int, pairs: _Pairs) -> Row:
    row: Row = {factor: levels[0] for factor, levels in setting.items() if len(levels) == 1}
    # Starts from a wanted pair, so that each row covers at least one.
    row |= dict(pairs.choices[n] for n in divmod(wanted.bit_length() - 1, len(pairs.choices)))
    chosen = pairs.line(row.items())

    def worth(choice: Choice) -> int:
        return (wanted >> pairs.start(choice) & chosen).bit_count()

    for factor, levels in setting.items():
        if factor not in row:
            choice = max(((factor, level) for level in levels), key=worth)
            row[factor], chosen = choice[1], chosen | pairs.line([choice])
    return row
