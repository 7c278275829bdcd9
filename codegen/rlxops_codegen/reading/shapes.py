"""What a YAML value may look like. One declaration both reads a file and gives its JSON Schema."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.yaml_nodes import Mapping, Node, Sequence

Schema = dict[str, Any]

_INTEGER = re.compile(r"[-+]?([0-9]{1,30}|0x[0-9a-fA-F]{1,30})")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_INFINITY = re.compile(r"[-+]?\.?inf", re.IGNORECASE)
_SPAN = r"^[0-9a-fA-Fx]+( *\.\. *[0-9a-fA-Fx]+)?$"
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]+")


class Fields(dict[str, Any]):
    """The good values of a mapping, with where each key and value stands."""

    def __init__(self, location: Location, node: Mapping | None = None) -> None:
        super().__init__()
        self.location = location
        self.is_written = node is not None
        self._entries = node.entries if node else {}

    def written(self) -> list[str]:
        """Every key, also those whose value was refused."""
        return list(self._entries)

    def at(self, key: str) -> Location:
        return self._entries[key][1].location if key in self._entries else self.location

    def key_at(self, key: str) -> Location:
        return self._entries[key][0].location if key in self._entries else self.location

    def section(self, key: str) -> "Fields":
        """A nested mapping, empty where it is absent."""
        nested: Fields = self.get(key, Fields(self.at(key)))
        return nested

    def over(self, base: "Fields") -> "Fields":
        """With the keys of `base` that this lacks."""
        joined = Fields(self.location)
        joined |= base | self
        joined._entries = base._entries | self._entries
        return joined

    def located(self, key: str) -> list[tuple[Any, Location]]:
        """The items of a list, each with its place."""
        node = self._entries[key][1] if key in self else None
        if not isinstance(node, Sequence):
            return []
        return [(value, item.location) for value, item in zip(self[key], node.items, strict=True)]


class Shape(ABC):
    @abstractmethod
    def read(self, node: Node, report: Report) -> Any:
        """The value, or None after reporting what is wrong with it."""

    @abstractmethod
    def schema(self) -> Schema: ...


def _mismatch(node: Node, wanted: str, report: Report) -> None:
    if isinstance(node, Scalar):
        found = "nothing" if node.is_null else f"'{node.text[:60]}'"
    else:
        found = "a list" if isinstance(node, Sequence) else "a mapping"
    report.error(node.location, f"expected {wanted}, found {found}")


class _ScalarShape(Shape):
    wanted: str

    def read(self, node: Node, report: Report) -> Any:
        if not isinstance(node, Scalar) or node.is_null or not node.text.strip():
            return _mismatch(node, self.wanted, report)
        try:
            value = self.convert(node)
        except ValueError as error:
            return report.error(node.location, str(error))
        return _mismatch(node, self.wanted, report) if value is None else value

    @abstractmethod
    def convert(self, node: Scalar) -> Any:
        """The value; None for another kind of value, or a ValueError that says more."""


@dataclass(frozen=True)
class Text(_ScalarShape):
    wanted: str = "text"
    pattern: str | None = None

    def convert(self, node: Scalar) -> str | None:
        text = " ".join(node.text.split())
        if self.pattern and not re.fullmatch(self.pattern, node.text):
            return None
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise ValueError("this text holds half of a surrogate pair; write the character itself")
        return text

    def schema(self) -> Schema:
        if self.pattern:
            return {"type": "string", "pattern": f"^(?:{self.pattern})$"}
        return {"type": ["string", "number", "boolean"]}


@dataclass(frozen=True)
class Verbatim(Shape):
    """Text for a program, so its spaces stay and it may be empty. It stays a node."""

    takes_null: bool = False

    def read(self, node: Node, report: Report) -> Any:
        if not isinstance(node, Scalar):
            report.error(node.location, "expected text; quote what starts with { or [")
        elif node.is_null and not self.takes_null:
            report.error(node.location, 'expected text, found nothing; empty text is ""')
        elif any(c == "\0" or "\ud800" <= c <= "\udfff" for c in node.text):
            report.error(node.location, "no program can be given a NUL or half a surrogate pair")
        else:
            return node
        return None

    def schema(self) -> Schema:
        return {"type": ["string", "number", "boolean", *["null"] * self.takes_null]}


class Code(_ScalarShape):
    """Source in the expression language. It stays a node, so that faults in it have a column."""

    wanted = "an expression"

    def convert(self, node: Scalar) -> Scalar:
        return node

    def schema(self) -> Schema:
        return {"type": ["string", "number"]}


class Choice(_ScalarShape):
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.wanted = f"one of {', '.join(choices)}"

    def convert(self, node: Scalar) -> str:
        if node.text not in self.choices:
            hint = suggestion(node.text, self.choices, or_list=True)
            raise ValueError(f"unknown value '{node.text}'{hint}")
        return node.text

    def schema(self) -> Schema:
        return {"enum": list(self.choices)}


class Flag(_ScalarShape):
    wanted = "true or false"

    def convert(self, node: Scalar) -> bool | None:
        return {"true": True, "false": False}.get(node.text.lower())

    def schema(self) -> Schema:
        return {"type": "boolean"}


def _whole_number(text: str) -> int | None:
    if _LEADING_ZERO.fullmatch(text):
        raise ValueError(
            f"'{text}' is ambiguous: YAML 1.1 reads it as octal and YAML 1.2 as decimal; "
            "write it without the leading zero"
        )
    return int(text, 0) if _INTEGER.fullmatch(text) else None


@dataclass(frozen=True)
class Integer(_ScalarShape):
    minimum: int
    maximum: int
    wanted = "a whole number"

    def convert(self, node: Scalar) -> int | None:
        value = _whole_number(node.text)
        if value is not None and not self.minimum <= value <= self.maximum:
            raise ValueError(f"{value} is outside {self.minimum}..{self.maximum}")
        return value

    def schema(self) -> Schema:
        return {"type": "integer", "minimum": self.minimum, "maximum": self.maximum}


@dataclass(frozen=True)
class Span(_ScalarShape):
    """One number, or `first..last`."""

    ends: Integer
    wanted = "a whole number, or a range such as 8..15"

    def convert(self, node: Scalar) -> range | None:
        parts = node.text.split("..", 1)
        ends = [self.ends.convert(Scalar(node.location, part.strip())) for part in parts]
        first, last = ends[0], ends[-1]
        if first is None or last is None:
            return None
        if first > last:
            raise ValueError(f"the range {node.text} is empty; write {last}..{first}")
        return range(first, last + 1)

    def schema(self) -> Schema:
        return {**self.ends.schema(), "type": ["integer", "string"], "pattern": _SPAN}


def span_text(span: range) -> str:
    return f"{span[0]}..{span[-1]}" if len(span) > 1 else str(span[0])


@dataclass(frozen=True)
class Number(_ScalarShape):
    infinite: bool = False
    wanted = "a number"

    def convert(self, node: Scalar) -> float | None:
        whole = _whole_number(node.text)
        if _DECIMAL.fullmatch(node.text):
            value = float(node.text)
        elif _INFINITY.fullmatch(node.text):
            value = float(node.text.replace(".", ""))
        else:
            return None if whole is None else float(whole)
        if math.isinf(value) and not self.infinite:
            raise ValueError(f"expected a finite number, found '{node.text}'")
        return value

    def schema(self) -> Schema:
        # YAML 1.1 tools hand `1e-3` and `inf` to a validator as strings.
        text = _DECIMAL.pattern + (f"|{_INFINITY.pattern}" if self.infinite else "")
        return {"type": ["number", "string"], "pattern": f"^(?:{text})$"}


@dataclass(frozen=True)
class Version(_ScalarShape):
    newest: int
    wanted = "a format version"

    def convert(self, node: Scalar) -> int | None:
        value = _whole_number(node.text)
        if value is not None and not 1 <= value <= self.newest:
            advice = "; upgrade rlxops" if value > self.newest else ""
            raise ValueError(
                f"format version {value} is unknown, the newest is {self.newest}{advice}"
            )
        return value

    def schema(self) -> Schema:
        return {"type": "integer", "minimum": 1, "maximum": self.newest}


@dataclass(frozen=True)
class ListOf(Shape):
    item: Shape
    at_least: int = 0

    def read(self, node: Node, report: Report) -> list[Any] | None:
        if not isinstance(node, Sequence):
            _mismatch(node, "a list", report)
            return None
        if len(node.items) < self.at_least:
            report.error(node.location, f"this list needs {self.at_least} or more items")
            return None
        values = [self.item.read(item, report) for item in node.items]
        return None if None in values else values

    def schema(self) -> Schema:
        return {"type": "array", "items": self.item.schema(), "minItems": self.at_least}


class OneOrSeveral(ListOf):
    """A list, whose brackets may be left out around one item."""

    def read(self, node: Node, report: Report) -> list[Any] | None:
        several = node if isinstance(node, Sequence) else Sequence(node.location, [node])
        return super().read(several, report)

    def schema(self) -> Schema:
        return {"anyOf": [self.item.schema(), super().schema()]}


class _MappingShape(Shape):
    def read(self, node: Node, report: Report) -> Fields | None:
        if isinstance(node, Scalar) and node.is_null:
            node = Mapping(node.location)
        if not isinstance(node, Mapping):
            _mismatch(node, "a mapping", report)
            return None
        fields = Fields(node.location, node)
        self.fill(fields, node, report)
        return fields

    @abstractmethod
    def fill(self, fields: Fields, node: Mapping, report: Report) -> None: ...


@dataclass(frozen=True)
class MapOf(_MappingShape):
    key: Shape
    value: Shape

    def fill(self, fields: Fields, node: Mapping, report: Report) -> None:
        for name, (key, child) in node.entries.items():
            # A key is a name, even one such as `null` that YAML would read as a value.
            self.key.read(Scalar(key.location, name, quoted=True), report)
            if (value := self.value.read(child, report)) is not None:
                fields[name] = value
                if isinstance(value, Fields):
                    value.location = key.location

    def schema(self) -> Schema:
        return {
            "type": ["object", "null"],
            "propertyNames": self.key.schema(),
            "additionalProperties": self.value.schema(),
        }


@dataclass(frozen=True)
class Either(Shape):
    """A mapping read by one shape, or anything else read by another."""

    mapping: Shape
    other: Shape

    def read(self, node: Node, report: Report) -> Any:
        return (self.mapping if isinstance(node, Mapping) else self.other).read(node, report)

    def schema(self) -> Schema:
        return {"anyOf": [self.other.schema(), self.mapping.schema()]}


@dataclass(frozen=True)
class Key:
    shape: Shape
    meaning: str
    required: bool = False
    # The keys that stand in for a required one.
    unless: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record(_MappingShape):
    keys: dict[str, Key]

    def fill(self, fields: Fields, node: Mapping, report: Report) -> None:
        hints = ""
        for name, (key, child) in node.entries.items():
            if name not in self.keys:
                hint = suggestion(name, self.keys, or_list=True)
                report.error(key.location, f"unknown key '{name}'{hint}")
                hints += hint
            elif (value := self.keys[name].shape.read(child, report)) is not None:
                fields[name] = value
        for name, declared in self.keys.items():
            # A misspelt key is one fault, not two.
            ways = (name, *declared.unless)
            if declared.required and not any(w in node.entries or f"'{w}'" in hints for w in ways):
                report.error(node.location, f"missing key '{name}'")

    def schema(self) -> Schema:
        required = {name: key.unless for name, key in self.keys.items() if key.required}
        choices = [
            {"anyOf": [{"required": [way]} for way in (name, *others)]}
            for name, others in required.items()
            if others
        ]
        return {
            "type": "object",
            "properties": {
                name: {"description": key.meaning, **key.shape.schema()}
                for name, key in self.keys.items()
            },
            "required": [name for name, others in required.items() if not others],
            **({"allOf": choices} if choices else {}),
            "additionalProperties": False,
        }
