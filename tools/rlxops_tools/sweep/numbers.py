"""Reads a metric's number from a match, and refuses one that is only part of what was printed."""

import math
import re

import regex

# Between groups of digits: an apostrophe, an underscore, a space or another script's comma.
_GROUPING = "'\u2019_ \u00a0\u2009\u202f\u066c\uff0c"
_MINUS = "\u2212"
_SIGN = f"[-+{_MINUS}]"
_MARK = f"[.,{_GROUPING}]"
# A number as some country or language writes it, or a time such as 1:05 or 1m05.
_ANY_NUMBER = re.compile(
    rf"{_SIGN}?(\d{{1,3}}({_MARK}\d{{2,3}})*{_MARK}\d{{3}}|\d*)([.,]\d*)?([eE]{_SIGN}?\d+)?"
    r"|\d+(:\d\d|[dhm]\d+)(\.\d*)?|0[xX][0-9a-fA-F]+"
)
# What may go on with a number on each side. A hyphen after a word, or in a row of them, is no sign.
_TAIL = re.compile(rf"(?P<mark>{_MARK}|[:dhm])?\d+|\.?[eE]{_SIGN}?\d+|[xX][0-9a-fA-F]+")
_HEAD = re.compile(
    rf"(\d+(?P<mark>{_MARK}|[:dhm])?|\d+\.?[eE]{_SIGN}?|0[xX]|(?<![\w.])\.|(?<![\w-])[-{_MINUS}])\Z"
)
_MULTIPLE = re.compile(r"[kKMG](?![A-Za-z])")
_THOUSANDS = re.compile(rf"[-+]?[1-9]\d{{0,2}}([,{_GROUPING}]\d{{3}})+(\.\d*)?")
# How far a number is looked at, on each side of the group.
CONTEXT = 40


class NotANumberError(ValueError):
    """Its message goes on from the metric's name."""


def read(match: "regex.Match[str]") -> float:
    """Of the first group, or else of the whole match."""
    group = min(1, match.re.groups)
    if not (text := (match[group] or "").strip()):
        raise NotANumberError("is empty")
    start = match.start(group) + match[group].index(text)
    # The punctuation of a sentence.
    if text[-1] in ".,;" and text[-2:-1].isdigit():
        text = text[:-1]
    plain = text.replace(_MINUS, "-")
    try:
        value = float(
            re.sub(f"[,{_GROUPING}]", "", plain) if _THOUSANDS.fullmatch(plain) else plain
        )
    except ValueError:
        raise NotANumberError(f"is {text[:CONTEXT]!r}, which is no number") from None
    if not math.isfinite(value):
        raise NotANumberError(f"is {text[:CONTEXT]!r}, which is not finite")
    if whole := _longer_number(match, start, start + len(text)):
        raise NotANumberError(
            f"is cut: its pattern takes {text!r} out of {whole!r}; make the group take all of it"
        )
    return value


def _longer_number(match: "regex.Match[str]", start: int, end: int) -> str | None:
    line, text = match.string, match.string[start:end]

    def parts_two_fields(mark: str | None, beyond: int) -> bool:
        """As in `(\\d+),\\d+`, where the pattern itself spells out the mark and what is beyond."""
        if not mark or mark == "." or not match.start() <= beyond < match.end():
            return False
        return mark == " " or mark in match.re.pattern

    if (
        (tail := _TAIL.match(line, end, end + CONTEXT))
        and _ANY_NUMBER.fullmatch(text + tail[0])
        and not parts_two_fields(tail["mark"], end + 1)
    ):
        return text + tail[0]
    if (
        (head := _HEAD.search(line, max(0, start - CONTEXT), start))
        and _ANY_NUMBER.fullmatch(head[0] + text)
        and not parts_two_fields(head["mark"], start - 2)
        # The digits that end a name, as in `p99 120`, start no number.
        and not (head["mark"] and line[head.start() - 1 : head.start()].isalpha())
    ):
        return head[0] + text
    if end == match.end() and (multiple := _MULTIPLE.match(line, end)):
        return text + multiple[0]
    return None
