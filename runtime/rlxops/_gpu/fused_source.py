"""The text of a fused program, for a kernel."""

from dataclasses import replace

from rlxops._fusion.program import Program
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr.ir import Assign, Call, Expr, Prim, Statement, Type, Var
from rlxops_codegen.fusion import source


def text(program: Program, language: str, element: str, zeros: tuple[str, ...]) -> str:
    """The function takes the zeros after its inputs."""
    routine = program.routine(element)
    if zeros:
        routine = _with_hidden_operands(routine, tuple(Var(name, Type.UINT) for name in zeros))
    return source.source(program.namespace, routine, language, element)


def _with_hidden_operands(routine: Routine, zeros: tuple[Var, ...]) -> Routine:
    """A shader compiler that sees `x / 0`, `x * 0` or `x - x` makes it 0, whatever x is.

    Each operand's bits pass through another zero that comes at run time. So an op knows no more of
    its operands than in an unfused call.
    """

    def hidden(operand: Expr, index: int) -> Expr:
        if operand.type is not Type.FLOAT:
            return operand
        mixed = (Prim("bits", (operand,), Type.UINT), zeros[index % len(zeros)])
        return Prim("from_bits", (Prim("xor", mixed, Type.UINT),))

    def step(statement: Statement) -> Statement:
        assert isinstance(statement, Assign)
        if not isinstance(value := statement.value, Prim | Call):
            return statement
        operands = tuple(hidden(operand, index) for index, operand in enumerate(value.args))
        return replace(statement, value=replace(value, args=operands))

    body = replace(routine.body, statements=tuple(map(step, routine.body.statements)))
    return replace(routine, inputs=(*routine.inputs, *zeros), body=body)
