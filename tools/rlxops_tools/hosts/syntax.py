"""Source files as syntax trees."""

import codecs
import functools
import importlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from rlxops_codegen.diagnostics import UsageError

# In a string, this stands for a part that is known only at run time.
HOLE = "\ufffc"
_SUFFIXES = {
    "cpp": "c h cc cpp cxx c++ hh hpp hxx h++ inl inc ipp tpp tcc ixx cppm cu cuh hip m mm",
    "rust": "rs",
    "c_sharp": "cs csx",
    "go": "go",
    "python": "py pyw",
    "bash": "sh bash zsh ksh bats",
}
LANGUAGES = {f".{each}": name for name, text in _SUFFIXES.items() for each in text.split()}
# Their macros and enums read as C's do.
_LIKE_C = (".comp", ".glsl", ".hlsl", ".hlsli", ".metal", ".cl")
STRINGS = frozenset(
    """string_literal raw_string_literal verbatim_string_literal interpreted_string_literal
    interpolated_string_expression string""".split()
)
_BY_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ESCAPE = re.compile(r"\\(?:\n\s*|[xuU]\{?([0-9a-fA-F]+)\}?|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class HostError(UsageError):
    """A host's file lacks what was asked of it."""


def decoded(data: bytes) -> str:
    """With LF line endings. Names and syntax are ASCII, so any other 8-bit encoding will do too."""
    encoding = next((name for mark, name in _BY_MARK.items() if data.startswith(mark)), "utf-8-sig")
    text = data.decode(encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read(path: Path) -> str:
    try:
        text = decoded(path.read_bytes())
    except OSError as error:
        raise HostError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise HostError(f"{path} is binary, or UTF-16 with no byte-order mark; save it as UTF-8")
    return text


@functools.cache
def _parser(language: str) -> tree_sitter.Parser:
    grammar = importlib.import_module(f"tree_sitter_{language}").language()
    return tree_sitter.Parser(tree_sitter.Language(grammar))


def parse(language: str, source: bytes) -> Node:
    return _parser(language).parse(source).root_node


def parse_file(path: Path) -> Node:
    suffix = path.suffix.lower()
    if (language := "cpp" if suffix in _LIKE_C else LANGUAGES.get(suffix)) in (None, "bash"):
        raise HostError(f"by its suffix, {path} is not C, C++, Rust, C#, Go or Python")
    return parse(str(language), read(path).encode())


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts_of(node: Node) -> list[Node]:
    """Without punctuation and comments."""
    return [child for child in node.named_children if not child.is_extra]


def find_all(node: Node, types: Collection[str]) -> Iterator[Node]:
    """In the order of the text, and none that lies inside another."""
    pending = [node]
    while pending:
        if (each := pending.pop()).type in types:
            yield each
        else:
            pending += reversed(each.named_children)


def declared_name(node: Node) -> Node | None:
    """Of a definition, also behind C's pointers, brackets and parentheses."""
    while "identifier" not in node.type and "name" not in node.type:
        inner = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
        if not inner and node.type.endswith("declarator"):
            inner = next(iter(parts_of(node)), None)
        if not inner:
            return None
        node = inner
    return node


_NAME_FIELDS = ("declarator", "name", "pattern", "left")


def string_pieces(node: Node) -> Iterator[str | Node]:
    """Of one of STRINGS: its texts, and the expressions that are put in between them."""
    written = text_of(node)
    if node.type == "verbatim_string_literal":
        yield written[2:-1].replace('""', '"')
        return
    opening = written.partition('"')[0].partition("'")[0].lower()
    is_raw = node.type == "raw_string_literal" or "r" in opening or "@" in opening
    for part in node.named_children:
        if part.type == "interpolation":
            yield next((each for each in parts_of(part) if "brace" not in each.type), part)
        elif part.type.endswith(("content", "escape_sequence")):
            yield text_of(part) if is_raw else _ESCAPE.sub(_unescaped, text_of(part))


def _unescaped(escape: re.Match[str]) -> str:
    digits, octal, letter = escape.groups()
    if digits or octal:
        number = int(digits, 16) if digits else int(octal, 8)
        return chr(number) if number < 0xD800 or 0xDFFF < number < 0x110000 else "\ufffd"
    return _CONTROLS.get(letter, letter or "")
