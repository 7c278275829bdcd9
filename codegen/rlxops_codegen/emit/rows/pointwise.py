"""A pointwise op as plain functions."""

from collections.abc import Iterator

from rlxops_codegen import symbols
from rlxops_codegen.emit.rows.gradients import gradients
from rlxops_codegen.emit.rows.stages import Names, Stages
from rlxops_codegen.emit.rows.values import DY, Values
from rlxops_codegen.expr.derive import NotDifferentiableError
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Composite, Spec


def pointwise_functions(spec: Spec, op: Composite, stem: str) -> Iterator[Function]:
    values, summary = Values(spec, op), op.summary
    try:
        found = gradients(values)
    except NotDifferentiableError as error:
        found, summary = {}, f"{summary} It has no backward: {error}.".lstrip()
    stages, inputs = Stages(values, stem, Names()), tuple(values.inputs)
    yield Function(stem, summary, inputs, formula=stages.body(values.result)[1])
    operands, params = inputs[: len(op.operands)], inputs[len(op.operands) :]
    for operand, gradient in found.items():
        name = symbols.pointwise_backward_name(stem, operand.name)
        yield Function(name, "", (*operands, DY, *params), formula=stages.body(gradient)[1])
