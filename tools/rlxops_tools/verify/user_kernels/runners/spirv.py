"""What a SPIR-V module declares. Vulkan checks none of it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rlxops_tools.verify.user_kernels.jobs import DTYPES, Role
from rlxops_tools.verify.user_kernels.runners.interfaces import (
    Constant,
    Declared,
    Interface,
    Member,
)

_HEADER_WORDS = 5
# Instructions.
_NAME, _MEMBER_NAME, _EXECUTION_MODE, _POINTER, _VARIABLE = 5, 6, 16, 32, 59
_BOOL, _INT, _FLOAT, _VECTOR, _ARRAY, _RUNTIME_ARRAY, _STRUCT = 20, 21, 22, 23, 28, 29, 30
_CONSTANT, _SPEC_TRUE, _SPEC_FALSE, _SPEC_NUMBER, _SPEC_COMPOSITE = 43, 48, 49, 50, 51
_DECORATE, _MEMBER_DECORATE = 71, 72
# Loads, stores, access chains and array lengths, each with the place of its pointer.
_USES = {61: 2, 62: 0, 65: 2, 66: 2, 68: 2}
# Decorations.
_SPEC_ID, _BUFFER_BLOCK, _STRIDE, _NON_WRITABLE, _BINDING, _SET, _OFFSET = 1, 3, 6, 24, 33, 34, 35
_LOCAL_SIZE = 17
_ROLES = {2: Role.UNIFORM, 9: Role.PUSH, 12: Role.STORAGE}
_MOST_ELEMENTS = 64


def _text(words: list[int]) -> str:
    return np.array(words, np.uint32).tobytes().partition(b"\0")[0].decode(errors="replace")


class _Module:
    def __init__(self, code: bytes) -> None:
        words, at = np.frombuffer(code, np.uint32).tolist(), _HEADER_WORDS
        self.found: dict[int, list[list[int]]] = defaultdict(list)
        while at < len(words):
            count, opcode = divmod(words[at], 1 << 16)
            self.found[opcode].append(words[at + 1 : at + count])
            at += count
        found = self.found
        self.decorations = {(each[0], each[1]): each[2:] for each in found[_DECORATE]}
        self.of_members = {tuple(each[:3]): each[3:] for each in found[_MEMBER_DECORATE]}
        self.types = {
            e[0]: (kind, *e[1:]) for kind in range(_BOOL, _STRUCT + 1) for e in found[kind]
        }
        self.names = {(each[0], -1): _text(each[1:]) for each in found[_NAME]}
        self.names |= {(each[0], each[1]): _text(each[2:]) for each in found[_MEMBER_NAME]}

    def scalar(self, type: int) -> str:
        kind, *rest = self.types[type]
        if kind in (_VECTOR, _ARRAY, _RUNTIME_ARRAY):
            return self.scalar(rest[0])
        if kind in (_INT, _FLOAT):
            return f"{'f' if kind == _FLOAT else 'ui'[rest[1]]}{rest[0]}"
        return "u32" if kind == _BOOL else ""

    def members(self, type: int, name: str, offset: int) -> Iterator[Member]:
        kind, *rest = self.types[type]
        if kind == _STRUCT:
            for index, member in enumerate(rest):
                start = offset + self.of_members.get((type, index, _OFFSET), [0])[0]
                yield from self.members(member, self.names.get((type, index), str(index)), start)
        elif kind == _VECTOR:
            step = int(self.scalar(type)[1:]) // 8
            for index in range(rest[1]):
                yield Member(f"{name}.{'xyzw'[index]}", self.scalar(type), offset + index * step)
        elif kind == _ARRAY:
            count = next((c[2] for c in self.found[_CONSTANT] if c[1] == rest[1]), 1)
            step = self.decorations.get((type, _STRIDE), [0])[0]
            for index in range(min(count, _MOST_ELEMENTS)):
                yield from self.members(rest[0], f"{name}[{index}]", offset + index * step)
        else:
            yield Member(name, self.scalar(type), offset)

    def resources(self) -> Iterator[Declared]:
        """Each block that the code uses."""
        used = {each[place] for opcode, place in _USES.items() for each in self.found[opcode]}
        pointees = {each[0]: each[2] for each in self.found[_POINTER]}
        for pointer, variable, storage, *_ in self.found[_VARIABLE]:
            if variable not in used or storage not in _ROLES:
                continue
            struct = pointees[pointer]
            role = Role.STORAGE if (struct, _BUFFER_BLOCK) in self.decorations else _ROLES[storage]
            set, binding = (self.decorations.get((variable, d), [0])[0] for d in (_SET, _BINDING))
            name = self.names.get((variable, -1)) or self.names.get((struct, 0), "")
            outer = self.names.get((struct, -1), "")
            block = Declared(role, name, set=set, binding=binding, block=outer)
            kind, element, *_ = (*self.types[self.types[struct][1]], 0)
            if kind != _RUNTIME_ARRAY:
                yield block._replace(members=tuple(self.members(struct, name, 0)))
                continue
            is_read = (struct, 0, _NON_WRITABLE) in self.of_members
            is_written = not is_read and (variable, _NON_WRITABLE) not in self.decorations
            lanes = self.types[element][2] if self.types[element][0] == _VECTOR else 1
            type = self.scalar(element)
            yield block._replace(role=Role.BUFFER, type=type, is_written=is_written, lanes=lanes)

    def constants(self) -> Iterator[Constant]:
        for kind in (_SPEC_TRUE, _SPEC_FALSE, _SPEC_NUMBER):
            for type, id, *words in self.found[kind]:
                if key := self.decorations.get((id, _SPEC_ID)):
                    bits, scalar = np.array(words or [kind == _SPEC_TRUE], "u4"), self.scalar(type)
                    value = str(bits.view(DTYPES.get(scalar, "u4"))[0])
                    yield Constant(str(key[0]), self.names.get((id, -1), ""), scalar, value)


def reflect(code: bytes) -> Interface:
    module, group = _Module(code), None
    for _, mode, *sizes in module.found[_EXECUTION_MODE]:
        # Otherwise a specialization constant may replace the declared size.
        if mode == _LOCAL_SIZE and not module.found[_SPEC_COMPOSITE]:
            group = (sizes[0], sizes[1], sizes[2])
    declared = sorted(module.resources(), key=lambda each: (each.set, each.binding))
    return Interface(tuple(declared), tuple(module.constants()), group)
