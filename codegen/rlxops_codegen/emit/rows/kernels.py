"""A row op's kernels, as steps that any language can spell."""

import enum
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.emit.rows import folds
from rlxops_codegen.emit.rows.folds import Fold
from rlxops_codegen.emit.rows.gradients import PLAIN_SUM, gradients, sum_key
from rlxops_codegen.emit.rows.stages import Names, Stages
from rlxops_codegen.emit.rows.values import DY, LENGTH, PLACE, Values, is_scan
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.derive import NotDifferentiableError
from rlxops_codegen.expr.ir import Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.expr.rows import Row, Varies
from rlxops_codegen.model import Composite, Role, Spec

_SHAPES = {Role.WEIGHT: "COLUMNS", Role.INDEX: "ROWS"}
# A value that varies by row and ends in one of these is not left to each element's stage.
_COSTLY = {"div": "ratio", "sqrt": "root"}


class Shape(enum.Enum):
    ELEMENTS = "rows * columns"
    ROWS = "rows"
    COLUMNS = "columns"
    # The bits of a few values for each row.
    SAVED = "rows * {width}"


class Buffer(NamedTuple):
    name: str
    type: Type
    shape: Shape
    note: str = ""
    width: int = 1


class Total(NamedTuple):
    target: Var
    fold: Fold
    term: Expr


class Sweep(NamedTuple):
    totals: tuple[Total, ...]
    # A truth by row. Where it fails, nothing reads these totals.
    guard: Expr | None = None


class Scan(NamedTuple):
    total: Total
    is_reversed: bool


class Let(NamedTuple):
    target: Var
    value: Expr


class Kernel(NamedTuple):
    name: str
    summary: str
    # Each value that is in memory, with its buffer.
    buffers: Mapping[Var, Buffer]
    steps: Sequence[Sweep | Scan | Let]
    stores: Mapping[Buffer, Expr]
    # What goes from a backward kernel to that of the weights.
    saved: Sequence[Var] = ()
    saved_in: Buffer | None = None
    # Whether a group takes a column, and not a row.
    is_by_column: bool = False


class RowKernels(NamedTuple):
    op: Composite
    stages: Sequence[Function]
    kernels: Sequence[Kernel]
    # As the generated code knows each value.
    names: Mapping[Var, Var]
    # Why there is no backward kernel, where one would be expected.
    lacks: str


def row_kernels(spec: Spec, op: Composite, stem: str, taken: Names) -> RowKernels:
    return _Planner(Values(spec, op), stem, taken).plan()


class _Planner:
    def __init__(self, values: Values, stem: str, taken: Names) -> None:
        self._values, self._op, self._stem, self._lacks = values, values.op, stem, ""
        try:
            self._gradients = gradients(values)
        except NotDifferentiableError as error:
            self._gradients, self._lacks = {}, f"{error}, and the op has no 'backward'"
        self._stages = Stages(values, stem, taken)
        self._terms = {
            v: self._term(s) for v, s in list(values.steps.items()) if isinstance(s, Row)
        }
        self._held = self._held_values()
        self._inputs = {
            given: Buffer(each.name, given.type, Shape[_SHAPES.get(each.role, "ELEMENTS")])
            for each, given in zip(self._op.operands, values.inputs, strict=False)
        }
        self._result_shape = Shape.ROWS if self._op.is_total else Shape.ELEMENTS

    def _term(self, step: Row) -> Expr:
        """What an element gives to the total."""
        if step.name == rows.FIRST:
            return self._values.add(ir.select(step.args[0], PLACE, LENGTH))
        if step.name != rows.AT:
            return step.args[0]
        value, place = step.args
        ends = (ir.predicate("ge", place, Const(0, Type.INT)), ir.predicate("lt", place, LENGTH))
        other = ir.select(ir.predicate("both", *ends), Const(-math.inf), Const(math.nan))
        return self._values.add(ir.select(ir.predicate("eq", PLACE, place), value, other))

    def _held_values(self) -> list[Var]:
        """Those that a kernel keeps, so that no stage computes them again."""
        values, held = self._values, set(self._terms)
        for value, step in values.steps.items():
            if values.varies(value) is Varies.BY_ROW:
                held |= {value} if value in values.labels or value in values.rare else set()
            elif values.varies(value) is Varies.BY_ELEMENT:
                for arg in (a for a in step.args if isinstance(a, Var) and a in values.steps):
                    made = values.steps[arg]
                    label = made.function if isinstance(made, Call) else _COSTLY.get(made.name)
                    if label and values.varies(arg) is Varies.BY_ROW:
                        values.labels.setdefault(arg, label)
                        held.add(arg)
        return [value for value in values.steps if value in held]

    def plan(self) -> RowKernels:
        op, result = self._op, self._values.result
        forward, backward, of_weights = symbols.row_kernel_names(self._stem)
        y = Buffer(self._output("y"), result.type, self._result_shape)
        kernels = [self._kernel(forward, op.summary, {y: self._stage(result, "y", "The result.")})]
        stores, sums = dict[Buffer, Expr](), dict[Buffer, Expr]()
        for operand, gradient in self._gradients.items():
            name, shape = f"d{operand.name}", self._inputs[operand].shape
            summary = f"The gradient of {operand.name}."
            if shape is Shape.COLUMNS:
                summary = f"An element's share in the gradient of {operand.name}."
            buffer = Buffer(self._output(name), Type.FLOAT, shape)
            (sums if shape is Shape.COLUMNS else stores)[buffer] = self._stage(
                gradient, name, summary
            )
        if self._gradients:
            self._inputs[DY] = Buffer(DY.name, Type.FLOAT, self._result_shape)
            read = {node for term in sums.values() for node in ir.walk(term)}
            passed = [value for value in self._held if value in read]
            kernels.append(self._kernel(backward, "The gradients, from dy.", stores, passed))
        if sums:
            kernels.append(self._of_weights(of_weights, sums, kernels[-1]))
        names = self._stages.names
        return RowKernels(op, self._stages.functions, kernels, names, self._lacks)

    def _output(self, name: str) -> str:
        """The spec's own `y` is seldom the result, so a buffer's name differs by its ending."""
        return self._stages.locals.fresh(f"{name}_out")

    def _stage(self, value: Expr, part: str, summary: str) -> Expr:
        return value if value in self._held else self._stages.call(value, self._held, part, summary)

    def _fold(self, step: Row) -> Fold:
        if step.name in (rows.FIRST, rows.AT):
            return folds.FIRST if step.name == rows.FIRST else folds.AT
        if step.op == PLAIN_SUM:
            return folds.SUM
        return folds.of_reduction(self._values.spec.reduction(step.op), f"prim_row_{step.op}")

    def _total(self, value: Var) -> Total:
        step, name = self._values.steps[value], self._stages.name(value).name
        assert isinstance(step, Row)
        term = self._terms[value]
        label = self._values.labels.get(term) if isinstance(term, Var) else None
        summary = "" if label else f"What an element gives to {name}."
        return Total(value, self._fold(step), self._stage(term, label or f"{name}_term", summary))

    def _kernel(
        self, name: str, summary: str, stores: dict[Buffer, Expr], passed: Sequence[Var] = ()
    ) -> Kernel:
        values, buffers, stores = self._values, dict(self._inputs), dict(stores)
        roots = [*passed, *(self._stages.value_of(each) for each in stores.values())]
        steps = list(self._steps(roots))
        for scan in (step.total.target for step in steps if isinstance(step, Scan)):
            scratch = Buffer(self._stages.name(scan).name, Type.FLOAT, Shape.ELEMENTS, "scratch")
            buffers[scan] = next((b for b, value in stores.items() if value == scan), scratch)
            stores.pop(buffers[scan], None)
        saved = [value for value in passed if not is_scan(values.steps[value])]
        saved_in = None
        if saved:
            saved_name = self._stages.locals.fresh("saved")
            saved_in = Buffer(saved_name, Type.UINT, Shape.SAVED, "scratch", len(saved))
        return Kernel(name, summary, buffers, steps, stores, saved, saved_in)

    def _of_weights(self, name: str, sums: Mapping[Buffer, Expr], backward: Kernel) -> Kernel:
        fold = self._fold(Row(rows.TOTAL, (), op=sum_key(self._values.spec)))
        totals = [Total(Var(buffer.name), fold, term) for buffer, term in sums.items()]
        for total in totals:
            self._stages.names[total.target] = Var(self._stages.locals.fresh("column_sum"))
        return backward._replace(
            name=name,
            summary="The gradients of the weights. It runs after the backward kernel.",
            steps=[Sweep(tuple(totals))],
            stores={buffer: total.target for buffer, total in zip(sums, totals, strict=True)},
            is_by_column=True,
        )

    def _steps(self, roots: Sequence[Expr]) -> Iterator[Sweep | Scan | Let]:
        guards = self._guards(roots)
        levels = self._levels(guards)
        needed = [value for value in self._held if value in guards]
        for level in sorted({levels[value] for value in needed}):
            now = [value for value in needed if levels[value] == level]
            sweeps: dict[Var | None, list[Total]] = {}
            for value in (value for value in now if value in self._terms):
                step = self._values.steps[value]
                if is_scan(step):
                    yield Scan(self._total(value), getattr(step, "name", "") == rows.SUFFIX)
                else:
                    sweeps.setdefault(guards[value], []).append(self._total(value))
            yield from (Sweep(tuple(totals), guard) for guard, totals in sweeps.items())
            for value in (value for value in now if value not in self._terms):
                name = self._stages.name(value).name
                yield Let(value, self._stages.call(value, self._held, name, ""))

    def _guards(self, roots: Sequence[Expr]) -> dict[Var, Var | None]:
        """Each step that is needed, with the rare truth by row without which it is not."""
        values = self._values
        guards: dict[Expr, Var | None] = dict.fromkeys(roots)
        needed = values.reached(roots)
        for value in reversed(needed):
            step = values.steps[value]
            for place, arg in enumerate(step.args):
                guard, test = guards[value], step.args[0]
                is_rare_arm = isinstance(step, Prim) and (step.name, place) == ("select", 1)
                if is_rare_arm and not guard and test in values.rare and test in self._held:
                    guard = test if isinstance(test, Var) else None
                guards[arg] = guard if guards.get(arg, guard) == guard else None
        return {value: guards[value] for value in needed}

    def _levels(self, guards: Mapping[Var, Var | None]) -> dict[Expr, int]:
        """How many sweeps must have ended. A guard may be a later step than what it guards."""
        levels, before = dict[Expr, int](), None
        while levels != before:
            before = dict(levels)
            for value, guard in guards.items():
                is_total = value in self._terms
                awaited = [
                    *self._values.steps[value].args,
                    *([guard] if is_total and guard else []),
                ]
                levels[value] = max((levels.get(v, 0) for v in awaited), default=0) + is_total
        return levels
