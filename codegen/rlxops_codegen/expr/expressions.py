"""Python expression syntax to trees: names, calls and chains. Nothing is ever run by Python."""

import abc
import ast
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr import primitives
from rlxops_codegen.expr.ir import (
    Assign,
    Call,
    Const,
    Expr,
    Function,
    Lookup,
    Statement,
    Type,
    Var,
    predicate,
)
from rlxops_codegen.expr.operators import C_FORMS, C_REMAINDER, COMPARISONS, FORMAT_1_SIGNS, SIGNS
from rlxops_codegen.expr.other_functions import WELL_KNOWN
from rlxops_codegen.expr.primitives import CASTS, PRIMITIVES
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode, Scope
from rlxops_codegen.expr.syntax import Format1Code, locate, quoted
from rlxops_codegen.records import entity

INVALID = Const(0, Type.INVALID)

# A longer chain, such as a sum, is cut into named parts, so that no tree is deep.
_LONGEST_UNCUT = 32
_PART_LENGTH = 16


@entity
class ExpressionReader(abc.ABC):
    """A subclass gives the operations their types."""

    code: Scalar
    scope: Scope
    mode: Mode
    report: Report
    variables: dict[str, Var] = field(default_factory=dict)
    # Where a named part goes. None where there is no statement for it to stand before.
    statements: list[Statement] | None = None
    _parts: int = 0

    @abc.abstractmethod
    def coerce(self, node: ast.AST, expr: Expr, wanted: Type) -> Expr: ...

    @abc.abstractmethod
    def operation(self, node: ast.AST, name: str, *operands: Expr) -> Expr:
        """An operator, by its name in `SIGNS` or `C_FORMS`."""

    @abc.abstractmethod
    def comparison(self, node: ast.AST, name: str, a: Expr, b: Expr) -> Expr: ...

    @abc.abstractmethod
    def choice(self, node: ast.AST, condition: Expr, if_true: Expr, if_false: Expr) -> Expr: ...

    @abc.abstractmethod
    def primitive(self, node: ast.AST, name: str, operands: Sequence[Expr]) -> Expr: ...

    @abc.abstractmethod
    def cast(self, node: ast.AST, name: str, operand: Expr) -> Expr: ...

    def fault(self, node: ast.AST, message: str) -> Expr:
        self.report.error(locate(self.code, node), message)
        return INVALID

    def check(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=bool(value)):
                return Const(value, Type.BOOL)
            case ast.Constant(value=int(value) | float(value)):
                if abs(value) > primitives.LARGEST_LITERAL:
                    return self.fault(node, "this number is too large; write inf for infinity")
                return Const(value, Type.LITERAL)
            case ast.Name():
                return self._name(node)
            case ast.UnaryOp():
                return self._unary(node)
            case ast.BinOp(op=op) if type(op) in SIGNS:
                return self._binary(node)
            case ast.BoolOp():
                name = "both" if isinstance(node.op, ast.And) else "either"
                return self._joined(name, [self.expect(value, Type.BOOL) for value in node.values])
            case ast.Compare(ops=ops) if all(type(op) in COMPARISONS for op in ops):
                pairs = itertools.pairwise(map(self.check, (node.left, *node.comparators)))
                links = zip((COMPARISONS[type(op)] for op in ops), pairs, strict=True)
                return self._joined("both", [self._compared(node, n, *p) for n, p in links])
            case ast.IfExp():
                condition = self.expect(node.test, Type.BOOL)
                return self.choice(node, condition, self.check(node.body), self.check(node.orelse))
            case ast.Call(func=ast.Name(id=name)):
                return self._call(node, name)
            case ast.Subscript(value=ast.Name(id=name)):
                return self._lookup(node, name)
        return self.fault(node, f"'{quoted(self.code, node)}' is not in the expression language")

    def expect(self, node: ast.expr, wanted: Type) -> Expr:
        return self.coerce(node, self.check(node), wanted)

    def settle(self, node: ast.AST, expr: Expr) -> Expr:
        """Gives a literal that met nothing the type of an element."""
        return self.coerce(node, expr, self.mode.element) if expr.type is Type.LITERAL else expr

    def unpack(self, node: ast.expr) -> tuple[Expr, tuple[Type, ...]]:
        """A call that may have several results, with their types."""
        match node:
            case ast.Call(func=ast.Name(id=name)) if self.scope.has_function(name):
                if function := self._callee(node, name):
                    operands = list(map(self.check, node.args))
                    return self._spec_call(node, function, operands), function.results
                return INVALID, ()
        return self.fault(node, "only a call with several results can be unpacked"), ()

    def named(self, expr: Expr) -> Expr:
        """The value as a new local, so that it can be read again at no cost."""
        if isinstance(expr, Const | Var) or self.statements is None:
            return expr
        self._parts += 1
        while (name := f"part{self._parts}") in self.variables or name in self.code.text:
            self._parts += 1
        self.statements.append(Assign((Var(name, expr.type),), expr))
        return Var(name, expr.type)

    def folded(self, name: str, operands: Sequence[Expr]) -> Expr | None:
        values = [e.value for e in operands if isinstance(e, Const) and e.type is Type.LITERAL]
        if len(values) < len(operands):
            return None
        value = primitives.fold(name, values, whole=self.mode is Mode.INTEGER)
        if value is None:
            return None
        negated = getattr(operands[0], "name", "") if name == "neg" else ""
        type = Type.BOOL if isinstance(value, bool) else Type.LITERAL
        return Const(value, type, negated and f"-{negated}")

    def operator_call(self, node: ast.AST, sign: str, args: Sequence[Expr]) -> Expr:
        if sign not in self.scope.operators:
            lack = "is C's fmod" if sign == C_REMAINDER else f"has the operator '{sign}'"
            return self.fault(node, f"no function in math.yaml {lack}")
        function = self._usable(node, self.scope.operator(sign, locate(self.code, node)), sign)
        args = tuple(self.coerce(node, arg, self.mode.element) for arg in args)
        return Call(function.name, args, self.mode.element) if function else INVALID

    def _chain(self, first: Expr, steps: Sequence[Callable[[Expr], Expr]]) -> Expr:
        for done, step in enumerate(steps):
            is_cut = len(steps) > _LONGEST_UNCUT and done and not done % _PART_LENGTH
            first = step(self.named(first) if is_cut else first)
        return first

    def _joined(self, name: str, truths: Sequence[Expr]) -> Expr:
        def join(second: Expr, first: Expr) -> Expr:
            return predicate(name, first, second)

        return self._chain(truths[0], [functools.partial(join, each) for each in truths[1:]])

    def _compared(self, node: ast.AST, name: str, a: Expr, b: Expr) -> Expr:
        return self.folded(name, (a, b)) or self.comparison(node, name, a, b)

    def _applied(self, node: ast.BinOp | ast.UnaryOp, *operands: Expr) -> Expr:
        name = (FORMAT_1_SIGNS if isinstance(self.code, Format1Code) else SIGNS)[type(node.op)]
        return self.folded(name, operands) or self.operation(node, name, *operands)

    def _binary(self, node: ast.expr) -> Expr:
        def step(link: ast.BinOp, left: Expr) -> Expr:
            return self._applied(link, left, self.check(link.right))

        links = []
        while isinstance(node, ast.BinOp) and type(node.op) in SIGNS:
            links.append(functools.partial(step, node))
            node = node.left
        return self._chain(self.check(node), links[::-1])

    def _unary(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.Not):
            return predicate("not", self.expect(node.operand, Type.BOOL))
        operand = self.check(node.operand)
        if isinstance(node.op, ast.UAdd):
            is_truth = operand.type is Type.BOOL
            return self.coerce(node, operand, self.mode.element) if is_truth else operand
        return self._applied(node, operand)

    def _name(self, node: ast.Name) -> Expr:
        constants = {**primitives.CONSTANTS, **self.scope.constants}
        if node.id in self.variables:
            return self.variables[node.id]
        if self.mode is Mode.KERNEL_F64 and node.id + primitives.FOR_FLOAT64 in constants:
            return Const(constants[node.id + primitives.FOR_FLOAT64], Type.LITERAL, node.id)
        if node.id in constants:
            return Const(
                constants[node.id], Type.LITERAL, node.id * (node.id in self.scope.constants)
            )
        if node.id in PRIMITIVES or self.scope.has_function(node.id):
            return self.fault(node, f"'{node.id}' is a function; call it as {node.id}(...)")
        hint = suggestion(node.id, [*self.variables, *constants])
        known = f"; the variables here are: {', '.join(self.variables)}" if self.variables else ""
        return self.fault(node, f"unknown name '{node.id}'{hint or known}")

    def _lookup(self, node: ast.Subscript, name: str) -> Expr:
        index = self.expect(node.slice, Type.INT)
        if name not in self.scope.tables:
            return self.fault(node, f"unknown table '{name}'{suggestion(name, self.scope.tables)}")
        if not self.mode.is_kernel:
            return self.fault(node, f"a table can be used in a kernel, not in {self.mode.value}")
        return Lookup(name, (index,), self.scope.tables[name].type)

    def _call(self, node: ast.Call, name: str) -> Expr:
        operands = list(map(self.check, node.args))
        if self._is_of_the_language(name, operands):
            return self._built_in_call(node, name, operands)
        if self.scope.has_function(name):
            function = self._callee(node, name)
            if function and len(function.results) == 1:
                return self._spec_call(node, function, operands)
            if function:
                self.fault(node, f"'{name}' has {len(function.results)} results; unpack them")
        elif name == "rare":
            self.fault(node, "rare() marks a block: write 'if rare(condition):'")
        else:
            hint = suggestion(name, [*PRIMITIVES, *CASTS, *self.scope.function_names()])
            self.fault(node, f"unknown function '{name}'{hint * (name not in WELL_KNOWN)}")
        return INVALID

    def _is_of_the_language(self, name: str, operands: Iterable[Expr]) -> bool:
        if name in C_FORMS:
            return not self.scope.hides(name, {operand.type for operand in operands})
        return (name in PRIMITIVES or name in CASTS) and not self.scope.hides(name, ())

    def _has_arity(self, node: ast.Call, arity: int) -> bool:
        if len(node.args) != arity:
            wanted = f"{arity} argument{'s' * (arity != 1)}"
            self.fault(node, f"'{ast.unparse(node.func)}' takes {wanted}, not {len(node.args)}")
        return len(node.args) == arity

    def _built_in_call(self, node: ast.Call, name: str, operands: Sequence[Expr]) -> Expr:
        if node.keywords:
            return self.fault(node, f"'{name}' takes no keywords")
        arity = PRIMITIVES[name].arity if name in PRIMITIVES else 1 if name in CASTS else 2
        if not self._has_arity(node, arity):
            return INVALID
        if name in CASTS:
            return self.cast(node, name, operands[0])
        if name in C_FORMS:
            return self.operation(node, C_FORMS[name], *operands)
        if PRIMITIVES[name].kernel_only and not self.mode.is_kernel:
            return self.fault(node, f"'{name}' can be used in a kernel, not in {self.mode.value}")
        return self.folded(name, operands) or self.primitive(node, name, operands)

    def _callee(self, node: ast.AST, name: str) -> Function | None:
        return self._usable(node, self.scope.function(name, locate(self.code, node)), name)

    def _usable(self, node: ast.AST, function: Function | None, name: str) -> Function | None:
        if function and self.mode is Mode.INTEGER and not function.integer:
            self.fault(node, f"type error: '{name}' is not defined on integers")
        elif function and self.mode in (Mode.FORMULA, Mode.FUSED) and not function.has_meaning:
            self.fault(node, f"'{name}' has no formula, so only a kernel can call it")
        elif function and self.mode.is_kernel and not self._has_body(function):
            key = "kernel" if self.mode is Mode.KERNEL else "kernel_f64"
            self.fault(node, f"'{name}' has no '{key}', so {self.mode.value} cannot call it")
        else:
            return function
        return None

    def _has_body(self, function: Function) -> bool:
        kernel = function.kernel if self.mode is Mode.KERNEL else function.kernel_f64
        return function.has_meaning or kernel is not None

    def _spec_call(self, node: ast.Call, function: Function, operands: Sequence[Expr]) -> Expr:
        def in_mode(declared: Type) -> Type:
            return self.mode.element if declared is Type.FLOAT else declared

        count = len(function.args)
        if not (count < len(node.args) <= len(function.inputs) or self._has_arity(node, count)):
            return INVALID
        given = zip(node.args, operands, function.args, strict=False)
        args = [self.coerce(place, arg, in_mode(declared.type)) for place, arg, declared in given]
        params = {name: Const(value, Type.LITERAL) for name, value in function.params}
        values = {name: self.coerce(node, value, Type.FLOAT) for name, value in params.items()}
        placed = list(params)[: len(node.args) - count]
        for name, place, value in zip(placed, node.args[count:], operands[count:], strict=True):
            values[name] = self.coerce(place, value, Type.FLOAT)
        for position, keyword in enumerate(node.keywords):
            if keyword.arg and keyword.arg in [*placed, *(k.arg for k in node.keywords[:position])]:
                self.fault(keyword, f"'{keyword.arg}' is given twice")
            elif keyword.arg in values:
                values[keyword.arg] = self.expect(keyword.value, Type.FLOAT)
            else:
                hint = suggestion(keyword.arg or "", values, or_list=True)
                called = ast.unparse(node.func)
                self.fault(keyword, f"'{called}' has no param '{keyword.arg}'{hint}")
        return Call(function.name, (*args, *values.values()), in_mode(function.results[0]))
