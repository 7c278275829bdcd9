"""A recipe is JSON text that holds all that a fused function was made from.

It names the function in caches, pickles and graphs, so no other process needs our definitions.
"""

import contextlib
import functools
import json
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rlxops.base.default_rounding import in_default_mode
from rlxops.base.once import once
from rlxops.core.built_in import built_in_spec
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.diagnostics import Fault, Location, Report, Source, SpecError
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import Format1Code
from rlxops_codegen.model import Op
from rlxops_codegen.program.namespace import Definitions, Namespace
from rlxops_codegen.user_code.expression import Expression, call_of, read_expression

VERSION = 2
REMEMBERED = 512


class Parsed(NamedTuple):
    version: int
    text: str
    expression: Expression
    # Where the function is an own op. Its params are then the expression's last inputs.
    op: Op | None

    @property
    def params(self) -> dict[str, float]:
        return dict(self.op.function.params) if self.op else {}


@once
@in_default_mode
def built_in() -> Namespace:
    return Namespace(built_in_spec())


def error_for(faults: Iterable[Fault]) -> ExpressionError:
    error = SpecError(faults)
    first = error.faults[0].location
    return ExpressionError(str(error), first.line, first.column)


@contextlib.contextmanager
def faults_as_errors() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise error_for(error.faults) from None


def _code(text: str, version: int = VERSION) -> Scalar:
    text = textwrap.dedent(text.replace("\r\n", "\n"))
    return (Format1Code if version == 1 else Scalar)(Location(Source("<expression>", text)), text)


@in_default_mode
def for_text(text: str, namespace: Namespace) -> str:
    with faults_as_errors():
        return _recipe(read_expression(_code(text), namespace).namespace, text=text)


def for_op(name: str, unit: Definitions) -> str:
    return _recipe(Namespace(unit.namespace.spec, {name: unit}), op=name)


@in_default_mode
def _recipe(namespace: Namespace, **what: str) -> str:
    """It holds only the own ops that are called, so that it stays small beside a large file."""
    needed: dict[Definitions, set[str]] = {}
    pending = list(namespace.own.items())
    while pending:
        name, unit = pending.pop()
        if name not in needed.setdefault(unit, set()):
            needed[unit].add(name)
            pending += [(each, unit.namespace.own.get(each, unit)) for each in unit.callees[name]]
    units = {unit: index for index, unit in enumerate(u for u in namespace.units if u in needed)}

    def held(unit: Definitions) -> list[Any]:
        names, earlier = sorted(needed[unit]), unit.namespace.own
        called = sorted({each for name in names for each in unit.callees[name]} & earlier.keys())
        document = {**unit.document, "ops": {name: unit.document["ops"][name] for name in names}}
        return [document, {name: units[earlier[name]] for name in called}]

    uses = {name: units[unit] for name, unit in namespace.own.items()}
    return json.dumps({"version": VERSION, **what, "uses": uses, "own": list(map(held, units))})


@functools.lru_cache(REMEMBERED)
@in_default_mode
def parse(recipe: str) -> Parsed:
    try:
        held: dict[str, Any] = json.loads(recipe)
        version = held["version"]
    except (ValueError, TypeError, KeyError):
        raise ArgumentError("this is no recipe; rlxops.fuse takes an expression's text") from None
    if version not in range(1, VERSION + 1):
        raise ArgumentError("this fused function was saved by a newer rlxops; upgrade rlxops")
    units: list[Definitions] = []

    def namespace_with(uses: dict[str, int]) -> Namespace:
        return Namespace(built_in().spec, {name: units[index] for name, index in uses.items()})

    with faults_as_errors():
        for document, uses in held["own"]:
            # Late, since it brings the whole reader of specs.
            from rlxops_codegen.user_code.user_ops import node_for, read_definitions

            units.append(read_definitions(node_for(document, "op"), namespace_with(uses), Report()))
        namespace = namespace_with(held["uses"])
        if "text" in held:
            expression = read_expression(_code(held["text"], version), namespace)
            return Parsed(version, held["text"], expression, None)
    op = namespace.own[held["op"]].ops[held["op"]]
    keywords = [f"{name}={name}" for name, _ in op.function.params]
    text = f"{op.name}({', '.join([*(arg.name for arg in op.function.args), *keywords])})"
    return Parsed(version, text, call_of(op, namespace), op)
