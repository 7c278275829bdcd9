"""Reads ops that a user defines at run time. They are spec entries, less the ids."""

import ast
import hashlib
import json
import numbers
import textwrap
from collections import abc
from dataclasses import replace
from typing import Any

from rlxops_codegen.diagnostics import Location, Report, Source
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Type, Var
from rlxops_codegen.expr.parser import locate, syntax_tree
from rlxops_codegen.fusion import habits, limits
from rlxops_codegen.fusion.expression import KEYWORDS, callees, free_names
from rlxops_codegen.fusion.namespace import Definitions, Namespace, calls_in
from rlxops_codegen.model import Kind
from rlxops_codegen.reading import formats
from rlxops_codegen.reading.family_file import read_op
from rlxops_codegen.reading.gradients import with_gradients
from rlxops_codegen.reading.library import Declaration, Library
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spec import plain
from rlxops_codegen.reading.yaml_nodes import MAX_DEPTH, Mapping, Node, Scalar, Sequence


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
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        value = float(value)
    text = textwrap.dedent(value).strip() if isinstance(value, str) else str(value)
    return Scalar(Location(Source(f"<{label}>", text)), text, quoted=value is not None)


def read_definitions(node: Node | None, namespace: Namespace, report: Report) -> Definitions:
    """The checked ops, or a SpecError with every fault."""
    document = node and formats.OWN_OPS.read(node, report)
    entries = document.section("ops") if document else Fields(Location(Source("", "")))
    if document and "ops" in document and not entries.written():
        report.error(document.key_at("ops"), "there must be at least one op")
    earlier = namespace.narrowed(name for name in namespace.own if name not in entries)
    library = _library(earlier, report)
    declared = [name for name in entries if _declare(name, entries, library, earlier)]
    library.parse_all()
    finished = with_gradients(library)
    functions = [function for name, function in finished.items() if name in declared]
    ops = {f.name: read_op(f.name, f, entries[f.name], report) for f in functions}
    report.raise_faults()

    called = [name for function in functions for name in calls_in(function)]
    text = json.dumps(plain(document))
    digest = hashlib.sha256("\0".join([text, *called]).encode()).hexdigest()[:12]
    # An op that is defined again must not change what already calls it.
    names = {name: f"{name}_{digest}" for name in ops}
    renamed = {function.name: ir.renamed(function, names) for function in functions}
    return Definitions(
        document=text,
        ops={name: replace(ops[name], function=renamed[name]) for name in entries},
        functions=tuple(renamed.values()),
        namespace=earlier.narrowed(n for n, f in earlier.callable.items() if f.name in called),
        call_depths={name: library.call_depths.get(name, 0) for name in ops},
    )


def _library(namespace: Namespace, report: Report) -> Library:
    spec = namespace.spec
    library = Library(spec.project.prefix, report)
    library.constants |= spec.constants
    library.tables |= spec.tables
    library.operators |= spec.operators
    # Less the steps of reductions, which would take an axis for an element.
    own = {name: each for name, each in namespace.functions.items() if name not in spec.functions}
    library.parsed |= namespace.callable | own
    library.call_depths |= {name: unit.call_depths[name] for name, unit in namespace.own.items()}
    return library


def _declare(name: str, entries: Fields, library: Library, namespace: Namespace) -> bool:
    fields, report, spec = entries[name], library.report, namespace.spec
    if name in spec.functions or name in spec.tables:
        report.error(fields.location, f"'{name}' is built in; choose another name")
        return False
    tree = syntax_tree(fields["formula"], report) if "formula" in fields else None
    if (
        not library.claim(name, fields.location)
        or tree is None
        or habits.refuse(fields["formula"], tree, namespace, report, siblings=entries)
        or _refuse_reductions(fields["formula"], tree, namespace, report)
    ):
        library.parsed[name] = None
        return False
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
    is_truth = habits.is_truth(getattr(tree.body[-1], "value", None), tree, namespace)
    result = Type.BOOL if is_truth else Type.FLOAT
    library.declarations[name] = Declaration(fields, tuple(map(Var, args)), (result,))
    return True


def _refuse_reductions(
    code: Scalar, tree: ast.Module, namespace: Namespace, report: Report
) -> bool:
    reductions = [callee for callee in callees(tree) if callee.id in namespace.reductions]
    for callee in reductions:
        report.error(locate(code, callee), "an op is elementwise; to reduce, use fuse")
    return bool(reductions)


def _usual_args(tree: ast.Module, fields: Fields, namespace: Namespace) -> tuple[str, ...]:
    """Those of the built-in family whose names the formula uses most."""
    used = free_names(tree).keys() - fields.section("params").keys()
    choices = [f.args for f in namespace.spec.families if f.kind is not Kind.REDUCE]
    return max(choices, key=lambda args: len(used & set(args)))
