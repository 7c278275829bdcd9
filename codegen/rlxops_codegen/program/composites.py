"""Writes a composite op out as nodes of a program."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.expr.rows import Axis, Row, Varies
from rlxops_codegen.model import Composite, Kind, Role
from rlxops_codegen.program import limits, nodes
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import BROADCAST, PROMOTED, REDUCE, WIDENED, Cast, Reduce
from rlxops_codegen.program.program import Program, interned

REDUCTIONS_OF_A_LOSS = ("mean", "sum", "none")

_SHORT_FLOATS = ("float16", "bfloat16")
_FLOATS = (Role.FLOAT, Role.WEIGHT)
_VIEW_OF = {Role.WEIGHT: nodes.PLACED, Role.INDEX: nodes.UNSQUEEZED}
# On places these keep the dtype. Other arithmetic on integers is that of int32.
_ON_PLACES = ("select", "add", "sub", "mul", "neg", "abs", "max", "min")

# None stands for an operand that was left out.
Operands = Sequence[Expr | None]


def program_of(
    namespace: Namespace, op: Composite, options: Mapping[str, Any], given: Sequence[bool]
) -> Program:
    """Its inputs are all the operands, given or not, and then the params."""
    names = (*(each.name for each in op.operands), *dict(op.params))
    flat, inputs = Flattener(), inputs_of(len(names))
    operands = [each if is_given else None for each, is_given in zip(inputs, given, strict=False)]
    result = called(flat, namespace, op, operands, inputs[len(operands) :], options)
    roles = [
        each.role if is_given else None for each, is_given in zip(op.operands, given, strict=True)
    ]
    conditions = tuple(place for place, role in enumerate(roles) if role is Role.BOOL)
    voters = tuple(place for place, role in enumerate(roles) if role and role.has_gradient)
    return interned(Program(namespace, names, flat.body(result), conditions, voters))


def called(
    flat: Flattener,
    namespace: Namespace,
    op: Composite,
    operands: Operands,
    params: Sequence[Expr],
    options: Mapping[str, Any],
) -> Expr:
    """What a user's call gives."""
    axis = options.get("axis", -1)
    whole = _whole(flat, op, operands)
    viewed = [
        flat.value(Row(_VIEW_OF[declared.role], (atom, whole), Type.OPEN, declared.name, axis))
        if declared.role in _VIEW_OF and isinstance(atom, Var)
        else atom
        for declared, atom in zip(op.operands, operands, strict=True)
    ]
    writer = Writer(flat, namespace, op, viewed, params, axis)
    result = writer.result()
    if op.converts:
        name = nodes.STORED_CAST if options["dtype"] in _SHORT_FLOATS else nodes.CAST
        type = Type.BOOL if options["dtype"] == "bool" else Type.OPEN
        return flat.value(Cast(name, (result,), type, options["dtype"]))
    reduction = options.get("reduction", "none")
    if op.counts and reduction != "none":
        total: Expr = Reduce(REDUCE, (result,), Type.OPEN, reduction)
        if reduction == "mean":
            # A quotient of sums could overflow where the mean does not.
            counted = Prim(BROADCAST, (writer.widened(writer.of(op.counts)[0]), result), Type.OPEN)
            share = Reduce(REDUCE, (counted,), Type.OPEN, reduction)
            total = Prim(PROMOTED, (Prim("/", (total, share), Type.OPEN), result), Type.OPEN)
        return flat.value(total)
    if op.is_total and not options.get("keepdims"):
        return flat.value(Row(nodes.SQUEEZED, (result, whole), result.type, axis=axis))
    return result


def _whole(flat: Flattener, op: Composite, operands: Operands) -> Expr:
    """A value that has the shape of the rows."""
    pairs = zip(op.operands, operands, strict=True)
    first, *others = [atom for each, atom in pairs if atom and each.role not in _VIEW_OF]
    return flat.value(Prim(BROADCAST, (first, *others), first.type)) if others else first


def _name(atom: Expr) -> str:
    assert isinstance(atom, Var)
    return atom.name


def _is(atom: Expr, number: float) -> bool:
    return isinstance(atom, Const) and atom.value == number


class Writer:
    """For one call of one op."""

    def __init__(
        self,
        flat: Flattener,
        namespace: Namespace,
        op: Composite,
        operands: Operands,
        params: Sequence[Expr],
        axis: Axis,
    ) -> None:
        self._flat, self._namespace, self._op, self._axis = flat, namespace, op, axis
        self._operands, self._params = operands, params
        self.whole = _whole(flat, op, operands)
        pairs = list(zip(op.operands, operands, strict=True))
        self._floats = tuple(atom for each, atom in pairs if atom and each.role in _FLOATS)
        self._varies: dict[Expr, Varies] = {}
        # What varies by row, and is neither stored by a pass nor an operand.
        self._loose: set[Expr] = set()
        self._known = dict(zip(dict(op.params), params, strict=True))
        for declared, atom in pairs:
            if atom is None:
                assert declared.default is not None
                self._known[declared.name] = self.of(declared.default)[0]
                continue
            atom = self.widened(atom) if declared.role in _FLOATS else atom
            self._known[declared.name] = atom
            self._varies[atom] = Varies.BY_ROW if declared.role is Role.INDEX else Varies.BY_ELEMENT

    def widened(self, atom: Expr) -> Expr:
        if not self._floats:
            return self._flat.value(Prim("float", (atom,), Type.OPEN))
        return self._flat.value(Prim(WIDENED, (atom, *self._floats), Type.OPEN))

    def result(self) -> Expr:
        op, [value] = self._op, self.of(self._op.computed)
        if op.formula.results[0].type is Type.FLOAT and self._floats:
            value = self._flat.value(Prim(PROMOTED, (value, *self._floats), Type.OPEN))
        kept = Reduce(REDUCE, (self.whole,), Type.OPEN, "sum", self._axis, keepdims=True)
        shaped = kept if op.is_total else self.whole
        value = self._flat.value(Prim(BROADCAST, (value, shaped), value.type))
        if op.backward is None:
            return value
        args = (value, *filter(None, self._operands), *self._params)
        given = tuple(each is not None for each in self._operands)
        return self._flat.value(Row(rows.APPLIED, args, value.type, op.key, self._axis, given))

    def gradients(self, dy: Expr) -> list[tuple[Expr, Expr]]:
        """Each operand that was given, with its gradient at each element."""
        assert self._op.backward is not None
        self._known["dy"] = dy
        self._varies[dy] = Varies.BY_ROW if self._op.is_total else Varies.BY_ELEMENT
        pairs = zip(self._op.operands, self._operands, strict=True)
        wanted = [atom for each, atom in pairs if each.role.has_gradient]
        found = zip(wanted, self.of(self._op.backward), strict=True)
        return [(atom, gradient) for atom, gradient in found if atom]

    def of(self, body: Body) -> list[Expr]:
        known = dict(self._known)

        def atom(expr: Expr) -> Expr:
            return self._constant(expr) if isinstance(expr, Const) else known[_name(expr)]

        for statement in body.statements:
            assert isinstance(statement, Assign) and isinstance(statement.value, Prim | Call)
            assert statement.targets[0] is not None
            args = tuple(map(atom, statement.value.args))
            known[statement.targets[0].name] = self._step(statement.value, args)
        if len(self._flat) > limits.MAX_STEPS:
            raise limits.TooLargeError(f"it takes more than {limits.MAX_STEPS:,} steps")
        return list(map(atom, body.results))

    def _constant(self, const: Const) -> Const:
        """In an op that keeps integers, 1.0 must not make a float of them."""
        if const.type is Type.BOOL:
            return const
        is_whole = not self._floats and float(const.value).is_integer()
        return Const(int(const.value) if is_whole else const.value, Type.LITERAL)

    def _step(self, step: Prim | Call, args: tuple[Expr, ...]) -> Expr:
        name = step.name if isinstance(step, Prim) else ""
        varies = rows.variation(name, [self._varies.get(arg, Varies.NEVER) for arg in args])
        if name == rows.APPLIED:
            assert isinstance(step, Row)
            op = self._namespace.composites[step.op]
            if op.kind is Kind.ROW:
                varies = Varies.BY_ROW if op.is_total else Varies.BY_ELEMENT
                args = (self._spread(args[0]), *args[1:])
            operands, params = args[: len(op.operands)], args[len(op.operands) :]
            inner = Writer(self._flat, self._namespace, op, operands, params, self._axis)
            made = inner.result()
        elif isinstance(step, Row) and name != rows.RARE:
            made = self._along(step, args)
        elif same := self._unchanged(step, args):
            return same
        else:
            made = self._elementwise(
                step, self._held(args) if varies is Varies.BY_ELEMENT else args
            )
        self._varies[made] = varies
        if varies is Varies.BY_ROW and (name == rows.APPLIED or not isinstance(step, Row)):
            self._loose.add(made)
        return made

    def _unchanged(self, step: Prim | Call, args: tuple[Expr, ...]) -> Expr | None:
        """So a weight or a bias that is left out costs nothing."""
        match step.name if isinstance(step, Prim) else "", args:
            case "mul", (a, b) if _is(b, 1):
                return a
            case "fma", (a, b, c) if _is(b, 1):
                return a if _is(c, 0) else self._step(Prim("add", ()), (a, c))
            case "fma", (a, b, c) if _is(c, 0):
                return self._step(Prim("mul", ()), (a, b))
            case rows.RARE, (truth,) if truth in self._loose:
                # Outside, so that a pass which reads the truth from memory has the hint too.
                return self._step(step, self._held(args))
        return None

    def _held(self, args: Sequence[Expr]) -> tuple[Expr, ...]:
        held = [self._row(nodes.HELD, a, type=a.type) if a in self._loose else a for a in args]
        self._varies |= {h: Varies.BY_ROW for h, a in zip(held, args, strict=True) if h != a}
        return tuple(held)

    def _row(self, name: str, *args: Expr, type: Type = Type.OPEN, op: str = "") -> Expr:
        return self._flat.value(Row(name, (*args, self.whole), type, op, self._axis))

    def _spread(self, atom: Expr) -> Expr:
        [held] = self._held([atom])
        return self._flat.value(Prim(BROADCAST, (held, self.whole), atom.type))

    def _along(self, step: Row, args: tuple[Expr, ...]) -> Expr:
        spread = list(map(self._spread, args[:1]))
        if step.name != rows.TOTAL:
            return self._row(step.name, *spread, *args[1:], op=step.op)
        total = Reduce(REDUCE, tuple(spread), Type.OPEN, step.op, self._axis, keepdims=True)
        return self._flat.value(replace(total, takes_empty=self._op.allows_empty))

    def _elementwise(self, step: Prim | Call, args: tuple[Expr, ...]) -> Expr:
        name = step.name if isinstance(step, Prim) else ""
        if name == "to_float":
            return self.widened(args[0])
        if name == "to_int" and step.args[0].type is Type.FLOAT:
            return self._flat.value(Prim("int", args, Type.OPEN))
        is_float = step.type is Type.FLOAT
        type = (
            Type.OPEN if is_float or (step.type is Type.INT and name in _ON_PLACES) else step.type
        )
        if isinstance(step, Call):
            return self._flat.value(Call(step.function, args, type))
        made = self._flat.value(Prim("/" if is_float and name == "div" else name, args, type))
        # A choice between numbers has no dtype of its own.
        is_weak = name == "select" and not any(self._varies.get(arg) for arg in args[1:])
        return self.widened(made) if is_weak and is_float and self._floats else made
