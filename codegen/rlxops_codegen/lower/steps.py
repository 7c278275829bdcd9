"""A graph as straight-line calls of native loops, each of which writes a new value."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from rlxops_codegen.emit.expression_printer import ExpressionPrinter
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import (
    Assign,
    Call,
    Const,
    Expr,
    Lookup,
    Loop,
    Prim,
    Rare,
    Statement,
    Type,
    Var,
)
from rlxops_codegen.expr.primitives import to_float32
from rlxops_codegen.languages import C
from rlxops_codegen.lower.loops import Loops
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import CONSTANT, CONVERT, INPUT, Graph, width
from rlxops_codegen.program.namespace import Namespace

FILL, SKIP, LANDING = "fill", "skip", "landing"

_SAME_BITS = ("rounded", "bits", "from_bits", "to_uint")
_WORD_BITS = 64

Values = dict[str, int]


class Step(NamedTuple):
    # A loop's name, CONVERT, or one of the three above. A skip goes to the landing that reads it.
    loop: str
    inputs: tuple[int, ...] = ()
    constant: int = 0
    # Of a conversion: from the first to the second.
    types: tuple[str, ...] = ()


class Lowering:
    """A value is a number: first the graph's inputs, and then one for each step."""

    def __init__(self, namespace: Namespace, loops: Loops, graph: Graph) -> None:
        """The last step gives the result."""
        self.namespace, self.loops, self.inputs = namespace, loops, len(graph.inputs)
        # Of the node that is being lowered.
        self.element = ""
        self.steps: list[Step] = []
        self._known: dict[Step, int] = {}
        self._routines: dict[tuple[str, int | None, str], Routine] = {}
        self._work = 0
        values: Values = {}
        for index, node in enumerate(graph.nodes):
            self.element = graph.element(node)
            if node.operation == CONVERT:
                operand = self._value(graph.operand(node.args[0]), values)
                value = self._emit(Step(CONVERT, (operand,), types=(self.element, node.type)))
            elif node.operation not in (INPUT, CONSTANT):
                value = self._value(graph.expression(node), values)
            else:
                value = index
            values[f"v{index}"] = value
        self.element = graph.element(graph.nodes[graph.result])
        result = self._value(graph.operand(graph.result), values)
        is_last = result == self.inputs + len(self.steps) - 1 >= self.inputs
        # An op's loop gives the one NaN, and can bypass the cache. So does a copy.
        if not (is_last and self.loops.is_of_an_op(self.steps[-1].loop, self.element)):
            self.steps.append(Step(self.loops.of_primitive("copy", graph.result_type), (result,)))

    def concrete(self, type: Type) -> str:
        return ExpressionPrinter(self.namespace.spec, C, self.element).concrete(type)

    def _emit(self, step: Step) -> int:
        self._work += 1
        if self._work > limits.MAX_STEPS:
            raise limits.TooLargeError(f"it takes more than {limits.MAX_STEPS:,} steps")
        if step not in self._known or step.loop == SKIP:
            self._known[step] = self.inputs + len(self.steps)
            self.steps.append(step)
        return self._known[step]

    def _inline(self, routine: Routine, args: Sequence[int]) -> list[int]:
        values = {variable.name: arg for variable, arg in zip(routine.inputs, args, strict=True)}
        self._run(routine.body.statements, values)
        return [self._value(result, values) for result in routine.body.results]

    def _run(self, statements: Sequence[Statement], values: Values) -> None:
        for statement in statements:
            match statement:
                case Assign(targets, Call() as call):
                    results = zip(targets, self._call(call, values), strict=True)
                    values |= {target.name: result for target, result in results if target}
                case Assign((Var(name),), value):
                    values[name] = self._value(value, values)
                case Rare(condition, inner):
                    self._masked(condition, inner, values)
                case Loop():
                    self._unroll(statement, values)

    def _unroll(self, loop: Loop, values: Values) -> None:
        for trip in range(loop.trips):
            statements = loop.statements
            if loop.counter:
                statements = (Assign((loop.counter,), Const(trip, loop.counter.type)), *statements)
            if loop.until:
                self._masked(ir.predicate("not", loop.until), statements, values)
            else:
                inner = dict(values)
                self._run(statements, inner)
                values |= {name: inner[name] for name in values}

    def _masked(self, condition: Expr, statements: Sequence[Statement], values: Values) -> None:
        """Skipped steps leave stale values, which no lane then selects."""
        mask, inner = self._value(condition, values), dict(values)
        known_before = len(self._known)
        skip = self._emit(Step(SKIP, (mask,)))
        self._run(statements, inner)
        self._emit(Step(LANDING, (skip,)))
        while len(self._known) > known_before:
            self._known.popitem()
        for variable in dict.fromkeys(ir.assigned(statements)):
            if (name := variable.name) in values:
                select = self.loops.of_primitive("select", self.concrete(variable.type))
                values[name] = self._emit(Step(select, (mask, inner[name], values[name])))

    def _value(self, expr: Expr, values: Values) -> int:
        match expr:
            case Var(name):
                return values[name]
            case Const():
                return self._emit(Step(FILL, constant=self._pattern(expr)))
            case Call():
                return self._call(expr, values)[0]
            case Lookup():
                return self._lookup(expr, values)
            case Prim():
                return self._primitive(expr, values)

    def _pattern(self, const: Const) -> int:
        """A word that is full of the constant."""
        type = self.concrete(const.type)
        if const.type is Type.FLOAT:
            form, value = ("d", const.value) if type == "f64" else ("f", to_float32(const.value))
            bits = int.from_bytes(struct.pack(f"<{form}", value), "little")
        else:
            bits = int(const.value) % 2 ** width(type)
        return sum(bits << shift for shift in range(0, _WORD_BITS, width(type)))

    def _call(self, call: Call, values: Values) -> list[int]:
        args = [self._value(arg, values) for arg in call.args]
        function = self.namespace.functions[call.function]
        if loop := self.loops.of_function(function, call.derivative, self.element):
            factor = [] if call.derivative is None else [self._value(Const(1.0), values)]
            return [self._emit(Step(loop, (*args, *factor)))]
        if (key := (call.function, call.derivative, self.element)) not in self._routines:
            self._routines[key] = self.namespace.routine(call, self.element)
        return self._inline(self._routines[key], args)

    def _lookup(self, lookup: Lookup, values: Values) -> int:
        first, *others = self.namespace.spec.tables[lookup.table].values
        known = {"index": self._value(lookup.args[0], values)}
        known["entry"] = self._value(Const(first, lookup.type), known)
        for place, value in enumerate(others, 1):
            reached = ir.predicate("ge", Var("index", Type.INT), Const(place, Type.INT))
            chosen = ir.select(reached, Const(value, lookup.type), Var("entry", lookup.type))
            known["entry"] = self._value(chosen, known)
        return known["entry"]

    def _primitive(self, prim: Prim, values: Values) -> int:
        args = tuple(self._value(arg, values) for arg in prim.args)
        if prim.name in _SAME_BITS or (prim.name, prim.args[0].type) == ("to_int", Type.UINT):
            return args[0]
        type = self.concrete(prim.args[-1].type)
        if prim.name == "to_float":
            return self._emit(Step(CONVERT, args, types=(type, self.concrete(prim.type))))
        name = "fma" if prim.name == "wide_fma" else prim.name
        return self._emit(Step(self.loops.of_primitive(name, type), args))
