"""A file's syntax tree, searched by word, since a walk over all its nodes takes far longer."""

import bisect
import functools
import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from rlxops_tools.audit.uses import File
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of

NULLS = ("null", "NULL", "nullptr")
_AROUND_A_CALL = {
    "cpp": b"int _ = f(%s\n);",
    "rust": b"const _: T = f(%s\n);",
    "c_sharp": b"var _ = f(%s\n);",
    "go": b"var _ = f(%s)\n",
}
_DEPTHS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


class Source:
    def __init__(self, file: File, language: str) -> None:
        self.file, self.language, self.data = file, language, file.text.encode()
        self.root = syntax.parse(language, self.data)

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer(b"\n", self.data)]

    def line(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1

    def token_at(self, offset: int) -> Node:
        """Its offsets are those of the file, also in the body of a macro."""
        node = self.root.descendant_for_byte_range(offset, offset + 1) or self.root
        if node.type == "preproc_arg":
            body = b"void _(){".rjust(node.start_byte) + (node.text or b"") + b"\n;}"
            node = syntax.parse("cpp", body).descendant_for_byte_range(offset, offset + 1) or node
        return node

    def words(self, words: Iterable[str]) -> Iterator[Node]:
        """Where they stand in code, and not in a string, a comment or `#if 0`."""
        pattern = b"|".join(re.escape(word.encode()) for word in sorted(words, key=len)[::-1])
        for found in re.finditer(pattern, self.data):
            node = self.token_at(found.start())
            is_whole = node.byte_range == found.span() and "content" not in node.type
            if is_whole and not self._is_disabled(found.start()):
                yield node

    def _is_disabled(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self._disabled)

    @functools.cached_property
    def _disabled(self) -> list[tuple[int, int]]:
        starts = (each.start() for each in re.finditer(rb"#[ \t]*if[ \t]+0\b", self.data))
        return [
            (
                block.start_byte,
                (block.child_by_field_name("alternative") or block.children[-1]).start_byte,
            )
            for block in (self.token_at(start).parent for start in starts)
            if block and text_of(block.child_by_field_name("condition")) == "0"
        ]

    def expressions(self, text: bytes) -> list[Node]:
        """Of a list with commas. What a macro is given has no syntax until it is parsed so."""
        root = syntax.parse(self.language, _AROUND_A_CALL[self.language] % text)
        listed = next(syntax.find_all(root, ("argument_list", "arguments")), None)
        found = parts_of(listed) if listed else []
        return [parts_of(each)[-1] if each.type == "argument" else each for each in found]

    def inside(self, offset: int) -> bytes:
        """What lies between the bracket at this offset and its partner."""
        depth, node = 0, self.token_at(offset)
        while (depth := depth + _DEPTHS.get(node.type, 0)) and node.next_sibling:
            node = node.next_sibling
        return b"" if depth else self.data[offset + 1 : node.start_byte]
