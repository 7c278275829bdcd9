"""Holds what a SPIR-V module declares against the kernel file, since Vulkan checks none of it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rlxops.errors import DeviceError
from rlxops_tools.verify.user_kernels.jobs import Build, Parameter, Role

_HEADER_WORDS = 5
# Instructions.
_MEMBER_NAME, _EXECUTION_MODE, _POINTER, _VARIABLE = 6, 16, 32, 59
_DECORATE, _MEMBER_DECORATE = 71, 72
# Loads, stores, access chains and array lengths, each with the place of its pointer.
_USES = {61: 2, 62: 0, 65: 2, 66: 2, 68: 2}
# Decorations.
_SPEC_ID, _BUFFER_BLOCK, _BINDING, _SET, _OFFSET = 1, 3, 33, 34, 35
_LOCAL_SIZE = 17
_ROLES = {2: Role.UNIFORM, 9: Role.PUSH, 12: Role.STORAGE}


class _Module:
    def __init__(self, code: bytes) -> None:
        words, at = np.frombuffer(code, np.uint32).tolist(), _HEADER_WORDS
        self.found: dict[int, list[list[int]]] = defaultdict(list)
        while at < len(words):
            count, opcode = divmod(words[at], 1 << 16)
            self.found[opcode].append(words[at + 1 : at + count])
            at += count
        self.decorations = {(each[0], each[1]): each[2:] for each in self.found[_DECORATE]}

    def resources(self) -> Iterator[tuple[Role, int, int, int]]:
        """The role, set, binding and struct of each block that the code uses."""
        used = {each[place] for opcode, place in _USES.items() for each in self.found[opcode]}
        pointees = {each[0]: each[2] for each in self.found[_POINTER]}
        for pointer, variable, storage, *_ in self.found[_VARIABLE]:
            if variable in used and storage in _ROLES:
                struct = pointees[pointer]
                is_buffer = (struct, _BUFFER_BLOCK) in self.decorations
                set, binding = (self.decorations.get((variable, d), [0]) for d in (_SET, _BINDING))
                yield Role.STORAGE if is_buffer else _ROLES[storage], set[0], binding[0], struct

    def members(self, struct: int) -> Iterator[tuple[str, int]]:
        """Each one's name and offset."""
        names = {
            each[1]: np.array(each[2:], np.uint32).tobytes().partition(b"\0")[0].decode()
            for each in self.found[_MEMBER_NAME]
            if each[0] == struct
        }
        for owner, index, decoration, *value in self.found[_MEMBER_DECORATE]:
            if (owner, decoration) == (struct, _OFFSET):
                yield names.get(index, str(index)), value[0]


def check(code: bytes, build: Build) -> None:
    module = _Module(code)
    for role, set, binding, struct in module.resources():
        what = "push constants" if role is Role.PUSH else f"binding {binding} of set {set}"
        listed = _listed(build, role, set, binding)
        if listed is None:
            raise DeviceError(f"the shader uses {what}, which the file does not give")
        if (role is Role.UNIFORM) != (listed.role is Role.UNIFORM):
            raise DeviceError(f"{what} is a {role.value} block; the file says {listed.role.value}")
        for name, offset in module.members(struct):
            if listed.offsets and offset not in listed.offsets:
                raise DeviceError(f"the file has no field for '{name}', at byte {offset} of {what}")
    ids = {str(value[0]) for (_, kind), value in module.decorations.items() if kind == _SPEC_ID}
    for name, *_ in build.constants:
        if name not in ids:
            raise DeviceError(f"the shader has no specialization constant {name}")
    for _, mode, *sizes in module.found[_EXECUTION_MODE]:
        # A specialization constant may replace the declared size.
        if mode == _LOCAL_SIZE and not ids and build.group not in (None, tuple(sizes)):
            raise DeviceError(
                f"the shader's work group is {sizes}, which is not the file's 'group'"
            )


def _listed(build: Build, role: Role, set: int, binding: int) -> Parameter | None:
    wanted = (role is Role.PUSH, set, binding)
    found = (p for p in build.parameters if (p.role is Role.PUSH, p.set, p.binding) == wanted)
    return next(found, None)
