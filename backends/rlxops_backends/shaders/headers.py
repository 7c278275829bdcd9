"""The part of a generated header that one kernel needs.

Drivers inline every case of a switch before they find that the opcode is a constant, which
takes many times longer than compiling the one that is used.
"""

import functools
import re
from importlib import resources

from rlxops_backends.kernels.user_spec import Headers
from rlxops_generated.languages import LANGUAGES, PREFIX

_CASE = re.compile(r"^ +case (\w+):.*\n", re.MULTILINE)


@functools.cache
def text(language: str) -> str:
    path = resources.files("rlxops_generated") / LANGUAGES[language].header
    return path.read_text("utf-8")


class _Header:
    """Blank lines part its paragraphs. One that holds functions is kept only if one is called."""

    def __init__(self, language: str, own: Headers | None) -> None:
        whole, prefix = (own.texts[language], own.prefix) if own else (text(language), PREFIX)
        function = re.compile(rf"^\w[\w ]* ({prefix}_\w+)\(.*\{{$", re.MULTILINE)
        constant = rf"(?m)^(?:#define|const) ({prefix.upper()}_\w+)(?: =)? (\d+);?$"
        self.names_in = re.compile(rf"\b{prefix}_\w+").findall
        self.paragraphs = [paragraph + "\n" for paragraph in whole.split("\n\n")]
        self.ids = {name: int(number) for name, number in re.findall(constant, whole)}
        self.homes = {
            name: index
            for index, paragraph in enumerate(self.paragraphs)
            if f"{prefix}_prim_" not in "".join(names := function.findall(paragraph))
            for name in names
        }


_parsed = functools.cache(_Header)


def needed_by(
    code: str, language: str, opcodes: set[int] | None, own: Headers | None = None
) -> str:
    """With opcodes, each switch keeps only the cases that have those numbers."""
    if own and opcodes is None:
        # A host compiler is quick to pass over the rest, and so checks that too.
        return own.texts[language]
    header = _parsed(language, own)

    def case_if_chosen(case: re.Match[str]) -> str:
        return case[0] if opcodes is None or header.ids[case[1]] in opcodes else ""

    optional = set(header.homes.values())
    kept = {index: each for index, each in enumerate(header.paragraphs) if index not in optional}
    pending = header.names_in(code)
    while pending:
        index = header.homes.get(pending.pop())
        if index is not None and index not in kept:
            kept[index] = _CASE.sub(case_if_chosen, header.paragraphs[index])
            pending += header.names_in(kept[index])
    return "\n".join(kept[index] for index in sorted(kept))
