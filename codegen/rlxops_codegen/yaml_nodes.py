"""YAML as a tree of located nodes. Scalars stay text until a shape asks for a number."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rlxops_codegen.diagnostics import Location, Report, Source
from rlxops_codegen.expr.scalar import Scalar

MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_EXPANDED_NODES = 100_000
MAX_EXPANDED_TEXT = 4 << 20

_STRING_TAG = "tag:yaml.org,2002:str"
_MERGE_KEY = "<<"


@dataclass(frozen=True)
class Sequence:
    location: Location
    items: list["Node"] = field(default_factory=list)


@dataclass(frozen=True)
class Mapping:
    location: Location
    entries: dict[str, tuple[Scalar, "Node"]] = field(default_factory=dict)


Node = Scalar | Sequence | Mapping


class _UnreadableError(Exception):
    def __init__(self, offset: int, message: str) -> None:
        self.offset = offset
        self.message = message


def load_file(path: Path, report: Report) -> Node | None:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    # A path that holds a NUL, or that has no encoding, is a ValueError.
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        report.error(Location(Source(str(path), "")), f"cannot read the file: {reason}")
        return None
    return load_bytes(data, str(path), report)


def load_bytes(data: bytes, path: str, report: Report) -> Node | None:
    """The file's one document, or None after reporting why there is none."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8"
    source = Source(path, _normalize(data.decode(encoding, errors="replace")))
    try:
        if len(data) > MAX_FILE_BYTES:
            raise _UnreadableError(0, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB")
        data.decode(encoding)
        return _Composer(source, report).document()
    except UnicodeDecodeError as error:
        offset = len(_normalize(data[: error.start].decode(encoding, errors="replace")))
        message = f"this is not valid {encoding.upper()}; save the file as UTF-8"
    except yaml.reader.ReaderError as error:
        offset, message = error.position, f"YAML does not allow character U+{error.character:04X}"
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.index if error.problem_mark else 0
        message = f"invalid YAML: {error.problem}{_syntax_hint(error)}"
    except _UnreadableError as error:
        offset, message = error.offset, error.message
    report.error(Location(source, offset), message)
    return None


def _normalize(text: str) -> str:
    # Text pasted from a web page has no-break spaces, which nobody can see.
    text = text.removeprefix("\ufeff").replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _without_inner_tabs(line: str) -> str:
    """YAML allows a tab anywhere but in indentation. PyYAML does not."""
    content = line.lstrip(" \t")
    indentation = line[: len(line) - len(content)] if content[:1] not in ("", "#") else ""
    return indentation + line[len(indentation) :].replace("\t", " ")


def _events(text: str) -> Iterator[yaml.Event]:
    loader: Any = yaml.SafeLoader("\n".join(map(_without_inner_tabs, text.split("\n"))))
    try:
        while loader.check_event():
            yield loader.get_event()
    except (OverflowError, ValueError):
        # From an escape such as \UFFFFFFFF.
        raise _UnreadableError(loader.index, "invalid YAML: this number is too large") from None


def _syntax_hint(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "; use spaces, not tabs"
    if "'`'" in problem:
        return "; remove Markdown's fence, or quote text that starts with `"
    if problem.startswith("mapping values"):
        return "; check the indentation, and quote text that holds ': '"
    if error.context and error.context_mark:
        return f" ({error.context} from line {error.context_mark.line + 1})"
    return ""


@dataclass(frozen=True)
class _Anchored:
    node: Node
    nodes: int
    characters: int


class _Composer:
    """Builds nodes from parser events, counting what each alias would expand to."""

    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report
        self.events = _events(source.text)
        self.anchors: dict[str, _Anchored] = {}
        self.nodes = 0
        self.characters = 0

    def document(self) -> Node:
        root = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=1)
                if isinstance(node, Scalar) and node.is_null:
                    continue
                if root is not None:
                    raise _UnreadableError(node.location.offset, "a file holds one YAML document")
                root = node
        if root is None:
            raise _UnreadableError(0, "the file is empty")
        return root

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        here = Location(self.source, event.start_mark.index if event.start_mark else 0)
        if depth > MAX_DEPTH:
            raise _UnreadableError(here.offset, f"nested more than {MAX_DEPTH} levels deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", here)
        tag = getattr(event, "tag", None)
        if tag not in (None, _STRING_TAG):
            self.report.error(here, f"YAML tags are not supported: {tag}")
        nodes, characters = self.nodes, self.characters
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(here, event.value, quoted=bool(event.style or tag))
            self._count(1, len(event.value), here)
        else:
            self._count(1, 0, here)
            children = self._children(depth)
            is_sequence = isinstance(event, yaml.SequenceStartEvent)
            node = Sequence(here, children) if is_sequence else self._mapping(here, children)
        if event.anchor:
            size = (self.nodes - nodes, self.characters - characters)
            self.anchors[event.anchor] = _Anchored(node, *size)
        return node

    def _children(self, depth: int) -> list[Node]:
        children = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            children.append(self._node(event, depth + 1))
        return children

    def _alias(self, name: str, here: Location) -> Node:
        if name not in self.anchors:
            raise _UnreadableError(here.offset, f"no complete anchor '&{name}' precedes this alias")
        anchored = self.anchors[name]
        self._count(anchored.nodes, anchored.characters, here)
        return anchored.node

    def _count(self, nodes: int, characters: int, here: Location) -> None:
        self.nodes += nodes
        self.characters += characters
        if self.nodes > MAX_EXPANDED_NODES or self.characters > MAX_EXPANDED_TEXT:
            limit = f"{MAX_EXPANDED_NODES:,} values or {MAX_EXPANDED_TEXT >> 20} MiB of text"
            raise _UnreadableError(here.offset, f"with aliases expanded, the file exceeds {limit}")

    def _mapping(self, here: Location, children: list[Node]) -> Mapping:
        entries: dict[str, tuple[Scalar, Node]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                self.report.error(key.location, "a key must be plain text")
            elif key.text in entries:
                first = (entries[key.text][0].location, "it is first given here")
                self.report.error(key.location, f"duplicate key '{key.text}'", first)
            else:
                entries[key.text] = (key, value)
        if _MERGE_KEY in entries:
            merged = entries.pop(_MERGE_KEY)[1]
            for base in merged.items if isinstance(merged, Sequence) else [merged]:
                if isinstance(base, Mapping):
                    entries |= {k: v for k, v in base.entries.items() if k not in entries}
                else:
                    self.report.error(base.location, "'<<' merges mappings only")
        return Mapping(here, entries)
