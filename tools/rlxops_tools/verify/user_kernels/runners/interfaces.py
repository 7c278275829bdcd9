"""What a kernel's source declares, and whether the kernel file says the same."""

from typing import NamedTuple

from rlxops.errors import DeviceError
from rlxops_tools.verify.user_kernels.jobs import Build, Parameter, Role, Triple


class Member(NamedTuple):
    """One number. A vector or an array has one for each element."""

    name: str
    # As the kernel file names types, or "" for one that it lacks.
    type: str
    offset: int


class Declared(NamedTuple):
    role: Role
    name: str
    # Of a scalar, or of a buffer's elements.
    type: str = ""
    is_written: bool = False
    set: int = 0
    binding: int = 0
    members: tuple[Member, ...] = ()
    # Of a buffer: how many numbers one element has.
    lanes: int = 1
    # In SPIR-V, the name of the block around a buffer.
    block: str = ""


class Constant(NamedTuple):
    # As the kernel file gives it: its id, or its name.
    key: str
    name: str
    type: str
    # Its value as text, or "" if it has none.
    default: str


class Interface(NamedTuple):
    declared: tuple[Declared, ...]
    constants: tuple[Constant, ...] = ()
    # None where the source does not fix it.
    group: Triple | None = None

    def names(self) -> list[str]:
        members = [member.name for each in self.declared for member in each.members]
        return [*(d.name for d in self.declared), *(c.name for c in self.constants), *members]


def check(interface: Interface, build: Build) -> None:
    for each in interface.declared:
        is_push = each.role is Role.PUSH
        what = "push constants" if is_push else f"binding {each.binding} of set {each.set}"
        if (listed := _listed(build, each)) is None:
            raise DeviceError(f"the shader uses {what}, which the file does not give")
        if (each.role is Role.UNIFORM) != (listed.role is Role.UNIFORM):
            kind = "uniform" if each.role is Role.UNIFORM else "storage"
            raise DeviceError(f"{what} is a {kind} block; the file says {listed.role.value}")
        for name, _, offset in each.members if listed.offsets else ():
            if offset not in listed.offsets:
                raise DeviceError(
                    f"the file has no field for '{name}', at byte {offset} of {what}; add the "
                    f"fields that are missing, or skip padding with 'at: {offset}'"
                )
    for name, *_ in build.constants:
        if name not in {each.key for each in interface.constants}:
            raise DeviceError(f"the shader has no specialization constant {name}")
    if interface.group and build.group not in (None, interface.group):
        sizes = list(interface.group)
        raise DeviceError(f"the shader's work group is {sizes}, which is not the file's 'group'")


def _listed(build: Build, each: Declared) -> Parameter | None:
    wanted = (each.role is Role.PUSH, each.set, each.binding)
    found = (p for p in build.parameters if (p.role is Role.PUSH, p.set, p.binding) == wanted)
    return next(found, None)
