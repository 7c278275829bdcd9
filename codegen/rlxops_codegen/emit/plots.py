"""A picture of each op of a unary family, with its derivative."""

import math
from collections.abc import Iterator

from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.model import Family, Spec

# A plot shows both axes from minus this to this, on a square of so many pixels.
_REACH, _SIDE, _COLUMNS = 4, 128, 6
# A step of more than this many pixels between two points is a jump.
_JUMP = 12


def picture(spec: Spec, family: Family) -> str:
    evaluator = PythonEvaluator(spec.functions, spec.tables)
    curves = {
        op.name: ["".join(_path(evaluator, op.function, derivative)) for derivative in (0, None)]
        for op in family.ops
    }
    return render("docs/plots", spec, curves=curves, side=_SIDE, columns=_COLUMNS, reach=_REACH)


def _path(evaluator: PythonEvaluator, function: Function, derivative: int | None) -> Iterator[str]:
    """In tenths of a pixel, which is far coarser than any platform's error."""
    scale, params, last = _SIDE / (2 * _REACH), [value for _, value in function.params], math.nan
    for column in range(_SIDE):
        x = (column + 0.5) / scale - _REACH
        y = (_REACH - evaluator.call(function, [x, *params], derivative)) * scale
        y = math.nan if math.isnan(evaluator.call(function, [x, *params])) else y
        if 0 <= y <= _SIDE:
            yield f"{'L' if abs(y - last) < _JUMP else 'M'}{column + 0.5} {y + 0.001:.1f}"
        last = y if 0 <= y <= _SIDE else math.nan
