"""The native loops that a step can call: each op's own, and one for each other primitive."""

from collections.abc import Iterator
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.emit.expression_printer import ExpressionPrinter
from rlxops_codegen.emit.routines import LIBM_PREFIX, routine
from rlxops_codegen.expr.ir import Body, Function, Prim, Type, Var
from rlxops_codegen.expr.primitives import LIBM
from rlxops_codegen.languages import C
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.program.graph import TRUTH, width
from rlxops_codegen.symbols import FLOAT_ELEMENTS, INTEGER_ELEMENTS

COPY = "prim_copy"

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


class Loops:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._of_ops: dict[str, None] = {}
        # By a primitive's name and type: the loop of an op that is nothing more.
        self._stand_ins: dict[tuple[str, str], str] = {}
        for family in spec.families:
            for op in family.ops if family.kind is not Kind.REDUCE else ():
                if not op.function.params:
                    self._add(op.function, family.kind)

    def _add(self, function: Function, kind: Kind) -> None:
        for element in FLOAT_ELEMENTS + INTEGER_ELEMENTS * bool(function.integer):
            self._of_ops[name := f"{function.name}_{element}"] = None
            computed = routine(function, element)
            match computed.body:
                case Body((), (Prim(primitive, args),)) if args == computed.inputs:
                    self._stand_ins.setdefault((primitive, element), name)
        for index in range(len(function.args) * kind.has_backward):
            stem = symbols.function_name(function, index)
            self._of_ops |= {f"{stem}_{element}": None for element in FLOAT_ELEMENTS}

    @property
    def names(self) -> list[str]:
        copies = [f"{COPY}_{element}" for element in FLOAT_ELEMENTS]
        return [*self._of_ops, *copies, *(loop.name for loop in self.written())]

    def of_function(self, function: Function, derivative: int | None, element: str) -> str | None:
        """That of a derivative takes a factor after the arguments."""
        name = f"{symbols.function_name(function, derivative)}_{element}"
        return name if name in self._of_ops else None

    def of_primitive(self, name: str, type: str) -> str:
        """`type` is that of the last operand."""
        if name == "select" or (name == "copy" and type not in FLOAT_ELEMENTS):
            type = f"u{width(type)}"
        return self._stand_ins.get((name, type), f"prim_{name.removeprefix(LIBM_PREFIX)}_{type}")

    def is_of_an_op(self, name: str, element: str) -> bool:
        return name in self._of_ops and name.endswith(element)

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
                if (name, element) not in self._stand_ins:
                    yield self._primitive(name, arity, element)
        byte = C.types["u8"]
        for name, value in _ON_TRUTHS.items():
            yield Written(self.of_primitive(name, TRUTH), [byte] * 4, value)
        for element in (element for element in INTEGER_ELEMENTS if element[0] == "u"):
            whole = C.types[element]
            yield Written(self.of_primitive("copy", element), [whole] * 4, "a[i]")
            types = [whole, byte, whole, whole]
            yield Written(self.of_primitive("select", element), types, "CHOOSE(a[i], b[i], c[i])")

    def _primitive(self, name: str, arity: int, element: str) -> Written:
        printer = ExpressionPrinter(self.spec, C, element)
        type = Type.FLOAT if element in FLOAT_ELEMENTS else Type.INTEGER
        gives_truths = name in _COMPARISONS or name == "isnan"
        result = Type.BOOL if gives_truths else Type.INT if name == "to_int" else type
        value = Prim(name, tuple(Var(operand, type) for operand in _OPERANDS[:arity]), result)
        stored = C.types["u8"] if gives_truths else printer.type_name(result)
        types = [stored, *[C.types[element]] * 3]
        return Written(self.of_primitive(name, element), types, printer.text(value))
