"""What a spec takes from the built-in one: ops and math, under the names that it gives them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rlxops_codegen.diagnostics import UsageError, suggestion
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Call, Function, Lookup
from rlxops_codegen.expr.primitives import BUILT_IN_NAMES
from rlxops_codegen.model import Kind, Math, Op, Spec
from rlxops_codegen.reading.library import Library
from rlxops_codegen.reading.shapes import Fields


def built_in_folder() -> Path:
    """By its place, since the runtime, which carries it in a wheel, may not be imported here."""
    packages = Path(__file__).resolve().parents[2]
    in_wheel, in_checkout = packages / "rlxops" / "spec", packages.parent / "spec"
    folder = in_checkout if (packages.parent / "codegen") == packages else in_wheel
    if not (folder / "project.yaml").is_file():
        raise UsageError(f"the built-in spec is not at {folder}; install rlxops again")
    return folder


@dataclass
class BuiltInImporter:
    """Collects what the files ask for, and then puts it in the library."""

    # Called only by a spec that takes something, since reading it takes time.
    source: Callable[[], Spec]
    library: Library
    math: Math

    def __post_init__(self) -> None:
        # The built-in function behind each name of the spec.
        self._taken: dict[str, str] = {}
        self._summaries: dict[str, str] = {}
        # Once something is brought: the spec's name for each built-in function and table.
        self.names: dict[str, str] = {}
        self.stem = ""

    def find_op(self, kind: Kind, fields: Fields, key: str) -> Op | None:
        name, ops = fields[key], self.source().ops_of(kind)
        if kind.is_composite:
            message = f"'{key}' is not for {kind.value} ops; drop 'ids_only', and write 'from'"
            self.library.report.error(fields.key_at(key), message)
        elif name not in ops:
            self.report_unknown(kind, fields, key)
        return ops.get(name)

    def report_unknown(self, kind: Kind, fields: Fields, key: str) -> None:
        name, source = fields[key], self.source()
        every = [*source.families, *source.composite_families]
        kinds = [f.kind.value for f in every if f.kind and name in (op.name for op in f.members)]
        fitting = [op.name for family in every if family.kind is kind for op in family.members]
        hint = f"; it is a {' or '.join(kinds)} op" if kinds else ""
        hint = hint or suggestion(name, fitting, or_list=True)
        message = f"there is no built-in {kind.value} op '{name}'{hint}"
        self.library.report.error(fields.at(key), message)

    def take(self, name: str, function: Function, summary: str = "") -> None:
        self._taken[name] = function.name
        self._summaries[name] = summary or function.summary

    def take_function(self, name: str, fields: Fields) -> None:
        """An entry of math.yaml. It brings its operator, unless the spec has its own."""
        offered, wanted = self._offered(), fields["from"]
        if wanted in offered:
            self.take(name, offered[wanted], fields.get("summary", ""))
            for symbol, owner in self.source().operators.items():
                if owner == wanted:
                    self.library.operators.setdefault(symbol, name)
        else:
            message = f"there is no built-in function '{wanted}'{suggestion(wanted, offered)}"
            self.library.report.error(fields.at("from"), message)
            self.library.parsed[name] = None

    def bring(self, other_names: Iterable[str], *, takes_composites: bool) -> None:
        """Once every name of the spec is known, so that what comes along can avoid them."""
        if self.math is Math.OWN and not (self._taken or takes_composites):
            return
        source, library = self.source(), self.library
        self.stem, names = free_stem("builtin", [*library.places, *other_names]), self.names
        names |= {name: f"{self.stem}_{name}" for name in (*source.functions, *source.tables)}
        names |= {old: new for new, old in reversed(self._taken.items())}
        for shared in library.declarations.keys() & source.functions.keys() & BUILT_IN_NAMES:
            # The language's own function is the same in both. An op such as abs is not.
            if not source.functions[shared].has_meaning:
                names[shared] = shared
                library.function(shared, library.places[shared])
        for old, function in source.functions.items():
            own_names = [new for new, taken in self._taken.items() if taken == old]
            if names[old] == old and not own_names:
                continue
            function = ir.renamed(self._computed(function), names)
            for name in own_names:
                library.parsed[name] = replace(function, name=name, summary=self._summaries[name])
            if not own_names:
                library.parsed[function.name] = function
                library.helpers.add(function.name)
        for old, table in source.tables.items():
            library.tables[names[old]] = replace(table, name=names[old])
            library.helpers.add(names[old])
        if self.math is not Math.OWN:
            offered = (name for name, function in self._offered().items() if function.has_meaning)
            library.fallbacks |= {n: names[n] for n in offered if n not in BUILT_IN_NAMES}
            for symbol, owner in source.operators.items():
                library.operators.setdefault(symbol, names[owner])

    def _offered(self) -> dict[str, Function]:
        """All but the steps of reductions."""
        source = self.source()
        steps = {
            function.name
            for family in source.families
            for op in family.ops
            if op.reduction
            for function in (op.function, *op.reduction.steps.values())
        }
        return {name: f for name, f in source.functions.items() if name not in steps}

    def _computed(self, function: Function) -> Function:
        """A `libm` function keeps its kernel, for the languages that lack it."""
        if self.math is not Math.NATIVE or not function.has_meaning:
            return function
        kernel = function.kernel if function.libm else None
        grad_kernels = (None,) * len(function.grads)
        return replace(function, kernel=kernel, kernel_f64=None, grad_kernels=grad_kernels)


def free_stem(word: str, names: list[str]) -> str:
    first_words = {name.partition("_")[0] for name in names}
    stems = (f"{word}{number if number > 1 else ''}" for number in itertools.count(1))
    return next(stem for stem in stems if stem not in first_words)


def unneeded(library: Library, functions: Mapping[str, Function]) -> set[str]:
    """The helpers that nothing of the spec leads to."""
    left = set(library.helpers)
    pending = [*(functions.keys() - left), *library.called]
    while pending:
        left.discard(name := pending.pop())
        if name in functions:
            pending += left.intersection(callees(functions[name]))
    return left


def callees(function: Function) -> Iterator[str]:
    for body in function.bodies:
        for node in ir.nodes(body):
            if isinstance(node, Call | Lookup):
                yield node.function if isinstance(node, Call) else node.table
