"""A checked kernel file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.model import Member, Numbering
from rlxops_tools.verify.user_kernels.jobs import Parameter
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression

OUTPUT = "output"
# Room for what else a kernel writes, which is not judged.
SCRATCH = "scratch"
INPUTS = {
    "unary": ("input",),
    "unary_backward": ("input", "dy"),
    "binary": ("a", "b"),
    "binary_backward": ("a", "b", "dy"),
    "compare": ("a", "b"),
    "reduce": ("input",),
    "pool": ("input",),
}
POOL_AXES = ("d", "h", "w")
WINDOW_PARTS = ("kernel", "stride", "pad", "dilation")
# What a trial chooses, and `fixed` may pin.
SHAPE_NAMES = {
    "reduce": ("outer", "length", "inner"),
    "pool": (
        *("n", "c", *POOL_AXES, *WINDOW_PARTS),
        *(f"{part}_{axis}" for part in WINDOW_PARTS for axis in POOL_AXES),
    ),
}
DERIVED_NAMES = {"pool": ("planes", *(f"out_{axis}" for axis in POOL_AXES))}


class Field(NamedTuple):
    offset: int
    type: str
    rule: SizeExpression


class KernelSlot(NamedTuple):
    """A parameter, and what goes into it."""

    parameter: Parameter
    fields: tuple[Field, ...] = ()
    arrays: tuple[str, ...] = ()


@dataclass(frozen=True)
class UserKernel:
    name: str
    language: str
    device: str
    sources: tuple[Path, ...]
    folder: Path
    include: tuple[Path, ...]
    defines: Mapping[str, str | SizeExpression]
    flags: tuple[str, ...]
    constants: Mapping[str, Field]
    call: str
    # In a backward call, the place of the argument whose gradient it writes.
    derivative: int | None
    family: Numbering
    scheme: str
    members: tuple[Member, ...]
    # By op.
    entries: Mapping[str, str]
    slots: tuple[KernelSlot, ...]
    group: tuple[SizeExpression, ...]
    grid: tuple[SizeExpression, ...]
    shared: SizeExpression | None
    # What its rules read. A part of a shape that none reads is not varied.
    names: frozenset[str]
    in_place: str | None
    zeroed: bool
    output_type: str
    multiple: int
    max_input: float
    fixed: Mapping[str, int]
    channels_last: bool
    ceil_mode: bool
    count_include_pad: bool
    timeout: float

    @property
    def has_pointers(self) -> bool:
        return self.language in ("c", "c++", "cuda")
