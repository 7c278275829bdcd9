"""A whole body: its text, statements and results."""

import ast
from collections.abc import Sequence

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.expressions import ExpressionReader
from rlxops_codegen.expr.ir import Assign, Body, Const, Expr, Loop, Rare, Statement, Type, Var
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.syntax import MAX_CHARACTERS, MAX_NESTING, TOO_LARGE, locate, syntax_tree

MAX_TRIPS = 1024
DISCARD = "_"


def parse_body(
    reader: ExpressionReader,
    inputs: Sequence[Var],
    results: Sequence[Type] | None = None,
    tree: ast.Module | None = None,
) -> Body | None:
    """The checked body, or None after reporting its faults. `results` is inferred if absent.

    `tree` stands in for the code's own syntax tree, from which it was made.
    """
    code, report, faults = reader.code, reader.report, reader.report.count
    tree = tree or syntax_tree(code, report, long_chains=True)
    body = _BodyParser(reader, inputs).parse(tree, results) if tree else None
    if body is None or report.count > faults:
        return None
    if not _is_within_limits(body):
        report.error(code.location, TOO_LARGE)
        return None
    # A call to a faulty function is not reported again, but leaves its mark.
    return None if any(node.type is Type.INVALID for node in ir.nodes(body)) else body


def _is_within_limits(body: Body) -> bool:
    """As a tree, in which `a < b < c` repeats b."""
    level, size = [*ir.roots(body.statements), *body.results], 0
    for _ in range(MAX_NESTING):
        size += len(level)
        if size > MAX_CHARACTERS:
            return False
        level = [arg for node in level if not isinstance(node, Const | Var) for arg in node.args]
    return not level


class _BodyParser:
    def __init__(self, reader: ExpressionReader, inputs: Sequence[Var]) -> None:
        self.checker = reader
        self.checker.variables = {variable.name: variable for variable in inputs}
        self.read_only = set(self.checker.variables)

    def parse(self, tree: ast.Module, wanted: Sequence[Type] | None) -> Body | None:
        *leading, last = tree.body
        if not isinstance(last, ast.Return | ast.Expr) or last.value is None:
            self._statements(tree.body)
            self.checker.fault(last, "a body ends with its result: an expression, or 'return'")
            return None
        self.checker.statements = statements = list(self._statements(leading))
        results = self._results(last.value, wanted)
        return Body(tuple(statements), results, self.checker.code.text.strip())

    def _results(self, node: ast.expr, wanted: Sequence[Type] | None) -> tuple[Expr, ...]:
        parts = node.elts if isinstance(node, ast.Tuple) and node.elts else [node]
        if wanted is None:
            return tuple(self.checker.settle(part, self.checker.check(part)) for part in parts)
        if len(parts) != len(wanted):
            return (self.checker.fault(node, f"expected {len(wanted)} result, not {len(parts)}"),)
        return tuple(map(self.checker.expect, parts, wanted))

    def _statements(self, nodes: Sequence[ast.stmt]) -> tuple[Statement, ...]:
        outer, statements = self.checker.statements, list[Statement]()
        self.checker.statements = statements
        for node in nodes:
            if statement := self._statement(node):
                statements.append(statement)
        self.checker.statements = outer
        return tuple(statements)

    def _block(self, nodes: Sequence[ast.stmt]) -> tuple[Statement, ...]:
        outer = dict(self.checker.variables)
        statements = self._statements(nodes)
        self.checker.variables = outer
        return statements

    def _statement(self, node: ast.stmt) -> Statement | None:
        match node:
            case ast.Assign(targets=[ast.Name() as target]):
                return self._assignment(target, node.value)
            case ast.AugAssign(target=ast.Name() as target):
                operation = ast.copy_location(ast.BinOp(target, node.op, node.value), node)
                return self._assignment(target, operation)
            case ast.Assign(targets=[ast.Tuple(elts=targets)]):
                return self._unpacking(targets, node.value)
            case ast.If() | ast.For() if self.checker.mode in (Mode.FORMULA, Mode.FUSED):
                self.checker.fault(node, "a formula has no blocks; write 'a if condition else b'")
            case ast.If(
                test=ast.Call(func=ast.Name(id="rare"), args=[condition], keywords=[]), orelse=[]
            ):
                return Rare(self.checker.expect(condition, Type.BOOL), self._block(node.body))
            case ast.If(body=[ast.Break()]):
                message = "'if condition: break' must be the first statement of a loop"
                self.checker.fault(node, message)
            case ast.If():
                self.checker.fault(node, "write 'a if condition else b', or 'if rare(condition):'")
            case ast.For():
                return self._loop(node)
            case ast.Return() | ast.Expr():
                self.checker.fault(node, "the result must be the last statement")
            case _:
                self.checker.fault(node, "this statement is not in the expression language")
        return None

    def _assignment(self, target: ast.Name, node: ast.expr) -> Statement:
        if known := self.checker.variables.get(target.id):
            value = self.checker.expect(node, known.type)
        else:
            value = self.checker.settle(node, self.checker.check(node))
        return Assign((self._bind(target, value.type),), value)

    def _unpacking(self, targets: Sequence[ast.expr], node: ast.expr) -> Statement:
        value, types = self.checker.unpack(node)
        if types and (len(types) != len(targets) or len(types) == 1):
            self.checker.fault(node, f"cannot unpack {len(types)} into {len(targets)} names")
        if len(types) != len(targets):
            types = (Type.INVALID,) * len(targets)
        return Assign(tuple(map(self._bind, targets, types)), value)

    def _bind(self, target: ast.expr, type: Type) -> Var | None:
        if not isinstance(target, ast.Name):
            self.checker.fault(target, "only a name can be assigned")
            return None
        if target.id == DISCARD:
            return None
        if target.id in self.read_only:
            self.checker.fault(target, f"'{target.id}' cannot be assigned; use a new name")
        elif target.id not in self.checker.variables:
            self.checker.scope.check_variable(target.id, locate(self.checker.code, target))
        variable = self.checker.variables.setdefault(target.id, Var(target.id, type))
        self.checker.coerce(target, Var(target.id, type), variable.type)
        return variable

    def _loop(self, node: ast.For) -> Statement | None:
        match node.iter:
            case ast.Call(
                func=ast.Name(id="range"), args=[ast.Constant(value=int(trips))], keywords=[]
            ) if trips is not True and 1 <= trips <= MAX_TRIPS and not node.orelse:
                pass
            case _:
                self.checker.fault(node, f"a loop is 'for i in range(N):' with N in 1..{MAX_TRIPS}")
                return None
        until, rest = None, node.body
        # Checked before the counter exists: a vector lane that has stopped must stay stopped.
        match node.body[0]:
            case ast.If(test=test, body=[ast.Break()], orelse=[]):
                rest = node.body[1:]
                if getattr(node.target, "id", "") in [getattr(n, "id", 0) for n in ast.walk(test)]:
                    self.checker.fault(test, "the test for 'break' cannot use the counter")
                else:
                    # Each trip computes it anew, so no part of it can stand before the loop.
                    statements, self.checker.statements = self.checker.statements, None
                    until = self.checker.expect(test, Type.BOOL)
                    self.checker.statements = statements
        outer, read_only = dict(self.checker.variables), set(self.read_only)
        self.read_only |= set(outer)
        is_whole = self.checker.mode is Mode.INTEGER
        counter = self._bind(node.target, Type.INTEGER if is_whole else Type.INT)
        self.read_only = read_only | ({counter.name} if counter else set())
        body = self._statements(rest)
        self.checker.variables, self.read_only = outer, read_only
        return Loop(counter, trips, until, body)
