"""Types a fused function that was saved in format 1, where all inputs were promoted at once."""

from collections.abc import Sequence

from rlxops._binding.inference import Inference
from rlxops.base.dtypes import BOOL, INT8, DType, computed, element_of, is_float
from rlxops.base.promotion import NUMPY, Kind, kind_of_number
from rlxops.core.faults import error_for
from rlxops.errors import DTypeError
from rlxops_codegen.expr.ir import Expr, Prim, Type
from rlxops_codegen.printing.routines import routine
from rlxops_codegen.program.nodes import CONVERTED
from rlxops_codegen.program.program import Format1Text
from rlxops_codegen.user_code.format_1 import inverted


def promoted(text: Format1Text, voters: Sequence[Kind], *, floats: bool) -> DType:
    kinds = [*voters, *[kind_of_number(0.0)] * text.has_floats] or [kind_of_number(0)]
    dtype = NUMPY.for_floats(kinds) if floats or not text.function.integer else NUMPY.common(kinds)
    return INT8 if dtype == BOOL else dtype


def result(text: Format1Text, names: Sequence[str], dtype: DType, types: Inference) -> Expr:
    if text.distrusted and is_float(dtype):
        raise error_for([text.distrusted])
    for places in inverted(text):
        if all(types.of(types.inputs[index]).dtype == BOOL for index in places):
            raise DTypeError(f"~ would take the bool {names[places[0]]} as a number")
    type = Type.FLOAT if is_float(dtype) else Type.INTEGER
    types.typed[type] = computed(dtype)
    inputs = {
        var.name: types.value(Prim(CONVERTED, (var,), type)) for var in types.inputs[: len(names)]
    }
    return types.inline(routine(text.function, element_of(dtype)).body, inputs)[0]
