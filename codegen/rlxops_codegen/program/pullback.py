"""Reverse mode: takes the gradients of some values back to those of earlier ones.

An elementwise node's gradient keeps the shape of the result that it came from, and is summed only
at an input or a reduction. So all gradients of one result are values of one pass.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.derive import ONE, ZERO, NotDifferentiableError
from rlxops_codegen.expr.flat_pieces import STEPS
from rlxops_codegen.expr.ir import Call, Expr, Prim, Type, Var
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Spec
from rlxops_codegen.program import folds
from rlxops_codegen.program.composites import Writer
from rlxops_codegen.program.nodes import (
    BROADCAST,
    CAST,
    CONVERTED,
    FORMAT_1,
    HELD,
    OP_RESULT,
    POOL,
    PROMOTED,
    REDUCE,
    RESHAPED,
    STORED_CAST,
    SUM_TO,
    UNLESS_ZERO,
    VIEWS,
    WIDENED,
    Cast,
    Pool,
    Reduce,
    changes_shape,
)
from rlxops_codegen.program.program import Sources
from rlxops_codegen.program.tape import Tape

_OF_FIRST_OPERAND = (
    *(BROADCAST, SUM_TO, UNLESS_ZERO, CONVERTED, PROMOTED, WIDENED, CAST, STORED_CAST, HELD),
    *(*VIEWS, rows.PREFIX, rows.SUFFIX, rows.AT, "float", "copysign"),
)
_FLAT = (*STEPS, FORMAT_1, rows.COUNT, rows.INDEX, rows.FIRST)
_ARITHMETIC = ("add", "sub", "mul")

# An operand, and what it gets of a node's gradient.
_Shares = Iterator[tuple[Expr, Expr]]


class NoGradientError(NotDifferentiableError):
    """`target` is the place of one that lacks it, among those that were asked for."""

    def __init__(self, reason: str, target: int) -> None:
        super().__init__(reason)
        self.target = target


def pull_back(
    tape: Tape, seeds: Sequence[tuple[Expr, Expr]], targets: Sequence[Expr]
) -> list[Expr]:
    """Each seed is a value and its gradient, which has the value's shape or no axes."""
    return _Pullback(tape, _ops_of_primitives(tape.namespace.spec), targets).gradients(seeds)


def _ops_of_primitives(spec: Spec) -> dict[str, str]:
    """The spec has these slopes already: of kinks and ties, and with a NaN passed on."""
    families = (family for family in spec.families if family.kind.has_backward)
    ops = {
        result.name: function.name
        for function in (op.function for family in families for op in family.ops)
        if function.formula and not function.formula.statements and not function.params
        if isinstance(result := function.formula.results[0], Prim) and result.args == function.args
        if result.name not in _ARITHMETIC
    }
    return ops | {"**": spec.operators["**"], "/": ops["div"]}


class _Pullback:
    def __init__(self, tape: Tape, through: Mapping[str, str], targets: Sequence[Expr]) -> None:
        self._tape, self._through, self._targets = tape, through, targets
        # For each value that depends on a target: one such target.
        self._active = {t.name: place for place, t in enumerate(targets) if isinstance(t, Var)}
        # Gradients of two shapes cannot be added before each is summed.
        self._pending: dict[str, dict[Sources, Expr]] = defaultdict(dict)
        self._seeds: dict[str, list[Expr]] = defaultdict(list)

    def gradients(self, seeds: Sequence[tuple[Expr, Expr]]) -> list[Expr]:
        nodes = self._between([value for value, _ in seeds])
        for value, gradient in seeds:
            if self._is_active(value) and isinstance(value, Var):
                if isinstance(self._tape.nodes.get(value.name), Reduce | Pool):
                    self._seeds[value.name].append(gradient)
                else:
                    self._start(value, self._tape.converted(gradient))
        self._sweep(nodes)
        return list(map(self._summed, self._targets))

    def _between(self, values: Sequence[Expr], fixed: Sequence[Expr] = ()) -> list[str]:
        """In order, the nodes through which a target reaches a value, by way of nothing `fixed`."""
        nodes, ends = self._tape.nodes, ir.names_in([*self._targets, *fixed])
        reached, pending = dict[str, Sequence[Expr]](), ir.names_in(values)
        while pending:
            if (name := pending.pop()) in nodes and name not in ends and name not in reached:
                reached[name] = self._smooth_operands(nodes[name])
                pending |= ir.names_in(reached[name])
        found = []
        for name in sorted(reached, key=self._tape.places.__getitem__):
            if active := ir.names_in(filter(self._is_active, reached[name])):
                self._active[name] = min(map(self._active.__getitem__, active))
                found.append(name)
        return found

    def _smooth_operands(self, node: Prim | Call) -> Sequence[Expr]:
        if node.type not in (Type.FLOAT, Type.OPEN):
            return ()
        if isinstance(node, Call) or node.name in self._through:
            return node.args
        if node.name in _FLAT or (isinstance(node, Reduce) and node.part == "scale"):
            return ()
        if isinstance(node, Cast) and "float" not in node.dtype:
            return ()
        if node.name == rows.APPLIED:
            return node.args[1:]
        return (
            node.args[:1] if node.name in _OF_FIRST_OPERAND else node.args[node.name == "select" :]
        )

    def _is_active(self, atom: Expr) -> bool:
        return isinstance(atom, Var) and atom.name in self._active

    def _start(self, value: Expr, gradient: Expr) -> None:
        whole = self._tape.value(Prim(BROADCAST, (gradient, value)))
        self._add(value, self._tape.sources.of(value), whole)

    def _add(self, value: Expr, region: Sources, gradient: Expr) -> None:
        assert isinstance(value, Var)
        pending = self._pending[value.name]
        total = Prim("add", (pending[region], gradient)) if region in pending else gradient
        pending[region] = self._tape.value(total)

    def _summed(self, value: Expr) -> Expr:
        parts = self._pending[getattr(value, "name", "")].values()
        sums: list[Expr] = [Prim(SUM_TO, (each, value)) for each in parts]
        if len(sums) == 1:
            return self._tape.value(sums[0])
        total = self._total(sums) if sums else Prim(BROADCAST, (ZERO, value))
        return self._tape.value(Prim(SUM_TO, (total, value)))

    def _total(self, terms: Sequence[Expr]) -> Expr:
        return functools.reduce(lambda a, b: self._tape.value(Prim("add", (a, b))), terms)

    def _sweep(self, names: Sequence[str]) -> None:
        for name in reversed(names):
            node = self._tape.nodes[name]
            try:
                if isinstance(node, Row) and node.name == rows.APPLIED:
                    self._of_composite(Var(name, node.type), node)
                elif not changes_shape(node):
                    for region, gradient in self._pending.pop(name, {}).items():
                        self._elementwise(node, region, gradient)
                elif self._pending[name] or self._seeds[name]:
                    assert isinstance(node, Prim)
                    self._start(node.args[0], self._across_shapes(Var(name, node.type), node))
            except NoGradientError:
                raise
            except NotDifferentiableError as error:
                raise NoGradientError(str(error), self._active[name]) from None

    def _elementwise(self, node: Prim | Call, region: Sources, gradient: Expr) -> None:
        if isinstance(node, Prim) and node.name in self._through:
            node = Call(self._through[node.name], node.args)
        elif isinstance(node, Call) and node.function in _ARITHMETIC and node.derivative is None:
            node = Prim(node.function, node.args)
        if isinstance(node, Prim):
            shares = self._of_primitive(node, gradient)
        elif node.derivative is None:
            shares = self._of_call(node, gradient)
        else:
            shares = self._of_slope(node, region, gradient)
        for operand, share in shares:
            if self._is_active(operand):
                self._add(operand, region, share)

    def _times(self, gradient: Expr, factor: Expr) -> Expr:
        if (factor := self._tape.converted(factor)) == ONE:
            return gradient
        product = Prim(UNLESS_ZERO, (Prim("mul", (gradient, factor)), gradient, gradient))
        return Prim(UNLESS_ZERO, (product, factor, factor))

    def _of_primitive(self, node: Prim, gradient: Expr) -> _Shares:
        match node.name, node.args:
            case "add" | "sub", (a, b):
                yield a, gradient
                yield b, gradient if node.name == "add" else Prim("neg", (gradient,))
            case "mul" | "fma", (a, b, *addend):
                yield from ((a, self._times(gradient, b)), (b, self._times(gradient, a)))
                yield from ((each, gradient) for each in addend)
            case "select", (condition, a, b):
                yield a, ir.select(condition, gradient, ZERO)
                yield b, ir.select(condition, ZERO, gradient)
            case "copysign", (a, b):
                signed = Prim("mul", (gradient, Prim("copysign", (ONE, self._tape.converted(b)))))
                yield from self._of_call(Call(self._through["abs"], (a,)), signed)
            case name, (result, *argument) if name == OP_RESULT:
                yield result, gradient
                for x in argument:
                    is_nan = ir.predicate("isnan", self._tape.converted(x))
                    yield x, ir.select(is_nan, self._times(gradient, x), ZERO)
            case name, (a, *_) if name in _OF_FIRST_OPERAND:
                yield a, gradient
            case _:
                raise NotDifferentiableError(f"'{node.name}' has no derivative")

    def _backward(self, call: Call, inputs: Sequence[Expr], index: int, gradient: Expr) -> Expr:
        floats = tuple(map(self._tape.converted, inputs))
        value = Call(call.function, (*floats, gradient), derivative=index)
        guarded = Prim(UNLESS_ZERO, (value, gradient, gradient))
        # As in a product, another argument that is 0 on a whole piece may make this one flat.
        count = len(self._tape.namespace.functions[call.function].args)
        if others := floats[:index] + floats[index + 1 : count]:
            slope = Call(call.function, (*floats, ONE), derivative=index)
            return Prim(UNLESS_ZERO, (guarded, slope, *others))
        return guarded

    def _of_call(self, call: Call, gradient: Expr) -> _Shares:
        count = len(self._tape.namespace.functions[call.function].args)
        for param in filter(self._is_active, call.args[count:]):
            reason = f"a param of '{call.function}' depends on an argument"
            raise NoGradientError(reason, self._active[getattr(param, "name", "")])
        for index, arg in enumerate(call.args[:count]):
            if self._is_active(arg):
                yield arg, self._backward(call, call.args, index, gradient)

    def _of_slope(self, call: Call, region: Sources, gradient: Expr) -> _Shares:
        """The spec has no second derivatives, so the first is written out and taken in its turn."""
        *inputs, factor = call.args
        assert call.derivative is not None
        if self._is_active(factor):
            yield factor, self._backward(call, inputs, call.derivative, gradient)
        if not any(map(self._is_active, inputs)):
            return
        tape, function = self._tape, self._tape.namespace.functions[call.function]
        named = dict(zip((variable.name for variable in function.inputs), inputs, strict=True))
        slope = tape.of_floats(tape.smooth_derivative(function, call.derivative), named)
        if len(function.args) == 1:
            slope = tape.value(Prim(OP_RESULT, (slope, inputs[0])))
        # A sweep of its own, since this one may be past some nodes that the formula shares.
        targets = list(dict.fromkeys(filter(self._is_active, inputs)))
        inner = _Pullback(tape, self._through, targets)
        nodes = inner._between([slope], fixed=inputs)
        if inner._is_active(slope):
            inner._add(slope, region, self._times(gradient, factor))
        try:
            inner._sweep(nodes)
        except NoGradientError as error:
            raise NotDifferentiableError(str(error)) from None
        for target in targets:
            yield from (
                (target, each) for each in inner._pending[getattr(target, "name", "")].values()
            )

    def _of_composite(self, value: Var, node: Row) -> None:
        tape, op = self._tape, self._tape.namespace.composites[node.op]
        if not self._pending[value.name]:
            return
        rest = iter(node.args[1:])
        operands, params = [next(rest) if is_given else None for is_given in node.given], [*rest]
        for param in filter(self._is_active, params):
            reason = f"a param of '{op.name}' depends on an argument"
            raise NoGradientError(reason, self._active[getattr(param, "name", "")])
        writer = Writer(tape, tape.namespace, op, operands, params, node.axis)
        for operand, gradient in writer.gradients(self._summed(value)):
            if self._is_active(operand):
                share = Prim(BROADCAST, (tape.converted(gradient), writer.whole))
                self._add(operand, tape.sources.of(writer.whole), share)

    def _along_rows(self, node: Row, gradient: Expr) -> Expr:
        whole = node.args[-1]
        if node.name == rows.AT:
            places = Row(rows.INDEX, (whole,), Type.OPEN, axis=node.axis)
            return self._tape.value(
                ir.select(ir.predicate("eq", places, node.args[1]), gradient, ZERO)
            )
        if node.op != "sum":
            raise NotDifferentiableError(
                f"{node.name}_{node.op} has no derivative; write 'backward'"
            )
        name = rows.SUFFIX if node.name == rows.PREFIX else rows.PREFIX
        return self._tape.value(Row(name, (gradient, whole), Type.FLOAT, node.op, node.axis))

    def _across_shapes(self, value: Var, node: Prim) -> Expr:
        """The gradient of the node's operand, less any broadcasting."""
        tape, operand = self._tape, node.args[0]
        parts = [*self._seeds[value.name], *[self._summed(value)] * bool(self._pending[value.name])]
        if node.name in (SUM_TO, HELD, STORED_CAST):
            return parts[0]
        if node.name in VIEWS:
            return tape.value(Prim(RESHAPED, (parts[0], operand)))
        if isinstance(node, Row):
            return self._along_rows(node, parts[0])
        if isinstance(node, Pool) and node.name == POOL:
            return folds.through_pool(tape, value, node, parts[0], self._times)
        if not isinstance(node, Reduce):
            raise NotDifferentiableError("a pool has no second derivative")
        kept = Reduce(REDUCE, (operand,), node.type, "sum", node.axis, keepdims=True)
        spread = (tape.value(Prim(RESHAPED, (each, kept), each.type)) for each in parts)
        gradient = self._total(list(map(tape.converted, spread)))
        return tape.value(self._times(gradient, folds.slope_of_reduction(tape, value, node)))
