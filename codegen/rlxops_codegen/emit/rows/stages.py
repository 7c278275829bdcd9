"""Cuts an op's values into stages: functions between what a kernel loads, totals and stores."""

import functools
import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from rlxops_codegen.emit.rows.values import DY, LENGTH, PLACE, Values
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Call, Expr, Function, Prim, Type, Var
from rlxops_codegen.expr.rows import Row, Varies

_ARITHMETIC = ("add", "sub", "mul")
# A longer expression gets locals, for the reader's sake.
_MOST_OPERATIONS = 8


class Names:
    """Gives each name out once."""

    def __init__(self, taken: Collection[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wish: str) -> str:
        numbered = (f"{wish}{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain([wish], numbered) if n not in self._taken)
        self._taken.add(name)
        return name


class Stages:
    def __init__(self, values: Values, stem: str, symbols: Names) -> None:
        """Each function's name is one of `symbols`, and starts with `stem`."""
        self._values, self._stem, self._symbols = values, stem, symbols
        self._functions: dict[Var, Function] = {}
        self.locals = Names([each.name for each in (*values.inputs, DY)])
        self.names: dict[Var, Var] = {each: each for each in (*values.inputs, DY)}
        self._calls: dict[Expr, Expr] = {}

    @property
    def functions(self) -> list[Function]:
        """In the order of the op's steps."""
        return [self._functions[value] for value in self._values.steps if value in self._functions]

    def name(self, value: Var) -> Var:
        """As the generated code knows it."""
        if value not in self.names:
            self.names[value] = Var(self.locals.fresh(self._wish(value)), value.type)
        return self.names[value]

    def _wish(self, value: Var) -> str:
        values = self._values
        if value in (PLACE, LENGTH):
            return "place" if value == PLACE else "columns"
        if value in values.labels:
            return values.labels[value]
        step = values.steps[value]
        if not isinstance(step, Row):
            return "is_rare" if value in values.rare else "part"
        name = values.spec.reduction(step.op).name if step.op else step.name.removeprefix("row_")
        term = step.args[0]
        is_unnamed = isinstance(term, Var) and term in values.steps and term not in values.labels
        parts = values.steps[term].args if isinstance(term, Var) and is_unnamed else (term,)
        labels = [self._label(part) for part in parts if values.varies(part) is Varies.BY_ELEMENT]
        return "_".join([name, "of", *labels]) if labels and all(labels) else name

    def _label(self, value: Expr) -> str:
        if not isinstance(value, Var):
            return ""
        return (
            value.name
            if value in (*self._values.inputs, DY)
            else self._values.labels.get(value, "")
        )

    def call(self, value: Expr, held: Collection[Var], part: str, summary: str) -> Expr:
        """What computes the value from the inputs and those that are `held`, but for itself."""
        if not (isinstance(value, Var) and value in self._values.steps):
            return value
        if value not in self._calls:
            inputs, body = self.body(value, [each for each in held if each != value])
            name = self._symbols.fresh(f"{self._stem}_{part}")
            args = tuple(map(self.name, inputs))
            self._functions[value] = Function(name, summary, args, formula=body)
            self._calls[value] = Call(name, tuple(inputs), value.type)
        return self._calls[value]

    def value_of(self, call: Expr) -> Expr:
        """The way back from `call`."""
        return next((value for value, made in self._calls.items() if made == call), call)

    def body(self, result: Expr, held: Sequence[Var] = ()) -> tuple[list[Var], Body]:
        """With the values that it reads."""
        steps = self._values.steps
        own = self._values.reached([result], held)
        readers = Counter([result, *(arg for value in own for arg in steps[value].args)])
        statements, written = [], dict[Expr, Expr]()
        inputs = [v for v in (*self._values.inputs, DY, *held, PLACE, LENGTH) if v in readers]
        written |= {each: self.name(each) for each in inputs}
        for value in own:
            step = steps[value]
            made: Expr = replace(step, args=tuple(written.get(arg, arg) for arg in step.args))
            made = Prim("rounded", (made,)) if value in self._fenced else made
            size = sum(isinstance(node, Prim | Call) for node in ir.walk(made))
            is_local = value in self._values.labels or readers[value] > 1
            if value != result and (is_local or size > _MOST_OPERATIONS):
                statements.append(Assign((self.name(value),), made))
                made = self.name(value)
            written[value] = made
        return inputs, Body(tuple(statements), (written.get(result, result),))

    @functools.cached_property
    def _fenced(self) -> set[Expr]:
        """A shader compiler would regroup arithmetic, which a stable form cannot bear."""
        steps = self._values.steps
        arithmetic = {
            value
            for value, step in steps.items()
            if isinstance(step, Prim) and step.name in _ARITHMETIC and step.type is Type.FLOAT
        }
        return {
            arg
            for value, step in steps.items()
            if value in arithmetic or isinstance(step, Call) or step.name == "fma"
            for arg in step.args
            if arg in arithmetic
        }
