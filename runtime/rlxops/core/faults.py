"""Turns the generator's faults into the runtime's errors."""

import contextlib
from collections.abc import Iterable, Iterator

from rlxops.errors import ExpressionError
from rlxops_codegen.diagnostics import Fault, SpecError


def error_for(faults: Iterable[Fault]) -> ExpressionError:
    error = SpecError(faults)
    first = error.faults[0].location
    return ExpressionError(str(error), first.line, first.column)


@contextlib.contextmanager
def faults_as_errors() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise error_for(error.faults) from None
