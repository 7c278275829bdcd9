"""Reads which ops a kernel has, and the id that it gets for each."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.model import CompositeFamily, Member, Numbering, Spec
from rlxops_codegen.reading.shapes import Fields
from rlxops_tools.hosts import op_names, tables
from rlxops_tools.hosts.syntax import HostError


class Choice(NamedTuple):
    family: Numbering
    scheme: str
    # As a report says where the ids come from.
    origin: str
    members: tuple[Member, ...]
    ids: dict[str, int]
    notes: tuple[str, ...]


def calls_of(family: Numbering) -> tuple[str, ...]:
    if isinstance(family, CompositeFamily):
        return family.calls_of_ops
    return family.kind.calls if family.kind else ()


def read_choice(
    fields: Fields, spec: Spec, find_file: Callable[[Scalar], Path | None], report: Report
) -> Choice | None:
    entry = (fields["passes"][-1].over(fields) if "passes" in fields else fields).get("entry")
    listed = entry if isinstance(entry, Fields) else fields.get("ops")
    if isinstance(entry, Fields) and "ops" in fields:
        report.error(fields.at("ops"), "the ops are those that 'entry' lists, so leave this out")
    family = _family(fields, spec, list(listed or ()), report)
    scheme = family and _scheme(fields, family, report)
    if not (family and scheme):
        return None
    known = {member.name: member for member in family.members}
    ids = {name: member.ids[scheme] for name, member in known.items() if scheme in member.ids}
    origin, notes = f"the scheme {scheme}", list[str]()
    if "ids" in fields:
        if not (path := find_file(fields["ids"]["file"])):
            return None
        origin = f"{fields['ids']['table']} of {path.name}"
        try:
            ids = _host_ids(fields["ids"], path, family, notes, report)
        except HostError as error:
            report.error(fields["ids"].at("table"), str(error))
            return None
    places = dict(fields.located("ops"))
    for name in listed or ():
        place = entry.key_at(name) if isinstance(entry, Fields) else places.get(name)
        if name not in known:
            hint = suggestion(name, known, or_list=True)
            report.error(place or fields.at("ops"), f"{family.name} has no op '{name}'{hint}")
        elif name not in ids:
            report.error(place or fields.at("ops"), f"'{name}' has no id in {origin}")
    if not (names := list(dict.fromkeys(ids if listed is None else listed))):
        report.error(fields.at("entry" if isinstance(entry, Fields) else "ops"), "it has no ops")
    members = (known[name] for name in sorted(filter(ids.__contains__, names), key=ids.__getitem__))
    return Choice(family, scheme, origin, tuple(members), ids, tuple(notes * (listed is None)))


def _family(fields: Fields, spec: Spec, ops: list[str], report: Report) -> Numbering | None:
    call, name = fields["call"], fields.get("family")
    able = {family.name: family for family in spec.numberings if call in calls_of(family)}
    having = [f for f in able.values() if {member.name for member in f.members} >= set(ops)]
    if name in able:
        return able[name]
    likely = having or [*able.values()]
    # A family that extends another is meant only by its ops or by its name.
    likely = [family for family in likely if not family.extends] or likely
    if name is None and len(likely) == 1:
        return likely[0]
    if not able:
        report.error(fields.at("call"), f"no family of the spec has a kind with the call {call}")
    elif name is None:
        report.error(fields.at("call"), f"give its 'family', one of: {', '.join(able)}")
    else:
        hint = suggestion(name, able, or_list=True)
        report.error(fields.at("family"), f"'{name}' is no family with the call {call}{hint}")
    return None


def _scheme(fields: Fields, family: Numbering, report: Report) -> str | None:
    names = [scheme.name for scheme in family.schemes]
    name: str = fields.get("scheme", family.calls.get(fields["call"], names[0]))
    if "scheme" in fields and "ids" in fields:
        report.error(fields.key_at("scheme"), "the ids come from 'ids', so leave this out")
    if name in names:
        return name
    hint = suggestion(name, names, or_list=True)
    report.error(fields.at("scheme"), f"give a 'scheme' that {family.name} has{hint}")
    return None


def _host_ids(
    fields: Fields, path: Path, family: Numbering, notes: list[str], report: Report
) -> dict[str, int]:
    table = tables.find_table(path, fields["table"], fields.get("place"))
    ops, renamed = [member.name for member in family.members], fields.section("names")
    found = dict(zip(table.ids, table.plain_ids().items(), strict=False))
    for name, op in renamed.items():
        if name not in found:
            hint = suggestion(name, found, or_list=True)
            report.error(renamed.key_at(name), f"the table has no '{name}'{hint}")
        elif op not in ops:
            report.error(renamed.at(name), f"{family.name} has no op '{op}'{suggestion(op, ops)}")
    plain = {each for name, (each, _) in found.items() if name not in renamed}
    by_plain = op_names.matched(sorted(plain), set(ops) - set(renamed.values()))
    ids, unmatched = dict[str, int](), []
    for name, (each, id) in found.items():
        op = renamed.get(name) or by_plain.get(each)
        if op in ops and id is not None:
            ids[op] = id
        else:
            unmatched.append(name)
    if unmatched:
        notes.append(f"not checked, for want of an op or a plain id: {', '.join(unmatched)}")
    return ids
