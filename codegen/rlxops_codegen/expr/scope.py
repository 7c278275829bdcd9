"""What a body may refer to."""

import enum
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.expr.ir import Function, Table, Type


class Mode(enum.Enum):
    """Which key a body stands under. The value names it in messages."""

    FORMULA = "a formula"
    KERNEL = "a kernel"
    KERNEL_F64 = "a float64 kernel"
    INTEGER = "an integer body"
    FUSED = "fused text"

    @property
    def is_kernel(self) -> bool:
        return self in (Mode.KERNEL, Mode.KERNEL_F64)

    @property
    def element(self) -> Type:
        return {Mode.INTEGER: Type.INTEGER, Mode.FUSED: Type.OPEN}.get(self, Type.FLOAT)


class Scope(Protocol):
    @property
    def constants(self) -> Mapping[str, float | int]: ...

    @property
    def tables(self) -> Mapping[str, Table]: ...

    @property
    def operators(self) -> Collection[str]:
        """The signs that have a function behind them."""

    def function_names(self) -> Iterable[str]:
        """For hints."""

    def has_function(self, name: str) -> bool: ...

    def hides(self, name: str, operands: Collection[Type]) -> bool:
        """Whether a call of this name means a function here, and not the language's own."""

    def function(self, name: str, used_at: Location) -> Function | None:
        """None where a fault in it has been reported."""

    def operator(self, sign: str, used_at: Location) -> Function | None: ...

    def check_variable(self, name: str, location: Location) -> None:
        """Reports a name that a variable cannot have."""

    def distrust(self, location: Location, reason: str) -> None:
        """The function being read computes something, but not what its author meant."""
