"""The part of a generated header that one kernel needs.

Drivers inline every case of a switch before they find that the opcode is a constant, which
takes many times longer than compiling the one that is used.
"""

import functools
import json
import re
from importlib import resources

from rlxops_backends.kernels.user_spec import Headers
from rlxops_generated.languages import LANGUAGES

_WORD = re.compile(r"\w+")


def _generated(path: str) -> str:
    return (resources.files("rlxops_generated") / path).read_text("utf-8")


def text(language: str) -> str:
    return _generated(LANGUAGES[language].header)


class _Header:
    """The text, cut where the generator's index says that each definition begins."""

    def __init__(self, language: str, own: Headers | None) -> None:
        if own:
            whole, index = own.texts[language], own.indexes[language]
        else:
            whole, index = text(language), json.loads(_generated(LANGUAGES[language].header_index))
        lines, end = whole.split("\n"), index["first_line"]
        self.opening, self.definitions = lines[:end], {}
        for entry in index["definitions"]:
            start, end = end, end + entry["lines"]
            self.definitions[entry["name"]] = entry, lines[start:end]
        self.closing = lines[end:]

    def definition(self, name: str, opcodes: set[int] | None) -> tuple[list[str], list[str]]:
        """Its lines, and the definitions that those use."""
        entry, lines = self.definitions[name]
        uses, dropped = list(entry.get("uses", ())), set()
        for offset, (opcode, callees) in enumerate(entry.get("cases", ())):
            if opcodes is None or opcode in opcodes:
                uses += callees
            else:
                dropped.add(entry["first_case"] + offset)
        return [line for number, line in enumerate(lines) if number not in dropped], uses


_header = functools.cache(_Header)


def needed_by(
    code: str, language: str, opcodes: set[int] | None, own: Headers | None = None
) -> str:
    """With opcodes, each switch keeps only the cases that have those numbers."""
    if own and opcodes is None:
        # A host compiler is quick to pass over the rest, and so checks that too.
        return own.texts[language]
    header = _header(language, own)
    kept: dict[str, list[str]] = {}
    pending = [word for word in _WORD.findall(code) if word in header.definitions]
    while pending:
        if (name := pending.pop()) not in kept:
            kept[name], uses = header.definition(name, opcodes)
            pending += uses
    middle = (line for name in header.definitions for line in kept.get(name, ()))
    return "\n".join([*header.opening, *middle, *header.closing, ""])
