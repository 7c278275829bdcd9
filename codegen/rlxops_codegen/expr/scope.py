"""What a body may refer to."""

import enum
from collections.abc import Iterable, Mapping
from typing import Protocol

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.expr.ir import Function, Table, Type


class Mode(enum.Enum):
    """Which key a body stands under. The value names it in messages."""

    FORMULA = "a formula"
    KERNEL = "a kernel"
    INTEGER = "an integer body"

    @property
    def element(self) -> Type:
        return Type.INTEGER if self is Mode.INTEGER else Type.FLOAT


class Scope(Protocol):
    @property
    def constants(self) -> Mapping[str, float | int]: ...

    @property
    def tables(self) -> Mapping[str, Table]: ...

    @property
    def operators(self) -> Mapping[str, str]:
        """The function behind `%` and `**`."""

    def function_names(self) -> Iterable[str]: ...

    def function(self, name: str, used_at: Location) -> Function | None:
        """A function of `function_names`; None where a fault in it has been reported."""

    def check_variable(self, name: str, location: Location) -> None:
        """Reports a name that a variable cannot have."""
