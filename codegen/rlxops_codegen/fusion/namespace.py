"""What fused text can call: the spec's functions, and the own ops that were defined before it."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from rlxops_codegen.emit import routines
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Call, Function
from rlxops_codegen.model import Kind, Op, Spec


@dataclass(frozen=True, eq=False)
class Definitions:
    """The own ops of one file or one call. Each function has a name that follows from its text."""

    # As plain data.
    document: str
    ops: Mapping[str, Op]
    # Callees first.
    functions: tuple[Function, ...]
    # Holds only the earlier ops that these call.
    namespace: "Namespace"
    call_depths: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Namespace:
    spec: Spec
    # Where each name that a user has defined now leads.
    own: Mapping[str, Definitions] = field(default_factory=dict)

    @functools.cached_property
    def units(self) -> tuple[Definitions, ...]:
        """All that the own ops need, each after those that it calls."""
        needed = (each for unit in self.own.values() for each in (*unit.namespace.units, unit))
        return tuple(dict.fromkeys(needed))

    @functools.cached_property
    def functions(self) -> dict[str, Function]:
        """By the names that calls hold, callees first."""
        own = {function.name: function for unit in self.units for function in unit.functions}
        return {**self.spec.functions, **own}

    @functools.cached_property
    def reductions(self) -> dict[str, Op]:
        families = [family for family in self.spec.families if family.kind is Kind.REDUCE]
        return {op.function.name: op for family in families for op in family.ops}

    @functools.cached_property
    def callable(self) -> dict[str, Function]:
        """By the names that text uses."""
        parts = [op.reduction for op in self.reductions.values() if op.reduction]
        steps = {f.name for part in parts for f in part.steps.values()}
        steps |= self.reductions.keys()
        built_in = {n: f for n, f in self.spec.functions.items() if n not in steps}
        return built_in | {name: unit.ops[name].function for name, unit in self.own.items()}

    def including(self, unit: Definitions) -> "Namespace":
        return replace(self, own={**self.own, **dict.fromkeys(unit.ops, unit)})

    def narrowed(self, names: Iterable[str]) -> "Namespace":
        return replace(self, own={name: self.own[name] for name in names if name in self.own})

    def as_written(self, message: str) -> str:
        """With each own op under the name that its user gave it."""
        for op in (op for unit in self.units for op in unit.ops.values()):
            message = message.replace(op.function.name, op.name)
        return message

    def routine(self, call: Call, element: str) -> Routine:
        function = self.functions[call.function]
        if call.derivative is None:
            return routines.routine(function, element)
        ops = (op for family in self.spec.families for op in family.ops)
        is_op = call.function not in self.spec.functions or any(o.function is function for o in ops)
        is_activation = is_op and len(function.args) == 1
        return routines.derivative(function, element, call.derivative, is_activation)


def calls_in(function: Function) -> list[str]:
    nodes = (node for body in function.bodies for node in ir.nodes(body))
    return list(dict.fromkeys(node.function for node in nodes if isinstance(node, Call)))
