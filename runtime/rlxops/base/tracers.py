"""Values that take an array's place while a function is traced."""

from collections.abc import Sequence
from typing import Any


class Tracer:
    """A call that has one among its operands computes nothing, and is handed to it."""

    __slots__ = ()

    def take_call(self, request: Any, options: Any, operands: Sequence[Any]) -> Any:
        """`options` are those that a built-in op's request is made from."""
        raise NotImplementedError
