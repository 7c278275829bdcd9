"""What fused text can call: the spec's functions, and the own ops that were defined before it."""

import functools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import field, replace
from typing import Any

from rlxops_codegen.diagnostics import Fault, Location
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Call, Expr, Function, Prim, Table, Type
from rlxops_codegen.expr.operators import C_FORMS
from rlxops_codegen.model import Composite, Kind, Op, Spec
from rlxops_codegen.printing import routines
from rlxops_codegen.printing.routines import Routine
from rlxops_codegen.program.flat import Flattener
from rlxops_codegen.program.nodes import OP_RESULT
from rlxops_codegen.records import entity


@entity
class Definitions:
    """The own ops of one file or one call. Each function has a name that follows from its text."""

    # As plain data.
    document: Mapping[str, Any]
    ops: Mapping[str, Op]
    # Callees first.
    functions: tuple[Function, ...]
    # Holds only the earlier ops that these may call.
    namespace: "Namespace"
    # The own ops that each op calls, by the names that its text uses.
    callees: Mapping[str, tuple[str, ...]]
    # The rest is by the functions' names.
    call_depths: Mapping[str, int]
    # Of each op that is only a formula: that formula, read as fused text.
    texts: Mapping[str, Body]
    # Why an op of format 1 that was wrong all along cannot be called.
    refusals: Mapping[str, Fault]
    # The row ops, which are not among `ops`.
    composites: Mapping[str, Composite]

    def key(self, name: str) -> str:
        return self.ops[name].function.name if name in self.ops else self.composites[name].key


@entity
class Namespace:
    spec: Spec
    # Where each name that a user has defined now leads. It wins over a built-in of that name.
    own: Mapping[str, Definitions] = field(default_factory=dict)

    @functools.cached_property
    def units(self) -> tuple[Definitions, ...]:
        """All that the own ops need, each after those that it calls."""
        units = dict.fromkeys(self.own.values())
        return tuple(
            dict.fromkeys(each for unit in units for each in (*unit.namespace.units, unit))
        )

    @functools.cached_property
    def functions(self) -> dict[str, Function]:
        """By the names that calls hold, callees first."""
        own = {function.name: function for unit in self.units for function in unit.functions}
        return {**self.spec.functions, **own}

    @functools.cached_property
    def ops(self) -> dict[str, Op]:
        """By the names of their functions."""
        built_in = (op for family in self.spec.families for op in family.ops)
        own = (op for unit in self.units for op in unit.ops.values())
        return {op.function.name: op for op in (*built_in, *own)}

    @functools.cached_property
    def composites(self) -> dict[str, Composite]:
        """By their keys."""
        own = {op.key: op for unit in self.units for op in unit.composites.values()}
        return self.spec.composites | own

    @functools.cached_property
    def callable_composites(self) -> dict[str, Composite]:
        """By the names that text uses."""
        found = {name: op for name, op in self.spec.composites.items() if name not in self.own}
        return found | {n: u.composites[n] for n, u in self.own.items() if n in u.composites}

    @functools.cached_property
    def texts(self) -> dict[str, Body]:
        return {name: body for unit in self.units for name, body in unit.texts.items()}

    @functools.cached_property
    def refusals(self) -> dict[str, Fault]:
        return {name: fault for unit in self.units for name, fault in unit.refusals.items()}

    @functools.cached_property
    def reductions(self) -> dict[str, Op]:
        families = [family for family in self.spec.families if family.kind is Kind.REDUCE]
        ops = (op for family in families for op in family.ops)
        return {op.function.name: op for op in ops if op.function.name not in self.own}

    @functools.cached_property
    def built_in(self) -> dict[str, Function]:
        """All but the steps of reductions, which would take an axis for an element."""
        ops = [op for family in self.spec.families for op in family.ops]
        parts = [(op.function, *op.reduction.steps.values()) for op in ops if op.reduction]
        steps = {function.name for functions in parts for function in functions}
        return {name: each for name, each in self.spec.functions.items() if name not in steps}

    def applied(self, key: str) -> Composite:
        """By the key that a row op's body has for it."""
        return self.composites.get(key) or self.spec.applied(key)

    def find(self, name: str) -> Function | None:
        """By the name that text uses."""
        if name not in self.own:
            return self.built_in.get(name)
        return op.function if (op := self.own[name].ops.get(name)) else None

    def narrowed(self, names: Iterable[str]) -> "Namespace":
        return replace(self, own={name: self.own[name] for name in names if name in self.own})

    def as_written(self, message: str) -> str:
        """With each own op under the name that its user gave it."""
        for op in (op for unit in self.units for op in unit.ops.values()):
            message = message.replace(op.function.name, op.name)
        return message

    def written_out(self, call: Call, flat: Flattener) -> Expr:
        """An own op that is only a formula, as fused text."""
        function = self.functions[call.function]
        args = {each.name: arg for each, arg in zip(function.inputs, call.args, strict=True)}
        [result] = flat.inline(self.texts[call.function], args)
        if call.type is Type.BOOL:
            return result
        argument = call.args[:1] * (len(function.args) == 1)
        return flat.value(Prim(OP_RESULT, (result, *argument), Type.OPEN))

    def routine(self, call: Call, element: str, function: Function | None = None) -> Routine:
        """`function` stands in for the one that is called."""
        function = function or self.functions[call.function]
        if call.derivative is None:
            return routines.routine(function, element)
        is_activation = call.function in self.ops and len(function.args) == 1
        return routines.derivative(function, element, call.derivative, is_activation)


@entity
class TextScope:
    """The constants of math.yaml are left out: `x * drop` would silently lose an input."""

    namespace: Namespace
    distrusted: Fault | None = None

    @property
    def constants(self) -> Mapping[str, float | int]:
        return {}

    @property
    def tables(self) -> Mapping[str, Table]:
        return self.namespace.spec.tables

    @property
    def operators(self) -> Collection[str]:
        return self.namespace.spec.operators

    def function_names(self) -> Iterable[str]:
        namespace = self.namespace
        return [*namespace.built_in, *namespace.own, *namespace.composites, *namespace.reductions]

    def has_function(self, name: str) -> bool:
        return self.namespace.find(name) is not None

    def hides(self, name: str, operands: Collection[Type]) -> bool:
        return name in self.namespace.own or (name in C_FORMS and self.has_function(name))

    def function(self, name: str, used_at: Location) -> Function | None:
        return self.namespace.find(name)

    def operator(self, sign: str, used_at: Location) -> Function | None:
        return self.namespace.spec.functions[self.namespace.spec.operators[sign]]

    def check_variable(self, name: str, location: Location) -> None:
        """Any name will do, since none reaches generated code."""

    def distrust(self, location: Location, reason: str) -> None:
        self.distrusted = self.distrusted or Fault(location, reason)


def calls_in(*bodies: Body) -> list[str]:
    nodes = (node for body in bodies for node in ir.nodes(body))
    return list(dict.fromkeys(node.function for node in nodes if isinstance(node, Call)))
