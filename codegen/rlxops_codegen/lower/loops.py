"""The native loops that a step can call: each op's own, and one for each other primitive."""

from collections.abc import Iterator
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Call, Function, Prim, Type, Var
from rlxops_codegen.expr.primitives import LIBM
from rlxops_codegen.languages import C
from rlxops_codegen.lower.steps import LoopTable, primitive_loop
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.printing.expression_printer import ExpressionPrinter
from rlxops_codegen.printing.routines import LIBM_PREFIX, routine
from rlxops_codegen.program.graph import TRUTH
from rlxops_codegen.program.nodes import UNLESS_ZERO
from rlxops_codegen.symbols import FLOAT_ELEMENTS, INTEGER_ELEMENTS

_COMPARISONS = dict.fromkeys("eq ne lt le gt ge".split(), 2)
_NUMERIC = {**dict.fromkeys("add sub mul div max min".split(), 2), "neg": 1, "abs": 1}
_ON_FLOATS = {
    **_NUMERIC,
    **dict.fromkeys("sqrt floor ceil trunc round isnan to_int".split(), 1),
    "copysign": 2,
    "fma": 3,
}
_ON_INTEGERS = {**_NUMERIC, **dict.fromkeys("rem and or xor shl shr".split(), 2), "invert": 1}
_ON_TRUTHS = {"both": "a[i] & b[i]", "either": "a[i] | b[i]", "not": "a[i] ^ 1"}
_OPERANDS = ("a[i]", "b[i]", "c[i]")


class Written(NamedTuple):
    name: str
    # In C: the result's, and then three operands'.
    types: list[str]
    value: str


def stage_functions(spec: Spec) -> list[Function]:
    """Those of math.yaml that composite ops call, and that fit a loop. Each gets one."""
    bodies = (body for op in spec.composites.values() for body in (op.computed, op.backward))
    nodes = (node for body in bodies if body for node in ir.nodes(body))
    called = {node.function for node in nodes if isinstance(node, Call)}
    called -= {op.function.name for family in spec.families for op in family.ops}
    return [
        function
        for name, function in spec.functions.items()
        if name in called and len(function.args) <= len(_OPERANDS) and not function.params
        if all(each.type is Type.FLOAT for each in function.args)
        if function.results == (Type.FLOAT,) and not function.integer
    ]


class Loops:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._of_ops: dict[str, None] = {}
        # By a primitive's name and type: the loop of an op that is nothing more.
        self._same_as: dict[tuple[str, str], str] = {}
        for family in spec.families:
            for op in family.ops if family.kind is not Kind.REDUCE else ():
                self._add(op.function, family.kind.has_backward)
        for function in stage_functions(spec):
            self._add(function, has_backward=False)

    def _add(self, function: Function, has_backward: bool) -> None:
        for element in FLOAT_ELEMENTS + INTEGER_ELEMENTS * bool(function.integer):
            self._of_ops[name := f"{function.name}_{element}"] = None
            computed = routine(function, element)
            match computed.body:
                case Body((), (Prim(primitive, args),)) if args == computed.inputs:
                    self._same_as.setdefault((primitive, element), name)
        for index in range(len(function.args) * has_backward):
            stem = symbols.function_name(function, index)
            self._of_ops |= {f"{stem}_{element}": None for element in FLOAT_ELEMENTS}

    @property
    def names(self) -> list[str]:
        return [*self._of_ops, *self._copies, *(loop.name for loop in self.written())]

    @property
    def _copies(self) -> list[str]:
        return [primitive_loop("copy", element) for element in FLOAT_ELEMENTS]

    @property
    def table(self) -> LoopTable:
        numbers = {name: number for number, name in enumerate(self.names)}
        for (primitive, element), name in self._same_as.items():
            numbers[primitive_loop(primitive, element)] = numbers[name]
        return LoopTable(numbers, len(self._of_ops))

    def written(self) -> Iterator[Written]:
        """The loops that no op has."""
        library = {
            f"{LIBM_PREFIX}{f.libm}": LIBM[f.libm] for f in self.spec.functions.values() if f.libm
        }
        for element in FLOAT_ELEMENTS + INTEGER_ELEMENTS:
            arities = _ON_FLOATS if element in FLOAT_ELEMENTS else _ON_INTEGERS
            for name, arity in (
                arities | _COMPARISONS | (library if element == "f64" else {})
            ).items():
                if (name, element) not in self._same_as:
                    yield self._primitive(name, arity, element)
        for element in FLOAT_ELEMENTS:
            value = "((a[i] != a[i]) & (b[i] == 0)) ? 0 : a[i]"
            yield Written(primitive_loop(UNLESS_ZERO, element), [C.types[element]] * 4, value)
        byte = C.types["u8"]
        for name, value in _ON_TRUTHS.items():
            yield Written(primitive_loop(name, TRUTH), [byte] * 4, value)
        for element in (element for element in INTEGER_ELEMENTS if element[0] == "u"):
            whole = C.types[element]
            yield Written(primitive_loop("copy", element), [whole] * 4, "a[i]")
            types = [whole, byte, whole, whole]
            yield Written(primitive_loop("select", element), types, "CHOOSE(a[i], b[i], c[i])")

    def _primitive(self, name: str, arity: int, element: str) -> Written:
        printer = ExpressionPrinter(self.spec, C, element)
        type = Type.FLOAT if element in FLOAT_ELEMENTS else Type.INTEGER
        gives_truths = name in _COMPARISONS or name == "isnan"
        result = Type.BOOL if gives_truths else Type.INT if name == "to_int" else type
        value = Prim(name, tuple(Var(operand, type) for operand in _OPERANDS[:arity]), result)
        stored = C.types["u8"] if gives_truths else printer.type_name(result)
        types = [stored, *[C.types[element]] * 3]
        return Written(primitive_loop(name, element), types, printer.text(value))
