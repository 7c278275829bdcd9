"""Checks the operands of a fused call, and finds its dtypes and shapes."""

from collections.abc import Mapping
from typing import Any

from rlxops import _dtypes, _operands, _reductions
from rlxops._call import Call
from rlxops._dtypes import BOOL, FLOAT32, DType
from rlxops._fusion import recipes
from rlxops._fusion.program import Program
from rlxops._fusion.recipes import Parsed
from rlxops._gpu.kernels import element_of
from rlxops._operands import Shape
from rlxops._ops import BINARY, REDUCE, Op
from rlxops.errors import DTypeError, ShapeError
from rlxops_codegen.expr import ir
from rlxops_codegen.fusion import gradients
from rlxops_codegen.fusion.expression import Expression
from rlxops_generated.opcodes import OpInfo

_NUMBERS = (int, float)


def plan(program: Program, operands: Mapping[str, Any]) -> Call:
    """The operands are the expression's inputs, then any totals, then any dy."""
    parsed = recipes.parse(program.recipe)
    expression, reducing = parsed.expression, parsed.expression.reducing
    given: dict[str, Any] = {
        name: value if type(value) in _NUMBERS else _operands.as_array(value, name)
        for name, value in operands.items()
    }
    _check_truths(expression, given)
    dtype = _promoted(parsed, given, floats=program.part != "forward")
    # The 16-bit floats round once, at the end.
    computed = FLOAT32 if _dtypes.is_float(dtype) and dtype.itemsize == 2 else dtype
    _check_constants(program, computed)
    arrays = {
        name: _operands.scalar(value, computed) if type(value) in _NUMBERS else value
        for name, value in given.items()
    }
    shape = _operands.broadcast({name: arrays[name].shape for name in expression.names})
    result = BOOL if program.gives_truths else dtype
    call = Call("fused", None, list(arrays.values()), computed, result, (shape,), program=program)
    if reducing is None:
        if program.part == "forward":
            return call
        _check_dy(call.inputs[-1].shape, shape)
        return _gradient(call, shape)
    op = REDUCE.find(reducing.op.name)
    axes, left = _reductions.reduced(op, shape, reducing.axis, reducing.keepdims)
    if program.part == "forward":
        result = _reductions.result_dtype(op, dtype, reducing.dtype)
        return call._replace(op=op, result_dtype=result, result_shapes=(left,), axes=axes)
    if program.part == "gradient":
        dy = call.inputs[-1].shape
        if dy and reducing.axis is not None and not reducing.keepdims:
            # As the caller passed it, before `backward` put the reduced axes back.
            dy = _reductions.reduced(op, dy, reducing.axis, keepdims=False)[1]
        _check_dy(dy, left)
        return _gradient(call, shape)
    kept = _reductions.reduced(op, shape, reducing.axis, keepdims=True)[1]
    total = gradients.totals(expression)[program.number]
    op, call = REDUCE.find(total.op), call._replace(part=total.part)
    return call._replace(op=op, result_dtype=computed, result_shapes=(kept,), axes=axes)


def _check_truths(expression: Expression, given: Mapping[str, Any]) -> None:
    dtypes = {name: getattr(each, "dtype", type(each).__name__) for name, each in given.items()}
    for name in expression.masks:
        if dtypes[name] != BOOL:
            raise DTypeError(f"{name} is a condition, so it must be bool, not {dtypes[name]}")
    for names in expression.inverted:
        if all(dtypes[name] == BOOL for name in names):
            raise DTypeError(
                f"~ would take the bool {names[0]} as a number, and give -1 or -2; "
                f"write 'not {names[0]}', or 'float(not {names[0]})' for a number"
            )


def _promoted(parsed: Parsed, given: Mapping[str, Any], *, floats: bool) -> DType:
    """As for a built-in op. Masks, params, totals and dy take no part."""
    expression = parsed.expression
    voters = {
        # A number's value is checked later, against the dtype that it is computed in.
        name: type(given[name])() if type(given[name]) in _NUMBERS else given[name]
        for name in expression.names
        if name not in expression.masks and name not in parsed.params
    }
    if expression.has_floats or not voters:
        voters["a constant"] = 0.0 if expression.has_floats else 0
    booleans = parsed.op.booleans if parsed.op else "promote"
    info = OpInfo({}, {}, 0, None, expression.function.integer is not None, booleans, False, True)
    op = Op(parsed.op.name if parsed.op else parsed.text, info, BINARY.family, "", {})
    return _operands.promoted(op, voters, floats=floats)[1]


def _check_constants(program: Program, dtype: DType) -> None:
    """As for a Python number in an unfused call, none may wrap."""
    if dtype.kind in "iu":
        for node in ir.nodes(program.routine(element_of(dtype)).body):
            if isinstance(node, ir.Const):
                _operands.scalar(node.value, dtype)


def _check_dy(dy: Shape, result: Shape) -> None:
    if dy and dy != result:
        raise ShapeError(f"dy has shape {dy}, but the result has shape {result}")


def _gradient(call: Call, shape: Shape) -> Call:
    assert call.program is not None
    # Raises if there is none.
    _ = call.program.function
    own = call.inputs[call.program.number].shape
    lacking = len(shape) - len(own)
    axes = tuple(i for i, extent in enumerate(shape) if i < lacking or own[i - lacking] != extent)
    return call._replace(op=REDUCE.find("sum") if axes else None, result_shapes=(own,), axes=axes)
