"""Bodies in which each operation is one assignment, and no operation is there twice."""

from collections.abc import Mapping
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Prim, Type, Var


def inputs_of(count: int, type: Type = Type.OPEN) -> tuple[Var, ...]:
    return tuple(Var(f"in_{index}", type) for index in range(count))


class Flattener:
    def __init__(self) -> None:
        self._statements: list[Assign] = []
        # By text, since 0.0 == -0.0.
        self._known: dict[str, Expr] = {}

    def __len__(self) -> int:
        return len(self._statements)

    @property
    def statements(self) -> tuple[Assign, ...]:
        return tuple(self._statements)

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for equal statements."""
        return tuple(self._known)

    def value(self, expr: Expr, values: Mapping[str, Expr] | None = None) -> Expr:
        """A constant or a name. `values` replaces the names that the expression reads."""
        if isinstance(expr, Const | Var):
            return values[expr.name] if values and isinstance(expr, Var) else expr
        assert isinstance(expr, Prim | Call)
        step = replace(expr, args=tuple(self.value(arg, values) for arg in expr.args))
        if (key := repr(step)) not in self._known:
            self._known[key] = self.added(step)
        return self._known[key]

    def added(self, step: Prim | Call) -> Expr:
        """What stands for a new operation, whose operands are constants and names."""
        target = Var(f"t_{len(self._statements)}", step.type)
        self._statements.append(Assign((target,), step))
        return target

    def inline(self, body: Body, inputs: Mapping[str, Expr]) -> tuple[Expr, ...]:
        """The results of a formula, which has no blocks."""
        values = dict(inputs)
        for statement in body.statements:
            assert isinstance(statement, Assign)
            if target := statement.targets[0]:
                values[target.name] = self.value(statement.value, values)
        return tuple(self.value(result, values) for result in body.results)

    def body(self, *results: Expr) -> Body:
        return ir.without_dead_code(Body(self.statements, results))
