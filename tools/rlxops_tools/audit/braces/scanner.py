"""Finds the calls and assignments that touch the environment."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from rlxops_tools.audit.braces.dialects import READ, SET, UNSET, Dialect, EnvFunction
from rlxops_tools.audit.braces.tokens import NULLS, STRING, Span, Tokens
from rlxops_tools.audit.braces.values import Values
from rlxops_tools.audit.uses import UNKNOWN, File, Gap, Reader, Use, assigned_names, uses_of

Path = tuple[str, ...]
_DECLARERS = ("fn", "func", "define", "void", "bool", "int", "string")


def scan(
    files: Sequence[File], dialect: Dialect, readers: Sequence[Reader], macros: Mapping[str, str]
) -> Iterator[Use | Gap]:
    values = Values(files, dialect, macros)
    for file in files:
        if dialect.hint.search(file.text) or any(each.may_be_in(file) for each in readers):
            try:
                yield from _Scanner(Tokens(file, dialect), values, readers).uses()
            except RecursionError:
                yield Gap(file.path, "nested too deeply")


class _Scanner:
    def __init__(self, tokens: Tokens, values: Values, readers: Sequence[Reader]) -> None:
        self.tokens, self.values, self.readers = tokens, values, readers
        self.calls = tokens.dialect.calls
        self.aliases: dict[str, Path] = {}
        self.wanted = {name.rpartition(".")[2].rstrip("!") for name in self.calls}
        self.wanted |= {reader.words[-1] for reader in readers}

    def uses(self) -> Iterator[Use]:
        tokens = self.tokens
        if tokens.dialect.name == "rust":
            for index in tokens.places.get("use", []):
                self._read_use(index + 1, ())
        for index in self._places():
            self._note_alias(index)
        for index in self._places():
            yield from self._call(index)
        special = {"rust": self._rust, "csharp": self._csharp, "go": self._go}
        if tokens.dialect.name in special:
            yield from special[tokens.dialect.name]()

    def _places(self) -> list[int]:
        words = self.wanted | {n for n, path in self.aliases.items() if path[-1] in self.wanted}
        return sorted(index for word in words for index in self.tokens.places.get(word, []))

    def _read_use(self, index: int, path: Path) -> None:
        """Rust's `use a::{b, c as d, e::*}`."""
        tokens = self.tokens
        while tokens[index].isidentifier() or tokens[index] == "::":
            if tokens[index] == "as":
                self.aliases[tokens[index + 1]] = path or ("as",)
                return
            path += (tokens[index],) * (tokens[index] not in ("::", "self"))
            index += 1
        if tokens[index] == "{":
            for start, _ in tokens.items(index):
                self._read_use(start, path)
        elif tokens[index] == "*":
            known = (word for word in self.wanted if any(self._meaning((*path, word))))
            self.aliases |= {word: (*path, word) for word in known}
        elif path:
            self.aliases[path[-1]] = path

    def _note_alias(self, index: int) -> None:
        """`lookup = getenv`, or `#define LOOKUP getenv`."""
        tokens, start = self.tokens, self.tokens.path_start(index)
        is_named = tokens[start - 1] in ("=", ":=") or tokens[start - 2] == "define"
        if is_named and tokens[index + 1] not in ("(", "!", "::", ".", "<"):
            name, path = tokens[start - 1 - (tokens[start - 2] != "define")], self._path(index)
            if name.isidentifier() and any(self._meaning(path)):
                self.aliases[name] = path

    def _path(self, index: int) -> Path:
        start = self.tokens.path_start(index)
        first, *rest = self.tokens.words[start : index + 1 : 2]
        is_method = self.tokens[start - 1] == "." or self.tokens[start + 1] == "."
        return (*((first,) if is_method else self.aliases.get(first, (first,))), *rest)

    def _meaning(self, path: Path, bang: str = "") -> tuple[EnvFunction | None, Reader | None]:
        for reader in self.readers:
            if reader.matches(path):
                return EnvFunction(READ, reader.argument), reader
        return self.calls.get(".".join(path[-2:]) + bang) or self.calls.get(path[-1] + bang), None

    def _call(self, index: int) -> Iterator[Use]:
        tokens = self.tokens
        bang = "!" * (tokens[index + 1] == "!")
        call, reader = self._meaning(self._path(index), bang)
        opener = self._past_type_arguments(index + 1 + len(bang))
        if call and call.access is READ and not reader and self._is_passed(index):
            source = tokens.source((tokens.path_start(index), index + 1))
            yield from uses_of(UNKNOWN, tokens.file.path, tokens.line(index), READ, source)
        if call is None or tokens[opener] not in (("(", "[", "{") if bang else ("(",)):
            return
        arguments = tokens.items(opener)
        if call.argument >= len(arguments) or self._is_declaration(index, arguments):
            return
        if call.access is SET and tokens[arguments[-1][0]] in NULLS:
            call = EnvFunction(UNSET)
        start, end = arguments[call.argument]
        start += 2 * (tokens[start + 1] == ":" and start + 2 < end)  # C#'s named arguments.
        yield from self._uses(index, (start, end), call, reader)

    def _is_passed(self, index: int) -> bool:
        """As in `names.map(env::var)`. A bare alias may as well be a local variable."""
        tokens, start = self.tokens, self.tokens.path_start(index)
        is_argument = tokens[tokens.parents[index]] == "(" and tokens[start - 1] in ("(", ",")
        is_alias = start == index and tokens[index] in self.aliases
        return is_argument and tokens[index + 1] in (",", ")") and not is_alias

    def _past_type_arguments(self, index: int) -> int:
        tokens, depth = self.tokens, 0
        start = index + (tokens[index] == "::")
        if tokens[start] == "[" and tokens.dialect.name == "go":
            return tokens.after(start)
        for place in itertools.islice(tokens.level(start, len(tokens.words)), 30):
            depth += (tokens[place] == "<") - (tokens[place] == ">")
            if depth <= 0:
                return place + 1 if place > start else index
        return index

    def _is_declaration(self, index: int, arguments: list[Span]) -> bool:
        tokens = self.tokens
        if tokens[index - 1] in _DECLARERS:
            return True
        if any(tokens[place] == STRING for place in range(arguments[0][0], arguments[-1][1])):
            return False
        # A parameter has a type beside its name, or ends in a star.
        words = [tokens[place] for place in tokens.level(*arguments[0])]
        has_type = len(words) > 1 and words[0].isidentifier() and "as" not in words
        ending = words[-2] if len(words) > 1 else ""
        is_named = ending.isidentifier() or ending in ("*", "&", ">", "?")
        return has_type and (is_named if words[-1].isidentifier() else words[-1] in ("*", "&"))

    def _uses(
        self, index: int, argument: Span, call: EnvFunction, reader: Reader | None = None
    ) -> Iterator[Use]:
        tokens = self.tokens
        names = call.names(self.values.texts(tokens, argument))
        place = (tokens.file.path, tokens.line(index))
        return uses_of(names, *place, call.access, tokens.source(argument), reader)

    def _rust(self) -> Iterator[Use]:
        """Command's env and envs, and clap's env as a method and in an attribute."""
        tokens = self.tokens
        for index in tokens.places.get("env", []):
            parent = tokens.parents[index]
            if tokens[index - 1] == "." and tokens[index + 1] == "(":
                arguments = tokens.items(index + 1)
                is_reader = any(self._meaning(self._path(index)))
                if len(arguments) in (1, 2) and not is_reader:
                    yield from self._uses(
                        index, arguments[0], EnvFunction((READ, SET)[len(arguments) - 1])
                    )
            elif tokens[parent - 1] in ("arg", "clap", "structopt"):
                yield from self._clap(index)
        for index in tokens.places.get("envs", []):
            if tokens[index - 1] == "." and tokens[index + 1] == "(" and tokens.items(index + 1):
                span = tokens.items(index + 1)[0]
                opener = tokens.partners.get(span[1] - 1, -1)
                for start, end in tokens.items(opener) if tokens[opener] == "[" else [span]:
                    pair = tokens.items(start) if tokens[start] == "(" else []
                    yield from self._uses(
                        start, pair[0] if pair else (start, end), EnvFunction(SET)
                    )

    def _clap(self, index: int) -> Iterator[Use]:
        tokens, parent = self.tokens, self.tokens.parents[index]
        for start, end in tokens.items(parent):
            if start == index and tokens[index + 1] == "=" and start + 2 < end:
                yield from self._uses(index, (start + 2, end), EnvFunction(READ))
            elif (start, end) == (index, index + 1) and tokens[parent - 3] == "#":
                # With no name given, it is that of the field, in capitals.
                after = tokens.level(tokens.after(parent - 2), len(tokens.words))
                field = next((tokens[i] for i in after if tokens[i + 1] == ":"), "")
                yield from uses_of((field.upper(),), tokens.file.path, tokens.line(index), READ, "")

    def _csharp(self) -> Iterator[Use]:
        """The indexers of a child's environment, and of a copy of the process's own."""
        tokens = self.tokens
        for word in ("Environment", "EnvironmentVariables", "GetEnvironmentVariables"):
            for index in tokens.places.get(word, []):
                opener = tokens.after(index + 1) if tokens[index + 1] == "(" else index + 1
                openers = [opener]
                if (tokens[opener], tokens[opener + 1]) == ("=", "{"):
                    openers = [start for start, _ in tokens.items(opener + 1)]
                for each in openers:
                    if tokens[each] == "[" and (keys := tokens.items(each)):
                        access = SET if tokens[tokens.after(each)] == "=" else READ
                        yield from self._uses(each, keys[0], EnvFunction(access))

    def _go(self) -> Iterator[Use]:
        """The NAME=value items of `cmd.Env = ...`, `Env: ...` and `append(os.Environ(), ...)`."""
        tokens, lists = self.tokens, set()
        for index in tokens.places.get("Env", []):
            if tokens[index + 1] in ("=", ":"):
                lists.add(index + 3 if tokens[index + 2] == "append" else index + 5)
        callers = (tokens.parents[index] for index in tokens.places.get("Environ", []))
        lists |= {opener for opener in callers if tokens[opener] == "("}
        for opener in sorted(lists):
            is_append = (tokens[opener - 1], tokens[opener]) == ("append", "(")
            if is_append or (tokens[opener - 1], tokens[opener]) == ("string", "{"):
                for item in tokens.items(opener)[is_append:]:
                    yield from self._uses(item[0], item, EnvFunction(SET, names=assigned_names))
