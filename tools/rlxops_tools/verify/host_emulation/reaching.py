"""Cuts preprocessed C++ down to what one function reaches.

A file's host code and its other kernels then need not compile, whatever libraries they use.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of

_MARKER = re.compile(rb'# \d+ "(.*)"((?: \d)*)$')
# Not the name of a member.
_WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_SCOPES = ("namespace_definition", "linkage_specification")
_TYPES = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_NEVER_NEEDED = ("static_assert_declaration", "template_instantiation")
_OPERATOR = "operator"


class Definition(NamedTuple):
    node: Node
    # It is needed if one of these is. With none, it always is.
    names: frozenset[str]
    # And only if all of these are, of those that the file defines: its class, or its operands.
    owners: frozenset[str]


def own_text(preprocessed: str) -> bytes:
    """With spaces in place of system headers and directives."""
    system, is_own, lines = set[bytes](), True, []
    for line in preprocessed.encode(errors="surrogateescape").split(b"\n"):
        if marker := _MARKER.match(line):
            system.update([marker[1]] * marker[2].startswith(b" 1 3"))
            is_own = marker[1] not in system
        lines.append(line if is_own and not line.startswith(b"#") else b" " * len(line))
    return b"\n".join(lines)


def definitions(scope: Node) -> Iterator[Definition]:
    for node in parts_of(scope):
        body = node.child_by_field_name("body") if node.type in _SCOPES else None
        if body and body.type == "declaration_list":
            yield from definitions(body)
            continue
        names, owners = set[str](), set[str]()
        for name in _declared(body or node):
            *qualifiers, last = re.sub(r"<.*>", "", text_of(name), flags=re.DOTALL).split("::")
            owners.update(each.strip() for each in qualifiers)
            if last.strip().startswith(_OPERATOR):
                owners.update(_WORD.findall(text_of(node).partition("{")[0]))
            elif not qualifiers:
                names.add(last.strip())
        yield Definition(node, frozenset(names), frozenset(owners))


def _declared(node: Node) -> Iterator[Node]:
    if node.type == "template_declaration":
        yield from _declared(parts_of(node)[-1])
    elif node.type == "using_declaration":
        yield from [parts_of(node)[-1].named_children[-1]] if "::" in text_of(node) else []
    elif node.type == "enum_specifier":
        yield from filter(None, map(syntax.declared_name, syntax.find_all(node, ["enumerator"])))
    type = node.child_by_field_name("type")
    if type and type.type in _TYPES and type.child_by_field_name("body"):
        yield from _declared(type)
    for each in (*node.children_by_field_name("declarator"), *node.children_by_field_name("name")):
        yield syntax.declared_name(each) or each


def reached_by(preprocessed: str, entry: str) -> tuple[str, str]:
    """The text with the rest blanked out, and the definitions that are left."""
    own = own_text(preprocessed)
    every = list(definitions(syntax.parse("cpp", own)))
    defined = {name for each in every for name in each.names}
    words, left = set(_WORD.findall(entry)), [e for e in every if e.node.type not in _NEVER_NEEDED]
    kept: list[Node] = []
    while needed := [
        each
        for each in left
        if (not each.names or each.names & words) and each.owners & defined <= words
    ]:
        kept += [each.node for each in needed]
        left = [each for each in left if each.node.id not in {n.node.id for n in needed}]
        words.update(word for each in needed for word in _WORD.findall(text_of(each.node)))
    text, kept_ids = bytearray(preprocessed.encode(errors="surrogateescape")), {n.id for n in kept}
    for node in (each.node for each in every if each.node.id not in kept_ids):
        for token in re.compile(rb"\S+").finditer(own, node.start_byte, node.end_byte):
            text[token.start() : token.end()] = b" " * len(token[0])
    return text.decode(errors="surrogateescape"), "\n".join(map(text_of, kept))
