"""Guesses from names which call and which ops a kernel has."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.model import Numbering, Spec
from rlxops_tools.hosts import op_names, tables
from rlxops_tools.verify.user_kernels.drafting.found import CHOSEN, Found
from rlxops_tools.verify.user_kernels.numbering import calls_of
from rlxops_tools.verify.user_kernels.reader import params_of

_SAYS_NOTHING = re.compile(
    r"kernel|op|ops|fn|impl|fwd|forward|cuda|cl|vk|contig|contiguous|fast|vec|rows?|"
    r"last(?:dim|ax)?|elem|inplace|to|h|"
    r"(?:f|fp|bf|i|u|float)\d*|half|\d+d?"
)
_BACKWARD = {"back", "backward", "bwd", "grad"}
_CALL_WORDS = {
    "unary": "unary|activations?|act",
    "binary": "binary|bin|elementwise",
    "compare": "compare|comparison|cmp",
    "reduce": "reduce|reductions?",
    "pool": r"pool(?:ing)?(?:\dd)?",
}
OPCODE = re.compile(r"(?:\w+_)?(?:op|opcode|op_id|op_type|kind|act|activation)")


class Purpose(NamedTuple):
    family: Numbering
    call: str
    # By op, the function that is chosen for it, or "". With none, it takes an opcode.
    ops: Mapping[str, str]
    # Whether `ops` has macros to define, in place of functions.
    by_macros: bool = False


class HostTable(NamedTuple):
    path: Path
    table: tables.Table
    # Among those of its name, if there are several.
    place: int | None


@functools.cache
def _words(name: str) -> list[str]:
    return [
        w for w in re.split(r"[\W_]+", tables.snake_case(name)) if not _SAYS_NOTHING.fullmatch(w)
    ]


def _plain(name: str, without: Iterable[str] = ()) -> str:
    return "_".join(word for word in _words(name) if word not in without)


def _ops(family: Numbering) -> list[str]:
    return [member.name for member in family.members]


def takes_opcode(found: Found) -> bool:
    return any(OPCODE.fullmatch(tables.snake_case(name)) for name in found.interface.names())


def _with_kin(first: Purpose, by_plain: Mapping[str, str], spec: Spec) -> list[Purpose]:
    """One for each family that shares its calls and has some of the names."""
    base = first.family.extends or first.family.name
    return [
        first._replace(family=family, ops={op: by_plain[name] for name, op in ops.items()})
        for family in spec.numberings
        if base in (family.name, family.extends)
        if (ops := op_names.matched(by_plain, _ops(family)))
    ]


def _for_a_template(kin: Iterable[Purpose]) -> list[Purpose]:
    """A function that takes params has another signature than the template's argument."""
    found = []
    for each in kin:
        plain = {member.name for member in each.family.members if not params_of(member)}
        if ops := {op: name for op, name in each.ops.items() if op in plain}:
            found.append(each._replace(ops=ops))
    return found


def of_kernel(found: Found, siblings: Sequence[str], spec: Spec) -> list[Purpose]:
    """`siblings` are the names of all kernels of its source."""
    words = _words(found.name)
    is_backward = not _BACKWARD.isdisjoint(words)
    said = {call: w for call, text in _CALL_WORDS.items() for w in words if re.fullmatch(text, w)}
    without = {*_BACKWARD, *said.values()}
    options = [
        (family, call)
        for family in spec.numberings
        for call in calls_of(family)
        if call.endswith("_backward") == is_backward
        if call.removesuffix("_backward") in said or not (said or call == "pool")
    ]
    buffers = sum(
        not (each.members or each.type[1:] in ("", "64")) for each in found.interface.declared
    )
    # Binary ops and reductions share the names max and min.
    options.sort(
        key=lambda option: (option[1] == "binary") != (buffers > 2 and "row" not in found.name)
    )
    for family, call in options:
        if found.choices and set(words) - without:
            continue
        if found.choices:
            by_plain = {_plain(name): name for name in found.choices}
            kin = _with_kin(Purpose(family, call, {}), by_plain, spec)
            if kin := _for_a_template(kin) if CHOSEN in found.entry else kin:
                return kin
        elif not (said and takes_opcode(found)):
            plain = {name: _plain(name, without) for name in siblings}
            # Some runtimes put a letter for the call first, as in `uexp` and `badd`.
            short = {key: name.removeprefix(call[0]) for key, name in plain.items()}
            if len(op_names.matched({*short.values()} - {*plain.values()}, _ops(family))) > 2:
                plain = short
            if op := op_names.matched(plain.values(), _ops(family)).get(plain[found.name]):
                return [Purpose(family, call, {op: ""})]
        else:
            return [Purpose(family, call, {})]
    return []


def switched(source: str, spec: Spec) -> list[Purpose]:
    """Those of a kernel which has an #ifdef for each op."""
    tested = re.findall(r"(?:#\s*(?:el)?ifdef\s+|\bdefined\s*\(?\s*)(\w+)", source)
    by_plain = {_plain(name): name for name in tested}

    def count(kin: list[Purpose]) -> int:
        return sum(len(each.ops) for each in kin)

    options = (
        _with_kin(Purpose(family, family.kind.value, {}, True), by_plain, spec)
        for family in spec.numberings
        if family.kind
    )
    return max((kin for kin in options if count(kin) > 1), key=count, default=[])


def host_tables(paths: Iterable[Path]) -> list[HostTable]:
    found = []
    for path in paths:
        listed = tables.tables_in(path)
        for table in listed:
            alike = [each for each in listed if each.name == table.name]
            found.append(HostTable(path, table, alike.index(table) + 1 if len(alike) > 1 else None))
    return found


def likeliest(name: str, family: Numbering, known: Sequence[HostTable]) -> HostTable | None:
    """The table with most of the family's ops. One that shares a word with the kernel wins."""

    def merit(each: HostTable) -> tuple[bool, bool, bool, int]:
        ids = each.table.plain_ids()
        count = len(op_names.matched([n for n in ids if ids[n] is not None], _ops(family)))
        is_alike = not set(_words(name)).isdisjoint(_words(each.table.name))
        return count > 1 and 3 * count > len(ids), is_alike, not each.table.is_enum, count

    best = max(known, key=merit, default=None)
    return best if best and merit(best)[0] else None
