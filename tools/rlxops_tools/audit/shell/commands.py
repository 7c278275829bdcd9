"""Splits a script into simple commands, and finds the expansions in their words.

tree-sitter's grammar for Bash will not do: it joins an assignment such as `a=$b/$c` to the next
line, and loses its way at two here-documents.
"""

import re
from dataclasses import dataclass, field

from rlxops_tools.hosts.syntax import HOLE

_GAP = re.compile(r"(?:[ \t]++|\\\n|#[^\n]*+)*+")
_REDIRECTION = re.compile(r"\d*(<<<|<<-?|&>>?|[<>][&|>]?)(?!\()[ \t]*")
_PLAIN = re.compile(r"[^\s;&|<>()'\"`$\\]++")
_IN_QUOTES = re.compile(r'[^"`$\\]++')
_IN_BRACES = re.compile(r"[^}'\"`$\\]++")
_IN_DOCUMENT = re.compile(r"[^`$\\]++")
_IN_ARITHMETIC = re.compile(r"([A-Za-z_]\w*+)(\s*=(?!=))?|\d[\w#]*+|[^$`()\w]++", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PARAMETER = re.compile(r"\{([#!]?)([A-Za-z_]\w*)?(:?[-=?+]|\[[@*]\]\}|[@*]\})?", re.ASCII)
_ANSI_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*+'?", re.DOTALL)
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")


@dataclass(frozen=True)
class Expansion:
    offset: int
    # None for ${!name}.
    name: str | None
    source: str = ""
    # As in ${name:-default}, which says that the script expects it from outside.
    has_default: bool = False


@dataclass(frozen=True)
class Word:
    offset: int
    # Without its quotes, and with a hole for each expansion.
    text: str
    source: str


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    expansions: list[Expansion] = field(default_factory=list)
    # Names that its arithmetic assigns.
    counters: list[str] = field(default_factory=list)
    opens_function: bool = False


class Parser:
    """Lenient: a script that the shell would refuse still gives its commands."""

    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self._text, self._at, self._end = text, 0, len(text)
        self._command = Command()
        self._documents: list[tuple[Word, bool]] = []
        self._read_list("")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at, self._end):
            self._at = match.end()
        return match

    def _peek(self, count: int = 1) -> str:
        return self._text[self._at : min(self._at + count, self._end)]

    def _finish_command(self) -> None:
        if self._command != Command():
            self.commands.append(self._command)
        self._command = Command()

    def _read_list(self, closer: str) -> None:
        outer, self._command = self._command, Command()
        depth = cases = 0
        while self._take(_GAP) and (character := self._peek()):
            if character == closer and (closer == "`" or not (depth or cases)):
                self._at += 1
                break
            if self._peek(2) == "((":
                self._read_arithmetic()
            elif self._take(_EMPTY_PARENTHESES):
                self._command.words, self._command.opens_function = [], True
            elif redirection := self._take(_REDIRECTION):
                target = self._read_word(closer)
                if redirection[1] in ("<<", "<<-"):
                    self._documents.append((target, redirection[1] == "<<-"))
            elif character in ";&|()<>" or character.isspace():
                self._at += 1
                if character == ")" and cases and not depth:
                    self._command.words = []  # They were a pattern.
                depth = max(0, depth + (character == "(") - (character == ")"))
                if character == "\n":
                    self._read_documents()
                self._finish_command()
            else:
                word = self._read_word(closer)
                if all(each.text in ("do", "then", "else", "{") for each in self._command.words):
                    cases = max(0, cases + (word.source == "case") - (word.source == "esac"))
                self._command.words.append(word)
        self._finish_command()
        self._command = outer

    def _read_word(self, closer: str) -> Word:
        start, text = self._at, ""
        while character := self._peek():
            if plain := self._take(_PLAIN):
                text += plain[0]
            elif character == "(" and text.endswith("="):
                self._read_array()
            elif character in "'\"$\\`" and character != closer:
                text += self._read_special()
            else:
                break
        return Word(start, text, self._text[start : self._at])

    def _read_array(self) -> None:
        self._at += 1
        while self._take(_GAP) and self._peek() not in (")", ""):
            if not self._read_word("").source:
                self._at += 1
        self._at += 1

    def _read_until(self, plain: re.Pattern[str], closer: str) -> str:
        text = ""
        while (character := self._peek()) not in (closer, ""):
            if match := self._take(plain):
                text += match[0]
            elif character == "$" and self._peek(2) in ("$'", '$"') and plain is not _IN_BRACES:
                self._at += 1
            else:
                text += self._read_special()
        self._at += 1
        return text

    def _read_special(self) -> str:
        """A quotation, an escape or an expansion."""
        character = self._peek()
        self._at += 1
        start = self._at
        match character:
            case "\\":
                self._at += 1
                return self._text[start : self._at].strip("\n")
            case "'":
                end = self._text.find("'", start, self._end)
                self._at = (end if end >= 0 else self._end) + 1
                return self._text[start : self._at - 1]
            case '"':
                return self._read_until(_IN_QUOTES, '"')
            case "`":
                self._read_list("`")
            case _:
                self._read_dollar()
        return HOLE

    def _read_dollar(self) -> None:
        start, found = self._at - 1, self._command.expansions
        if self._peek(2) == "((":
            self._read_arithmetic()
        elif self._peek() == "(":
            self._at += 1
            self._read_list(")")
        elif name := self._take(_NAME):
            found.append(Expansion(start, name[0]))
        elif parameter := self._take(_PARAMETER):
            mark, word, operator = parameter.groups("")
            if not operator.endswith("}"):
                self._read_until(_IN_BRACES, "}")
                if word and mark == "!":
                    found.append(Expansion(start, None, self._text[start : self._at]))
            if word and not (mark == "!" and operator in ("*}", "@}")):
                found.append(Expansion(start, word, has_default=operator[-1:] in tuple("-=?+")))
        elif not self._take(_ANSI_QUOTED) and self._peek() in tuple("$#"):
            self._at += 1

    def _read_arithmetic(self) -> None:
        depth = 0
        while character := self._peek():
            if character in "$`":
                self._read_special()
            elif match := self._take(_IN_ARITHMETIC):
                if match[2]:
                    self._command.counters.append(match[1])
                elif match[1]:
                    self._command.expansions.append(Expansion(match.start(), match[1]))
            else:
                self._at += 1
                if not (depth := depth + (character == "(") - (character == ")")):
                    return

    def _read_documents(self) -> None:
        documents, self._documents, end = self._documents, [], self._end
        for delimiter, is_indented in documents:
            indent = r"\t*" * is_indented
            last_line = re.compile(rf"^{indent}{re.escape(delimiter.text)}(?:$|(?=[`)]))", re.M)
            match = last_line.search(self._text, self._at, end)
            if delimiter.text == delimiter.source:
                self._end = match.start() if match else end
                self._read_until(_IN_DOCUMENT, "")
            self._at, self._end = match.end() if match else end, end
