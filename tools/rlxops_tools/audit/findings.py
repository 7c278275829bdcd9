"""Holds the uses in a tree against the catalog."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rlxops_codegen.model import Variable
from rlxops_tools.audit.catalog import Catalog
from rlxops_tools.audit.uses import Access, Use

# Names that share a prefix are all somewhat alike.
_LIKENESS = 0.88


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    message: str
    # Each is a path and a line.
    places: tuple[tuple[str, int], ...]


def by_name(uses: Iterable[Use], access: Access) -> dict[str, list[Use]]:
    grouped = defaultdict(list)
    for use in uses:
        if use.name and use.access is access:
            grouped[use.name].append(use)
    return dict(grouped)


def judge(uses: Sequence[Use], catalog: Catalog, prefixes: tuple[str, ...]) -> Iterator[Finding]:
    reads, writes = by_name(uses, Access.READ), by_name(uses, Access.SET)
    # A project's own wrapper may consult the catalog, and so look under every name of a variable.
    wrapped = {
        _canonical(catalog.variables[name])
        for name in reads.keys() & catalog.variables.keys()
        if any(use.wrapper for use in reads[name])
    }
    for name in sorted({*reads, *writes, *catalog.variables}):
        if not name.startswith(prefixes):
            continue
        read_at, set_at = (_places(each.get(name, [])) for each in (reads, writes))
        variable = catalog.variables.get(name)
        if variable is None and read_at:
            hint = _likely(name, catalog.variables)
            yield Finding("unlisted", name, f"is read but not in the catalog{hint}", read_at)
        elif variable is None:
            hint = _likely(name, catalog.variables or reads)
            yield Finding("set-unread", name, f"is set but never read{hint}", set_at)
        elif variable.status == "removed" and (read_at or set_at):
            hint = f"; use {variable.replaced_by}" if variable.replaced_by else ""
            message = f"is {'read' if read_at else 'set'}, but the catalog has it as removed{hint}"
            yield Finding("removed", name, message, read_at + set_at)
        elif variable.status == "external" and read_at:
            message = "is read here, but the catalog has it as external"
            yield Finding("external", name, message, read_at)
        elif variable.status == "active" and not read_at and _canonical(variable) not in wrapped:
            place = catalog.places[name]
            listed = f"an alias of {variable.alias_of}" if variable.alias_of else "in the catalog"
            message = f"is {listed}{' and is set,' if set_at else ''} but never read"
            yield Finding("unread", name, message, ((place.source.path, place.line), *set_at))


def _canonical(variable: Variable) -> str:
    return variable.alias_of or variable.name


def _places(uses: Iterable[Use]) -> tuple[tuple[str, int], ...]:
    return tuple(dict.fromkeys((use.path, use.line) for use in uses))


def _likely(name: str, known: Iterable[str]) -> str:
    near = [each for each in known if abs(len(each) - len(name)) <= 2 and each[0] == name[0]]
    matches = difflib.get_close_matches(name, near, n=1, cutoff=_LIKENESS)
    return f"; did you mean {matches[0]}?" if matches else ""
