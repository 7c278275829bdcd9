"""A program as a caller asks for it: under a name, and with one library's rules of promotion."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rlxops.base.default_rounding import in_default_mode
from rlxops.base.promotion import NUMPY, Rules
from rlxops.core.bound import Work
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.expr import ir
from rlxops_codegen.program.limits import TooLargeError
from rlxops_codegen.program.program import Program

# An operand's dtype and shape, or the type of a Python number.
Form = Any

_REMEMBERED = 512


class Request:
    """Caches know it by its identity."""

    __slots__ = ("check", "gives_tuple", "program", "rules", "work")

    def __init__(
        self,
        program: Program,
        work: Work,
        rules: Rules = NUMPY,
        *,
        gives_tuple: bool = False,
        check: Callable[[Sequence[Form]], None] | None = None,
    ) -> None:
        """`check` refuses forms that the program could take, but the public call does not."""
        # What was saved in format 1 knows no other rules.
        self.rules = rules._replace(torch_float=None) if program.format_1 else rules
        self.program, self.work, self.check = program, work, check
        self.gives_tuple = gives_tuple or len(program.body.results) > 1

    @in_default_mode
    def gradients(
        self,
        wrt: tuple[int, ...],
        seeded: tuple[int, ...],
        check: Callable[[Sequence[Form]], None] | None = None,
    ) -> "Request":
        """It takes the operands, and then the gradient of each `seeded` result."""
        from rlxops_codegen.program.derivatives import vjp

        work = self._derived("backward")
        with self._refusals(work, wrt):
            program = vjp(self.program, wrt, seeded)
        return Request(program, work, self.rules, gives_tuple=True, check=check)

    @in_default_mode
    def tangents(self, wrt: tuple[int, ...]) -> "Request":
        """It takes the operands, and then the tangent of each that is in `wrt`."""
        from rlxops_codegen.program.derivatives import jvp

        work = self._derived("tangent")
        with self._refusals(work, wrt):
            return Request(jvp(self.program, wrt), work, self.rules, gives_tuple=True)

    def with_rules(self, **changes: Any) -> "Request":
        return _with_rules(self, self.rules._replace(**changes))

    def only(self, place: int) -> tuple["Request", set[str]]:
        """For one of its results, with the names of the operands that have a part in that."""
        alone = _only(self, place)
        read = ir.names_in(ir.nodes(alone.program.body))
        pairs = zip(self.program.names, self.program.inputs, strict=True)
        return alone, {name for name, each in pairs if each.name in read}

    def _derived(self, word: str) -> Work:
        namespace, label, call, op = self.work
        if op and word == "backward" and f"{call}_backward" in op.opcodes:
            return Work(namespace, label, f"{call}_backward", op)
        return Work(namespace, f"{word} of {label}")

    @contextmanager
    def _refusals(self, work: Work, wrt: Sequence[int]) -> Iterator[None]:
        from rlxops_codegen.program.pullback import NoGradientError

        try:
            with within_limits(work):
                yield
        except NoGradientError as error:
            name = self.program.names[wrt[min(error.target, len(wrt) - 1)]]
            reason = self.program.namespace.as_written(str(error))
            raise ArgumentError(
                f"there is no gradient for '{name}': {reason}. Choose the others with wrt="
            ) from None


@functools.lru_cache(_REMEMBERED)
@in_default_mode
def _only(request: Request, place: int) -> Request:
    return Request(request.program.with_results([place]), request.work, request.rules)


@functools.lru_cache(_REMEMBERED)
def _with_rules(old: Request, rules: Rules) -> Request:
    return Request(old.program, old.work, rules, gives_tuple=old.gives_tuple, check=old.check)


@contextmanager
def within_limits(work: Work) -> Iterator[None]:
    try:
        yield
    except TooLargeError as error:
        raise ExpressionError(f"{work.label} is too large: {error}") from None
