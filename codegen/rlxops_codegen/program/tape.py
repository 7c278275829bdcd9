"""A copy of a program, to which a derivative adds its own nodes."""

from collections.abc import Mapping
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import ONE, derive
from rlxops_codegen.expr.ir import Body, Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.printing.routines import with_limits
from rlxops_codegen.program import limits
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.nodes import BROADCAST, CONVERTED, FORMAT_1, Pool, Reduce
from rlxops_codegen.program.program import Program, SourceMap


class Tape(Flattener):
    """An own op that is only a formula is written out, so that it has the slopes of fused text."""

    def __init__(self, program: Program, extra_inputs: int) -> None:
        super().__init__()
        self.program, self.namespace = program, program.namespace
        self.inputs = inputs_of(len(program.names) + extra_inputs)
        self.extra_inputs = self.inputs[len(program.names) :]
        self.nodes: dict[str, Prim | Call] = {}
        self.places: dict[str, int] = {}
        self.sources = SourceMap(self.inputs)
        self._unread: list[Expr] = []
        count = len(program.body.results)
        whole = Body(program.body.statements, (*program.body.results, *program.primal))
        values = self.inline(whole, {variable.name: variable for variable in program.inputs})
        self.results = values[:count]
        self.primal = values[count:] or (*self._unread,) or (*map(self._element, self.results),)

    def added(self, step: Prim | Call) -> Expr:
        if len(self.nodes) > limits.MAX_STEPS:
            raise limits.TooLargeError(f"it takes more than {limits.MAX_STEPS:,} steps")
        texts = self.namespace.texts
        if isinstance(step, Call) and step.function in texts and step.type is not Type.FLOAT:
            result = self.namespace.written_out(step, self)
            return self.value(Prim(BROADCAST, (result, *step.args), step.type))
        target = super().added(step)
        assert isinstance(target, Var)
        self.places[target.name], self.nodes[target.name] = len(self.nodes), step
        self.sources.add(target.name, step)
        if isinstance(step, Prim) and step.name == FORMAT_1 and not self.program.primal:
            return self._on_floats(target, step)
        return target

    def _on_floats(self, target: Var, step: Prim) -> Expr:
        """The node itself stays, to give the slopes their dtype."""
        text = self.program.format_1
        assert text and text.function.formula
        self._unread.append(target)
        named = zip(text.function.args, step.args, strict=True)
        result = self.of_floats(
            text.function.formula, {variable.name: arg for variable, arg in named}
        )
        return self.value(Prim(BROADCAST, (result, *step.args), result.type))

    def _element(self, result: Expr) -> Expr:
        node = self.nodes.get(result.name) if isinstance(result, Var) else None
        return node.args[0] if isinstance(node, Reduce | Pool) else result

    def converted(self, atom: Expr) -> Expr:
        if isinstance(atom, Const):
            return Const(float(atom.value))
        return atom if atom.type is Type.FLOAT else self.value(Prim(CONVERTED, (atom,)))

    def smooth_derivative(self, function: Function, index: int) -> Body:
        """What a higher derivative starts from."""
        body = function.smooth_grads[index] or function.grads[index]
        if not body.text:
            body = derive(function, index, self.namespace.functions, smooth=True).body
        return with_limits(body, function, function.grad_limits)

    def of_floats(self, body: Body, inputs: Mapping[str, Expr]) -> Expr:
        """A formula of the spec, in the dtype of the slopes."""
        read = ir.names_in(ir.nodes(body))
        floats = {name: self.converted(atom) for name, atom in inputs.items() if name in read}
        return self.inline(ir.rewrite(body, _with_factor), floats)[0]


def _with_factor(expr: Expr) -> Expr:
    """In a program, the call of a derivative takes a factor after the function's inputs."""
    if isinstance(expr, Call) and expr.derivative is not None:
        return replace(expr, args=(*expr.args, ONE))
    return expr
