"""Derivatives, as functions from programs to programs. Each can be taken again."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from rlxops_codegen.expr.ir import Body, Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import BROADCAST, SUM_TO
from rlxops_codegen.program.program import Program, interned
from rlxops_codegen.program.pullback import pull_back
from rlxops_codegen.program.tape import Tape

_REMEMBERED = 512


@functools.lru_cache(_REMEMBERED)
def vjp(program: Program, wrt: tuple[int, ...], seeded: tuple[int, ...] = (0,)) -> Program:
    """The gradients of the inputs `wrt`. It also takes that of each `seeded` result."""
    names = ["dy"] if len(program.body.results) == 1 else [f"dy[{place}]" for place in seeded]
    tape = Tape(program, len(seeded))
    seeds = zip((tape.results[place] for place in seeded), tape.extra_inputs, strict=True)
    gradients = pull_back(tape, list(seeds), [tape.inputs[index] for index in wrt])
    return _extended(program, tape, names, gradients)


@functools.lru_cache(_REMEMBERED)
def jvp(program: Program, wrt: tuple[int, ...]) -> Program:
    """The tangent of each result. It also takes that of each input in `wrt`.

    Gradients are linear in the dy, so this is their gradient by the dy, whose values drop out.
    """
    tape = Tape(program, len(wrt))
    dys = [
        tape.value(Prim(BROADCAST, (Const(float(place)), result)))
        for place, result in enumerate(tape.results)
    ]
    seeds = list(zip(tape.results, dys, strict=True))
    gradients = pull_back(tape, seeds, [tape.inputs[index] for index in wrt])
    tangents = pull_back(tape, list(zip(gradients, tape.extra_inputs, strict=True)), dys)
    results = [tape.value(Prim(SUM_TO, pair)) for pair in zip(tangents, tape.results, strict=True)]
    names = [f"the tangent of {program.names[index]}" for index in wrt]
    return _extended(program, tape, names, results)


def _extended(
    program: Program, tape: Tape, names: Sequence[str], results: Sequence[Expr]
) -> Program:
    every = list(program.names)
    for name in names:
        while name in every:
            name += "'"
        every.append(name)
    body = Body(tape.statements, tuple(results))
    return interned(replace(program, names=tuple(every), body=body, primal=tape.primal))


def backward_of(namespace: Namespace, function: Function) -> Program:
    """`unary_backward` or `binary_backward`, where dy promotes with the arguments.

    Its inputs are the arguments, dy and the params. Only a binary op's gradients are summed.
    """
    count, flat = len(function.args), Flattener()
    names = [variable.name for variable in function.inputs]
    names.insert(count, "dy")
    inputs: tuple[Var, ...] = inputs_of(len(names))
    operands = (*inputs[:count], *inputs[count + 1 :], inputs[count])
    results: list[Expr] = [Call(function.name, operands, Type.OPEN, i) for i in range(count)]
    if count > 1:
        results = [Prim(SUM_TO, pair, Type.OPEN) for pair in zip(results, inputs, strict=False)]
    body = flat.body(*map(flat.value, results))
    voters = tuple(range(count + 1))
    return interned(Program(namespace, tuple(names), body, voters=voters, is_op=True))
