"""The requests of row ops and pointwise ops."""

import functools
from typing import Any

from rlxops._binding.request import Request, within_limits
from rlxops.base.arguments import axes_given, flag
from rlxops.base.dtypes import name_of, parse
from rlxops.core.bound import Work
from rlxops.errors import ArgumentError, AxisError, DTypeError
from rlxops_codegen.model import Composite
from rlxops_codegen.program import composites
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.user_code.text_reader import option_fault

_REMEMBERED = 1024


def _dtype(given: Any) -> str:
    if given is None:
        raise DTypeError("dtype cannot be None")
    return name_of(parse(given))


_CHECKS: dict[str, Any] = {
    "axis": axes_given,
    "keepdims": lambda value: flag(value, "keepdims"),
    "dtype": _dtype,
    "reduction": str,
}


def request_for(namespace: Namespace, op: Composite, *options: Any) -> Request:
    """After the op's own options comes, for each optional operand, whether it is absent."""
    checked = [_CHECKS[name](value) for name, value in zip(op.options, options, strict=False)]
    return _request(namespace, op.key, tuple(checked), options[len(checked) :])


@functools.lru_cache(_REMEMBERED)
def _request(
    namespace: Namespace, key: str, values: tuple[Any, ...], absent: tuple[bool, ...]
) -> Request:
    op = namespace.composites[key]
    options, work = (
        dict(zip(op.options, values, strict=True)),
        Work(namespace, op.name, op.kind.value),
    )
    if fault := option_fault(op, options):
        raise (AxisError if "axis" in fault else ArgumentError)(fault)
    given = [True] * (len(op.operands) - len(absent)) + [not each for each in absent]
    with within_limits(work):
        return Request(composites.program_of(namespace, op, options, given), work)
