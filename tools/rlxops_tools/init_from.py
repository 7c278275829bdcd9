"""Turns the enums and tables of a host's files into the family files of a first spec."""

import json
import keyword
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeGuard

from rlxops_codegen.diagnostics import UsageError, printable
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.reading.formats import BY_FILE_STEM, MAX_ID, NAME_PATTERN, SPEC_VERSION
from rlxops_tools.hosts import op_names, tables
from rlxops_tools.hosts.tables import Table, snake_case


class Drafted(NamedTuple):
    # By file name.
    files: dict[str, str]
    # The variants that the host spells in a way of its own, by the op's name.
    spellings: dict[str, str]
    notes: list[str]


class _Family(NamedTuple):
    path: Path
    enum: Table
    # Those that number its variants anew.
    schemes: list[Table]


def families(paths: Sequence[Path], built_in: Spec, hint: str) -> Drafted:
    found = [(path, table) for path in dict.fromkeys(paths) for table in tables.tables_in(path)]
    listed = [_Family(path, table, []) for path, table in found if table.is_enum and table.name]
    for path, table in (each for each in found if not each[1].is_enum):
        owners = [each for each in listed if table.ids.keys() <= each.enum.ids.keys()]
        if owners and len(table.ids) > 1 and len({*table.ids.values()}) == len(table.ids):
            min(owners, key=lambda each: len(each.enum.ids)).schemes.append(table)
        elif not owners and _kind(table, built_in)[0]:
            listed.append(_Family(path, table, []))
    drafted = Drafted({}, {}, [])
    for family in listed:
        name = _unique(_name(family.enum.name), [*BY_FILE_STEM, *(f[:-5] for f in drafted.files)])
        if reason := _obstacle(family.enum):
            drafted.notes.append(f"left out {family.enum.name} of {family.path}: {reason}")
        else:
            lines = _lines(name, family, built_in, drafted.spellings)
            drafted.files[f"{name}.yaml"] = "\n".join(
                [f"# {hint}#/definitions/id_family", *lines, ""]
            )
    if not drafted.files:
        sources = ", ".join(map(str, paths))
        raise UsageError("\n".join([f"found no enum or table of ids in {sources}", *drafted.notes]))
    return drafted


def _obstacle(enum: Table) -> str | None:
    ids = [id for id in enum.plain_ids().values() if id is not None]
    if len(ids) < len(enum.plain_ids()):
        return "not all of its ids are plain numbers"
    if len(set(ids)) < len(ids):
        return "two of its names have one id"
    return f"an id is at most {MAX_ID}" if max(ids, default=0) > MAX_ID or not ids else None


def _name(written: str, stem: str = "of") -> str:
    name = re.sub(r"[\W_]+", "_", snake_case(written), flags=re.ASCII).strip("_")
    is_taken = keyword.iskeyword(name) or name in ("null", "true", "false", "name", "value")
    return (
        name if re.fullmatch(NAME_PATTERN, name) and not is_taken else f"{stem}_{name}".rstrip("_")
    )


def _unique(name: str, taken: Sequence[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)


def _kind(table: Table, built_in: Spec) -> tuple[Kind | None, dict[str, str]]:
    """That of the built-in ops which most of its names stand for, and those ops by name."""
    options = []
    for family in (each for each in built_in.families if not each.extends):
        ops = op_names.matched(table.plain_ids(), built_in.ops_of(family.kind))
        if len(ops) > 1 and 3 * len(ops) > len(table.ids):
            is_named = family.kind.value in table.name.lower() or "pool" in table.name.lower()
            options.append((len(ops), is_named, family.kind, ops))
    best = max(
        options,
        key=lambda option: (option[0], option[1], option[2] is Kind.REDUCE),
        default=None,
    )
    return (best[2], best[3]) if best else (None, {})


def _lines(name: str, family: _Family, built_in: Spec, spellings: dict[str, str]) -> Iterator[str]:
    path, enum, others = family
    kind, meant = _kind(enum, built_in)
    yield printable(f"# From {enum.name}, at line {enum.line} of {path.name}.")
    yield f"version: {SPEC_VERSION}\n\nfamily:\n  name: {name}"
    yield f"  enum: {''.join(map(str.capitalize, name.split('_')))}"
    yield from [f"  kind: {kind.value}  # a guess"] if kind else ()
    yield "  ids_only: true\n\nschemes:"
    schemes = {"default": enum}
    for table in others:
        schemes[_unique(_name(table.name or "table"), list(schemes))] = table
    variants = dict(zip(enum.ids, enum.plain_ids(), strict=False))
    for scheme, table in schemes.items():
        ids = sorted(id for written, id in table.ids.items() if written in variants and _fits(id))
        summary = json.dumps(
            printable(f"The ids of {table.name or 'a table'}."), ensure_ascii=False
        )
        yield f"  {scheme}:\n    summary: {summary}"
        yield from ["    partial: true"] * (ids != list(range(len(variants))))
    yield (
        "\n# Each `means` is a guess from the name. `rlxops parity --kernels` holds kernels to it."
        if kind
        else ""
    )
    yield "ops:"
    taken: list[str] = []
    for written, plain in variants.items():
        taken.append(op := _unique(_name(plain, "op"), taken))
        given = [f"{s}: {t.ids[written]}" for s, t in schemes.items() if _fits(t.ids.get(written))]
        means = f", means: {meant[plain]}" if plain in meant else ""
        yield f"  {op}: {{ids: {{{', '.join(given)}}}{means}}}"
        is_camel = re.fullmatch(r"[A-Z][A-Za-z0-9]*", written) and snake_case(written) == op
        if is_camel and written != "".join(map(str.capitalize, op.split("_"))):
            spellings.setdefault(op, written)


def _fits(id: int | None) -> TypeGuard[int]:
    return id is not None and id <= MAX_ID
