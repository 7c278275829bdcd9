"""Reads row ops and pointwise ops, which are written out where they are called."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import Location, suggestion
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.checker import TypeChecker
from rlxops_codegen.expr.ir import Assign, Body, Function, Type, Var
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.rows import Row, Varies
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.model import Composite, Kind, Op, Operand, Role
from rlxops_codegen.reading import names, row_scope
from rlxops_codegen.reading.formats import DEFAULT_ULP
from rlxops_codegen.reading.library import MAX_CALL_DEPTH, NESTED_TOO_DEEPLY, Library
from rlxops_codegen.reading.shapes import Fields

_TYPES = {Role.BOOL: Type.BOOL, Role.INDEX: Type.INT}
_OPTIONS = ("axis", "keepdims", "reduction", "dtype", "wrt")


def inputs_of(op: Composite) -> list[Var]:
    """As its bodies know its operands and then its params."""
    operands = [Var(each.name, _TYPES.get(each.role, Type.FLOAT)) for each in op.operands]
    return operands + [Var(n, Type.INT if isinstance(v, int) else Type.FLOAT) for n, v in op.params]


class CompositeReader:
    """Declare every op first, since one may call another that stands later."""

    def __init__(
        self,
        library: Library,
        reductions: Iterable[Op],
        earlier: Mapping[str, Composite] | None = None,
        hidden: Container[str] = (),
    ) -> None:
        """The `hidden` names mean functions of the library."""
        earlier = earlier or {}
        self._library, self._report = library, library.report
        self._by_key = {op.key: op for op in earlier.values()}
        self._callable: dict[str, Callable[[Location], Function | None]] = {}
        fixed = row_scope.row_functions(reductions)
        for name, function in (fixed | {n: _as_function(op) for n, op in earlier.items()}).items():
            if name not in hidden:
                self.provide(name, function)
        self._scope = row_scope.RowScope(library, self._callable)
        self._declared: dict[str, tuple[Fields, Kind | None, str]] = {}
        # None marks one whose faults are reported.
        self._read: dict[str, Function | None] = {}
        self._reading: list[str] = []
        # Of each op: the body that computes it, as it was written.
        self._written: dict[str, Body] = {}

    def declare(self, name: str, fields: Fields, kind: Kind | None, key: str = "") -> None:
        """A helper has no kind."""
        names.check_definition(name, fields.location, self._report)
        self._declared[name] = fields, kind, key or name
        outer = self._callable.get(name)
        # In an own `softmax`, a call of softmax can only mean the built-in one.
        self._callable[name] = lambda used_at: (
            outer(used_at)
            if outer and self._reading[-1:] == [name]
            else self._function(name, used_at)
        )

    def provide(self, name: str, function: Function | None) -> None:
        """Makes it callable as it is. None is for one whose faults are reported."""
        self._callable[name] = lambda _: function

    def provide_op(self, name: str, op: Composite) -> None:
        self._by_key[op.key] = op
        self.provide(name, _as_function(op))

    def check_helper(self, name: str) -> None:
        self._function(name, self._declared[name][0].location)

    def op(self, name: str) -> Composite | None:
        """Whole, with its backward, which may call the op itself."""
        fields, kind, key = self._declared[name]
        if not (kind and self._function(name, fields.location)):
            return None
        op, written = self._by_key[key], self._written[name]
        inputs, has_floats = inputs_of(op), op.formula.results[0].type is Type.FLOAT
        if "stable" in fields and has_floats and "backward" not in fields.written():
            self._report.error(fields.key_at("stable"), "an op with 'stable' needs 'backward'")
        known = [*inputs, *dict.fromkeys(ir.assigned(written.statements)), Var("dy")]
        results = [Type.FLOAT for each in op.operands if each.role.has_gradient]
        if backward := self._parsed(fields.get("backward"), known, results):
            whole = replace(backward, statements=written.statements + backward.statements)
            if backward := self._scope.flat(whole, fields.at("backward")):
                self._varies(op, backward)
        return replace(
            op, backward=backward, ulp_of=self._flat(fields.get("ulp_of"), inputs, [Type.FLOAT])
        )

    def _function(self, name: str, used_at: Location) -> Function | None:
        if name in self._reading:
            cycle = " -> ".join([*self._reading[self._reading.index(name) :], name])
            self._report.error(used_at, f"'{name}' calls itself: {cycle}")
            return None
        if len(self._reading) > MAX_CALL_DEPTH:
            self._report.error(used_at, NESTED_TOO_DEEPLY)
            return None
        if name not in self._read:
            fields, kind, key = self._declared[name]
            self._reading.append(name)
            if kind is None:
                args = [Var(arg) for arg in self._args(fields)]
                body = self._flat(fields.get("formula"), args, None)
                self._read[name] = row_scope.helper_function(name, args, body) if body else None
            elif op := self._forward(name, fields, kind, key):
                self._by_key[key], self._read[name] = op, _as_function(op)
            self._reading.pop()
        return self._read.setdefault(name, None)

    def _parsed(
        self, code: Scalar | None, inputs: Sequence[Var], results: Sequence[Type] | None
    ) -> Body | None:
        reader = code and TypeChecker(code, self._scope, Mode.FORMULA, self._report)
        body = parse_body(reader, inputs, results) if reader else None
        if code:
            self._library.check_fits_float32(body, code.location)
        return body

    def _flat(
        self, code: Scalar | None, inputs: Sequence[Var], results: Sequence[Type] | None
    ) -> Body | None:
        body = self._parsed(code, inputs, results)
        return self._scope.flat(body, code.location) if body and code else None

    def _args(self, fields: Fields) -> list[str]:
        params = fields.section("params")
        named = [*fields.located("args"), *((name, params.key_at(name)) for name in params)]
        seen = set() if "args" in fields else {"x"}
        for name, place in named:
            self._library.check_variable(name, place)
            if name in _OPTIONS:
                self._report.error(place, f"calls take '{name}' themselves; rename it")
            if name in seen:
                self._report.error(place, f"'{name}' is already an argument")
            seen.add(name)
        return list(fields.get("args", ["x"]))

    def _operands(self, fields: Fields, kind: Kind) -> tuple[Operand, ...]:
        args, types, defaults = self._args(fields), *map(fields.section, ("types", "defaults"))
        for name, type in types.items():
            fitting = list(fields.section("params")) if type == "int" else args
            if name not in fitting:
                what, hint = "param" if type == "int" else "argument", suggestion(name, fitting)
                self._report.error(types.key_at(name), f"'{name}' is no {what}{hint}")
            elif kind is Kind.POINTWISE and type in (Role.WEIGHT.value, Role.INDEX.value):
                self._report.error(types.at(name), f"only a row op has the type '{type}'")
        for name in defaults.keys() - args:
            self._report.error(defaults.key_at(name), f"'{name}' is no argument")
        operands: list[Operand] = []
        for name in args:
            role = Role(types.get(name, "float").replace("int", "float"))
            earlier = [Var(each.name, _TYPES.get(each.role, Type.FLOAT)) for each in operands]
            if name not in defaults and any(each.default for each in operands):
                self._report.error(fields.at("args"), f"'{name}' needs a default too")
            default = self._flat(defaults.get(name), earlier, [_TYPES.get(role, Type.FLOAT)])
            operands.append(Operand(name, role, default))
        if operands[0].default or operands[0].role in (Role.WEIGHT, Role.INDEX):
            message = "the first argument gives the shape: it is no weight, index or option"
            self._report.error(fields.at("args"), message)
        return tuple(operands)

    def _forward(self, name: str, fields: Fields, kind: Kind, key: str) -> Composite | None:
        faults, types = self._report.count, fields.section("types")
        op = Composite(
            name=name,
            summary=fields.get("summary", ""),
            ids=dict(fields.section("ids")),
            location=fields.location,
            built_in=None,
            key=key,
            kind=kind,
            operands=self._operands(fields, kind),
            params=tuple(
                (param, int(value) if types.get(param) == "int" else value)
                for param, value in fields.section("params").items()
            ),
            formula=Body((), ()),
            stable=None,
            is_total=False,
            has_one_axis=fields.get("one_axis", False),
            allows_empty=fields.get("allows_empty", True),
            converts=fields.get("converts", False),
            ulp=fields.get("ulp", DEFAULT_ULP),
        )
        inputs = inputs_of(op)
        formula = self._parsed(fields.get("formula"), inputs, None)
        if formula is None:
            return None
        stable = self._parsed(fields.get("stable"), inputs, [formula.results[0].type])
        self._written[name] = stable or formula
        if not (flat := self._scope.flat(formula, fields.at("formula"))):
            return None
        op = replace(
            op,
            formula=flat,
            stable=stable and self._scope.flat(stable, fields.at("stable")),
            counts=self._flat(fields.get("counts"), inputs, [Type.BOOL]),
            is_total=self._varies(op, flat) is not Varies.BY_ELEMENT and kind is Kind.ROW,
        )
        self._check(op, fields)
        return op if self._report.count == faults else None

    def _check(self, op: Composite, fields: Fields) -> None:
        def refuse(key: str, message: str) -> None:
            self._report.error(fields.at(key), message)

        if len(op.formula.results) > 1:
            refuse("formula", "an op has one result")
        if op.kind is Kind.POINTWISE:
            for key, body in (("formula", op.formula), ("stable", op.stable)):
                if body and any(map(self._needs_rows, ir.nodes(body))):
                    refuse(key, "a pointwise op has no rows; put it in a family of the kind 'row'")
        elif op.converts:
            refuse("converts", "only a pointwise op converts")
        if op.stable and (self._varies(op, op.stable) is not Varies.BY_ELEMENT) != op.is_total:
            refuse("stable", "one of 'formula' and 'stable' gives a value for each row, one not")
        if op.counts and (not op.is_total or self._varies(op, op.counts) is Varies.BY_ELEMENT):
            refuse("counts", "a loss and its 'counts' each give one value for a row")

    def _needs_rows(self, node: ir.Expr) -> bool:
        if not isinstance(node, Row) or node.name == rows.RARE:
            return False
        return node.name != rows.APPLIED or self._by_key[node.op].kind is Kind.ROW

    def _varies(self, op: Composite, body: Body) -> Varies:
        """Of the body's first result. It reports a place that cannot be one."""
        known = {"dy": Varies.BY_ROW if op.is_total else Varies.BY_ELEMENT} | {
            each.name: Varies.BY_ROW if each.role is Role.INDEX else Varies.BY_ELEMENT
            for each in op.operands
        }

        def of(atom: ir.Expr) -> Varies:
            return known.get(getattr(atom, "name", ""), Varies.NEVER)

        for statement in body.statements:
            assert isinstance(statement, Assign) and statement.targets[0]
            step = statement.value
            assert isinstance(step, ir.Prim | ir.Call)
            found = rows.variation(getattr(step, "name", ""), list(map(of, step.args)))
            if isinstance(step, Row) and step.name == rows.APPLIED and self._needs_rows(step):
                found = Varies.BY_ROW if self._by_key[step.op].is_total else Varies.BY_ELEMENT
            is_at = isinstance(step, Row) and step.name == rows.AT
            if is_at and of(step.args[1]) is Varies.BY_ELEMENT:
                self._report.error(op.location, "row_at takes one place for the whole row")
            known[statement.targets[0].name] = found
        return of(body.results[0])


def _as_function(op: Composite) -> Function:
    """In a body, a call gives every argument, and then the params by name."""
    args = inputs_of(op)[: len(op.operands)]
    called = row_scope.row_function(rows.APPLIED, op.key, args, op.formula.results[0].type)
    return replace(called, params=op.params)
