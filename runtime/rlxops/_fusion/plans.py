"""Checks the operands of a fused call, and finds its dtypes and shapes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlxops import _reductions
from rlxops._call import Call
from rlxops._fusion import host, recipes
from rlxops._fusion.program import Program, Typed
from rlxops.base.dtypes import FLOAT32, is_float
from rlxops.base.ops import REDUCE
from rlxops.base.promotion import NUMPY, is_number
from rlxops.core.operands import Shape, as_array, broadcast
from rlxops.errors import ShapeError
from rlxops_codegen.program import gradients, limits

# In the place of a Python number that became a constant, or that nothing reads.
_UNREAD = np.zeros((), FLOAT32)


def plan(program: Program, operands: Mapping[str, Any]) -> Call:
    """The operands are the expression's inputs, then any totals, then any dy."""
    parsed = recipes.parse(program.recipe)
    expression, reducing = parsed.expression, parsed.expression.reducing
    given = {n: v if is_number(v) else as_array(v, n) for n, v in operands.items()}
    # What was saved in format 1 knows no other rules.
    rules = NUMPY if parsed.version == 1 else program.rules
    kinds = tuple(rules.kind_of(name, value) for name, value in given.items())
    program, inputs = _with_scalars(program._replace(rules=rules, kinds=kinds), [*given.values()])
    shape = broadcast({n: a.shape for n, a in zip(expression.names, inputs, strict=False)})
    typed, dy = program.typed, inputs[len(given) - 1].shape
    call = Call("fused", None, inputs, typed.dtype, typed.result_dtype, (shape,), program=program)
    if reducing is None:
        if program.part == "forward":
            return call
        _check_dy(dy, shape)
        return _gradient(call, shape)
    op = REDUCE.find(reducing.op.name)
    axes, left = _reductions.reduced(op, shape, reducing.axis, reducing.keepdims)
    if program.part == "forward":
        return call._replace(op=op, result_shapes=(left,), axes=axes)
    if program.part == "gradient":
        if dy and reducing.axis is not None and not reducing.keepdims:
            # As the caller passed it, before `backward` put the reduced axes back.
            dy = _reductions.reduced(op, dy, reducing.axis, keepdims=False)[1]
        _check_dy(dy, left)
        return _gradient(call, shape)
    kept = _reductions.reduced(op, shape, reducing.axis, keepdims=True)[1]
    total = gradients.totals(expression)[program.number]
    op, call = REDUCE.find(total.op), call._replace(part=total.part)
    return call._replace(op=op, result_shapes=(kept,), axes=axes)


def _with_scalars(program: Program, given: Sequence[Any]) -> tuple[Program, list[Any]]:
    """The inputs, with what the host computes from the Python numbers in their places."""
    numbers = list(filter(is_number, given))
    if len(program.graph.inputs) > limits.MAX_INPUTS:
        program = program._replace(numbers=tuple(map(repr, numbers)))
    typed = program.typed
    inputs = [_UNREAD if is_number(each) else each for each in given]
    inputs += [_UNREAD] * (len(typed.graph.inputs) - len(given))
    known = host.evaluate(program.namespace, typed.uniform, numbers) if typed.scalars else {}
    # PyTorch needs a result's dtype before it has the numbers.
    if program.rules == NUMPY and not program.has_fractions and _has_fractions(typed, known):
        return _with_scalars(program._replace(has_fractions=True), given)
    for position, name, conversion, dtype in typed.scalars:
        inputs[position] = conversion(known[name], dtype)
    return program, inputs


def _has_fractions(typed: Typed, known: Mapping[str, Any]) -> bool:
    return any(type(known[n]) is float and not is_float(typed.uniform[n].dtype) for n in known)


def _check_dy(dy: Shape, result: Shape) -> None:
    if dy and dy != result:
        raise ShapeError(f"dy has shape {dy}, but the result has shape {result}")


def _gradient(call: Call, shape: Shape) -> Call:
    assert call.program is not None
    own = call.inputs[call.program.number].shape
    lacking = len(shape) - len(own)
    axes = tuple(i for i, extent in enumerate(shape) if i < lacking or own[i - lacking] != extent)
    return call._replace(op=REDUCE.find("sum") if axes else None, result_shapes=(own,), axes=axes)
