"""A checked spec. It says what things mean, and nothing of how a language spells them."""

import enum
import functools
from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.expr.ir import Body, Function, Prim, Table, Type
from rlxops_codegen.keywords import Keywords
from rlxops_codegen.records import record

if TYPE_CHECKING:
    from rlxops_codegen.evidence import Run
    from rlxops_codegen.matrix.model import Matrix


class Kind(enum.Enum):
    UNARY = "unary"
    BINARY = "binary"
    COMPARE = "compare"
    REDUCE = "reduce"
    ROW = "row"
    POINTWISE = "pointwise"

    @property
    def is_composite(self) -> bool:
        return self in (Kind.ROW, Kind.POINTWISE)

    @property
    def arity(self) -> int:
        return 1 if self is Kind.UNARY else 2

    @property
    def has_backward(self) -> bool:
        return self in (Kind.UNARY, Kind.BINARY)

    @property
    def calls(self) -> tuple[str, ...]:
        """The runtime's calls that take an op of this kind."""
        if self.is_composite:
            return ()
        if self is Kind.REDUCE:
            return ("reduce", "pool")
        return (self.value, f"{self.value}_backward") if self.has_backward else (self.value,)


class Math(enum.Enum):
    """Where the functions come from that formulas call and the spec does not define."""

    OWN = "own"
    BUILT_IN = "builtin"
    NATIVE = "native"


class Linear(enum.Enum):
    """How a reduction's step is linear in its arguments. Such a total can be held in parts."""

    # In both at once, as a sum is.
    JOINTLY = "jointly"
    # In each while the other stays, as a product is.
    SEPARATELY = "separately"


@record
class Slot:
    """One id of a scheme."""

    op: str
    id: int
    retired: bool
    location: Location


@record
class Scheme:
    name: str
    summary: str
    attribute: str
    slots: tuple[Slot, ...]
    location: Location
    # Whether an op may lack an id in it, and a number an op.
    partial: bool = False
    # The numbers that no op may have, in order.
    reserved: tuple[range, ...] = ()


@record
class Total:
    """A reduction that a slope needs: `op` of a formula in the element and the earlier totals."""

    name: str
    op: str
    formula: Body
    # "head" or "scale", where it stands for that part of the reduction's result.
    part: str = ""


@record
class Backward:
    totals: tuple[Total, ...]
    # The result's derivative by one element, from that element and the totals.
    slope: Body


@record
class Reduction:
    start: float
    finish: Function | None
    residual: Function | None
    widens: bool
    allows_empty: bool
    backward: Backward | None = None
    linear: Linear | None = None
    finish_residual: Function | None = None

    @property
    def steps(self) -> dict[str, Function]:
        """The functions that it has beside the op's own, by key."""
        found = {key: getattr(self, key) for key in ("finish", "residual", "finish_residual")}
        return {key: function for key, function in found.items() if function}


@record
class Member:
    """An op as its enum and its ids know it. Only an `Op` has math."""

    name: str
    summary: str
    # By scheme. A partial one may be absent.
    ids: Mapping[str, int]
    location: Location
    # The built-in op, of the family's kind, that it is taken `from` or `means`.
    built_in: str | None


@record
class Op(Member):
    formula: str
    function: Function
    ulp: int
    booleans: str
    grad_zero: tuple[float, float] | None
    reduction: Reduction | None

    @property
    def picks_an_element(self) -> bool:
        """Whether it is a reduction whose result is one of the elements, and so has a place."""
        formula, args = self.function.formula, self.function.args
        picks = [Prim(name, pair) for name in ("max", "min") for pair in (args, args[::-1])]
        is_plain = self.reduction is not None and self.reduction.finish is None
        return is_plain and formula is not None and formula.results[0] in picks


class Role(enum.Enum):
    """What an operand of a composite op is."""

    # The floats and the weights are promoted together, to a float.
    FLOAT = "float"
    # It has one value for each place in a row, and adds nothing to the shape.
    WEIGHT = "weight"
    # It keeps its dtype.
    ANY = "any"
    BOOL = "bool"
    # An integer for each row.
    INDEX = "index"

    @property
    def has_gradient(self) -> bool:
        return self not in (Role.BOOL, Role.INDEX)


@record
class Operand:
    name: str
    role: Role
    # What stands for it where it is left out, from the operands before it.
    default: Body | None = None


@record
class Composite(Member):
    """An op that is written out where it is called. Its bodies are flat, and may hold rows."""

    # By which bodies and programs know it. An own op's follows from its text.
    key: str
    kind: Kind
    operands: tuple[Operand, ...]
    params: tuple[tuple[str, float | int], ...]
    formula: Body
    # How it is computed, where the formula would lose range or digits.
    stable: Body | None
    # Whether it gives one value for each row.
    is_total: bool
    # From the operands, the params and dy: the gradient of each operand that can have one.
    backward: Body | None = None
    # Of a loss: whether a row counts in the mean.
    counts: Body | None = None
    has_one_axis: bool = False
    allows_empty: bool = True
    # Whether it takes `dtype`, and converts its result to that.
    converts: bool = False
    ulp: int = 0
    # Where `ulp` counts from the larger of the result and this. It is written as a formula is.
    ulp_of: Body | None = None

    @property
    def computed(self) -> Body:
        return self.stable or self.formula

    @property
    def calls(self) -> tuple[str, ...]:
        """As parity and the evidence name them."""
        gives_floats = self.formula.results[0].type is Type.FLOAT
        has_backward = gives_floats and any(each.role.has_gradient for each in self.operands)
        return (self.kind.value, f"{self.kind.value}_backward")[: 1 + has_backward]

    @property
    def options(self) -> dict[str, Any]:
        """Those that decide its program, with their defaults. `...` is for none."""
        if self.kind is Kind.POINTWISE:
            return {"dtype": ...} if self.converts else {}
        if self.counts:
            return {"reduction": "mean"}
        return {"axis": None, "keepdims": False} if self.is_total else {"axis": -1}

    @property
    def signature(self) -> dict[str, Any]:
        """All that a call takes, in order."""
        operands = {each.name: None if each.default else ... for each in self.operands}
        leading = {"axis": None} if "keepdims" in self.options else {}
        return {**operands, **leading, **dict(self.params), **self.options}


@record
class Numbering:
    """A family as its enum and its ids know it. Only a `Family` has math."""

    name: str
    enum: str
    summary: str
    kind: Kind | None
    schemes: tuple[Scheme, ...]
    # Which scheme numbers the ops in each of the kind's calls.
    calls: Mapping[str, str]
    members: tuple[Member, ...]
    location: Location
    # The family whose calls take these ops too. Devices and the C interface number only that one.
    extends: str = field(default="", kw_only=True)


@record
class Family(Numbering):
    kind: Kind
    args: tuple[str, ...]
    # The numbers of params that its switches took when they were last generated.
    locked_params: range | None = None

    @functools.cached_property
    def ops(self) -> tuple[Op, ...]:
        """The members that have math."""
        return tuple(member for member in self.members if isinstance(member, Op))

    @property
    def param_slots(self) -> int:
        return max((len(op.function.params) for op in self.ops), default=0)

    @property
    def switch_params(self) -> range:
        """There is a set of switches for each. The first has the plain names, and never changes."""
        locked = self.locked_params or range(self.param_slots, self.param_slots + 1)
        return range(locked.start, max(locked.stop, self.param_slots + 1))


@record
class CompositeFamily(Numbering):
    kind: Kind

    @property
    def composites(self) -> tuple[Composite, ...]:
        return tuple(member for member in self.members if isinstance(member, Composite))

    @property
    def calls_of_ops(self) -> tuple[str, ...]:
        return max((op.calls for op in self.composites), key=len, default=())


@record
class Project:
    prefix: str
    package: str
    languages: tuple[str, ...]
    # The Python package that runs these ops, if the spec has one.
    runtime: str | None
    reserved: tuple[str, ...]
    math: Math = Math.OWN
    # The languages that get enums and device names, where `languages` get kernels.
    enum_languages: tuple[str, ...] = ()
    # By the name of an op or a device, its variant in the enums.
    spellings: Mapping[str, str] = field(default_factory=dict)
    rust_derives: tuple[str, ...] = ()
    # Of the runtime's functions.
    aliases: Mapping[str, str] = field(default_factory=dict)
    keywords: Mapping[str, Keywords] = field(default_factory=dict)

    def variant(self, name: str) -> str:
        return self.spellings.get(name) or "".join(map(str.capitalize, name.split("_")))

    @property
    def has_bounds(self) -> bool:
        """Whether an op's `ulp` and `grad_zero` are promises."""
        return self.math is not Math.NATIVE


@record
class Polynomial:
    """A polynomial of math.yaml with the recipe that fits it."""

    name: str
    coefficients: tuple[float, ...]
    interval: tuple[float, float]
    approximates: Function
    weight: Function | None


@record
class Device:
    label: str
    summary: str
    aliases: tuple[str, ...]
    bench_label: str
    backend: str | None
    api: str | None
    language: str | None
    # Which scheme numbers the ops in each call.
    schemes: Mapping[str, str]


@record
class DeviceGroup:
    name: str
    summary: str
    # None for every device.
    devices: tuple[str, ...] | None


@record
class Devices:
    devices: tuple[Device, ...]
    auto: tuple[str, ...]
    groups: tuple[DeviceGroup, ...]


@record
class Variable:
    name: str
    summary: str
    group: str
    type: str
    status: str
    default: bool | int | str | None
    values: tuple[str, ...]
    minimum: int | None
    maximum: int | None
    alias_of: str | None
    replaced_by: str | None


@record
class Spec:
    project: Project
    families: tuple[Family, ...]
    functions: Mapping[str, Function]
    tables: Mapping[str, Table]
    polynomials: Mapping[str, Polynomial]
    devices: Devices | None
    variables: tuple[Variable, ...] | None
    # Each file's content as plain data, by file name.
    documents: Mapping[str, Any]
    # What parity has measured.
    evidence: tuple["Run", ...] = ()
    constants: Mapping[str, float | int] = field(default_factory=dict)
    # The function behind each of `%`, `//`, `**` and C's remainder.
    operators: Mapping[str, str] = field(default_factory=dict)
    matrices: tuple["Matrix", ...] = ()
    # The families of ids alone.
    id_families: tuple[Numbering, ...] = ()
    # The functions and tables that came along from the built-in spec, unasked for by name.
    helpers: frozenset[str] = frozenset()
    composite_families: tuple[CompositeFamily, ...] = ()
    # The built-in reductions and composite ops that its row ops may use, by their keys in bodies.
    borrowed: Mapping[str, Op | Composite] = field(default_factory=dict)
    # The project's own, or else a hash of the files of ops and math.
    version: str = ""
    # For each language that alone has native math, the whole spec as it is there.
    native_languages: Mapping[str, "Spec"] = field(default_factory=dict)

    def in_language(self, name: str) -> "Spec":
        return self.native_languages.get(name, self)

    def bounds(self, op: Member) -> bool:
        """Whether the op's `ulp` is a promise."""
        return self.project.has_bounds and not (isinstance(op, Op) and op.function.is_native)

    def ops_of(self, kind: Kind | None) -> dict[str, Op]:
        return {op.name: op for family in self.families if family.kind is kind for op in family.ops}

    @property
    def reductions(self) -> dict[str, Op]:
        return {op.name: op for family in self.families for op in family.ops if op.reduction}

    def reduction(self, key: str) -> Op:
        """By the key that a row op's body has for it."""
        found = self.borrowed.get(key) or self.reductions[key]
        assert isinstance(found, Op)
        return found

    def applied(self, key: str) -> Composite:
        """Likewise."""
        found = self.borrowed.get(key) or self.composites[key]
        assert isinstance(found, Composite)
        return found

    @property
    def composites(self) -> dict[str, Composite]:
        return {op.name: op for family in self.composite_families for op in family.composites}

    @property
    def numberings(self) -> tuple[Numbering, ...]:
        """Every family, with math or without."""
        return (*self.families, *self.composite_families, *self.id_families)
