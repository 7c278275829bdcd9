"""What a family's ops mean, and what else a kernel may be computing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.model import Composite, Member, Numbering, Op, Spec
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.user_kernels.exam import Meaning
from rlxops_tools.verify.user_kernels.findings import KernelFinding
from rlxops_tools.verify.user_kernels.model import UserKernel


class Meanings:
    def __init__(self, spec: Spec, built_in: Spec) -> None:
        self._oracle, self._built_in = Oracle(spec), Oracle(built_in)

    def _built_in_ops(self, family: Numbering) -> dict[str, Op | Composite]:
        alike = (each for each in self._built_in.spec.numberings if each.kind is family.kind)
        members = (member for each in alike for member in each.members)
        return {op.name: op for op in members if isinstance(op, Op | Composite)}

    def of(self, family: Numbering, member: Member) -> Meaning | None:
        if isinstance(member, Op | Composite):
            return Meaning(member.name, member, self._oracle)
        op = self._built_in_ops(family).get(member.built_in or "")
        return Meaning(member.name, op, self._built_in) if op else None

    def others(self, family: Numbering, member: Member) -> list[Meaning]:
        """The family's own come first, so that their names win a tie."""
        own = filter(None, (self.of(family, each) for each in family.members if each is not member))
        if self._oracle.spec is self._built_in.spec:
            return list(own)
        taken = {each.built_in for each in family.members}
        ops = (op for name, op in self._built_in_ops(family).items() if name not in taken)
        return [*own, *(Meaning(f"the built-in {op.name}", op, self._built_in) for op in ops)]


def with_params(meaning: Meaning, params: Mapping[str, float]) -> Meaning:
    """With these as the op's defaults."""
    op = meaning.op
    if isinstance(op, Composite):
        values = tuple((name, type(value)(params.get(name, value))) for name, value in op.params)
        return meaning._replace(op=replace(op, params=values))
    values = tuple((name, params.get(name, value)) for name, value in op.function.params)
    return meaning._replace(op=replace(op, function=replace(op.function, params=values)))


def scheme_notes(
    kernel: UserKernel, checked: Sequence[str], findings: Sequence[KernelFinding]
) -> list[str]:
    """Names each other scheme in which the ids stand for what the kernel computes."""
    grave = {f.op: f for f in findings if f.rank.is_grave}
    members = {member.name: member for member in kernel.family.members}
    # By opcode. An op that is not handled, or like nothing known, speaks for no scheme.
    computed = {
        kernel.settings[name].opcode: grave[name].computes if name in grave else name
        for name in checked
    }
    swapped = {id for id in computed if computed[id] in members} & {
        f.opcode for f in grave.values()
    }
    notes = []
    for scheme in kernel.family.schemes if swapped else ():
        known = {id: members[name] for id, name in computed.items() if name in members}
        fitting = {id for id, member in known.items() if member.ids.get(scheme.name) == id}
        is_own = kernel.numbering == f"the scheme {scheme.name}"
        if not is_own and 2 * len(fitting & swapped) > len(swapped):
            whose = "its ids match" if fitting == known.keys() else "most of the wrong ids match"
            own = kernel.numbering.removeprefix("the scheme ")
            notes.append(f"{whose} the scheme {scheme.name}, and not {own}")
    return notes
