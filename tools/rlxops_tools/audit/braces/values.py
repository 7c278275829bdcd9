"""Works out the text of an expression, through constants of its own file and of others."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from rlxops_tools.audit.braces.bindings import Binding, bindings_of
from rlxops_tools.audit.braces.sources import NULLS, Source
from rlxops_tools.audit.uses import MAX_STEPS, UNKNOWN, File, Texts, joined
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import HOLE, parts_of, text_of

# Functions and methods that give the same text, or the same list, in another type.
_CONVERSIONS = set(
    """TEXT _T _TEXT __TEXT QStringLiteral string wstring string_view strdup const_cast static_cast
    String.from OsStr.new OsString.from CString.new""".split()
)
_METHODS = set(
    """c_str data as_str as_ref as_ptr to_string to_owned into clone unwrap
    iter into_iter copied""".split()
)
_PATH = re.compile(r"(?:::)?\w+(?:\s*(?:::|\.|->)\s*\w+)*")
_WRAPPINGS = """parenthesized_expression reference_expression literal_element
    arrow_expression_clause user_defined_literal cast_expression type_cast_expression argument
    argument_list initializer_list compound_literal_expression""".split()
_LISTS = """initializer_list array_expression literal_value initializer_expression
    collection_expression""".split()
_INDEXED = re.compile(r"[\w:.]+\[[a-z]\w*\]")


class Place(NamedTuple):
    """Where the names of an expression are looked up."""

    source: Source
    offset: int
    steps: int = 0


class Values:
    def __init__(self, files: Sequence[File], language: str, macros: Mapping[str, str]) -> None:
        self._files, self._language, self._macros = files, language, macros
        self._sources: dict[File, Source] = {}
        self._bindings: dict[tuple[File, str], list[Binding]] = {}
        self._shared: dict[tuple[str, str | None], list[tuple[Source, Binding]]] = {}
        self._folders: dict[str, list[File]] = {}
        for file in files:
            self._folders.setdefault(os.path.dirname(file.path), []).append(file)
        self._known: dict[tuple[File, int, bool], Texts] = {}

    def texts(self, node: Node, place: Place) -> Texts:
        parts, written = parts_of(node), text_of(node)
        if node.type in syntax.STRINGS:
            return joined(
                (each,) if isinstance(each, str) else self.texts(each, place)
                for each in syntax.string_pieces(node)
            )
        if _PATH.fullmatch(written):
            return self._name(written, place, as_list=False)
        # An index that is a variable is taken to run over the whole list.
        if _INDEXED.fullmatch(written):
            return self._name(written.partition("[")[0], place, as_list=True)
        if node.type in _WRAPPINGS and parts:
            return self.texts(node.child_by_field_name("value") or parts[0], place)
        if node.type in ("variadic_argument", "literal_value"):
            return self.items(node if node.type in _LISTS else parts[0], place)
        if node.type == "conditional_expression":
            return tuple(text for each in parts[1:] for text in self.texts(each, place))
        operator = text_of(node.child_by_field_name("operator"))
        if node.type == "concatenated_string" or operator == "+":
            return joined(self.texts(each, place) for each in parts)
        return (
            self._call(node, place)
            if node.type.startswith(("call_", "invoc", "macro_"))
            else UNKNOWN
        )

    def _call(self, call: Node, place: Place) -> Texts:
        callee, arguments = parts_of(call)[0], _arguments(call, place.source)
        path = re.findall(r"\w+", re.sub(r"<.*>", "", text_of(callee))) or [""]
        if path[-1] in _METHODS and not arguments and parts_of(callee):
            return self.texts(parts_of(callee)[0], place)
        if path[-1] == "concat":
            return joined(self.texts(each, place) for each in arguments)
        if path[-1] in ("nameof", "stringify") and arguments and "$" not in text_of(call):
            return (text_of(arguments[0]).rpartition(".")[2],)
        if path[-1] == "Sprintf" and arguments:
            return tuple(re.sub("%.", HOLE, text) for text in self.texts(arguments[0], place))
        if len(arguments) == 1 and _CONVERSIONS & {path[-1], ".".join(path[-2:])}:
            return self.texts(arguments[0], place)
        return UNKNOWN

    def items(self, node: Node, place: Place) -> Texts:
        """The texts of all that a list holds."""
        parts = parts_of(node)
        if _PATH.fullmatch(text_of(node)):
            return self._name(text_of(node), place, as_list=True)
        if node.type in _LISTS or text_of(node).startswith("vec!"):
            listed = parts if node.type in _LISTS else _arguments(node, place.source)
            listed = [each for each in listed if text_of(each) not in NULLS]
            return tuple(text for each in listed for text in self.texts(each, place))
        if node.type == "call_expression" and text_of(parts[0]).rpartition(".")[2] in _METHODS:
            return self.items(parts_of(parts[0])[0], place) if parts_of(parts[0]) else UNKNOWN
        is_a_list = parts and (parts[-1].type in _LISTS or node.type in _WRAPPINGS)
        return self.items(parts[-1], place) if is_a_list else UNKNOWN

    def _name(self, path: str, place: Place, as_list: bool) -> Texts:
        found = self._candidates(path, place)
        if not found and path in self._macros:
            return (self._macros[path],)
        values = {self._value(*each, place.steps + 1, as_list) for each in found}
        return values.pop() if len(values) == 1 else UNKNOWN

    def _value(self, source: Source, binding: Binding, steps: int, as_list: bool) -> Texts:
        if not binding.value or steps > MAX_STEPS:
            return UNKNOWN
        if (key := (source.file, binding.offset, as_list)) not in self._known:
            self._known[key] = UNKNOWN  # What a constant that refers to itself finds.
            read = self.items if as_list or binding.is_loop else self.texts
            self._known[key] = read(binding.value, Place(source, binding.offset, steps)) or UNKNOWN
        return self._known[key]

    def _candidates(self, path: str, place: Place) -> list[tuple[Source, Binding]]:
        """The bindings that a name may mean. It is known only if they all agree."""
        (*_, owner, name), source = ["", *re.findall(r"\w+", path)], place.source
        visible = [
            b for b in self._in_file(source, name) if b.scope[0] <= place.offset < b.scope[1]
        ]
        if visible and not owner:
            innermost = max(binding.scope for binding in visible)
            return [(source, binding) for binding in visible if binding.scope == innermost]
        is_go = self._language == "go"
        if name.islower() and (owner or not is_go):
            return []  # A field, or a variable whose declaration was not understood.
        if owner in ("Self", "this"):
            return [(source, binding) for binding in visible if binding.is_shared]
        folder = os.path.dirname(source.file.path)
        if is_go:
            # A package is a folder, and is imported by that folder's name.
            named = [each for each in self._folders if os.path.basename(each) == owner]
            packages = named if owner else [folder]
            return [found for each in packages for found in self._in_tree(name, each)]
        if owner:
            owned = [each for each in self._in_tree(name) if owner in _owners(*each)]
            return owned if owned or "::" not in path else self._in_tree(name)
        return self._in_tree(name, folder) or self._in_tree(name)

    def _in_file(self, source: Source, name: str) -> list[Binding]:
        if (key := (source.file, name)) not in self._bindings:
            self._bindings[key] = list(bindings_of(source, name))
        return self._bindings[key]

    def _in_tree(self, name: str, folder: str | None = None) -> list[tuple[Source, Binding]]:
        if (name, folder) not in self._shared:
            # A quick look for a definition, since parsing a file takes far longer.
            hint = re.compile(
                rf"{name}(?<!\w{name})\b"
                rf"(?:[^\n=(),\"]*=(?!=)|\s*[{{(]\s*\w*\"|(?<=[ \t]{name})[ \t\\]+[\w\"(\n])"
            )
            if self._language == "rust":
                hint = re.compile(rf"{name}(?<=[ct] {name})\s*:\s*(?:[&\[*]|\w*Str|Lazy)")
            found = self._shared[name, folder] = []
            for file in self._files if folder is None else self._folders[folder]:
                if name in file.text and hint.search(file.text):
                    if file not in self._sources:
                        self._sources[file] = Source(file, self._language)
                    source = self._sources[file]
                    bindings = (b for b in self._in_file(source, name) if b.is_shared and b.value)
                    found += [(source, binding) for binding in bindings]
        return self._shared[name, folder]


def _arguments(call: Node, source: Source) -> list[Node]:
    return source.expressions((parts_of(call)[-1].text or b"")[1:-1])


def _owners(source: Source, binding: Binding) -> set[str]:
    """What may stand before a constant's name: its class or namespace, or else its module."""
    folder, name = os.path.split(source.file.path)
    modules = {os.path.splitext(name)[0], os.path.basename(folder)}
    return {binding.owner} if binding.owner else modules
