"""What the bodies of composite ops can call, and how those bodies are made flat."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Function, Table, Type, Var
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Op
from rlxops_codegen.reading.library import Library

# No function of a spec can have a name that starts so.
_ROW, _HELPER = "row:", "helper:"
_MOST_STEPS = 10_000


def _stand_in(name: str, args: Iterable[Var], results: tuple[Type, ...]) -> Function:
    return Function(name, "", tuple(args), results=results, formula=Body((), ()))


def row_function(name: str, op: str, args: Iterable[Var], result: Type) -> Function:
    """A call of it becomes a `Row`."""
    return _stand_in(f"{_ROW}{name}:{op}", args, (result,))


def helper_function(name: str, args: Iterable[Var], body: Body) -> Function:
    """A call of it is written out."""
    results = tuple(result.type for result in body.results)
    return replace(_stand_in(_HELPER + name, args, results), formula=body)


def row_functions(reductions: Iterable[Op]) -> dict[str, Function]:
    value, truth, place = Var("v"), Var("truth", Type.BOOL), Var("place", Type.INT)
    found = {
        rows.COUNT: row_function(rows.COUNT, "", (), Type.INT),
        rows.INDEX: row_function(rows.INDEX, "", (), Type.INT),
        rows.FIRST: row_function(rows.FIRST, "", [truth], Type.INT),
        rows.AT: row_function(rows.AT, "", [value, place], Type.FLOAT),
        rows.RARE: row_function(rows.RARE, "", [truth], Type.BOOL),
    }
    for op in reductions:
        found |= reducing_functions(op, op.name)
    return found


def reducing_functions(op: Op, key: str) -> dict[str, Function]:
    scans = (rows.PREFIX, rows.SUFFIX) if op.reduction and not op.reduction.finish else ()
    stems = {"row": rows.TOTAL} | {scan: scan for scan in scans}
    return {
        f"{stem}_{op.name}": row_function(name, key, [Var("v")], Type.FLOAT)
        for stem, name in stems.items()
    }


class RowScope:
    """The library, with more functions that win over its own. Those are read on first use."""

    def __init__(
        self, library: Library, more: Mapping[str, Callable[[Location], Function | None]]
    ) -> None:
        self._library, self._more = library, more
        self._helpers: dict[str, Function] = {}

    @property
    def constants(self) -> Mapping[str, float | int]:
        return self._library.constants

    @property
    def tables(self) -> Mapping[str, Table]:
        return self._library.tables

    @property
    def operators(self) -> Collection[str]:
        return self._library.operators

    def function_names(self) -> Iterable[str]:
        return [*self._library.function_names(), *self._more]

    def has_function(self, name: str) -> bool:
        return name in self._more or self._library.has_function(name)

    def hides(self, name: str, operands: Collection[Type]) -> bool:
        return name in self._more or self._library.hides(name, operands)

    def function(self, name: str, used_at: Location) -> Function | None:
        if name not in self._more:
            return self._library.function(name, used_at)
        if (found := self._more[name](used_at)) and found.name.startswith(_HELPER):
            self._helpers[found.name] = found
        return found

    def operator(self, sign: str, used_at: Location) -> Function | None:
        return self._library.operator(sign, used_at)

    def check_variable(self, name: str, location: Location) -> None:
        self._library.check_variable(name, location)

    def distrust(self, location: Location, reason: str) -> None:
        self._library.report.error(location, reason)

    def flat(self, body: Body, place: Location) -> Body | None:
        """One assignment for each operation, with the helpers written out."""
        steps: dict[str, Assign] = {}
        # What the spec calls each value. A caller's name wins over its helper's.
        labels: dict[Expr, str] = {}

        def atoms(expr: Expr, known: Mapping[str, Expr]) -> tuple[Expr, ...]:
            if isinstance(expr, Const | Var):
                return (known.get(expr.name, expr) if isinstance(expr, Var) else expr,)
            args = tuple(atoms(arg, known)[0] for arg in expr.args)
            if isinstance(expr, Call) and (helper := self._helpers.get(expr.function)):
                assert helper.formula is not None
                names = (arg.name for arg in helper.args)
                given = results(helper.formula, dict(zip(names, args, strict=True)))
                labels.setdefault(given[0], helper.name.removeprefix(_HELPER))
                return given
            step = _operation(expr, args)
            # By text, since 0.0 == -0.0.
            target = Var(f"{rows.STEP_MARK}{len(steps)}", step.type)
            made = steps.setdefault(repr(step), Assign((target,), step))
            if len(steps) > _MOST_STEPS:
                raise RecursionError
            return tuple(filter(None, made.targets))

        def results(inner: Body, known: dict[str, Expr]) -> tuple[Expr, ...]:
            for statement in inner.statements:
                assert isinstance(statement, Assign)
                pairs = zip(statement.targets, atoms(statement.value, known), strict=True)
                assigned = {target.name: atom for target, atom in pairs if target}
                known |= assigned
                if not isinstance(statement.value, Var):
                    labels.update((atom, name) for name, atom in assigned.items())
            return tuple(itertools.chain(*(atoms(each, known) for each in inner.results)))

        try:
            given = results(body, {})
        except RecursionError:
            self._library.report.error(place, f"it takes more than {_MOST_STEPS:,} steps")
            return None

        def labelled(value: Var) -> Var:
            is_step = value.name.startswith(rows.STEP_MARK)
            return Var(labels.get(value, "") + value.name, value.type) if is_step else value

        needed = ir.without_dead_code(Body(tuple(steps.values()), given, body.text))
        return ir.with_variables_renamed(needed, labelled)


def _operation(expr: ir.Prim | Call | ir.Lookup, args: tuple[Expr, ...]) -> ir.Prim | Call:
    assert not isinstance(expr, ir.Lookup)
    if isinstance(expr, Call) and expr.function.startswith(_ROW):
        _, name, op = expr.function.split(":")
        return Row(name, args, expr.type, op)
    return replace(expr, args=args)
