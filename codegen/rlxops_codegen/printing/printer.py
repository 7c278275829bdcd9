"""Routines as function definitions in a C-like language."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rlxops_codegen import symbols
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Call, Const, Expr, Loop, Prim, Rare, Statement, Type, Var
from rlxops_codegen.languages import ATOM, C
from rlxops_codegen.printing import text
from rlxops_codegen.printing.expression_printer import ExpressionPrinter, Printed
from rlxops_codegen.printing.routines import Routine

_INDENT = "    "


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (_INDENT + line if line else line for line in lines)


def emitted(variable: Var) -> Var:
    """Under a name that no language, driver or system header has taken."""
    return Var(symbols.variable(variable.name), variable.type)


def _has_arithmetic(expr: Expr) -> bool:
    steps = (node for node in ir.walk(expr) if isinstance(node, Prim) and node.type is Type.FLOAT)
    return any(step.name in ("add", "sub", "mul") for step in steps)


class Printer(ExpressionPrinter):
    def definition(self, routine: Routine) -> str:
        lines = [f"// {text.comment(routine.summary)}"] if routine.summary else []
        body, name = ir.with_variables_renamed(routine.body, emitted), self.symbol(routine.name)
        inputs = tuple(map(emitted, routine.inputs))
        lines[:0], result_type, result = self.returning(name, body.results)
        used = ir.names_in(ir.nodes(body))
        unused = [self.language.unused.format(name=v.name) for v in inputs if v.name not in used]
        statements = self._block(body.statements, ir.names_in(inputs), depth=0)
        lines.append(self.head(result_type, name, self.parameters(inputs)))
        if self.language.precise and any(map(_has_arithmetic, body.results)):
            held = self.language.local.format(type=result_type, name=self.temporary("result"))
            statements.append(f"{self.language.precise}{held} = {result};")
            result = self.temporary("result")
        lines += indented([*filter(None, unused), *statements, f"return {result};"])
        return "\n".join([*lines, "}"])

    def returning(self, name: str, results: Sequence[Expr]) -> tuple[list[str], str, str]:
        """For the function `name`: the struct that it needs, its type, and what it returns."""
        if len(results) == 1:
            return [], self.type_name(results[0].type), self.text(results[0])
        struct, fields = f"{name}_result", ", ".join(map(self.text, results))
        lines = self._struct(struct, [result.type for result in results])
        return lines, struct, self.language.construct.format(struct=struct, fields=fields)

    def head(self, result: str, name: str, parameters: Iterable[str]) -> str:
        signature = self.language.signature.format(
            result=result, name=name, inputs=", ".join(parameters)
        )
        return f"{self.language.qualifier}{signature} {{"

    def parameters(self, variables: Iterable[Var]) -> list[str]:
        return [self._declared(self.language.parameter, variable) for variable in variables]

    def _declared(self, pattern: str, variable: Var) -> str:
        return pattern.format(type=self.type_name(variable.type), name=variable.name)

    def _struct(self, name: str, types: list[Type]) -> list[str]:
        fields = [Var(f"v{index}", type) for index, type in enumerate(types)]
        members = " ".join(self._declared(self.language.member, field) for field in fields)
        if self.language.construct != C.construct:
            return [self.language.struct.format(name=name, members=members)]
        # C99 and C++ share no expression that makes a struct.
        values = ", ".join(field.name for field in fields)
        return [
            f"typedef struct {{ {members} }} {name};",
            self.head(name, f"{name}_of", self.parameters(fields)),
            *indented([f"{name} result = {{{values}}};", "return result;"]),
            "}",
        ]

    def temporary(self, name: str) -> str:
        return f"{self.spec.project.prefix}_prim_{name}"

    def _block(self, statements: Iterable[Statement], outer: set[str], depth: int) -> list[str]:
        declared = set(outer)
        lines: list[str] = []
        for index, statement in enumerate(statements):
            if isinstance(statement, Assign):
                lines += self._assignment(statement, declared, f"results{depth}_{index}")
            elif isinstance(statement, Rare):
                lines += self.rare(statement, declared, depth)
            else:
                lines += self._loop(statement, declared, depth)
        return lines

    def _assignment(self, statement: Assign, declared: set[str], scratch: str) -> list[str]:
        lines, values = [], [self.text(statement.value)]
        if len(statement.targets) > 1:
            assert isinstance(statement.value, Call)
            scratch = self.temporary(scratch)
            struct = f"{self.symbol(statement.value.function)}_result"
            lines.append(f"{self.language.local.format(type=struct, name=scratch)} = {values[0]};")
            values = [f"{scratch}.v{index}" for index in range(len(statement.targets))]
        for target, value in zip(statement.targets, values, strict=True):
            if target:
                pattern = "{name}" if target.name in declared else self.language.local
                is_new_float = target.name not in declared and target.type is Type.FLOAT
                left = self.language.precise * is_new_float + self._declared(pattern, target)
                declared.add(target.name)
                lines.append(f"{left} = {value};")
        return lines

    def _loop(self, loop: Loop, declared: set[str], depth: int) -> list[str]:
        trip = self.temporary(f"trip{depth}")
        statements = loop.statements
        if loop.counter and loop.counter.name in ir.names_in(ir.expressions(statements)):
            counter = self.trip_count(Var(trip, Type.INT), loop.counter.type)
            statements = (Assign((loop.counter,), counter), *statements)
        body = self.trip(replace(loop, statements=statements), declared, depth)
        first = f"{self.language.local.format(type=self.trip_type(), name=trip)} = 0"
        return [f"for ({first}; {trip} < {loop.trips}; {trip}++) {{", *indented(body), "}"]

    def trip_type(self) -> str:
        return self.type_name(Type.INT)

    def trip_count(self, trip: Var, type: Type) -> Expr:
        return trip if type is Type.INT else Prim("to_int", (trip,), type)

    def trip(self, loop: Loop, declared: set[str], depth: int) -> list[str]:
        leave = self.language.branch.format("break;")
        stop = [f"if ({self.text(loop.until)}) {leave}"] if loop.until else []
        return stop + self._block(loop.statements, declared, depth + 1)

    def rare(self, block: Rare, declared: set[str], depth: int) -> list[str]:
        body = self._block(block.statements, declared, depth + 1)
        return [f"if ({self.text(block.condition)}) {{", *indented(body), "}"]


class VectorPrinter(Printer):
    """All values are vectors. A block runs if any lane needs it; the others keep their values."""

    def concrete(self, type: Type) -> str:
        return f"bool{self.element[1:]}" if type is Type.BOOL else super().concrete(type)

    def constant(self, const: Const) -> Printed:
        scalar = ExpressionPrinter(self.spec, C, self.element).text(const)
        return f"V_splat_{self.concrete(const.type)}({scalar})", ATOM

    def printed(self, expr: Expr) -> Printed:
        match expr:
            case ir.Lookup(table, (Prim("and", (index, Const(7)), Type.INT),), type) if (
                len(self.spec.tables[table].values) == 8
            ):
                prefix = self.spec.project.prefix
                values = self.temporary(f"{prefix}_{table}")
                return f"V_one_of_eight_{self.concrete(type)}({values}, {self.text(index)})", ATOM
        return super().printed(expr)

    def primitive(self, prim: Prim) -> Printed:
        match prim:
            case Prim("max" | "min", (Const(), other), Type.FLOAT) if not isinstance(other, Const):
                return self.primitive(replace(prim, args=prim.args[::-1]))
            case Prim("max" | "min" as name, (x, Const(bound)), Type.FLOAT) if abs(bound) > 0:
                # With no NaN or zero for a bound, one instruction does it on every machine.
                return self.call(
                    f"V_at_{'least' if name == 'max' else 'most'}_{self.element}", prim.args
                )
            case Prim("max", (x, Const(0.0 as zero)), Type.FLOAT) if math.copysign(1, zero) > 0:
                return self.call(f"V_positive_part_{self.element}", (x,))
            case Prim("to_float" | "to_int" | "to_uint"):
                return self.call(f"V_{prim.name}_{self.concrete(prim.args[0].type)}", prim.args)
        return super().primitive(prim)

    def trip_type(self) -> str:
        return "int"

    def trip_count(self, trip: Var, type: Type) -> Expr:
        return Var(f"V_splat_{self.concrete(type)}({trip.name})", type)

    def trip(self, loop: Loop, declared: set[str], depth: int) -> list[str]:
        if loop.until is None:
            return super().trip(loop, declared, depth)
        lanes, running = self._lanes(depth), ir.predicate("not", loop.until)
        return [
            f"{self.type_name(Type.BOOL)} {lanes.name} = {self.text(running)};",
            f"if (!V_any_{self.concrete(Type.BOOL)}({lanes.name})) break;",
            *self._masked(loop.statements, declared, depth),
        ]

    def rare(self, block: Rare, declared: set[str], depth: int) -> list[str]:
        lanes = self._lanes(depth)
        body = [
            f"{self.type_name(Type.BOOL)} {lanes.name} = {self.text(block.condition)};",
            f"if (V_rarely(V_any_{self.concrete(Type.BOOL)}({lanes.name}))) {{",
            *indented(self._masked(block.statements, declared, depth)),
            "}",
        ]
        return ["{", *indented(body), "}"]

    def _lanes(self, depth: int) -> Var:
        return Var(self.temporary(f"lanes{depth}"), Type.BOOL)

    def _masked(
        self, statements: tuple[Statement, ...], declared: set[str], depth: int
    ) -> list[str]:
        changed = dict.fromkeys(v for v in ir.assigned(statements) if v.name in declared)
        saved = {
            v: Var(self.temporary(f"before{depth}_{v.name.lstrip('_')}"), v.type) for v in changed
        }
        save = [Assign((before,), now) for now, before in saved.items()]
        lanes = self._lanes(depth)
        restore = [Assign((now,), ir.select(lanes, now, before)) for now, before in saved.items()]
        return self._block([*save, *statements, *restore], declared, depth + 1)
