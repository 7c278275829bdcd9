"""A program: what a call computes, apart from any array or device."""

import functools
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from rlxops_codegen.diagnostics import Fault
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.ir import Assign, Body, Call, Expr, Function, Prim, Type, Var
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace, calls_in
from rlxops_codegen.program.nodes import PLACES, SHAPED_AS_FIRST, SUM_TO, UNSQUEEZED, changes_shape
from rlxops_codegen.records import entity, record

# The inputs and the nodes whose shapes broadcast to that of a value, by name.
Sources = frozenset[str]


@record
class Format1Text:
    """Text whose inputs were all converted to one dtype before its first operation."""

    # It has an integer body if every op in the text takes integers. A condition is a number too.
    function: Function
    # Whether the text holds a float, beside which integers promote as they do beside Python's.
    has_floats: bool
    # Why it cannot run on floats.
    distrusted: Fault | None


@entity
class Program:
    """Its values get their dtypes and shapes when it is bound. Make one with `interned`."""

    namespace: Namespace
    # Of the inputs, for messages.
    names: tuple[str, ...]
    # Each operation is one assignment, and none is there twice.
    body: Body
    # The inputs that must be bool.
    conditions: tuple[int, ...] = ()
    # The inputs that give their dtype to a number which meets no array.
    voters: tuple[int, ...] = ()
    # Whether it is one op on its arguments, or a derivative of that.
    is_op: bool = False
    # Of a derivative: the values whose slopes it takes. Theirs decide the dtype of the slopes.
    primal: tuple[Expr, ...] = ()
    format_1: Format1Text | None = None

    @functools.cached_property
    def inputs(self) -> tuple[Var, ...]:
        return inputs_of(len(self.names))

    @functools.cached_property
    def nodes(self) -> dict[str, Prim | Call]:
        return dict(assignments(self.body.statements))

    @functools.cached_property
    def sources(self) -> "SourceMap":
        found = SourceMap(self.inputs)
        for name, node in self.nodes.items():
            found.add(name, node)
        return found

    @functools.cached_property
    def reshaping(self) -> dict[str, Prim]:
        """The nodes that are not elementwise."""
        return {n: v for n, v in self.nodes.items() if isinstance(v, Prim) and changes_shape(v)}

    @functools.cached_property
    def indices(self) -> tuple[int, ...]:
        """The inputs that are a place in each row."""
        read = ir.names_in(v.args[0] for v in self.reshaping.values() if v.name == UNSQUEEZED)
        return tuple(place for place, each in enumerate(self.inputs) if each.name in read)

    @functools.cached_property
    def has_places(self) -> bool:
        """Whether it has places in a row or a pool, whose dtype the device decides."""
        kinds = (rows.COUNT, rows.INDEX, rows.FIRST, rows.AT, PLACES)
        return any(node.name in kinds for node in self.reshaping.values())

    @property
    def refusal(self) -> Fault | None:
        """Why an own op that it calls cannot run."""
        bodies = self.format_1.function.bodies if self.format_1 else (self.body,)
        return next(filter(None, map(self.namespace.refusals.get, calls_in(*bodies))), None)

    def with_results(self, places: Sequence[int]) -> "Program":
        results = tuple(self.body.results[place] for place in places)
        return interned(replace(self, body=Body(self.body.statements, results)))

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, tuple(getattr(self, field.name) for field in fields(self))


class SourceMap:
    def __init__(self, inputs: Sequence[Var]) -> None:
        self._known = {variable.name: frozenset([variable.name]) for variable in inputs}

    def of(self, atom: Expr) -> Sources:
        return self._known[atom.name] if isinstance(atom, Var) else frozenset()

    def add(self, name: str, node: Prim | Call) -> None:
        if isinstance(node, Prim) and node.name == SUM_TO:
            self._known[name] = self.of(node.args[1])
        elif isinstance(node, Prim) and node.name in SHAPED_AS_FIRST:
            self._known[name] = self.of(node.args[0])
        elif changes_shape(node):
            self._known[name] = frozenset([name])
        else:
            self._known[name] = frozenset().union(*map(self.of, node.args))


def assignments(statements: Sequence[ir.Statement]) -> Iterator[tuple[str, Prim | Call]]:
    for statement in statements:
        assert isinstance(statement, Assign) and isinstance(statement.value, Prim | Call)
        assert statement.targets[0] is not None
        yield statement.targets[0].name, statement.value


_programs: weakref.WeakValueDictionary[object, Program] = weakref.WeakValueDictionary()


def interned(program: Program) -> Program:
    """The one object for all that are equal to it, with only the nodes that it needs."""
    kept = ir.without_dead_code(
        Body(program.body.statements, (*program.body.results, *program.primal))
    )
    flat = Flattener()
    values = flat.inline(kept, {variable.name: variable for variable in program.inputs})
    count = len(program.body.results)
    program = replace(program, body=Body(flat.statements, values[:count]), primal=values[count:])
    # By text, since 0.0 == -0.0. An own op's name follows from its definition.
    own = (program.names, program.conditions, program.voters, program.is_op, repr(program.format_1))
    called = frozenset((name, unit.key(name)) for name, unit in program.namespace.own.items())
    key = (id(program.namespace.spec), called, flat.key, repr(values), count, own)
    return _programs.setdefault(key, program)


def _restored(*values: Any) -> Program:
    return interned(Program(*values))


def call_of(namespace: Namespace, function: Function) -> Program:
    """A built-in or own op on its arguments, and then its params."""
    names, flat = tuple(variable.name for variable in function.inputs), Flattener()
    type = Type.BOOL if function.results == (Type.BOOL,) else Type.OPEN
    body = flat.body(flat.value(Call(function.name, inputs_of(len(names)), type)))
    voters = tuple(range(len(function.args)))
    return interned(Program(namespace, names, body, voters=voters, is_op=True))
