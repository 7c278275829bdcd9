"""Says which op a failing opcode really computes."""

from collections.abc import Callable

from rlxops_codegen.model import Op
from rlxops_tools.verify.parity.cases import Case
from rlxops_tools.verify.parity.targets import Target

# Not all, since the other op is screened but not settled.
_ENOUGH_AGREEMENT = 0.98


def name_impostor(case: Case, target: Target, agreement: Callable[[Op], float]) -> list[str]:
    """`agreement` gives the share of the results that are right for an op."""
    shares = {op.name: agreement(op) for op in case.family.ops}
    best = max(shares.values())
    if best < _ENOUGH_AGREEMENT or shares[case.op.name] >= _ENOUGH_AGREEMENT:
        return []
    others = [op for op in case.family.ops if shares[op.name] == best]
    scheme = _scheme(case, target)
    hints = [hint for other in others for hint in _mixed_schemes(case, scheme, other)]
    # With a scheme of its own, a case takes the switch and the id from the one place.
    hints = [] if case.scheme else hints
    names = " or ".join(op.name for op in others)
    return [f"{subject(case, target)} but computes {names}", *hints[:1]]


def subject(case: Case, target: Target) -> str:
    return f"{case.call} opcode {case.op.ids[_scheme(case, target)]} should be {case.op.name}"


def _scheme(case: Case, target: Target) -> str:
    of_device = None if case.family.extends else target.schemes.get(case.call)
    return case.scheme or of_device or case.family.calls[case.call]


def _mixed_schemes(case: Case, declared: str, other: Op) -> list[str]:
    hints = []
    for name in (scheme.name for scheme in case.family.schemes if scheme.name != declared):
        for sent, read in ((name, declared), (declared, name)):
            if read in other.ids and case.op.ids.get(sent) == other.ids[read]:
                hints.append(
                    f"id {other.ids[read]} is {case.op.name} in the scheme {sent} and "
                    f"{other.name} in {read}; this call is declared to use {declared}"
                )
    return hints
