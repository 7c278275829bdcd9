"""Binds a program to the dtypes and shapes of a call. All checks and plans are made here, once."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from rlxops._binding.dispatch import Dispatch
from rlxops._binding.numbers import Scalars
from rlxops._binding.passes import TooWideError, bound_from
from rlxops._binding.request import Form, Request, within_limits
from rlxops._binding.scalars import Assumptions, Reconsider, Scalar
from rlxops._binding.shapes import Shapes
from rlxops._binding.stages import Stages, stages_of
from rlxops.base.default_rounding import in_default_mode
from rlxops.base.dtypes import DType
from rlxops.base.promotion import NUMBERS, is_number
from rlxops.core.bound import Bound, Reduction, Slot
from rlxops.core.operands import Shape
from rlxops_codegen.program.nodes import SUM_TO, VIEWS

_REMEMBERED = 1024
_USUAL = Assumptions()


class Binding(NamedTuple):
    dispatch: Dispatch
    scalars: Scalars
    # Whether it holds for all Python numbers that `scalars` takes.
    is_general: bool


class Outcome(NamedTuple):
    """What is known of one result before anything runs."""

    call: str
    dtype: DType
    result_shape: Shape
    # Of each value of the program.
    shapes: Shapes
    reduction: Reduction | None


def forms_of(operands: Sequence[Any]) -> tuple[Form, ...]:
    return tuple([kind if (kind := type(v)) in NUMBERS else (v.dtype, v.shape) for v in operands])


def shape_of(form: Form) -> Shape:
    return form[1] if isinstance(form, tuple) else ()


def bind(request: Request, operands: Sequence[Any]) -> tuple[Binding, list[Any]]:
    """The binding for these arrays and Python numbers, and its inputs."""
    forms, assumptions = forms_of(operands), _USUAL
    while True:
        try:
            binding = _bind(request, forms, assumptions)
            return binding, [*operands, *binding.scalars.of(operands)]
        except Reconsider as wrong:
            assumptions = wrong.mended(assumptions, filter(is_number, operands))


@functools.lru_cache(_REMEMBERED)
@in_default_mode
def _bind(request: Request, forms: tuple[Form, ...], assumptions: Assumptions) -> Binding:
    def planned(cuts: bool) -> tuple[Stages, Bound, tuple[Scalar, ...]]:
        stages, shapes, _ = _analysed(request, forms, assumptions, cuts)
        dtypes = (stages.types.of(variable).dtype for variable in stages.types.inputs)
        operands = list(map(Slot, map(shape_of, forms), dtypes))
        fuses_rows = request.rules.fuses_rows and not cuts
        return stages, *bound_from(request.work, stages, shapes, operands, fuses_rows)

    with within_limits(request.work):
        try:
            stages, bound, scalars = planned(cuts=False)
        except TooWideError:
            stages, bound, scalars = planned(cuts=True)
    # PyTorch needs a result's dtype before it has the numbers.
    watches = request.rules.torch_float is None and not assumptions.has_fractions
    computed = Scalars(stages.types, stages.uniform, scalars, watches_fractions=watches)
    return Binding(Dispatch(bound), computed, assumptions == _USUAL)


@in_default_mode
def outcomes(request: Request, forms: Sequence[Form]) -> list[Outcome]:
    stages, shapes, reductions = _analysed(request, forms, _USUAL)
    return [
        Outcome(
            request.work.call,
            stage.dtype,
            shapes.of(result),
            shapes,
            reductions.get(stage.node),
        )
        for stage, result in zip(stages.results, request.program.body.results, strict=True)
    ]


def _analysed(
    request: Request, forms: Sequence[Form], assumptions: Assumptions, cuts: bool = False
) -> tuple[Stages, Shapes, dict[str, Reduction | None]]:
    program, rules = request.program, request.rules
    kinds = tuple(map(rules.kind_of, program.names, forms))
    if request.check:
        request.check(forms)
    shapes = Shapes(program, list(map(shape_of, forms)))
    reductions = {name: shapes.reduction(name) for name in program.reshaping}
    idle = frozenset(
        name
        for name, node in program.reshaping.items()
        if not reductions[name] and shapes.of_node(name) == shapes.of(node.args[0])
        if node.name in (SUM_TO, *VIEWS)
    )
    with within_limits(request.work):
        return stages_of(program, rules, kinds, idle, assumptions, cuts), shapes, reductions
