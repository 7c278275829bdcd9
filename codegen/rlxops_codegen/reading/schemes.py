"""A family's numbering schemes: each must be a bijection onto 0..N-1."""

import itertools
from collections.abc import Iterator

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.model import Kind, Scheme, Slot
from rlxops_codegen.reading.reserved_words import languages_reserving
from rlxops_codegen.reading.shapes import Fields

# What every generated enum has already, or uses in its body.
_ENUM_ATTRIBUTES = ("name", "value", "mro", "property", "int")
_LISTED_GAPS = 8


def read_schemes(document: Fields, report: Report) -> tuple[Scheme, ...]:
    declared = document.section("schemes")
    if "schemes" in document and not declared.written():
        report.error(document.key_at("schemes"), "a family needs at least one scheme")
    holders = list(_id_holders(document, report))
    for _, ids, _ in holders:
        for name in ids.keys() - set(declared.written()) if declared else ():
            hint = suggestion(name, declared, or_list=True)
            report.error(ids.key_at(name), f"unknown scheme '{name}'{hint}")
    schemes: list[Scheme] = []
    for name, fields in declared.items():
        attribute = fields.get("attribute", f"opcode_{name}")
        taken = [*_ENUM_ATTRIBUTES, *(scheme.attribute for scheme in schemes)]
        if attribute in taken or "Python" in languages_reserving(attribute, bare=False):
            report.error(fields.at("attribute"), f"the attribute '{attribute}' is taken")
        slots = _slots(name, holders, fields.location, report)
        schemes.append(Scheme(name, fields.get("summary", ""), attribute, slots, fields.location))
    return tuple(schemes)


def read_calls(document: Fields, kind: Kind, report: Report) -> dict[str, str]:
    declared = document.section("schemes")
    calls: dict[str, str] = {}
    for name, fields in declared.items():
        for call, place in fields.located("calls"):
            if call not in kind.calls:
                hint = suggestion(call, kind.calls, or_list=True)
                report.error(place, f"a {kind.value} family has no call '{call}'{hint}")
            elif calls.setdefault(call, name) != name:
                report.error(place, f"'{call}' is already numbered by '{calls[call]}'")
    return {call: calls.get(call, next(iter(declared), "")) for call in kind.calls}


def _id_holders(document: Fields, report: Report) -> Iterator[tuple[str, Fields, bool]]:
    """Each op with its ids and whether it is retired."""
    ops = document.section("ops")
    for name, fields in ops.items():
        yield name, fields.section("ids"), False
    for name, ids in document.section("retired").items():
        if name in ops:
            report.error(
                ids.location,
                f"'{name}' is both retired and in use",
                (ops.key_at(name), "it is in use here"),
            )
        else:
            yield name, ids, True


def _slots(
    scheme: str, holders: list[tuple[str, Fields, bool]], place: Location, report: Report
) -> tuple[Slot, ...]:
    given = [
        Slot(op, ids[scheme], retired, ids.at(scheme))
        for op, ids, retired in holders
        if scheme in ids
    ]
    used = {slot.id for slot in given}
    free = (number for number in itertools.count() if number not in used)
    slots: dict[int, Slot] = {}
    for slot in given:
        first = slots.setdefault(slot.id, slot)
        if first is not slot:
            message = f"{scheme} id {slot.id} is given to both '{first.op}' and '{slot.op}'"
            note = f"'{first.op}' has it here; the free id is {next(free)}"
            report.error(slot.location, message, (first.location, note))
    is_complete = len(slots) == len(given)
    for op, ids, retired in holders:
        if scheme not in ids and not retired:
            is_complete = False
            if ids.is_written and scheme not in ids.written():
                message = f"'{op}' has no id in scheme {scheme}; the free id is {next(free)}"
                report.error(ids.location, message)
    # An op with a repeated or missing id explains one gap, but not more.
    explained = 0 if is_complete else len(holders) - len(slots)
    gaps = sorted(set(range(max(used, default=0))) - used)
    if len(gaps) > explained:
        listed = ", ".join(map(str, gaps[:_LISTED_GAPS])) + ", ..." * (len(gaps) > _LISTED_GAPS)
        last = slots[max(used)]
        message = (
            f"scheme {scheme} has a gap: '{last.op}' has id {last.id}, but no op has {listed}; "
            "an op that is gone keeps its ids under 'retired'"
        )
        report.error(last.location, message, (place, "the scheme is declared here"))
    return tuple(slots[number] for number in sorted(slots))
