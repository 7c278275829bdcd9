"""Reads a matrix file into the model."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from rlxops_codegen import model as catalogs
from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.matrix import placeholders, predicates
from rlxops_codegen.matrix.cells import Item
from rlxops_codegen.matrix.model import (
    DEFAULT_THRESHOLD,
    DEFAULT_TIMEOUT,
    Matrix,
    Metric,
    Skip,
    Tolerance,
    Variable,
)
from rlxops_codegen.matrix.predicates import Predicate
from rlxops_codegen.reading import formats
from rlxops_codegen.reading.env_file import BOOLEAN_WORDS, read_variables
from rlxops_codegen.reading.matrix_format import MATRIX
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.yaml_nodes import load_file

MAX_COMBINATIONS = 100_000
# The matcher unrolls what a pattern must repeat, which takes time and memory.
MAX_REPEATS = 100_000

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_PATTERN_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^]\\])*+\]|\{([0-9]+)(?:,[0-9]*)?\}|.", re.DOTALL)


def load_matrix(path: str | os.PathLike[str]) -> Matrix:
    """The checked matrix, or a SpecError with every fault."""
    report = Report()
    matrix = read_matrix(Path(path), report)
    report.raise_faults()
    assert matrix is not None
    return matrix


def read_matrix(path: Path, report: Report) -> Matrix | None:
    node = load_file(path, report)
    document = MATRIX.read(node, report) if node else None
    return None if document is None else _Reader(path, document, report).matrix()


def pattern_problem(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"this is no regular expression: {error}"
    if _unrolled_length(pattern) > MAX_REPEATS:
        return f"with its counts written out, this pattern has over {MAX_REPEATS:,} parts"
    return None


def _unrolled_length(pattern: str) -> int:
    # Of each group that is open, and of the part that a count would repeat.
    lengths, last = [0], 0
    for part in _PATTERN_PART.finditer(pattern):
        if part[0] == "(":
            lengths.append(0)
        elif part[1]:
            lengths[-1] += last * max(int(part[1]) - 1, 0)
        else:
            last = lengths.pop() if part[0] == ")" and len(lengths) > 1 else 1
            lengths[-1] += last
    return sum(lengths)


class _Reader:
    def __init__(self, path: Path, document: Fields, report: Report) -> None:
        self.path, self.document, self.report = path, document, report
        self.axes: dict[str, tuple[Item, ...]] = {}
        self.types: dict[str, dict[str, str]] = {}
        declared = document.section("axes")
        for axis in declared.written():
            self._read_axis(axis, declared.get(axis, ()))
        if (count := math.prod(map(len, self.axes.values()))) > MAX_COMBINATIONS:
            message = f"the axes have {count:,} combinations, and {MAX_COMBINATIONS:,} is the most"
            report.error(document.key_at("axes"), message)
        self.catalog = self._read_catalog()

    def matrix(self) -> Matrix:
        document, declared = self.document, self.document.section("variables")
        if document.get("timeout", 1) <= 0:
            self.report.error(document.at("timeout"), "a time-out must be above 0")
        tolerance = document.section("tolerance")
        for key in (key for key, value in tolerance.items() if not 0 <= value < math.inf):
            self.report.error(tolerance.at(key), "expected a finite number from 0")
        homes = {name: entry.alias_of or name for name, entry in (self.catalog or {}).items()}
        swept = {homes.get(name) for name in declared}
        aliases = [name for name, home in homes.items() if home in swept]
        skips = [each for each in document.get("skip", ()) if {"when", "reason"} <= each.keys()]
        depends_on = document.get("depends_on")
        return Matrix(
            path=self.path,
            summary=document.get("summary", ""),
            axes=self.axes,
            variables=tuple(self._variable(n, f, declared.key_at(n)) for n, f in declared.items()),
            cleared=tuple(dict.fromkeys([*declared, *aliases])),
            skips=tuple(Skip(self._predicate(each["when"]), each["reason"]) for each in skips),
            command=tuple(map(self._template, document.get("command", ()))),
            timeout=document.get("timeout", DEFAULT_TIMEOUT),
            expect=tuple(map(self._template, document.get("expect", ()))),
            ignore=tuple(map(self._pattern, document.get("ignore", ()))),
            metrics=tuple(self._metric(*each) for each in document.section("metrics").items()),
            skip_status=document.get("skip_status"),
            depends_on=None if depends_on is None else tuple(map(self._template, depends_on)),
            catalog=self._catalog_path(),
            tolerance=Tolerance(**tolerance) if "tolerance" in document else None,
            repeats=document.get("repeats", 1),
        )

    def _read_axis(self, axis: str, given: Sequence[Scalar | Fields]) -> None:
        items: dict[str, Mapping[str, Scalar]] = {}
        for each in given:
            item = {"id": each} if isinstance(each, Scalar) else each
            if "id" not in item or not item["id"].text:
                self.report.error(each.location, "an item needs an 'id'")
            elif (first := items.setdefault(item["id"].text, item)) is not item:
                note = (first["id"].location, "it is first given here")
                self.report.error(item["id"].location, f"'{item['id'].text}' is there twice", note)
        self.axes[axis] = tuple({k: v.text for k, v in item.items()} for item in items.values())
        self.types[axis] = {
            name: _type_of([item[name] for item in items.values() if name in item])
            for name in {name for item in items.values() for name in item} - {"id"}
        }

    def _catalog_path(self) -> Path | None:
        if "catalog" not in self.document:
            return None
        # Without "..", so that a fault which the spec's own reading finds too is reported once.
        return Path(os.path.normpath(self.path.parent / self.document["catalog"].text))

    def _read_catalog(self) -> dict[str, catalogs.Variable] | None:
        """None where there is one that cannot be read."""
        if (path := self._catalog_path()) is None:
            return {}
        if not os.path.isfile(path):
            self.report.error(self.document.at("catalog"), f"there is no file at {path}")
            return None
        node = load_file(path, self.report)
        document = formats.ENV.read(node, self.report) if node else None
        if document is None:
            return None
        return {entry.name: entry for entry in read_variables(document, None, self.report)}

    def _variable(self, name: str, fields: Fields, place: Location) -> Variable:
        entry = (self.catalog or {}).get(name)
        values, default = _from_catalog(entry) if entry else ((), None)
        given: list[Scalar] = fields.get("values", [])
        for index, value in enumerate(given):
            if value.text in [earlier.text for earlier in given[:index]]:
                self.report.error(value.location, f"'{value.text}' is there twice")
            elif entry and (wanted := _wanted_instead(entry, value.text)):
                self.report.error(value.location, f"the catalog says that {name} is {wanted}")
        if not values and "values" not in fields.written() and self.catalog is not None:
            why = ""
            if entry:
                why = f": the catalog lists none for the type {entry.type}"
            elif self.catalog:
                why = f": the catalog does not have it{suggestion(name, self.catalog)}"
            self.report.error(place, f"{name} needs 'values'{why}")
        if "default" in fields:
            default = None if fields["default"].is_null else fields["default"].text
        return Variable(
            name=name,
            category=fields.get("category", entry.group if entry else "other"),
            values=tuple(value.text for value in given) or values,
            default=default,
            notes=fields.get("notes", entry.summary if entry else ""),
            applies_to=self._predicate(fields.get("applies_to")),
            changes_results=fields.get("changes_results", True),
        )

    def _predicate(self, code: Scalar | None) -> Predicate:
        if code is None:
            return Predicate()
        return predicates.read_predicate(code, self.types, self.axes, self.report)

    def _template(self, word: Scalar) -> str:
        for problem in placeholders.problems(word.text, self.axes):
            self.report.error(word.location, problem)
        return word.text

    def _pattern(self, pattern: Scalar) -> str:
        if problem := pattern_problem(pattern.text):
            self.report.error(pattern.location, problem)
        return pattern.text

    def _metric(self, name: str, fields: Fields) -> Metric:
        if (threshold := fields.get("threshold", DEFAULT_THRESHOLD)) < 0:
            self.report.error(fields.at("threshold"), "a threshold cannot be negative")
        pattern = self._pattern(fields["pattern"]) if "pattern" in fields else ""
        return Metric(name, pattern, fields.get("better"), threshold, fields.get("optional", False))


def _type_of(values: Sequence[Scalar]) -> str:
    if any(value.quoted for value in values):
        return predicates.TEXT
    if all(value.text.lower() in ("true", "false") for value in values):
        return predicates.TRUTH
    return predicates.NUMBER if all(_NUMBER.fullmatch(v.text) for v in values) else predicates.TEXT


def _from_catalog(entry: catalogs.Variable) -> tuple[tuple[str, ...], str | None]:
    """Its values and its default."""
    default = int(entry.default) if isinstance(entry.default, bool) else entry.default
    values = ("0", "1") if entry.type == "bool" else entry.values
    return values, None if default is None else str(default)


def _wanted_instead(entry: catalogs.Variable, text: str) -> str | None:
    if entry.type == "bool" and text.lower() not in BOOLEAN_WORDS:
        return f"one of: {', '.join(BOOLEAN_WORDS)}"
    if entry.values and text not in entry.values:
        return f"one of: {', '.join(entry.values)}"
    low = -math.inf if entry.minimum is None else entry.minimum
    high = math.inf if entry.maximum is None else entry.maximum
    if entry.type == "int" and not (
        re.fullmatch(r"[-+]?[0-9]{1,20}", text) and low <= int(text) <= high
    ):
        return f"a whole number from {low} to {high}"
    return None
