"""A graph as straight-line calls of native loops, each of which writes a new value."""

import struct
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from rlxops_codegen import symbols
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
from rlxops_codegen.expr.primitives import FIXED_TYPES, to_float32
from rlxops_codegen.printing.routines import LIBM_PREFIX, Routine
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import (
    BACKWARD,
    CONSTANT,
    CONVERT,
    INPUT,
    UNIFORM,
    Graph,
    Node,
    width,
)
from rlxops_codegen.program.namespace import Namespace

FILL, SKIP, LANDING = "fill", "skip", "landing"
# Along rows. Its `constant` is its slot, and its `types` are its type and its reduction.
SCAN = "scan"

_SAME_BITS = ("rounded", "bits", "from_bits", "to_uint")
_WORD_BITS = 64


Values = dict[str, int]


class Step(NamedTuple):
    # A loop's name, CONVERT, or one of those above. A skip goes to the landing that reads it.
    loop: str
    inputs: tuple[int, ...] = ()
    constant: int = 0
    # Of a conversion: from the first to the second.
    types: tuple[str, ...] = ()
    # Of an op's loop: the values of its params, which have the type `types[0]`.
    params: tuple[int, ...] = ()


class LoopTable(NamedTuple):
    """The number of each native loop, under each of its names."""

    numbers: Mapping[str, int]
    # So many come first, which are the ops' own.
    of_ops: int

    def is_of_an_op(self, loop: str) -> bool:
        return self.numbers.get(loop, self.of_ops) < self.of_ops


def primitive_loop(name: str, type: str) -> str:
    """`type` is that of the last operand."""
    if name == "select" or (name == "copy" and type[0] != "f"):
        type = f"u{width(type)}"
    return f"prim_{name.removeprefix(LIBM_PREFIX)}_{type}"


class Lowering:
    """A value is a number: first the graph's inputs, and then one for each step."""

    def __init__(
        self, namespace: Namespace, loops: LoopTable, graph: Graph, starts: Container[int] = ()
    ) -> None:
        """The last steps give the results, one each. No step is shared across one of `starts`."""
        self.namespace, self.loops, self.inputs = namespace, loops, len(graph.inputs)
        # Of the node that is being lowered.
        self.element = ""
        self.steps: list[Step] = []
        self._known: dict[Step, int] = {}
        self._routines: dict[tuple[str, int | None, str], Routine] = {}
        self._work = 0
        self._uniform = {
            i for i, node in enumerate(graph.nodes) if node.label == UNIFORM and not node.args
        }
        values: Values = {}
        for index, node in enumerate(graph.nodes):
            if index in starts:
                self._known.clear()
            self.element = graph.element(node)
            is_given = node.operation in (INPUT, CONSTANT)
            values[f"v{index}"] = index if is_given else self._computed(graph, node, values)
        self._store(graph, values)

    def _computed(self, graph: Graph, node: Node, values: Values) -> int:
        if node.operation == CONVERT:
            operand = self._value(graph.operand(node.args[0]), values)
            return self._emit(Step(CONVERT, (operand,), types=(self.element, node.type)))
        if node.operation == BACKWARD:
            return self._backward(graph.expression(node), values)
        return self._value(graph.expression(node), values)

    def _store(self, graph: Graph, values: Values) -> None:
        self._ending(graph, self._results(graph, values))

    def _results(self, graph: Graph, values: Values) -> list[int]:
        results = []
        for index in graph.results:
            self.element = graph.element(graph.nodes[index])
            results.append(self._value(graph.operand(index), values))
        return results

    def _ending(self, graph: Graph, results: Sequence[int]) -> list[int]:
        """A last step for each result: an op's loop or a copy. Both give the one NaN."""
        read = {value for step in self.steps for value in (*step.inputs, *step.params)}
        first, ending = self.inputs + len(self.steps), []
        for value, index in zip(results, graph.results, strict=True):
            node = graph.nodes[index]
            is_own = value >= self.inputs and value not in read and results.count(value) == 1
            copy = Step(primitive_loop("copy", node.type), (value,))
            step = self.steps[value - self.inputs] if is_own else copy
            # Nothing then reads the earlier step, so that is dropped.
            is_moved = self.loops.is_of_an_op(step.loop) and step.loop.endswith(graph.element(node))
            ending.append(step if is_moved and not (step.params and len(results) > 1) else copy)
        self.steps += ending
        return list(range(first, first + len(ending)))

    def concrete(self, type: Type) -> str:
        if type is Type.FLOAT:
            return "f64" if self.element == "f64" else "f32"
        return FIXED_TYPES.get(type, self.element)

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
                select = primitive_loop("select", self.concrete(variable.type))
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
        factor = [] if call.derivative is None else [Const(1.0)]
        if (value := self._by_loop(call, args, factor, values)) is not None:
            return [value]
        if (key := (call.function, call.derivative, self.element)) not in self._routines:
            self._routines[key] = self.namespace.routine(call, self.element)
        return self._inline(self._routines[key], args)

    def _by_loop(
        self, call: Call, args: Sequence[int], factor: Sequence[Expr], values: Values
    ) -> int | None:
        """None where the function has no loop, or a param differs from element to element."""
        function = self.namespace.functions[call.function]
        loop = f"{symbols.function_name(function, call.derivative)}_{self.element}"
        params = tuple(args[len(function.args) :])
        if loop not in self.loops.numbers or not all(map(self._is_uniform, params)):
            return None
        read = (*args[: len(function.args)], *(self._value(each, values) for each in factor))
        return self._emit(Step(loop, read, types=(self.element,) * bool(params), params=params))

    def _is_uniform(self, value: int) -> bool:
        is_step = value >= self.inputs
        return self.steps[value - self.inputs].loop == FILL if is_step else value in self._uniform

    def _backward(self, call: Prim | Call, values: Values) -> int:
        assert isinstance(call, Call)
        args = [self._value(arg, values) for arg in call.args[:-1]]
        value = self._by_loop(call, args, call.args[-1:], values)
        assert value is not None
        return value

    def _lookup(self, lookup: Lookup, values: Values) -> int:
        first, *others = self.namespace.spec.tables[lookup.table].values
        known, whole = {"index": self._value(lookup.args[0], values)}, lookup.args[0].type
        known["entry"] = self._value(Const(first, lookup.type), known)
        for place, value in enumerate(others, 1):
            reached = ir.predicate("ge", Var("index", whole), Const(place, whole))
            chosen = ir.select(reached, Const(value, lookup.type), Var("entry", lookup.type))
            known["entry"] = self._value(chosen, known)
        return known["entry"]

    def _primitive(self, prim: Prim, values: Values) -> int:
        args = tuple(self._value(arg, values) for arg in prim.args)
        if prim.name in _SAME_BITS or (
            prim.name == "to_int" and prim.args[0].type is not Type.FLOAT
        ):
            return args[0]
        type = self.concrete(prim.args[-1].type)
        if prim.name == "to_float":
            return self._emit(Step(CONVERT, args, types=(type, self.concrete(prim.type))))
        name = "fma" if prim.name == "wide_fma" else prim.name
        return self._emit(Step(primitive_loop(name, type), args))
