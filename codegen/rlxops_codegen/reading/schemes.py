"""A family's numbering schemes: each is a bijection onto 0..N-1, unless it is partial."""

import itertools
import keyword
from collections.abc import Iterable, Iterator

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.model import Kind, Scheme, Slot
from rlxops_codegen.reading.shapes import Fields

# What every generated enum has already, or uses in its body.
_ENUM_ATTRIBUTES = ("name", "value", "mro", "property", "int")
_LISTED_GAPS = 8
_DECLARED_HERE = "the scheme is declared here, where 'reserved' or 'partial' would allow a gap"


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
        if attribute in taken or keyword.iskeyword(attribute):
            report.error(fields.at("attribute"), f"the attribute '{attribute}' is taken")
        slots = _slots(name, holders, fields, report)
        summary, partial = fields.get("summary", ""), fields.get("partial", False)
        reserved = spans(numbers_in(fields.get("reserved", ())))
        schemes.append(Scheme(name, summary, attribute, slots, fields.location, partial, reserved))
    return tuple(schemes)


def numbers_in(given: Iterable[range]) -> set[int]:
    numbers: set[int] = set()
    end = 0
    # Each number once, however many ranges overlap.
    for span in sorted(given, key=lambda span: span.start):
        numbers.update(range(max(span.start, end), span.stop))
        end = max(end, span.stop)
    return numbers


def spans(numbers: set[int]) -> tuple[range, ...]:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return tuple(range(first, last + 1) for first, last in zip(firsts, lasts, strict=True))


def read_calls(document: Fields, kind: Kind | None, report: Report) -> dict[str, str]:
    declared = document.section("schemes")
    calls: dict[str, str] = {}
    for name, fields in declared.items():
        for call, place in fields.located("calls"):
            if kind is None:
                report.error(place, "'calls' needs the family's 'kind'")
            elif call not in kind.calls:
                hint = suggestion(call, kind.calls, or_list=True)
                report.error(place, f"a {kind.value} family has no call '{call}'{hint}")
            elif calls.setdefault(call, name) != name:
                report.error(place, f"'{call}' is already numbered by '{calls[call]}'")
    first = next(iter(declared), "")
    return {call: calls.get(call, first) for call in (kind.calls if kind else ())}


def _id_holders(document: Fields, report: Report) -> Iterator[tuple[str, Fields, bool]]:
    """Each op with its ids and whether it is retired."""
    ops = document.section("ops")
    for name, fields in ops.items():
        yield name, fields.section("ids"), False
    for name, ids in document.section("retired").items():
        # An op may leave a partial scheme and stay in the others.
        if name in ops and (not ids or ids.keys() & ops[name].section("ids").keys()):
            report.error(
                ids.location,
                f"'{name}' is both retired and in use",
                (ops.key_at(name), "it is in use here"),
            )
        else:
            yield name, ids, True


def _slots(
    scheme: str, holders: list[tuple[str, Fields, bool]], fields: Fields, report: Report
) -> tuple[Slot, ...]:
    given = [
        Slot(op, ids[scheme], retired, ids.at(scheme))
        for op, ids, retired in holders
        if scheme in ids
    ]
    used, reserved = {slot.id for slot in given}, numbers_in(fields.get("reserved", ()))
    taken = used | reserved
    free = (number for number in itertools.count() if number not in taken)
    slots: dict[int, Slot] = {}
    for slot in given:
        first = slots.setdefault(slot.id, slot)
        if first is not slot:
            message = f"{scheme} id {slot.id} is given to both '{first.op}' and '{slot.op}'"
            note = f"'{first.op}' has it here; the free id is {next(free)}"
            report.error(slot.location, message, (first.location, note))
        elif slot.id in reserved:
            message = f"{scheme} id {slot.id} is reserved, so '{slot.op}' cannot have it"
            note = f"it is reserved here; the free id is {next(free)}"
            report.error(slot.location, message, (fields.at("reserved"), note))
    ordered = tuple(slots[number] for number in sorted(slots))
    # A refused key is reported already, and may be what would explain a gap.
    if fields.get("partial") or {"partial", "reserved"} & (set(fields.written()) - fields.keys()):
        return ordered
    for op, ids, retired in holders:
        if not retired and ids.is_written and scheme not in ids.written():
            message = f"'{op}' has no id in scheme {scheme}; the free id is {next(free)}"
            report.error(ids.location, message)
    # An op with a repeated or missing id explains one gap, but not more.
    wanted = sum(scheme in ids or not retired for _, ids, retired in holders)
    explained = wanted - len(used - reserved)
    gaps = sorted(set(range(max(used, default=0))) - taken)
    if len(gaps) > explained:
        listed = ", ".join(map(str, gaps[:_LISTED_GAPS])) + ", ..." * (len(gaps) > _LISTED_GAPS)
        last = slots[max(used)]
        message = (
            f"scheme {scheme} has a gap: '{last.op}' has id {last.id}, but no op has {listed}; "
            "an op that is gone keeps its ids under 'retired'"
        )
        report.error(last.location, message, (fields.location, _DECLARED_HERE))
    return ordered
