"""Finds where a file declares or changes a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from rlxops_tools.audit.braces.sources import Source
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of

_VARIABLES = """init_declarator declaration field_declaration let_declaration const_item static_item
    variable_declarator property_declaration const_spec var_spec short_var_declaration""".split()
_LOOPS = ("for_range_loop", "for_expression", "foreach_statement", "range_clause")
_CHANGES = ("assignment_expression", "assignment_statement", "compound_assignment_expr")
# What may lie between a name and that which declares it.
_AROUND_A_NAME = re.compile(r"(?:pointer|array|reference)_declarator|\w*pattern|expression_list")
_PARAMETER = re.compile(r"\w*parameter(?:_declaration)?|closure_parameters|preproc_params")
_CONTAINER = re.compile(r"(?:namespace|class|struct|record|interface|mod|impl|trait)_\w+")
_BLOCKS = ("block", "compound_statement", "if_statement", "for_statement", "for_range_loop")
_HEADS = re.compile(r"\w*(?:parameters?|params|parameter_list|declarator|_declaration)")
_CHANGING_METHOD = re.compile(rb"\s*\.\s*(?:append|push|insert)")
_NAMING = ("declarator", "name", "pattern", "left")


@dataclass(frozen=True)
class Binding:
    scope: tuple[int, int]
    # None for a parameter, an assignment, or whatever else has no one value.
    value: Node | None = None
    # Where the names in the value are looked up.
    offset: int = 0
    # Whether the name takes each item of the value in turn.
    is_loop: bool = False
    # Whether it is a constant that other files, or a qualified name, can reach.
    is_shared: bool = False
    owner: str = ""


def bindings_of(source: Source, name: str) -> Iterator[Binding]:
    declared, changes = list[Binding](), list[int]()
    for word in source.words([name]):
        node = word
        while node.parent and _AROUND_A_NAME.fullmatch(node.parent.type):
            node = node.parent
        if not (holder := node.parent):
            continue
        is_named = any(node in holder.children_by_field_name(field) for field in _NAMING)
        if binding := _declaration(source, word, node, holder, is_named):
            declared.append(binding)
        elif (is_named and holder.type in _CHANGES) or _CHANGING_METHOD.match(
            source.data, word.end_byte
        ):
            changes.append(word.start_byte)
    yield from declared
    for offset in changes:
        scopes = [each.scope for each in declared if each.scope[0] <= offset < each.scope[1]]
        yield Binding(max(scopes, default=(0, len(source.data))))


def _declaration(
    source: Source, word: Node, node: Node, holder: Node, is_named: bool
) -> Binding | None:
    """`node` is the word with its stars, brackets or pattern. `holder` is what has that."""
    if _PARAMETER.fullmatch(word.type) or (
        _PARAMETER.fullmatch(holder.type) and (is_named or holder.type.endswith("s"))
    ):
        function = holder
        while (
            function.parent
            and _HEADS.fullmatch(function.type)
            and not function.child_by_field_name("body")
        ):
            function = function.parent
            if (
                function.type.endswith(("declaration", "function_type"))
                and "parameter" not in function.type
            ):
                break
        return Binding((word.start_byte, function.end_byte))
    if not is_named:
        return None
    if holder.type == "preproc_def":
        body = holder.child_by_field_name("value")
        values = source.expressions(body.text or b"") if body else []
        return Binding(
            (0, len(source.data)), next(iter(values), None), word.start_byte, is_shared=True
        )
    value = _value(word, node, holder)
    if holder.type in _LOOPS:
        loop = holder.parent if holder.type == "range_clause" else holder
        body = loop and loop.child_by_field_name("body")
        return Binding((body or holder).byte_range, value, word.start_byte, is_loop=True)
    if holder.type in ("let_condition", "match_arm"):
        return Binding(
            (
                word.start_byte,
                (holder.parent or holder).end_byte if "let" in holder.type else holder.end_byte,
            )
        )
    return _variable(source, word, holder, value) if holder.type in _VARIABLES else None


def _value(word: Node, node: Node, holder: Node) -> Node | None:
    value = next(
        filter(None, map(holder.child_by_field_name, ("value", "right", "default_value"))), None
    )
    if holder.type == "variable_declarator" and len(parts := parts_of(holder)) > 1:
        value = parts[-1]
    names = (
        parts_of(node) if node.type == "expression_list" else holder.children_by_field_name("name")
    )
    if holder.type == "range_clause":
        return value if names[1:] == [word] else None
    if value and value.type == "expression_list":
        names = [each for each in names if each.is_named]
        return dict(zip(names, parts_of(value), strict=False)).get(word)
    return None if "tuple" in node.type or "struct" in node.type else value


def _variable(source: Source, word: Node, holder: Node, value: Node | None) -> Binding:
    block = statement = holder
    while (
        block.parent and not (block.type in _BLOCKS or _CONTAINER.fullmatch(block.type))
    ) or block == holder:
        statement = block if block.type.endswith(("declaration", "_item")) else statement
        if not block.parent:
            break
        block = block.parent
    marks = set(re.findall(rb"\w+", source.data[statement.start_byte : word.start_byte]))
    is_fixed = bool(marks & {b"const", b"constexpr", b"readonly"}) or source.language == "go"
    is_fixed |= holder.type == "property_declaration" or (
        source.language == "rust" and b"mut" not in marks
    )
    if block.type in _BLOCKS:
        # Rust's let may shadow an earlier one, which its own value may still use.
        start = holder.end_byte if "item" not in holder.type else block.start_byte
        return Binding((start, block.end_byte), value, word.start_byte)
    owner = block.child_by_field_name("name") or block.child_by_field_name("type")
    name = text_of(owner and (syntax.declared_name(owner) or owner))
    scope = block.byte_range if block.parent else (0, len(source.data))
    return Binding(
        scope, value if is_fixed else None, word.start_byte, False, True, name.rpartition("::")[2]
    )
