"""A recipe is JSON text that holds all that a fused function was made from.

It names the function in caches, pickles and graphs, so no other process needs our definitions.
"""

import copyreg
import functools
import textwrap
import weakref
from typing import Any, NamedTuple

from rlxops._binding.request import Request
from rlxops.base.default_rounding import in_default_mode
from rlxops.core.bound import Work
from rlxops.core.built_in import built_in
from rlxops.core.faults import faults_as_errors
from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import Location, Report, Source
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.syntax import Format1Code
from rlxops_codegen.model import Composite, Op
from rlxops_codegen.program.composites import program_of
from rlxops_codegen.program.namespace import Definitions, Namespace
from rlxops_codegen.program.program import Program, call_of
from rlxops_codegen.user_code.expression import read_expression

VERSION = 2
_REMEMBERED = 512
_LABEL_WIDTH = 60

# Of each that has own ops.
_recipes_of_namespaces: weakref.WeakKeyDictionary[Namespace, str] = weakref.WeakKeyDictionary()


class Parsed(NamedTuple):
    text: str
    program: Program
    # Where the function is an own op. Its params are then the program's last inputs.
    op: Op | None
    # Where it is an own row op. The program is then that of its defaults, with every operand.
    composite: Composite | None = None

    @property
    def params(self) -> dict[str, float]:
        return dict(self.op.function.params if self.op else getattr(self.composite, "params", ()))

    @property
    def request(self) -> Request:
        return _request(self.program, self.label)

    @property
    def label(self) -> str:
        return f"'{self.op.name if self.op else ' '.join(self.text.split())[:_LABEL_WIDTH]}'"


@functools.lru_cache(_REMEMBERED)
def _request(program: Program, label: str) -> Request:
    return Request(program, Work(program.namespace, label))


def _code(text: str, version: int = VERSION) -> Scalar:
    text = textwrap.dedent(text.replace("\r\n", "\n"))
    return (Format1Code if version == 1 else Scalar)(Location(Source("<expression>", text)), text)


@in_default_mode
def read(text: str, namespace: Namespace, version: int = VERSION) -> Parsed:
    with faults_as_errors():
        return Parsed(text, read_expression(_code(text, version), namespace), None)


def for_text(parsed: Parsed) -> str:
    return _recipe(parsed.program.namespace, text=parsed.text)


def for_op(name: str, unit: Definitions) -> str:
    return _recipe(Namespace(unit.namespace.spec, {name: unit}), op=name)


@in_default_mode
def _recipe(namespace: Namespace, **what: str) -> str:
    """It holds only the own ops that are called, so that it stays small beside a large file."""
    import json  # Slow to import, and only own ops, pickles and graphs need a recipe.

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


@functools.lru_cache(_REMEMBERED)
@in_default_mode
def parse(recipe: str) -> Parsed:
    import json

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
            parsed = read(held["text"], namespace, version)
        elif row_op := namespace.own[held["op"]].composites.get(held["op"]):
            program = program_of(namespace, row_op, row_op.options, [True] * len(row_op.operands))
            text = f"{row_op.name}({', '.join(f'{name}={name}' for name in program.names)})"
            parsed = Parsed(text, program, None, row_op)
        else:
            op = namespace.own[held["op"]].ops[held["op"]]
            keywords = [f"{name}={name}" for name, _ in op.function.params]
            text = f"{op.name}({', '.join([*(arg.name for arg in op.function.args), *keywords])})"
            parsed = Parsed(text, call_of(namespace, op.function), op)
    _recipes_of_namespaces.setdefault(parsed.program.namespace, recipe)
    return parsed


def _namespace_of(recipe: str | None) -> Namespace:
    return built_in() if recipe is None else parse(recipe).program.namespace


# So that programs and their passes can go to other processes.
copyreg.pickle(
    Namespace, lambda each: (_namespace_of, (_recipes_of_namespaces[each] if each.own else None,))
)
