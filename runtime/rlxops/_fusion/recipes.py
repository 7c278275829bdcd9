"""A recipe is JSON text that holds all that a fused function was made from.

It names the function in caches, pickles and graphs, so no other process needs our definitions.
"""

import contextlib
import functools
import json
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from rlxops._installed_spec import installed_spec
from rlxops._once import once
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.diagnostics import Location, Report, Source, SpecError
from rlxops_codegen.fusion.expression import Expression, read_expression
from rlxops_codegen.fusion.namespace import Definitions, Namespace
from rlxops_codegen.fusion.own_ops import node_for, read_definitions
from rlxops_codegen.model import Op
from rlxops_codegen.reading.yaml_nodes import Scalar

VERSION = 1
REMEMBERED = 512


class Parsed(NamedTuple):
    text: str
    expression: Expression
    # Where the function is an own op. Its params are then the expression's last inputs.
    op: Op | None

    @property
    def params(self) -> dict[str, float]:
        return dict(self.op.function.params) if self.op else {}


@once
def built_in() -> Namespace:
    return Namespace(installed_spec())


@contextlib.contextmanager
def faults_as_errors() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        first = error.faults[0].location
        raise ExpressionError(str(error), first.line, first.column) from None


def _code(text: str) -> Scalar:
    text = textwrap.dedent(text.replace("\r\n", "\n"))
    return Scalar(Location(Source("<expression>", text)), text)


def for_text(text: str, namespace: Namespace) -> str:
    with faults_as_errors():
        return _recipe(read_expression(_code(text), namespace).namespace, text=text)


def for_op(name: str, namespace: Namespace) -> str:
    return _recipe(namespace.narrowed([name]), op=name)


def _recipe(namespace: Namespace, **what: str) -> str:
    def uses(names: Namespace) -> dict[str, int]:
        return {name: namespace.units.index(unit) for name, unit in names.own.items()}

    own = [[json.loads(unit.document), uses(unit.namespace)] for unit in namespace.units]
    return json.dumps({"version": VERSION, **what, "uses": uses(namespace), "own": own})


@functools.lru_cache(REMEMBERED)
def parse(recipe: str) -> Parsed:
    try:
        held: dict[str, Any] = json.loads(recipe)
        version = held["version"]
    except (ValueError, TypeError, KeyError):
        raise ArgumentError("this is no recipe; rlxops.fuse takes an expression's text") from None
    if version != VERSION:
        raise ArgumentError("this fused function was saved by a newer rlxops; upgrade rlxops")
    units: list[Definitions] = []

    def namespace_with(uses: dict[str, int]) -> Namespace:
        return Namespace(built_in().spec, {name: units[index] for name, index in uses.items()})

    with faults_as_errors():
        for document, uses in held["own"]:
            units.append(read_definitions(node_for(document, "op"), namespace_with(uses), Report()))
        namespace = namespace_with(held["uses"])
        if "text" in held:
            return Parsed(held["text"], read_expression(_code(held["text"]), namespace), None)
        op = namespace.own[held["op"]].ops[held["op"]]
        keywords = [f"{name}={name}" for name, _ in op.function.params]
        text = f"{op.name}({', '.join([*(arg.name for arg in op.function.args), *keywords])})"
        return Parsed(text, read_expression(_code(text), namespace), op)
