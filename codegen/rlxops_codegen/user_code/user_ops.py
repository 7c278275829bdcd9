"""Reads ops that a user defines at run time. They are spec entries, less the ids."""

import ast
import hashlib
import json
import keyword
import numbers
import re
import textwrap
from collections import abc
from dataclasses import replace
from typing import Any

from rlxops_codegen.diagnostics import Fault, Location, Report, Source, SpecError
from rlxops_codegen.expr.ir import Function, Type, Var
from rlxops_codegen.expr.primitives import LARGEST_LITERAL
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import locate, syntax_tree
from rlxops_codegen.model import Kind
from rlxops_codegen.program import limits
from rlxops_codegen.program.namespace import Definitions, Namespace, calls_in
from rlxops_codegen.reading import format_1, formats
from rlxops_codegen.reading.family_file import read_op
from rlxops_codegen.reading.gradients import spot_check, with_gradients
from rlxops_codegen.reading.library import Declaration
from rlxops_codegen.reading.math_file import refuse_keys
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spec import plain
from rlxops_codegen.user_code import spelling_hints, user_row_ops
from rlxops_codegen.user_code.expression import KEYWORDS, callees, free_names
from rlxops_codegen.user_code.user_op_library import OwnLibrary
from rlxops_codegen.yaml_nodes import MAX_DEPTH, Mapping, Node, Sequence


def node_for(value: Any, label: str, depth: int = 0) -> Node:
    """Python data as YAML would give it. Each text is its own source, named by where it stands."""
    if isinstance(value, abc.Mapping | list | tuple) and depth < MAX_DEPTH:
        place = Location(
            Source(f"<{label}>", "{...}" if isinstance(value, abc.Mapping) else "[...]")
        )
        if not isinstance(value, abc.Mapping):
            return Sequence(place, [node_for(item, label, depth + 1) for item in value])
        entries = {}
        for key, item in value.items():
            name = _scalar(key, label)
            inner = name.text if depth < 2 else f"{label}.{name.text}"
            entries[name.text] = name, node_for(item, inner, depth + 1)
        return Mapping(place, entries)
    return _scalar(value, label)


def _scalar(value: Any, label: str) -> Scalar:
    if isinstance(value, int) and abs(value) > LARGEST_LITERAL:
        value = "a number beyond float64"
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        value = float(value)
    text = textwrap.dedent(value).strip() if isinstance(value, str) else str(value)
    return Scalar(Location(Source(f"<{label}>", text)), text, quoted=value is not None)


def read_definitions(node: Node | None, namespace: Namespace, report: Report) -> Definitions:
    """The checked ops, or a SpecError with every fault."""
    document = (node and formats.OWN_OPS.read(node, report)) or Fields(Location(Source("", "")))
    entries, is_old = document.section("ops"), format_1.is_format_1(document)
    format_1.migrate(document)
    if "ops" in document and not entries.written():
        report.error(document.key_at("ops"), "there must be at least one op")
    text = json.dumps(plain(document))
    earlier = namespace.narrowed(word for word in _words(entries) if word not in entries)
    library = OwnLibrary(earlier, report, reads_texts=not is_old)
    # An op that is defined again must not change what already calls it.
    keys = {name: unit.key(name) for name, unit in earlier.own.items()}
    suffix = "_" + hashlib.sha256(repr((text, keys)).encode()).hexdigest()[:12]
    of_rows = [] if is_old else user_row_ops.names_among(entries, earlier)
    elementwise = [name for name in entries if name not in of_rows]
    library.aliases |= {name: f"own_{name}{suffix}" for name in elementwise}
    for name in elementwise:
        _declare(name, entries, library, earlier)
    library.parse_all()
    finished = with_gradients(library)
    spot_check(library, finished)
    if not is_old:
        library.report_distrusted()
    as_written = {function: name for name, function in library.aliases.items()}
    own = {as_written[n]: each for n, each in finished.items() if as_written.get(n) in entries}
    ops = {name: read_op(name, function, entries[name], report) for name, function in own.items()}
    composites = user_row_ops.read(of_rows, entries, library, earlier, suffix)

    def readable(fault: Fault) -> Fault:
        return replace(fault, message=re.sub(rf"own_(\w+){suffix}", r"\1", fault.message))

    try:
        report.raise_faults()
    except SpecError as error:
        raise SpecError(map(readable, error.faults)) from None
    refusals = {name: readable(fault) for name, fault in library.distrusted.items()}
    return Definitions(
        document=json.loads(text),
        ops={name: ops[name] for name in elementwise},
        functions=tuple(own.values()),
        namespace=earlier,
        callees={
            name: tuple(as_written[n] for n in calls_in(*each.bodies) if n in as_written)
            for name, each in own.items()
        }
        | {name: user_row_ops.own_callees(name, entries, earlier) for name in composites},
        call_depths={each.name: library.call_depths.get(each.name, 0) for each in own.values()},
        texts=library.texts,
        refusals=_with_callers(earlier.refusals | refusals, own.values()),
        composites=composites,
    )


def _words(value: Any) -> abc.Iterator[str]:
    """Those of all code, among which are the names that it calls."""
    if isinstance(value, Scalar):
        yield from re.findall(r"\w+", value.text)
    for item in value.values() if isinstance(value, Fields) else ():
        yield from _words(item)


def _with_callers(
    refusals: dict[str, Fault], functions: abc.Iterable[Function]
) -> dict[str, Fault]:
    for function in functions if refusals else ():
        for callee in filter(refusals.__contains__, calls_in(*function.bodies)):
            refusals.setdefault(function.name, refusals[callee])
    return refusals


def _declare(name: str, entries: Fields, library: OwnLibrary, namespace: Namespace) -> None:
    fields, report, key = entries[name], library.report, library.aliases[name]
    if keyword.iskeyword(name):
        report.error(fields.location, f"'{name}' is reserved in Python")
    refuse_keys(
        fields, fields.keys() - formats.COMPOSITE_KEYS.keys(), "only a row op has it", report
    )
    code = fields.get("formula")
    tree = code and syntax_tree(code, report, long_chains=True)
    if (
        not tree
        or spelling_hints.refuse(code, tree, namespace, report, siblings=entries)
        or _refuse_reductions(code, tree, entries, namespace, report)
    ):
        library.parsed[key] = None
        return
    args = fields.get("args") or _usual_args(tree, fields, namespace)
    params = fields.section("params")
    for index, (arg, place) in enumerate(fields.located("args")):
        library.check_variable(arg, place)
        if arg in args[:index]:
            report.error(place, f"'{arg}' is already an argument")
    if len(args) + len(params) > limits.MAX_NAMES:
        report.error(fields.location, f"an op has at most {limits.MAX_NAMES} arguments and params")
    if "wrt" in (*args, *params):
        report.error(fields.location, f"calls take {', '.join(KEYWORDS)} themselves; rename 'wrt'")
    is_truth = spelling_hints.is_truth(getattr(tree.body[-1], "value", None), tree, namespace)
    result = Type.BOOL if is_truth else Type.FLOAT
    library.declarations[key] = Declaration(fields, tuple(map(Var, args)), (result,))


def _refuse_reductions(
    code: Scalar, tree: ast.Module, entries: Fields, namespace: Namespace, report: Report
) -> bool:
    """And the pointwise ops, which only fused text and row ops can call."""
    before = report.count
    for callee in callees(tree):
        if callee.id in entries or namespace.find(callee.id):
            continue
        if op := namespace.reductions.get(callee.id):
            report.error(locate(code, callee), f"in an op, write row_{op.name}(...) and no axis")
        elif callee.id in namespace.callable_composites:
            advice = "write 'a if condition else b'" if callee.id == "where" else "use fuse"
            report.error(locate(code, callee), f"an elementwise op has no '{callee.id}'; {advice}")
    return report.count > before


def _usual_args(tree: ast.Module, fields: Fields, namespace: Namespace) -> tuple[str, ...]:
    """Those of the built-in family whose names the formula uses most."""
    used = free_names(tree).keys() - fields.section("params").keys()
    choices = [f.args for f in namespace.spec.families if f.kind is not Kind.REDUCE]
    return max(choices, key=lambda args: len(used & set(args)))
