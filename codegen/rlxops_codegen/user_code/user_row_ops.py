"""Tells a user's row ops from the elementwise ones, and reads them."""

from collections.abc import Iterator, Sequence

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr import rows
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import syntax_tree
from rlxops_codegen.model import Composite, Kind, Op
from rlxops_codegen.program import limits
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.reading import formats
from rlxops_codegen.reading.composites import CompositeReader
from rlxops_codegen.reading.library import Library
from rlxops_codegen.reading.math_file import refuse_keys
from rlxops_codegen.reading.row_scope import row_functions
from rlxops_codegen.reading.row_spot_checks import RowSpotChecker
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.user_code.expression import callees

_KEYS = {"summary", "args", "params", "formula", "ulp", *formats.COMPOSITE_KEYS}


def _reductions(namespace: Namespace) -> list[Op]:
    return [op for op in namespace.ops.values() if op.reduction]


def _called(value: object) -> Iterator[str]:
    if isinstance(value, Scalar) and (tree := syntax_tree(value, Report(), long_chains=True)):
        yield from (callee.id for callee in callees(tree))
    for item in value.values() if isinstance(value, Fields) else ():
        yield from _called(item)


def names_among(entries: Fields, earlier: Namespace) -> list[str]:
    """Those whose formulas need rows, or call an op that does."""
    built_in = row_functions(_reductions(earlier)).keys() - {rows.RARE} - earlier.own.keys()
    built_in |= {n for n, op in earlier.callable_composites.items() if op.kind is Kind.ROW}
    callers: dict[str, list[str]] = {}
    pending = []
    for name, fields in entries.items():
        for callee in _called(fields.get("formula")):
            if callee in entries and callee != name:
                callers.setdefault(callee, []).append(name)
            elif callee in built_in:
                pending.append(name)
    found = set()
    while pending:
        found.add(name := pending.pop())
        pending += callers.pop(name, ())
    return [name for name in entries if name in found]


def own_callees(name: str, entries: Fields, earlier: Namespace) -> tuple[str, ...]:
    called = dict.fromkeys(_called(entries[name]))
    return tuple(
        each for each in called if each != name and (each in entries or each in earlier.own)
    )


def read(
    names: Sequence[str], entries: Fields, library: Library, earlier: Namespace, suffix: str
) -> dict[str, Composite]:
    if not names:
        return {}
    # A user's elementwise op wins over a built-in of its name.
    hidden = {*entries, *earlier.own} - earlier.callable_composites.keys() | entries.keys() - {
        *names
    }
    reader = CompositeReader(library, _reductions(earlier), earlier.callable_composites, hidden)
    for name in names:
        fields = entries[name]
        refuse_keys(fields, _KEYS, "a row op has 'stable' and 'backward'", library.report)
        if len(fields.get("args", "x")) + len(fields.section("params")) > limits.MAX_NAMES:
            message = f"an op has at most {limits.MAX_NAMES} arguments and params"
            library.report.error(fields.location, message)
        reader.declare(name, fields, Kind.ROW, f"own_{name}{suffix}")
    found = {name: op for name in names if (op := reader.op(name))}
    by_key = earlier.spec.reductions | earlier.composites | {op.key: op for op in found.values()}
    functions = earlier.functions | {name: f for name, f in library.parsed.items() if f}
    checker = RowSpotChecker(library, functions, by_key)
    for name, op in found.items():
        checker.check(op, entries[name])
    return found
