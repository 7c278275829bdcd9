"""Finds the shader source that a host's file holds in a string."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from rlxops_codegen.diagnostics import suggestion
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import HostError, text_of

_DEFINITIONS = frozenset(
    """const_item static_item let_declaration init_declarator variable_declarator assignment
    const_spec var_spec""".split()
)
_JOINERS = ("concatenated_string", "binary_expression", "binary_operator", "token_tree")
_MOST_STEPS = 12


def _definitions(path: Path) -> dict[str, list[Node]]:
    """By name, the values that hold a string."""
    found: dict[str, list[Node]] = {}
    for node in syntax.find_all(syntax.parse_file(path), _DEFINITIONS):
        value = syntax.parts_of(node)[-1]
        if any(syntax.find_all(value, syntax.STRINGS)):
            found.setdefault(text_of(syntax.declared_name(node)), []).append(value)
    return found


def plain_strings(path: Path) -> dict[str, str]:
    """By name, each whose text is known before the program runs."""
    known, found = _definitions(path), {}
    for name in known:
        with contextlib.suppress(HostError):
            found[name] = _text(path, name, known)
    return found


def named_string(path: Path, name: str) -> str:
    return _text(path, name, _definitions(path))


def _text(path: Path, name: str, known: dict[str, list[Node]]) -> str:
    """Blank lines come first, so that a compiler's lines in its longest part are the file's."""
    if name not in known:
        raise HostError(f"{path} has no string '{name}'{suggestion(name, known, or_list=True)}")

    def only(word: str) -> Node:
        if len(known[word]) > 1:
            lines = ", ".join(str(syntax.line_of(each)) for each in known[word])
            raise HostError(f"{path} defines '{word}' more than once, on the lines {lines}")
        return known[word][0]

    def pieces(node: Node, steps: int) -> Iterator[tuple[str, int]]:
        """Each with its line."""
        parts, called = syntax.parts_of(node), text_of(node.child_by_field_name("macro"))
        if node.type in syntax.STRINGS:
            parted = (p if isinstance(p, str) else syntax.HOLE for p in syntax.string_pieces(node))
            yield "".join(parted), syntax.line_of([*node.named_children, node][0])
        elif node.type == "identifier" and text_of(node) in known and steps < _MOST_STEPS:
            yield from pieces(only(text_of(node)), steps + 1)
        elif called == "concat":
            yield from pieces(parts[-1], steps)
        elif node.type in _JOINERS or (len(parts) == 1 and not called):
            yield from (piece for part in parts for piece in pieces(part, steps))
        else:
            yield syntax.HOLE, 0

    found = list(pieces(only(name), 0))
    text = "".join(piece for piece, _ in found)
    if syntax.HOLE in text:
        raise HostError(f"'{name}' in {path} is put together at run time; save that text as a file")
    longest, line = max(found, key=lambda each: len(each[0]), default=("", 1))
    return "\n" * (line - 1 - text.count("\n", 0, text.index(longest))) + text
