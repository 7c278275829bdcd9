"""Splits a file into words, marks and strings, without its comments, and pairs its brackets."""

import bisect
import functools
import re
from collections.abc import Iterator

from rlxops_tools.audit.braces.dialects import Dialect
from rlxops_tools.audit.uses import HOLE, File

# Every string literal is this token, so that its text is never taken for code.
STRING = '"'
SEPARATORS = (".", "::", "->")
NULLS = ("null", "NULL", "nullptr")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
Span = tuple[int, int]

_COMMENT_EDGE = re.compile(r"/\*|\*/")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|el|endif).*", re.MULTILINE)
_RAW_TEXT = re.compile(r'\w*R"([^(]*)\((.*)\)\1"|[^"`]*["`]+(.*?)["`]*#*', re.DOTALL)
_LOGICAL_LINE = re.compile(r"(?:[^\n\\]|\\.)*+", re.DOTALL)


class Tokens:
    def __init__(self, file: File, dialect: Dialect) -> None:
        self.file, self.dialect = file, dialect
        self.words: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.texts: dict[int, str] = {}
        self._read(0)
        # For each token, the bracket that it stands in, or -1. For each bracket, its partner.
        self.parents: list[int] = []
        self.partners: dict[int, int] = {}
        self._pair_brackets()

    def __getitem__(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def line(self, index: int) -> int:
        return bisect.bisect(self._line_starts, self.starts[index])

    def source(self, span: Span) -> str:
        return self.file.text[self.starts[span[0]] : self.ends[span[1] - 1]]

    def end_of_line(self, index: int) -> int:
        """The first token after this one's line and its continuations."""
        line = _LOGICAL_LINE.match(self.file.text, self.starts[index])
        assert line
        return bisect.bisect_left(self.starts, line.end())

    def after(self, index: int) -> int:
        """The next token, past the whole group if this one opens one."""
        return max(index, self.partners.get(index, index)) + 1

    def level(self, start: int, end: int) -> Iterator[int]:
        """The tokens of a span that are in none of its groups."""
        while start < end:
            yield start
            start = self.after(start)

    def items(self, opener: int) -> list[Span]:
        """What the commas in a group separate."""
        end = self.partners[opener]
        commas = [i for i in self.level(opener + 1, end) if self[i] == ","]
        spans = zip((opener, *commas), (*commas, end), strict=True)
        return [(before + 1, stop) for before, stop in spans if before + 1 < stop]

    def path_start(self, index: int) -> int:
        """Where the path a.b::c starts that ends at this word."""
        while self[index - 1] in SEPARATORS and self[index - 2].isidentifier():
            index -= 2
        return index

    @functools.cached_property
    def places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for index, word in enumerate(self.words):
            places.setdefault(word, []).append(index)
        return places

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.file.text))]

    def _add(self, word: str, start: int, end: int, text: str = "") -> None:
        if word == STRING:
            self.texts[len(self.words)] = text
        self.words.append(word)
        self.starts.append(start)
        self.ends.append(end)

    def _read(self, position: int, in_template: bool = False) -> int:
        """Reads to the end, or in a template's hole, to the brace that closes it."""
        text, next_token, depth = self.file.text, self.dialect.token.match, 0
        while match := next_token(text, position):
            kind, position = str(match.lastgroup), match.end()
            word = match[kind]
            if kind in ("word", "mark"):
                if in_template and (depth := depth + (word == "{") - (word == "}")) < 0:
                    return position
                self._add(word, position - len(word), position)
            elif kind in ("text", "raw"):
                self._add(STRING, match.start(kind), position, _text_of(word, kind == "raw"))
            elif kind == "nesting":
                position = _end_of_comment(text, position)
            elif kind == "disabled":
                position = _end_of_disabled(text, position)
            elif kind == "template":
                position = self._read_template(word, position)
        return len(text)

    def _read_template(self, opening: str, position: int) -> int:
        """C#'s $"a{b}c" becomes ("a" (b) "c"), so that its holes are read as code."""
        quotes, braces = '"' * opening.count('"'), opening.count("$")
        if "@" in opening:
            plain, position = r'""|\{\{|[^"{]', position - len(quotes) + 1
        elif len(quotes) == 1:
            plain = r'\\.|\{\{|[^"{\n]'
        else:
            plain = rf"(?!{quotes}|\{{{{{braces}}}(?!\{{))."
        piece = re.compile(f"(?:{plain})*+", re.DOTALL)
        self._add("(", position - len(opening), position)
        while match := piece.match(self.file.text, position):
            self._add(STRING, position, match.end(), match[0])
            position = match.end()
            if not self.file.text.startswith("{", position):
                break
            self._add("(", position, position + braces)
            position = self._read(position + braces, in_template=True) + braces - 1
            self._add(")", position - braces, position)
        end = position + (1 if "@" in opening else len(quotes))
        self._add(")", position, end)
        return end

    def _pair_brackets(self) -> None:
        """The branches of an #if may open more than they close, so this takes what comes."""
        stack = [-1]
        for index, word in enumerate(self.words):
            if word in (")", "]", "}"):
                while word == "}" and self[stack[-1]] in ("(", "["):
                    self.partners[stack.pop()] = index
                if CLOSERS.get(self[stack[-1]]) == word:
                    opener = stack.pop()
                    self.partners[opener], self.partners[index] = index, opener
            self.parents.append(stack[-1])
            if word in CLOSERS:
                stack.append(index)
        self.partners |= dict.fromkeys(stack[1:], len(self.words))


def _text_of(literal: str, is_raw: bool) -> str:
    if is_raw:
        match = _RAW_TEXT.fullmatch(literal)
        return (match[2] or match[3] or "") if match else HOLE
    # No name needs an escape, but for the end of a C string that Rust spells out.
    text = literal[literal.find('"') + 1 : -1].removesuffix("\\0")
    return re.sub(r"\\.", HOLE, text.replace("\\\n", "")) if "\\" in text else text


def _end_of_comment(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        if not (depth := depth + (1 if edge[0] == "/*" else -1)):
            return edge.end()
    return len(text)


def _end_of_disabled(text: str, position: int) -> int:
    """Where the first branch of an `#if 0` ends."""
    depth = 1
    for line in _CONDITIONAL.finditer(text, position):
        if depth == 1 and line[1] != "if":
            return line.end()
        depth += {"if": 1, "el": 0, "endif": -1}[line[1]]
    return len(text)
