"""What a WGSL module declares. wgpu has no reflection, and does not check a block's layout."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rlxops_tools.verify.user_kernels.jobs import Role
from rlxops_tools.verify.user_kernels.runners.interfaces import (
    Constant,
    Declared,
    Interface,
    Member,
)
from rlxops_tools.verify.user_kernels.slots import round_up

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ATTRIBUTES = r"((?:@\w+\s*(?:\([^)]*\))?\s*)*)"
_VARIABLE = re.compile(rf"{_ATTRIBUTES}var\s*<\s*(uniform|storage)([^>]*)>\s*(\w+)\s*:([^;]+);")
_FUNCTION = re.compile(rf"{_ATTRIBUTES}\bfn\s+(\w+)")
_OVERRIDE = re.compile(r"\boverride\s+(\w+)\s*(?::\s*(\w+))?\s*(?:=([^;]+))?;")
_FIELD = re.compile(rf"{_ATTRIBUTES}(\w+)\s*:\s*(\w+\s*(?:<(?:[^<>]|<[^<>]*>)*>)?)")
_SHORT = {"f": "f32", "u": "u32", "i": "i32", "h": "f16"}
_MOST_ELEMENTS = 64


class _Layout(NamedTuple):
    members: list[Member]
    size: int
    alignment: int


def _attribute(attributes: str, name: str) -> int | None:
    found = re.search(rf"@{name}\s*\(\s*(\d+)", attributes)
    return int(found[1]) if found else None


class _Module:
    def __init__(self, text: str) -> None:
        self.text = _COMMENT.sub(" ", text)
        self._structs = dict(re.findall(r"\bstruct\s+(\w+)\s*\{([^}]*)\}", self.text))
        self._aliases = dict(re.findall(r"\balias\s+(\w+)\s*=([^;]+);", self.text))
        self.numbers = dict(re.findall(r"\bconst\s+(\w+)[^=;]*=\s*(\d+)[ui]?\s*;", self.text))

    def layout(self, name: str, type: str) -> _Layout:
        """An array with no length has no members, and a size of 0."""
        type = re.sub(r"\s|atomic<|(?<=atomic<.{3})>", "", self._aliases.get(type.strip(), type))
        if vector := re.fullmatch(r"vec(\d)(?:<(\w+)>|(\w))", type):
            count, (_, size, _) = int(vector[1]), self.layout("", vector[2] or _SHORT[vector[3]])
            scalar = self.layout("", vector[2] or _SHORT[vector[3]]).members[0].type
            members = [Member(f"{name}.{'xyzw'[i]}", scalar, i * size) for i in range(count)]
            return _Layout(members, count * size, size * (2 if count == 2 else 4))
        if array := re.fullmatch(r"array<(.+?)(?:,(\w+?)u?)?>", type):
            one, length = (
                self.layout(name, array[1]),
                str(self.numbers.get(array[2], array[2]) or 0),
            )
            count, step = int(length) if length.isdigit() else 1, round_up(one.size, one.alignment)
            places = range(min(count, _MOST_ELEMENTS))
            members = [m._replace(offset=m.offset + i * step) for i in places for m in one.members]
            return _Layout(members, count * step, one.alignment)
        if type not in self._structs:
            size = 2 if type == "f16" else 4
            return _Layout([Member(name, type if type in _SHORT.values() else "", 0)], size, size)
        members, end, widest = [], 0, 1
        for attributes, field, of_field in _FIELD.findall(self._structs[type]):
            one = self.layout(field, of_field)
            alignment = _attribute(attributes, "align") or one.alignment
            start, widest = round_up(end, alignment), max(widest, alignment)
            members += [each._replace(offset=start + each.offset) for each in one.members]
            end = start + (_attribute(attributes, "size") or one.size)
        return _Layout(members, round_up(end, widest), widest)

    def reached(self, entry: str) -> set[str]:
        """The words of the entry point, and of the functions that it calls."""
        starts = list(_FUNCTION.finditer(self.text))
        bodies = {each[2]: _block(self.text, each.end()) for each in starts}
        words, pending = set[str](), [entry]
        while pending:
            if (name := pending.pop()) not in words:
                words.add(name)
                pending += re.findall(r"(?<![\w.])\w+", bodies.get(name, ""))
        return words

    def resources(self, entry: str) -> Iterator[Declared]:
        words = self.reached(entry)
        for attributes, space, access, name, type in _VARIABLE.findall(self.text):
            set, binding = (_attribute(attributes, key) or 0 for key in ("group", "binding"))
            block = Declared(Role(space), name, set=set, binding=binding)
            members = tuple(self.layout(name, type).members)
            if name in words and members:
                yield block._replace(members=members)
            elif name in words:
                whole = self._structs.get(type.strip(), type)
                element = self.layout("", re.sub(r"(?s).*?array\s*<(.*)>.*", r"\1", whole)).members
                block = block._replace(role=Role.BUFFER, is_written="write" in access)
                yield block._replace(type=element[0].type if element else "", lanes=len(element))


def _block(text: str, start: int) -> str:
    depth = 0
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : brace.end()]
    return text[start:]


def entry_points(text: str) -> list[str]:
    return [
        name for marks, name in _FUNCTION.findall(_COMMENT.sub("", text)) if "@compute" in marks
    ]


def reflect(text: str, entry: str) -> Interface:
    module = _Module(text)
    constants = [
        Constant(name, name, type or "u32", default.strip().rstrip("uif"))
        for name, type, default in _OVERRIDE.findall(module.text)
    ]
    numbered = re.findall(r"@id\s*\(\s*(\d+)", module.text)
    constants += [Constant(id, "", "u32", "0") for id in numbered]
    marks = next((marks for marks, name in _FUNCTION.findall(module.text) if name == entry), "")
    written = re.findall(r"\w+", "".join(re.findall(r"@workgroup_size\s*\(([^)]*)", marks)))
    sizes = [module.numbers.get(word, word.rstrip("u")) for word in (*written, "1", "1")][:3]
    is_fixed = written and all(size.isdigit() for size in sizes)
    group = (int(sizes[0]), int(sizes[1]), int(sizes[2])) if is_fixed else None
    return Interface(tuple(module.resources(entry)), tuple(constants), group)
