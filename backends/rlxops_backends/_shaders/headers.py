"""The part of a generated header that one kernel needs.

Drivers inline every case of a switch before they find that the opcode is a constant, which
takes many times longer than compiling the one that is used.
"""

import functools
import re
from importlib import resources

from rlxops_generated.languages import LANGUAGES, PREFIX

_FUNCTION = re.compile(rf"^\w[\w ]* ({PREFIX}_\w+)\(.*\{{$", re.MULTILINE)
_NAME = re.compile(rf"\b{PREFIX}_\w+")
_CONSTANT = re.compile(rf"^(?:#define|const) ({PREFIX.upper()}_\w+)(?: =)? (\d+);?$", re.MULTILINE)
_CASE = re.compile(r"^ +case (\w+):.*\n", re.MULTILINE)


@functools.cache
def text(language: str) -> str:
    path = resources.files("rlxops_generated") / LANGUAGES[language].header
    return path.read_text("utf-8")


class _Header:
    """Blank lines part its paragraphs. One that holds functions is kept only if one is called."""

    def __init__(self, language: str) -> None:
        self.paragraphs = [paragraph + "\n" for paragraph in text(language).split("\n\n")]
        self.ids = {name: int(number) for name, number in _CONSTANT.findall(text(language))}
        self.homes = {
            name: index
            for index, paragraph in enumerate(self.paragraphs)
            if f"{PREFIX}_prim_" not in "".join(names := _FUNCTION.findall(paragraph))
            for name in names
        }


_parsed = functools.cache(_Header)


def needed_by(code: str, language: str, opcodes: set[int] | None) -> str:
    """With opcodes, each switch keeps only the cases that have those numbers."""
    header = _parsed(language)

    def case_if_chosen(case: re.Match[str]) -> str:
        return case[0] if opcodes is None or header.ids[case[1]] in opcodes else ""

    optional = set(header.homes.values())
    kept = {index: each for index, each in enumerate(header.paragraphs) if index not in optional}
    pending = _NAME.findall(code)
    while pending:
        index = header.homes.get(pending.pop())
        if index is not None and index not in kept:
            kept[index] = _CASE.sub(case_if_chosen, header.paragraphs[index])
            pending += _NAME.findall(kept[index])
    return "\n".join(kept[index] for index in sorted(kept))
