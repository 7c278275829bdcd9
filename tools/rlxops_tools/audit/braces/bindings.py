"""Finds where a file declares or changes a name, from the tokens around it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from rlxops_tools.audit.braces.tokens import SEPARATORS, Span, Tokens

_CONSTANT_MARKS = {"const", "constexpr", "readonly"}
_CONTAINERS = {"namespace", "class", "struct", "mod", "impl", "extern", "trait", "record"}
_BEFORE_A_VALUE = {"return", "else", "case", "in", "range", "await", "if", "match"}
_STATEMENT_ENDS = {";", "{", "}", ""}
# A declaration is short. This keeps a table of many megabytes from being searched for each name.
_REACH = 60


@dataclass(frozen=True)
class Binding:
    scope: Span
    # None for a parameter, an assignment, or whatever else has no one value.
    value: Span | None = None
    # Whether the name takes each item of the value in turn.
    is_loop: bool = False
    # Whether it is a constant that other files, or a qualified name, can reach.
    is_shared: bool = False
    owner: str = ""


def bindings_of(tokens: Tokens, name: str) -> Iterator[Binding]:
    declared = [
        (index, _declaration(tokens, index))
        for index in tokens.places.get(name, [])
        if tokens[index - 1] not in SEPARATORS
    ]
    bindings = [binding for _, binding in declared if binding]
    yield from bindings
    for index, binding in declared:
        if not binding and _is_changed(tokens, index):
            scopes = [each.scope for each in bindings if each.scope[0] <= index < each.scope[1]]
            yield Binding(max(scopes, default=(0, len(tokens.words))))


def _is_changed(tokens: Tokens, index: int) -> bool:
    method = tokens[index + 2] if tokens[index + 1] == "." else ""
    return tokens[index + 1] in ("=", "+=") or method.startswith(("append", "push", "insert"))


def _declaration(tokens: Tokens, index: int) -> Binding | None:
    parent, language = tokens.parents[index], tokens.dialect.name
    if (tokens[index - 2], tokens[index - 1]) == ("#", "define"):
        value = (index + 1, tokens.end_of_line(index))
        return Binding((0, len(tokens.words)), value, is_shared=True)
    if tokens[parent] == "(" and tokens[parent - 2] == "define":
        return Binding((index, tokens.end_of_line(index)))
    if loop := _loop(tokens, index):
        return loop
    is_listed = (
        language == "go" and tokens[parent] == "(" and tokens[parent - 1] in ("const", "var")
    )
    if is_listed:
        is_first = tokens[index - 1] == "(" or tokens.line(index - 1) < tokens.line(index)
        return _variable(tokens, index, tokens.parents[parent]) if is_first else None
    if not _is_declared(tokens, index):
        return None
    if tokens[parent] in ("(", "[") or tokens[index - 1] == "|":
        return Binding((index, _end_of_body(tokens, parent if tokens[parent] == "(" else index)))
    return _variable(tokens, index, parent)


def _is_declared(tokens: Tokens, index: int) -> bool:
    before, after, parent = tokens[index - 1], tokens[index + 1], tokens.parents[index]
    match tokens.dialect.name:
        case "rust":
            is_pattern = tokens[parent] == "(" and tokens[tokens.after(parent)] in ("=", "=>", "in")
            is_parameter = (tokens[parent] == "(" and after == ":") or before == "|"
            return is_pattern or is_parameter or before in ("let", "mut", "const", "static")
        case "go":
            if tokens[parent] == "(":
                header = (tokens[parent - 1], tokens[parent - 2])
                return before in ("(", ",") and ("func" in header or header[1] == ")")
            is_first_of_two = after == "," and tokens[index + 3] == ":="
            return after == ":=" or is_first_of_two or before in ("const", "var")
    is_pointer = before in ("*", "&", "?") and tokens[index - 2] not in ("(", ",", "=")
    has_type = before.isidentifier() and before not in _BEFORE_A_VALUE
    is_typed = is_pointer or has_type or before in (">", "]")
    return after == "=>" or (is_typed and after in ("=", ",", ")", ";", "[", "{", "("))


def _loop(tokens: Tokens, index: int) -> Binding | None:
    parent, after = tokens.parents[index], tokens[index + 1]
    if tokens[parent] == "(" and tokens[parent - 1] in ("for", "foreach") and after in (":", "in"):
        value = (index + 2, tokens.partners[parent])
        return Binding((value[1], _end_of_body(tokens, parent)), value, is_loop=True)
    is_range = (tokens[index - 1], after, tokens[index + 2]) == (",", ":=", "range")
    if not is_range and (tokens[index - 1] not in ("for", "&") or after != "in"):
        return None
    start = index + 2 + is_range
    for body in itertools.islice(tokens.level(start, len(tokens.words)), _REACH):
        # Go's []string{...} has braces before those of the body.
        if tokens[body] == "{" and tokens[tokens.after(body)] != "{":
            return Binding((body, tokens.after(body)), (start, body), is_loop=True)
    return None


def _end_of_body(tokens: Tokens, start: int) -> int:
    """The end of the block or statement that follows a header."""
    for index in itertools.islice(tokens.level(start, len(tokens.words)), _REACH):
        if tokens[index] in ("{", ";", ")", "}"):
            break
    return tokens.after(index)


def _variable(tokens: Tokens, index: int, block: int) -> Binding:
    language = tokens.dialect.name
    header, marks = _statement_before(tokens, block), set(_statement_before(tokens, index))
    kinds = [place for place, word in enumerate(header) if word in _CONTAINERS]
    is_local = block >= 0 and (not kinds or ")" in header[kinds[-1] :])
    is_fixed = bool(marks & _CONSTANT_MARKS) or language == "go"
    is_fixed |= language == "rust" and "mut" not in marks
    # Rust's let may shadow an earlier one, which its own value may still use.
    value = _initial_value(tokens, index) if is_local or is_fixed else None
    start = (value[1] if value else index) if is_local else max(block, 0)
    end = tokens.partners.get(block, len(tokens.words))
    owner = " ".join(header[kinds[-1] + 1 :][:1]) if kinds else ""
    return Binding((start, end), value, is_shared=not is_local, owner=owner)


def _statement_before(tokens: Tokens, index: int) -> list[str]:
    words = map(tokens.__getitem__, range(index - 1, index - _REACH, -1))
    return list(itertools.takewhile(lambda word: word not in _STATEMENT_ENDS, words))[::-1]


def _initial_value(tokens: Tokens, index: int) -> Span | None:
    start = index + 1 if tokens[index + 1] in ("{", "(") else None
    if tokens[index - 1] == ",":
        return None
    for place in itertools.islice(tokens.level(index + 1, len(tokens.words)), _REACH):
        word, is_new_line = tokens[place], tokens.line(place) > tokens.line(place - 1)
        goes_on = tokens.dialect.name != "go" or tokens[place - 1] in ("+", "=", ":=")
        if word in (";", ",", ")", "}") or (is_new_line and not goes_on):
            break
        if start is None and word in ("=", ":="):
            start = place + 1
    else:
        place = len(tokens.words) if tokens.after(place) >= len(tokens.words) else index
    return (start, place) if start is not None and start < place else None
