"""The patterns of .gitignore files. Git is not run, so that an unpacked archive is read alike.

`pathspec` lets a folder's pattern decide for the files below it, so `!*/` in a nested file brings
back files that git ignores. It also takes exponential time on a pattern with many stars.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_PIECE = re.compile(r"\\.|\[[!^]?+(?:\[:\w+:\]|\\.|.)(?:\[:\w+:\]|\\.|[^]])*+\]|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_NEVER = "(?!)"


@dataclass(frozen=True)
class IgnoreRule:
    # The folder of its file, with a final slash.
    base: str
    pattern: re.Pattern[str]
    is_anchored: bool
    is_negated: bool
    is_for_folders: bool


def parse_rules(text: str, folder: str) -> Iterator[IgnoreRule]:
    for line in text.removeprefix("\ufeff").split("\n"):
        pieces = list(_pieces(line.removesuffix("\r")))
        while pieces[-1:] == [" "]:
            pieces.pop()
        if not pieces or pieces[0] == "#":
            continue
        is_negated, is_for_folders = pieces[0] == "!", pieces[-1] == "/"
        pieces = pieces[is_negated : len(pieces) - is_for_folders]
        is_anchored = "/" in pieces
        pattern = re.compile(_path_pattern(pieces[pieces[:1] == ["/"] :]), re.DOTALL)
        yield IgnoreRule(folder.rstrip("/") + "/", pattern, is_anchored, is_negated, is_for_folders)


def is_ignored(rules: Sequence[IgnoreRule], path: str, is_folder: bool) -> bool:
    """The last rule that matches decides. `path` is absolute, and under every rule's base."""
    name = path.rpartition("/")[2]
    for rule in reversed(rules):
        subject = path[len(rule.base) :] if rule.is_anchored else name
        if (is_folder or not rule.is_for_folders) and rule.pattern.fullmatch(subject):
            return not rule.is_negated
    return False


def _pieces(line: str) -> Iterator[str]:
    for found in _PIECE.finditer(line):
        yield found[0]
        # Such a pattern matches nothing, and each further open bracket would cost a whole search.
        if found[0] == "[":
            return


def _split(pieces: list[str], separator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for piece in pieces:
        if piece == separator:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


def _path_pattern(pieces: list[str]) -> str:
    *folders, last = _split(pieces, "/")
    any_depth = [len(part) > 1 and set(part) == {"*"} for part in (*folders, last)]
    steps = [
        "**" if is_any else _name_pattern(part) + "/"
        for part, is_any in zip(folders, any_depth, strict=False)
    ]
    steps.append(".+" if any_depth[-1] else _name_pattern(last))
    return _joined(["".join(run) for run in _split(steps, "**")], "(?:[^/]+/)*")


def _name_pattern(pieces: list[str]) -> str:
    return _joined(["".join(map(_character, run)) for run in _split(pieces, "*")], "[^/]*")


def _joined(runs: list[str], star: str) -> str:
    first, *rest = runs
    # The first match of a middle run is as good as any, which keeps many stars from backtracking.
    middle = "".join(f"(?>{star}?{run})" for run in rest[:-1])
    return first + middle + (star + rest[-1] if rest else "")


def _character(piece: str) -> str:
    if piece in ("[", "\\"):
        return _NEVER  # Git takes a pattern with an open bracket or escape to match nothing.
    if not piece.startswith("["):
        return "[^/]" if piece == "?" else re.escape(piece[-1])
    is_negated = piece[1] in "!^"
    members = ""
    for name, low, high in _MEMBER.findall(piece[1 + is_negated : -1]):
        if name and name not in _CLASSES:
            return _NEVER
        members += _CLASSES[name] if name else f"{re.escape(low)}-{re.escape(max(low, high))}"
    return f"(?!/)[{'^' * is_negated}{members}]"
