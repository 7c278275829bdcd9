"""The tables of ids in a host's file: enums, matches, switches, dicts and runs of constants."""

import fnmatch
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from rlxops_codegen.diagnostics import suggestion
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import HostError, parts_of, text_of

_ENUMS = ("enum_item", "enum_specifier", "enum_declaration", "class_definition")
_VARIANTS = ("enum_variant", "enumerator", "enum_member_declaration", "assignment")
_CHOICES = ("match_expression", "switch_statement", "switch_expression", "dictionary")
_ARMS = ("match_arm", "switch_expression_arm", "case_statement", "switch_section", "pair")
_CONSTANTS = ("preproc_def", "const_item", "init_declarator", "variable_declarator", "assignment")
_OWNERS = ("function_item", "function_definition", "method_declaration", "assignment")
_NUMBER = re.compile(r"(0[xX][0-9a-fA-F_']+|[0-9][0-9_']*?)(?:_?[ui](?:8|16|32|64|size)|[uUlL]*)")
_C_ENUM = re.compile(rb"\b(?:typedef[ \t]+)?(?P<word>enum)\s[\w\s:]{0,99}\{[^{}]*\}[\w\s]{0,99};")
# What an enum ends with to count the others.
_COUNTERS = ("count", "num", "last", "end")


class Table(NamedTuple):
    # The enum's, or that of the function or variable which holds it.
    name: str
    line: int
    is_enum: bool
    # By each name as it is written, less its qualifiers. None for an id that is no plain number.
    ids: dict[str, int | None]

    def plain_ids(self) -> dict[str, int | None]:
        """By names in lower case, less the words that all of them start with."""
        words = [snake_case(name).split("_") for name in self.ids]
        columns = zip(*(each[:-1] for each in words), strict=False)
        shared = list(itertools.takewhile(lambda column: len(set(column)) == 1, columns))
        names = ["_".join(each[len(shared) * (len(words) > 1) :]) for each in words]
        found = dict(zip(names, self.ids.values(), strict=True))
        return {n: id for n, id in found.items() if not (n == names[-1] and n in _COUNTERS)}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


class _File:
    def __init__(self, path: Path) -> None:
        self._root = syntax.parse_file(path)
        self._is_c = syntax.LANGUAGES.get(path.suffix.lower(), "cpp") == "cpp"
        self.constants: dict[str, int | None] = {}
        self.lines: dict[str, int] = {}
        for node in syntax.find_all(self._root, _CONSTANTS):
            name = text_of(syntax.declared_name(node))
            self.constants[name] = self._number(parts_of(node)[-1])
            self.lines[name] = syntax.line_of(node)

    def _number(self, node: Node) -> int | None:
        """Of a literal or a constant, perhaps inside a cast, a block, a return or an assignment."""
        written = re.sub(r"/[/*].*", "", text_of(node), flags=re.DOTALL).strip("() \t\n")
        if literal := _NUMBER.fullmatch(written):
            digits = re.sub("[_']", "", literal[1])
            return int(digits, 16 if digits[1:2] in ("x", "X") else 10)
        if re.fullmatch(r"[\w:.]+", written):
            return self.constants.get(_last_word(written))
        inner = node.child_by_field_name("value") or node.child_by_field_name("right")
        if "binary" in node.type or "unary" in node.type or not (inner or parts_of(node)):
            return None
        return self._number(inner or parts_of(node)[0])

    def tables(self) -> Iterator[Table]:
        pending = [self._root, *self._lost_enums()][::-1]
        while pending:
            node = pending.pop()
            if node.type in (*_ENUMS, *_CHOICES):
                is_enum = node.type in _ENUMS
                ids = dict(self._variants(node) if is_enum else self._arms(node))
                if any(id is not None for id in ids.values()):
                    yield Table(_name_of(node), syntax.line_of(node), is_enum, ids)
            pending += reversed(node.named_children)

    def _lost_enums(self) -> Iterator[Node]:
        """In C, a macro such as API before a declaration can hide the enums that follow it."""
        root = self._root
        for found in _C_ENUM.finditer(root.text or b"") if self._is_c else ():
            start = root.start_byte + found.start("word")
            word = root.descendant_for_byte_range(start, start + len("enum"))
            is_code = word and word.start_byte == start and "content" not in word.type
            if (
                word
                and is_code
                and not (
                    word.parent
                    and word.parent.child_by_field_name("body")
                    and word.parent.type in _ENUMS
                )
            ):
                yield syntax.parse("cpp", b"\n" * word.start_point[0] + found[0])

    def _variants(self, enum: Node) -> Iterator[tuple[str, int | None]]:
        body, bases = enum.child_by_field_name("body"), enum.child_by_field_name("superclasses")
        if not body or (enum.type == "class_definition" and "Enum" not in text_of(bases)):
            return
        id: int | None = 0
        for variant in syntax.find_all(body, (*_VARIANTS, "function_definition")):
            if variant.type in _VARIANTS:
                value = variant.child_by_field_name("value") or variant.child_by_field_name("right")
                id = self._number(value) if value else id
                self.constants[name := text_of(syntax.declared_name(variant))] = id
                yield name, id
                id = None if id is None else id + 1

    def _arms(self, choice: Node) -> Iterator[tuple[str, int | None]]:
        """A case with no statement falls through to the next."""
        waiting: list[str] = []
        for arm in (arm for part in parts_of(choice) for arm in syntax.find_all(part, _ARMS)):
            if text_of(arm).startswith("default"):
                waiting = []
                continue
            label, *rest = parts_of(arm)
            for each in re.split(r"\||\bor\b", re.sub(r"\(.*?\)|\{.*?\}", "", text_of(label))):
                waiting += filter(str.isidentifier, [_last_word(each).lstrip("_")])
            if rest:
                yield from ((name, self._number(rest[0])) for name in waiting)
                waiting = []


def _last_word(path: str) -> str:
    return str(["", *re.findall(r"\w+", path)][-1])


def _name_of(node: Node) -> str:
    owner: Node | None = node
    while owner and not (owner.type in (*_OWNERS, "type_definition") or _is_named_enum(owner)):
        owner = owner.parent
    return _last_word(text_of(owner and syntax.declared_name(owner)))


def _is_named_enum(node: Node) -> bool:
    return node.type in _ENUMS and node.child_by_field_name("name") is not None


def tables_in(path: Path) -> list[Table]:
    """With each run of constants whose names start alike, as PREFIX_*."""
    file = _File(path)
    tables, runs = list(file.tables()), dict[str, dict[str, int | None]]()
    in_tables = {name for table in tables if table.is_enum for name in table.ids}
    for name, id in file.constants.items():
        ends = (found.end() for found in re.finditer("_", name))
        for end in ends if id is not None and name not in in_tables else ():
            runs.setdefault(f"{name[:end]}*", {})[name] = id
    # Of the prefixes that cover the same names, the longest.
    longest = {tuple(ids): prefix for prefix, ids in sorted(runs.items(), key=lambda e: len(e[0]))}
    distinct = (p for names, p in longest.items() if len(set(runs[p].values())) == len(names) > 1)
    return tables + [Table(p, file.lines[next(iter(runs[p]))], False, runs[p]) for p in distinct]


def find_table(path: Path, name: str, place: int | None = None) -> Table:
    """A name with a * gathers constants. `place` counts from 1 among the tables of that name."""
    file = _File(path)
    tables = list(file.tables())
    if "*" in name:
        ids = {key: id for key, id in file.constants.items() if fnmatch.fnmatchcase(key, name)}
        tables = [Table(name, 1, False, ids)] * bool(ids)
    found = [table for table in tables if table.name == name]
    if not found:
        hint = suggestion(name, {table.name for table in tables}, or_list=True)
        raise HostError(f"{path} has no table of ids called '{name}'{hint}")
    if (place is None and len(found) > 1) or (place or 1) > len(found):
        raise HostError(
            f"{path} has '{name}' on the lines {_listed(table.line for table in found)}; "
            f"choose one with 'place', from 1 to {len(found)}"
        )
    return found[(place or 1) - 1]


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))
