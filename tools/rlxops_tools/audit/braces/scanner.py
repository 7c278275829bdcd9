"""Finds the calls and assignments that touch the environment."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from rlxops_tools.audit.braces.dialects import READ, SET, UNSET, Dialect, EnvFunction
from rlxops_tools.audit.braces.sources import NULLS, Source
from rlxops_tools.audit.braces.values import Place, Values
from rlxops_tools.audit.uses import UNKNOWN, File, Gap, Use, Wrapper, assigned_names, uses_of
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of

Path = tuple[str, ...]
# These read the few words around a name. In a macro, or after a syntax error, the tree lacks them.
_QUALIFIERS = re.compile(rb"(?:(?:\.|->)\s*)?(?:\b\w+\s*(?:::|\.|->)\s*)*\Z")
_OPENER = re.compile(rb"\s*(?:(!)\s*[(\[{]|(?:(?:::)?<[^;(){}]*>|\[[^;(){}]*\](?=\())?\s*\()")
_ALIAS = re.compile(rb"(?:(\w+)\s*:?=|#\s*define\s+(\w+))\s*\Z")
_REACH = 160
_DECLARING = """function_item function_signature_item preproc_function_def method_elem
    function_declaration method_declaration function_declarator""".split()
_GO_HOLDERS = ("keyed_element", "argument_list")


def scan(
    files: Sequence[File], dialect: Dialect, wrappers: Sequence[Wrapper], macros: Mapping[str, str]
) -> Iterator[Use | Gap]:
    values = Values(files, dialect.name, macros)
    for file in files:
        if dialect.hint.search(file.text) or any(each.may_be_in(file) for each in wrappers):
            try:
                yield from _Scanner(Source(file, dialect.name), dialect, values, wrappers).uses()
            except RecursionError:
                yield Gap(file.path, "nested too deeply")


class _Scanner:
    def __init__(
        self, source: Source, dialect: Dialect, values: Values, wrappers: Sequence[Wrapper]
    ) -> None:
        self.source, self.values, self.wrappers, self.calls = (
            source,
            values,
            wrappers,
            dialect.calls,
        )
        self.aliases: dict[str, Path] = {}
        self.wanted = {name.rpartition(".")[2].rstrip("!") for name in self.calls}
        self.wanted |= {wrapper.words[-1] for wrapper in wrappers}

    def uses(self) -> Iterator[Use]:
        language = self.source.language
        for word in self.source.words(["use"]) if language == "rust" else ():
            for part in parts_of(word.parent)[-1:] if word.parent and word.type == "use" else ():
                self._read_use(part, ())
        for word in self._words():
            self._note_alias(word)
        for word in self._words():
            yield from self._call(word)
        special = {"rust": self._rust, "c_sharp": self._csharp, "go": self._go}
        yield from special[language]() if language in special else ()

    def _words(self) -> list[Node]:
        words = self.wanted | {n for n, path in self.aliases.items() if path[-1] in self.wanted}
        return list(self.source.words(words))

    def _read_use(self, node: Node, above: Path) -> None:
        """Rust's `use a::{b, c as d, e::*}`."""
        parts = parts_of(node)
        if node.type == "use_list":
            for part in parts:
                self._read_use(part, above)
            return
        has_more = node.type in ("scoped_use_list", "use_as_clause")
        words = re.findall(r"\w+", " ".join(map(text_of, parts[:-1] if has_more else [node])))
        path = (*above, *(word for word in words if word != "self"))
        if node.type == "scoped_use_list":
            self._read_use(parts[-1], path)
        elif node.type == "use_wildcard":
            known = (word for word in self.wanted if any(self._meaning((*path, word))))
            self.aliases |= {word: (*path, word) for word in known}
        elif path:
            self.aliases[text_of(parts[-1]) if has_more else path[-1]] = path

    def _before(self, offset: int, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        return pattern.search(self.source.data, max(0, offset - _REACH), offset)

    def _start(self, word: Node) -> int:
        """That of its path."""
        qualifiers = self._before(word.start_byte, _QUALIFIERS)
        return qualifiers.start() if qualifiers else word.start_byte

    def _written(self, word: Node) -> str:
        return self.source.data[self._start(word) : word.end_byte].decode(errors="replace")

    def _path(self, word: Node) -> Path:
        first, *rest = re.findall(r"\w+", written := self._written(word))
        return (*((first,) if "." in written else self.aliases.get(first, (first,))), *rest)

    def _after(self, word: Node) -> bytes:
        return self.source.data[word.end_byte : word.end_byte + _REACH].lstrip()[:1]

    def _note_alias(self, word: Node) -> None:
        """`lookup = getenv`, or `#define LOOKUP getenv`."""
        if self._after(word) not in b"(!:.<" and (named := self._before(self._start(word), _ALIAS)):
            path = self._path(word)
            self.aliases |= (
                {(named[1] or named[2]).decode(): path} if any(self._meaning(path)) else {}
            )

    def _meaning(self, path: Path, bang: str = "") -> tuple[EnvFunction | None, Wrapper | None]:
        for wrapper in self.wrappers:
            if wrapper.matches(path):
                return EnvFunction(wrapper.access, wrapper.argument), wrapper
        return self.calls.get(".".join(path[-2:]) + bang) or self.calls.get(path[-1] + bang), None

    def _arguments(self, word: Node) -> list[Node]:
        opener = _OPENER.match(self.source.data, word.end_byte)
        return self.source.expressions(self.source.inside(opener.end() - 1)) if opener else []

    def _call(self, word: Node) -> Iterator[Use]:
        call, wrapper = self._meaning(self._path(word), "!" * (self._after(word) == b"!"))
        if call is None:
            return
        if call.access is READ and not wrapper and self._is_passed(word):
            place = (self.source.file.path, self.source.line(word.start_byte))
            yield from uses_of(UNKNOWN, *place, READ, self._written(word))
        arguments = self._arguments(word)
        if call.argument < len(arguments) and not _is_declared(word, arguments):
            is_unset = call.access is SET and text_of(arguments[-1]) in NULLS
            yield from self._uses(
                word, arguments[call.argument], EnvFunction(UNSET) if is_unset else call, wrapper
            )

    def _is_passed(self, word: Node) -> bool:
        """As in `names.map(env::var)`. A bare alias may as well be a local variable."""
        start, holder = self._start(word), word.parent
        while holder and (holder.start_byte == start):
            holder = holder.parent
        is_argument = holder and "argument" in holder.type and self._after(word) in (b",", b")")
        return bool(is_argument) and not (
            start == word.start_byte and text_of(word) in self.aliases
        )

    def _uses(
        self, at: Node, argument: Node, call: EnvFunction, wrapper: Wrapper | None = None
    ) -> Iterator[Use]:
        names = call.names(self.values.texts(argument, Place(self.source, at.start_byte)))
        place = (self.source.file.path, self.source.line(at.start_byte))
        return uses_of(names, *place, call.access, text_of(argument), wrapper)

    def _rust(self) -> Iterator[Use]:
        """Command's env and envs, and clap's env as a method and in an attribute."""
        for word in self.source.words(["env", "envs"]):
            is_method = "." in self._written(word) and not any(self._meaning(self._path(word)))
            arguments = self._arguments(word) if is_method else []
            if text_of(word) == "env" and len(arguments) in (1, 2):
                yield from self._uses(
                    word, arguments[0], EnvFunction((READ, SET)[len(arguments) - 1])
                )
            elif arguments:
                pairs = syntax.find_all(arguments[0], ["tuple_expression"])
                for key in [parts_of(pair)[0] for pair in pairs] or arguments[:1]:
                    yield from self._uses(word, key, EnvFunction(SET))
            elif word.parent and text_of(word.parent.prev_sibling) in ("arg", "clap", "structopt"):
                yield from self._clap(word)

    def _clap(self, word: Node) -> Iterator[Use]:
        assert word.parent
        for item in self.source.expressions(self.source.inside(word.parent.start_byte)):
            if text_of(item.child_by_field_name("left")) == "env":
                yield from self._uses(word, parts_of(item)[-1], EnvFunction(READ))
            elif text_of(item) == "env":
                # With no name given, it is that of the field, in capitals.
                field: Node | None = word
                while field and field.type != "field_declaration":
                    field = (
                        field.next_named_sibling
                        if field.type.endswith(("_item", "comment"))
                        else field.parent
                    )
                name = text_of(field and field.child_by_field_name("name")).upper()
                yield from uses_of(
                    (name,), self.source.file.path, self.source.line(word.start_byte), READ, ""
                )

    def _csharp(self) -> Iterator[Use]:
        """The indexers of a child's environment, and of a copy of the process's own."""
        for word in self.source.words(
            ["Environment", "EnvironmentVariables", "GetEnvironmentVariables"]
        ):
            node = word
            while node.parent and (
                node.parent.end_byte == node.end_byte or "invocation" in node.parent.type
            ):
                node = node.parent
            holder = node.parent or node
            indexers = [holder] * (holder.type == "element_access_expression")
            if (
                holder.type == "assignment_expression"
                and "initializer" in parts_of(holder)[-1].type
            ):
                indexers = list(syntax.find_all(holder, ["element_binding_expression"]))
            for each in indexers:
                key = list(syntax.find_all(parts_of(each)[-1], ["argument"]))[:1]
                access = SET if text_of(each.next_sibling) == "=" else READ
                yield from self._uses(each, key[0], EnvFunction(access)) if key else ()

    def _go(self) -> Iterator[Use]:
        """The NAME=value items of `cmd.Env = ...`, `Env: ...` and `append(os.Environ(), ...)`."""
        lists = []
        for word in self.source.words(["Env", "Environ"]):
            node = word
            while (
                node.parent and node.type not in _GO_HOLDERS and not node.type.endswith("statement")
            ):
                node = node.parent
            is_assigned = self._after(word) in (b"=", b":") and text_of(word) == "Env"
            if is_assigned and parts_of(node):
                lists += list(
                    syntax.find_all(parts_of(node)[-1], ["argument_list", "literal_value"])
                )[:1]
            elif text_of(word) == "Environ" and node.type == "argument_list":
                lists.append(node)
        for each in dict.fromkeys(lists):
            is_append = text_of(each.prev_sibling) == "append"
            if is_append or text_of(each.prev_sibling) == "[]string":
                for item in parts_of(each)[is_append:]:
                    yield from self._uses(item, item, EnvFunction(SET, names=assigned_names))


def _is_declared(word: Node, arguments: list[Node]) -> bool:
    """To a parser that knows no types, a call may look like a declaration, and the reverse."""
    if any(string for each in arguments for string in syntax.find_all(each, syntax.STRINGS)):
        return False
    holder = word.parent
    while holder and holder.type == "qualified_identifier":
        holder = holder.parent
    listed = arguments[0].parent
    return bool(
        (holder and holder.type in _DECLARING)
        or (listed and listed.has_error and "$" not in text_of(listed))
    )
