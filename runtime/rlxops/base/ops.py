"""Finds an op by its name or enum member, and binds its params."""

import enum
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

from rlxops.base.hints import did_you_mean
from rlxops.base.tracers import Tracer
from rlxops.errors import ArgumentError, UnknownOpError
from rlxops_codegen import keywords
from rlxops_generated.opcodes import FAMILIES, FamilyInfo, OpInfo

# The definitions behind each name that a user has given an op.
own_ops: dict[str, Any] = {}


class Op(NamedTuple):
    name: str
    info: OpInfo
    family: FamilyInfo
    # The id that each call takes on the CPU.
    opcodes: dict[str, int]

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[object, ...]:
        return _op_named, (self.family.kind, self.name)

    def scheme(self, call: str, of_device: Mapping[str, str]) -> str:
        """A device chooses one only for the family that the others extend."""
        return (self.family.calls if self.family.extends else of_device)[call]

    def bind(self, given: Mapping[str, object]) -> tuple[float, ...]:
        """The value of every param, in the spec's order."""
        return tuple(bind_params(self.name, self.info.params, given).values())


def bind_params(
    owner: str, defaults: Mapping[str, float], given: Mapping[str, object]
) -> dict[str, Any]:
    values: dict[str, Any] = dict(defaults)
    for name, value in given.items():
        if name not in values:
            known = f"its params are: {', '.join(values)}" if values else "it has none"
            hint = did_you_mean(name, [*values, "out", "device"])
            raise ArgumentError(f"{owner} has no param '{name}'{hint}; {known}")
        if not isinstance(value, numbers.Real | Tracer):
            raise ArgumentError(f"{name} must be a real number, not {type(value).__name__}")
        try:
            values[name] = value if isinstance(value, Tracer) else float(value)
        except OverflowError as error:
            raise ArgumentError(f"{name} is too large for a float") from error
    return values


def behind_keywords(
    op: str, offered: keywords.Keywords, given: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    try:
        return keywords.behind(op, offered, given)
    except ValueError as error:
        raise ArgumentError(f"in {op}, {error}") from None


class OpTable:
    def __init__(self, kind: str) -> None:
        # The first is the one that the others extend.
        self.families = [family for family in FAMILIES.values() if family.kind == kind]
        self.family = self.families[0]
        self.by_name: dict[str, Op] = {}
        self._ops: dict[object, Op] = {}
        for family in self.families:
            for name, info in family.ops.items():
                opcodes = {call: info.ids[scheme] for call, scheme in family.calls.items()}
                self.by_name[name] = op = Op(name, info, family, opcodes)
                self._ops[name] = self._ops[family.enum(name)] = op

    def find(self, op: object) -> Op:
        try:
            return self._ops[op]
        except (KeyError, TypeError):
            raise UnknownOpError(self._why_unknown(op)) from None

    def _why_unknown(self, op: object) -> str:
        family, names = self.family.enum.__name__, self.by_name
        if hasattr(op, "recipe") or (isinstance(op, str) and op in own_ops):
            return f"{op!r} has no id in {family}; call what define or fuse gave, or its .backward"
        if isinstance(op, str):
            others = [other.enum.__name__ for other in FAMILIES.values() if op in other.ops]
            hint = f" (it is in {others[0]})" if others else did_you_mean(op.lower(), names)
            return f"{family} has no op {op!r}{hint}; its ops are: {', '.join(names)}"
        if isinstance(op, numbers.Number):
            return (
                f"an op is never given as a number such as {op}, which means different ops in "
                f"different schemes; pass a member of {family} or its name"
            )
        found = str(op) if isinstance(op, enum.Enum) else type(op).__name__
        return f"expected a member of {family} or its name, not {found}"


UNARY, BINARY, COMPARE, REDUCE = map(OpTable, ("unary", "binary", "compare", "reduce"))
# By call.
TABLES = {call: each for each in (UNARY, BINARY, COMPARE, REDUCE) for call in each.family.calls}


def _op_named(call: str, name: str) -> Op:
    return TABLES[call].find(name)
