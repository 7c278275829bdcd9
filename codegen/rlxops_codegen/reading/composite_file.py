"""The files of a spec's row and pointwise families."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Composite, CompositeFamily, Family, Kind, Math, Numbering, Op
from rlxops_codegen.reading import names, row_scope, schemes
from rlxops_codegen.reading.borrowed_rows import Borrowed
from rlxops_codegen.reading.built_in import BuiltInImporter
from rlxops_codegen.reading.composites import CompositeReader
from rlxops_codegen.reading.family_file import KEYS_OF_A_TAKEN_OP
from rlxops_codegen.reading.math_file import refuse_keys
from rlxops_codegen.reading.row_spot_checks import RowSpotChecker
from rlxops_codegen.reading.shapes import Fields


class SpecCompositeReader:
    def __init__(
        self,
        importer: BuiltInImporter,
        others: Iterable[Numbering],
        functions: Mapping[str, Function],
    ) -> None:
        self._importer, self._report = importer, importer.library.report
        self._functions = functions
        self._built_in = built_in = Borrowed(importer, functions)
        self._reader = CompositeReader(importer.library, ())
        self._places: dict[str, Location] = {}
        # None marks one whose faults are reported.
        self._taken: dict[str, Composite | None] = {}
        ops: list[Op | Composite] = [*built_in.reductions.values(), *built_in.composites.values()]
        self.borrowed = {built_in.key(op.name): op for op in ops}
        if importer.math is not Math.OWN:
            self._provide_built_in()
        own = (op for family in others if isinstance(family, Family) for op in family.ops)
        self._reductions = {op.name: op for op in own if op.reduction}
        for name, op in self._reductions.items():
            self._provide_reduction(op, built_in.key(op.built_in) if op.built_in else name)

    def families(self, documents: Sequence[Fields]) -> tuple[CompositeFamily, ...]:
        for document in documents:
            self._declare(document)
        return tuple(filter(None, map(self._family, documents)))

    def spot_check(
        self, families: Iterable[CompositeFamily], entries: Mapping[str, Fields]
    ) -> None:
        ops = {op.key: op for family in families for op in family.composites}
        by_key = self.borrowed | self._reductions | ops
        checker = RowSpotChecker(self._importer.library, self._functions, by_key)
        for op in ops.values():
            checker.check(op, entries[op.name])

    def _provide_built_in(self) -> None:
        library = self._importer.library
        for name, reduction in self._built_in.reductions.items():
            self._provide_reduction(reduction, self._built_in.key(name))
        for name, op in self._built_in.composites.items():
            if name not in library.places:
                self._reader.provide_op(name, op)

    def _provide_reduction(self, op: Op, key: str) -> None:
        for name, function in row_scope.reducing_functions(op, key).items():
            self._reader.provide(name, function)

    def _declare(self, document: Fields) -> None:
        head = document.section("family")
        if "enum" in head:
            names.check_definition(head["enum"], head.at("enum"), self._report)
        if "ops" in document and not document.section("ops").written():
            self._report.error(document.key_at("ops"), "a family needs at least one op")
        for section, kind in (("functions", None), ("ops", Kind(head["kind"]))):
            for name, fields in document.section(section).items():
                if name in self._places:
                    first = (self._places[name], "it is first defined here")
                    self._report.error(fields.location, f"'{name}' is defined twice", first)
                elif kind and "from" in fields.written():
                    self._taken[name] = self._take(name, fields, kind)
                else:
                    self._reader.declare(name, fields, kind)
                self._places.setdefault(name, fields.location)

    def _take(self, name: str, fields: Fields, kind: Kind) -> Composite | None:
        names.check_definition(name, fields.location, self._report)
        refuse_keys(fields, KEYS_OF_A_TAKEN_OP, "'from' gives it", self._report)
        source = self._built_in.composites.get(fields.get("from", ""))
        if source is None or source.kind is not kind:
            if "from" in fields:
                self._importer.report_unknown(kind, fields, "from")
            self._reader.provide(name, None)
            return None
        op = replace(
            source,
            name=name,
            key=name,
            summary=fields.get("summary", source.summary),
            ids=dict(fields.section("ids")),
            location=fields.location,
            built_in=source.name,
            ulp=fields.get("ulp", source.ulp),
        )
        self._reader.provide_op(name, op)
        return op

    def _family(self, document: Fields) -> CompositeFamily | None:
        head, numbered = document.section("family"), schemes.read_schemes(document, self._report)
        for name in self._first_defined(document.section("functions")):
            self._reader.check_helper(name)
        ops = [
            self._taken[name] if name in self._taken else self._reader.op(name)
            for name in self._first_defined(document.section("ops"))
        ]
        if "name" not in head or "enum" not in head:
            return None
        kind = Kind(head["kind"])
        return CompositeFamily(
            name=head["name"],
            enum=head["enum"],
            summary=head.get("summary", ""),
            kind=kind,
            schemes=numbered,
            calls=schemes.read_calls(document, kind, self._report),
            members=tuple(filter(None, ops)),
            location=head.at("name"),
        )

    def _first_defined(self, entries: Fields) -> list[str]:
        return [name for name, fields in entries.items() if self._places[name] == fields.location]
