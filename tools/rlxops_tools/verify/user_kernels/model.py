"""A checked kernel file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.model import Member, Numbering
from rlxops_tools.verify.user_kernels.jobs import DTYPE_NAMES, Parameter
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression

INPUT, OUTPUT = "input", "output"
# Starts the name of each array for what else a kernel writes. Those are not judged.
SCRATCH = "scratch"
# A null pointer, or in a shader a buffer that it must not use.
NOTHING = "none"
# In the backward of a row op, the forward result.
RESULT = "y"
INPUTS = {
    "unary": (INPUT,),
    "unary_backward": (INPUT, "dy"),
    "binary": ("a", "b"),
    "binary_backward": ("a", "b", "dy"),
    "compare": ("a", "b"),
    "reduce": (INPUT,),
    "pool": (INPUT,),
    # Their ops' further operands go by their own names.
    "row": (INPUT,),
    "row_backward": (INPUT, RESULT, "dy"),
    "pointwise": (INPUT,),
}
ROW_CALLS = ("row", "row_backward")
COMPOSITE_CALLS = (*ROW_CALLS, "pointwise")
POOL_AXES = ("d", "h", "w")
WINDOW_PARTS = ("kernel", "stride", "pad", "dilation")
# What a trial chooses, and `fixed` may pin.
SHAPE_NAMES = {
    "reduce": ("outer", "length", "inner"),
    "pool": (
        *("n", "c", *POOL_AXES, *WINDOW_PARTS),
        *(f"{part}_{axis}" for part in WINDOW_PARTS for axis in POOL_AXES),
    ),
    **dict.fromkeys(ROW_CALLS, ("rows", "length")),
}
DERIVED_NAMES = {"pool": ("planes", *(f"out_{axis}" for axis in POOL_AXES))}

Defines = Mapping[str, str | SizeExpression]


class Field(NamedTuple):
    offset: int
    type: str
    rule: SizeExpression


class KernelSlot(NamedTuple):
    """A parameter, and what goes into it."""

    parameter: Parameter
    fields: tuple[Field, ...] = ()
    arrays: tuple[str, ...] = ()


class Tolerance(NamedTuple):
    # None for the spec's bound.
    ulp: float | None = None
    atol: float = 0
    finite_only: bool = False
    # Whether it allows what the language's standard allows its built-in functions.
    driver: bool = False


class OpSettings(NamedTuple):
    opcode: int
    defines: Defines
    tolerance: Tolerance
    # In place of the defaults of the op's params.
    params: Mapping[str, float]
    max_input: float


@dataclass(frozen=True)
class Pass:
    """One launch."""

    sources: tuple[Path, ...]
    include: tuple[Path, ...]
    defines: Defines
    flags: tuple[str, ...]
    constants: Mapping[str, Field]
    # By op.
    entries: Mapping[str, str]
    slots: tuple[KernelSlot, ...]
    group: tuple[SizeExpression, ...]
    grid: tuple[SizeExpression, ...]
    threads: tuple[SizeExpression, ...]
    shared: SizeExpression | None


@dataclass(frozen=True)
class UserKernel:
    name: str
    language: str
    device: str
    folder: Path
    # The host's files that it takes strings or ids from.
    hosts: tuple[Path, ...]
    passes: tuple[Pass, ...]
    call: str
    # In a backward call, the name of the array whose gradient it writes.
    by: str | None
    family: Numbering
    scheme: str
    # Where its ids come from, as a report says it.
    numbering: str
    members: tuple[Member, ...]
    settings: Mapping[str, OpSettings]
    notes: tuple[str, ...]
    # What its rules read. A part of a shape that none reads is not varied.
    names: frozenset[str]
    # Of each array, as the file names types.
    types: Mapping[str, str]
    in_place: str | None
    zeroed: bool
    multiple: int
    max_length: int
    fixed: Mapping[str, int]
    channels_last: bool
    ceil_mode: bool
    count_include_pad: bool
    timeout: float

    @property
    def has_pointers(self) -> bool:
        return self.language in ("c", "c++", "cuda", "msl")

    @property
    def arrays(self) -> set[str]:
        """Those that it is given."""
        given = {name for each in self.passes for slot in each.slots for name in slot.arrays}
        same = {OUTPUT, self.in_place or OUTPUT}
        return given | same if given & same else given

    def dtype(self, array: str) -> str:
        return DTYPE_NAMES[self.types[array]]
