"""Works out the text of an expression, through constants of its own file and of others."""

import os
import re
from collections.abc import Mapping, Sequence

from rlxops_tools.audit.braces.bindings import Binding, bindings_of
from rlxops_tools.audit.braces.dialects import Dialect
from rlxops_tools.audit.braces.tokens import NULLS, SEPARATORS, STRING, Span, Tokens
from rlxops_tools.audit.uses import HOLE, MAX_STEPS, UNKNOWN, File, Texts, joined

# Functions and methods that give the same text, or the same list, in another type.
_CONVERSIONS = set(
    """TEXT _T _TEXT __TEXT QStringLiteral string wstring string_view strdup const_cast static_cast
    String.from OsStr.new OsString.from CString.new""".split()
)
_METHODS = set(
    """c_str data as_str as_ref as_ptr to_string to_owned into clone unwrap
    iter into_iter copied""".split()
)


class Values:
    def __init__(self, files: Sequence[File], dialect: Dialect, macros: Mapping[str, str]) -> None:
        self._files, self._dialect, self._macros = files, dialect, macros
        self._tokens: dict[File, Tokens] = {}
        self._bindings: dict[tuple[File, str], list[Binding]] = {}
        self._shared: dict[tuple[str, str | None], list[tuple[Tokens, Binding]]] = {}
        self._folders: dict[str, list[File]] = {}
        for file in files:
            self._folders.setdefault(os.path.dirname(file.path), []).append(file)
        self._known: dict[tuple[File, Binding, bool], Texts] = {}

    def texts(self, tokens: Tokens, span: Span, steps: int = 0) -> Texts:
        parts: list[Texts] = []
        index, end = span
        if steps < MAX_STEPS and (branches := _branches(tokens, span)):
            return tuple(t for each in branches for t in self.texts(tokens, each, steps + 1))
        while index < end and steps < MAX_STEPS and tokens[index] != "as":
            if tokens[index] in ("+", "&", "::"):
                index += 1
            elif tokens[index] == "." and tokens[index + 1] in _METHODS:
                index = tokens.after(index + 2)
            elif tokens[index] == "(" and tokens[tokens.partners[index] - 1] == "*":
                index = tokens.after(index)  # A cast.
            elif operand := self._operand(tokens, index, end, steps + 1):
                parts.append(operand[0])
                index = operand[1]
            else:
                # What came before still holds the name in "NAME=" + value.
                return joined([*parts, UNKNOWN])
        return joined(parts) if parts else UNKNOWN

    def _operand(
        self, tokens: Tokens, index: int, end: int, steps: int
    ) -> tuple[Texts, int] | None:
        """Its texts, and where it ends."""
        if tokens[index] == STRING:
            return (tokens.texts[index],), index + 1
        if tokens[index] in ("(", "{"):
            inside = (index + 1, tokens.partners[index])
            return self.texts(tokens, inside, steps), tokens.after(index)
        if not tokens[index].isidentifier():
            return None
        last = index
        while tokens[last + 1] in SEPARATORS and last + 2 < end:
            if tokens[last + 2] in _METHODS or not tokens[last + 2].isidentifier():
                break
            last += 2
        opener = last + 1 + (tokens[last + 1] == "!")
        if tokens[last].endswith("_cast"):
            opener = next((i for i in tokens.level(last, end) if tokens[i] == "("), opener)
        if opener < end and tokens[opener] == "(":
            return self._call(tokens, (index, last + 1), opener, steps), tokens.after(opener)
        # An index that is a variable is taken to run over the whole list.
        if re.fullmatch(r"\[[a-z]\w*\]", "".join(tokens.words[opener : opener + 3])):
            return self._name(tokens, last, steps, as_list=True), opener + 3
        return self._name(tokens, last, steps, as_list=False), last + 1

    def _call(self, tokens: Tokens, callee: Span, opener: int, steps: int) -> Texts:
        path, arguments = tokens.words[callee[0] : callee[1] : 2], tokens.items(opener)
        if path[-1] == "concat":
            return joined(self.texts(tokens, each, steps) for each in arguments)
        if path[-1] in ("nameof", "stringify") and tokens[opener + 1] != "$":
            return (tokens[tokens.partners[opener] - 1],)
        if path[-1] == "Sprintf" and arguments:
            return tuple(re.sub("%.", HOLE, t) for t in self.texts(tokens, arguments[0], steps))
        if len(arguments) == 1 and _CONVERSIONS & {path[-1], ".".join(path[-2:])}:
            return self.texts(tokens, arguments[0], steps)
        return UNKNOWN

    def _items(self, tokens: Tokens, span: Span, steps: int) -> Texts:
        """The texts of all that a list holds."""
        start, end = span[0] + (tokens[span[0]] == "&"), span[1]
        while tokens[end - 1] == ")" and tokens[end - 3] in _METHODS:
            end -= 4
        if tokens[end - 1].isidentifier() and tokens.path_start(end - 1) == start:
            return self._name(tokens, end - 1, steps, as_list=True)
        opener = tokens.partners.get(end - 1, -1)
        is_index = tokens[opener] == "[" and opener > start and tokens[opener - 1] != "!"
        if tokens[opener] not in ("[", "{") or is_index:
            return UNKNOWN
        items = (item for item in tokens.items(opener) if tokens[item[0]] not in NULLS)
        return tuple(t for item in items for t in self.texts(tokens, item, steps))

    def _name(self, tokens: Tokens, index: int, steps: int, as_list: bool) -> Texts:
        found = self._candidates(tokens, index)
        if not found and tokens[index] in self._macros:
            return (self._macros[tokens[index]],)
        values = {self._value(*each, steps, as_list) for each in found}
        return values.pop() if len(values) == 1 else UNKNOWN

    def _value(self, tokens: Tokens, binding: Binding, steps: int, as_list: bool) -> Texts:
        key = (tokens.file, binding, as_list)
        if key not in self._known:
            self._known[key] = UNKNOWN  # What a constant that refers to itself finds.
            if binding.value and steps < MAX_STEPS and not (as_list and binding.is_loop):
                read = self._items if as_list or binding.is_loop else self.texts
                self._known[key] = read(tokens, binding.value, steps + 1) or UNKNOWN
        return self._known[key]

    def _candidates(self, tokens: Tokens, index: int) -> list[tuple[Tokens, Binding]]:
        """The bindings that a name may mean. It is known only if they all agree."""
        name, is_qualified = tokens[index], tokens[index - 1] in SEPARATORS
        visible = [b for b in self._in_file(tokens, name) if b.scope[0] <= index < b.scope[1]]
        if visible and not is_qualified:
            innermost = max(binding.scope for binding in visible)
            return [(tokens, binding) for binding in visible if binding.scope == innermost]
        is_go = self._dialect.name == "go"
        if name.islower() and (is_qualified or not is_go):
            return []  # A field, or a variable whose declaration was not understood.
        owner = tokens[index - 2] if is_qualified else ""
        if owner in ("Self", "this"):
            return [(tokens, binding) for binding in visible if binding.is_shared]
        folder = os.path.dirname(tokens.file.path)
        if is_go:
            # A package is a folder, and is imported by that folder's name.
            named = [each for each in self._folders if os.path.basename(each) == owner]
            packages = named if is_qualified else [folder]
            return [found for each in packages for found in self._in_tree(name, each)]
        if is_qualified:
            owned = [each for each in self._in_tree(name) if owner in _owners(*each)]
            return owned if owned or tokens[index - 1] != "::" else self._in_tree(name)
        return self._in_tree(name, folder) or self._in_tree(name)

    def _in_file(self, tokens: Tokens, name: str) -> list[Binding]:
        key = (tokens.file, name)
        if key not in self._bindings:
            self._bindings[key] = list(bindings_of(tokens, name))
        return self._bindings[key]

    def _in_tree(self, name: str, folder: str | None = None) -> list[tuple[Tokens, Binding]]:
        if (name, folder) not in self._shared:
            # A quick look for a definition, since splitting a file into tokens takes far longer.
            hint = re.compile(
                rf"{name}(?<!\w{name})\b"
                rf"(?:[^\n=(),\"]*=(?!=)|\s*[{{(]\s*\w*\"|(?<=[ \t]{name})[ \t\\]+[\w\"(\n])"
            )
            found = self._shared[name, folder] = []
            for file in self._files if folder is None else self._folders[folder]:
                if name in file.text and hint.search(file.text):
                    if file not in self._tokens:
                        self._tokens[file] = Tokens(file, self._dialect)
                    tokens = self._tokens[file]
                    bindings = (b for b in self._in_file(tokens, name) if b.is_shared and b.value)
                    found += [(tokens, binding) for binding in bindings]
        return self._shared[name, folder]


def _branches(tokens: Tokens, span: Span) -> list[Span]:
    """Of `condition ? a : b`, if it is one."""
    marks = [index for index in tokens.level(*span) if tokens[index] in ("?", ":")]
    if [tokens[index] for index in marks[:2]] != ["?", ":"]:
        return []
    return [(marks[0] + 1, marks[1]), (marks[1] + 1, span[1])]


def _owners(tokens: Tokens, binding: Binding) -> set[str]:
    """What may stand before a constant's name: its class or namespace, or else its module."""
    folder, name = os.path.split(tokens.file.path)
    modules = {os.path.splitext(name)[0], os.path.basename(folder)}
    return {binding.owner} if binding.owner else modules
