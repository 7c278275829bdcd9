"""One composite op's values, with the ops that it calls written out. No value is there twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import Fault, SpecError
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.expr.rows import Row, Varies
from rlxops_codegen.model import Composite, Kind, Role, Spec
from rlxops_codegen.reading.composites import inputs_of

MAX_STEPS = 10_000
SCANS = (rows.PREFIX, rows.SUFFIX)
DY = Var("dy")
# No name of a spec starts so.
PLACE, LENGTH = Var("_place", Type.INT), Var("_length", Type.INT)

Step = Prim | Call


def is_scan(step: Step) -> bool:
    return isinstance(step, Row) and step.name in SCANS


class Values:
    """In `steps`, each operand is a constant, an input or an earlier step."""

    def __init__(self, spec: Spec, op: Composite) -> None:
        self.spec, self.op, self.inputs = spec, op, inputs_of(op)
        self.steps: dict[Var, Step] = {}
        # What the spec calls a value.
        self.labels: dict[Var, str] = {}
        self.rare: set[Expr] = set()
        # The results of the called ops that have a `backward`, with each op and its inputs.
        self.calls: dict[Var, tuple[Composite, tuple[Expr, ...]]] = {}
        self._known: dict[str, Expr] = {}
        self._varies: dict[Expr, Varies] = {PLACE: Varies.BY_ELEMENT}
        self._varies[DY] = Varies.BY_ROW if op.is_total else Varies.BY_ELEMENT
        for operand, given in zip(op.operands, self.inputs, strict=False):
            self._varies[given] = Varies.BY_ROW if operand.role is Role.INDEX else Varies.BY_ELEMENT
        [self.result] = self.of(op.computed, self.inputs_by_name(op, self.inputs))

    @staticmethod
    def inputs_by_name(op: Composite, inputs: Sequence[Expr]) -> dict[str, Expr]:
        return {each.name: given for each, given in zip(inputs_of(op), inputs, strict=True)}

    def varies(self, atom: Expr) -> Varies:
        return self._varies.get(atom, Varies.NEVER)

    def of(self, body: Body, inputs: Mapping[str, Expr]) -> list[Expr]:
        known = dict(inputs)
        for statement in body.statements:
            assert isinstance(statement, Assign)
            if target := statement.targets[0]:
                known[target.name] = made = self.add(statement.value, known)
                label = target.name.partition(rows.STEP_MARK)[0]
                if label and isinstance(made, Var) and made in self.steps:
                    self.labels.setdefault(made, label)
        return [self.add(result, known) for result in body.results]

    def add(self, expr: Expr, known: Mapping[str, Expr] | None = None) -> Expr:
        """The constant or the name that stands for it. `known` translates its names."""
        if isinstance(expr, Const | Var):
            return known[expr.name] if known and isinstance(expr, Var) else expr
        assert not isinstance(expr, ir.Lookup)
        step = replace(expr, args=tuple(self.add(arg, known) for arg in expr.args))
        # By text, since 0.0 == -0.0.
        if (text := repr(step)) not in self._known:
            self._known[text] = self._new(step)
        return self._known[text]

    def _new(self, step: Step) -> Expr:
        if len(self._known) > MAX_STEPS:
            message = f"with the ops that it calls, it takes more than {MAX_STEPS:,} steps"
            raise SpecError([Fault(self.op.location, message)])
        match step:
            case Row(rows.COUNT | rows.INDEX as name):
                return LENGTH if name == rows.COUNT else PLACE
            case Row(rows.RARE, (truth,)):
                self.rare.add(truth)
                return truth
            case Row(rows.APPLIED, args, _, key):
                return self._called(key, args)
            case Prim("select", (Const(holds), if_true, if_false)):
                return if_true if holds else if_false
            case Prim("mul", (Const(1.0), other) | (other, Const(1.0))):
                return other
        made = Var(f"{rows.STEP_MARK}{len(self.steps)}", step.type)
        self.steps[made] = step
        name = step.name if isinstance(step, Row) else ""
        self._varies[made] = rows.variation(name, list(map(self.varies, step.args)))
        return made

    def _called(self, key: str, args: tuple[Expr, ...]) -> Expr:
        op, earlier = self.spec.applied(key), len(self.steps)
        [result] = self.of(op.computed, self.inputs_by_name(op, args))
        if isinstance(result, Var) and result in list(self.steps)[earlier:]:
            self.labels.setdefault(result, op.name)
            # Its `backward` takes a dy for each element, unless it gives a value for each row.
            is_spread = op.is_total or self.varies(result) is Varies.BY_ELEMENT
            if op.backward and (is_spread or op.kind is Kind.POINTWISE):
                self.calls[result] = op, args
        return result

    def reached(self, roots: Iterable[Expr], ends: Iterable[Expr] = ()) -> list[Var]:
        """The steps that the roots need, in order, less the `ends` and what only those need."""
        found, pending, stops = set[Var](), list(roots), set(ends)
        while pending:
            value = pending.pop()
            if isinstance(value, Var) and value in self.steps and value not in stops:
                stops.add(value)
                found.add(value)
                pending += self.steps[value].args
        return sorted(found, key=lambda value: int(value.name.removeprefix(rows.STEP_MARK)))
