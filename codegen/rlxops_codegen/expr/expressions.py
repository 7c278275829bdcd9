"""Python expression syntax to typed trees. Nothing is ever evaluated by Python."""

import ast
import functools
import math
from collections.abc import Callable, Sequence

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr import primitives
from rlxops_codegen.expr.ir import Call, Const, Expr, Function, Lookup, Prim, Type, Var, predicate
from rlxops_codegen.expr.primitives import CASTS, NUMERIC, PRIMITIVES, RANGES, WHOLE
from rlxops_codegen.expr.scope import Mode, Scope

INVALID = Const(0, Type.INVALID)

_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_BITWISE = {
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "shr",
}
_OPERATORS = {**_ARITHMETIC, **_BITWISE, ast.Mod: "rem", ast.Pow: "pow"}
_COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


class ExpressionChecker:
    def __init__(
        self, scope: Scope, mode: Mode, report: Report, locate: Callable[[ast.AST], Location]
    ) -> None:
        self.scope = scope
        self.mode = mode
        self.report = report
        self.locate = locate
        self.variables: dict[str, Var] = {}

    def fault(self, node: ast.AST, message: str) -> Expr:
        self.report.error(self.locate(node), message)
        return INVALID

    def check(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=bool(value)):
                return Const(value, Type.BOOL)
            case ast.Constant(value=int(value) | float(value)):
                if abs(value) > 2**1023:
                    return self.fault(node, "this number is too large; write inf for infinity")
                return Const(value, Type.LITERAL)
            case ast.Name():
                return self._name(node)
            case ast.UnaryOp():
                return self._unary(node)
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return self._binary(node)
            case ast.BoolOp():
                name = "both" if isinstance(node.op, ast.And) else "either"
                values = [self.expect(value, Type.BOOL) for value in node.values]
                return functools.reduce(lambda a, b: predicate(name, a, b), values)
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                return self._comparison(node)
            case ast.IfExp():
                condition = self.expect(node.test, Type.BOOL)
                branches = [self.check(node.body), self.check(node.orelse)]
                chosen = self._unify(node, branches, (*NUMERIC, Type.BOOL))
                return Prim("select", (condition, *chosen), chosen[0].type) if chosen else INVALID
            case ast.Call(func=ast.Name(id=name)):
                return self._call(node, name)
            case ast.Subscript(value=ast.Name(id=name)):
                return self._lookup(node, name)
        return self.fault(node, f"'{ast.unparse(node)[:60]}' is not in the expression language")

    def expect(self, node: ast.expr, wanted: Type) -> Expr:
        return self.coerce(node, self.check(node), wanted)

    def coerce(self, node: ast.AST, expr: Expr, wanted: Type) -> Expr:
        if Type.INVALID in (expr.type, wanted) or expr.type is wanted:
            return expr
        if isinstance(expr, Const) and expr.type is Type.LITERAL and wanted is not Type.BOOL:
            if wanted is Type.FLOAT:
                return Const(float(expr.value))
            if not isinstance(expr.value, int) or expr.value not in RANGES[wanted]:
                return self.fault(node, f"type error: {expr.value} is no {wanted.value}")
            return Const(expr.value, wanted)
        return self.fault(node, f"type error: expected {wanted.value}, found {expr.type.value}")

    def settle(self, node: ast.AST, expr: Expr) -> Expr:
        """Gives a literal that met nothing the type of an element."""
        return self.coerce(node, expr, self.mode.element) if expr.type is Type.LITERAL else expr

    def unpack(self, node: ast.expr) -> tuple[Expr, tuple[Type, ...]]:
        """A call that may have several results, with their types."""
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in self.scope.function_names():
                if function := self._callee(node, name):
                    return self._spec_call(node, function), function.results
                return INVALID, ()
        return self.fault(node, "only a call with several results can be unpacked"), ()

    def _unify(
        self, node: ast.AST, operands: Sequence[Expr], accepted: tuple[Type, ...]
    ) -> tuple[Expr, ...]:
        """The operands in their one type; empty after a fault."""
        types = list(dict.fromkeys(e.type for e in operands if e.type is not Type.LITERAL))
        if Type.INVALID in types:
            return ()
        if len(types) > 1:
            self.fault(node, f"type error: cannot mix {types[0].value} and {types[1].value}")
            return ()
        default = self.mode.element if self.mode.element in accepted else accepted[0]
        common = types[0] if types else default
        if common not in accepted or (self.mode is Mode.INTEGER and common is Type.FLOAT):
            wanted = "a number" if Type.INT in accepted else accepted[0].value
            self.fault(node, f"type error: expected {wanted}, found {common.value}")
            return ()
        unified = tuple(self.coerce(node, operand, common) for operand in operands)
        return () if INVALID in unified else unified

    def _folded(self, name: str, operands: Sequence[Expr]) -> Expr | None:
        values = [e.value for e in operands if isinstance(e, Const) and e.type is Type.LITERAL]
        if len(values) < len(operands):
            return None
        value = primitives.fold(name, values, whole=self.mode is Mode.INTEGER)
        return None if value is None else Const(value, Type.LITERAL)

    def _name(self, node: ast.Name) -> Expr:
        constants = {**primitives.CONSTANTS, **self.scope.constants}
        if node.id in self.variables:
            return self.variables[node.id]
        if node.id in constants:
            return Const(constants[node.id], Type.LITERAL)
        if node.id in PRIMITIVES or node.id in self.scope.function_names():
            return self.fault(node, f"'{node.id}' is a function; call it as {node.id}(...)")
        hint = suggestion(node.id, [*self.variables, *constants])
        known = f"; the variables here are: {', '.join(self.variables)}" if self.variables else ""
        return self.fault(node, f"unknown name '{node.id}'{hint or known}")

    def _unary(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.Not):
            return predicate("not", self.expect(node.operand, Type.BOOL))
        operand = self.check(node.operand)
        if isinstance(node.op, ast.UAdd):
            is_number = operand.type is not Type.BOOL or self._unify(node, [operand], NUMERIC)
            return operand if is_number else INVALID
        return self._operation(node, "neg" if isinstance(node.op, ast.USub) else "invert", operand)

    def _binary(self, node: ast.BinOp) -> Expr:
        name = _OPERATORS[type(node.op)]
        return self._operation(node, name, self.check(node.left), self.check(node.right))

    def _operation(self, node: ast.AST, name: str, *operands: Expr) -> Expr:
        if folded := self._folded(name, operands):
            return folded
        args = self._unify(node, operands, NUMERIC)
        if not args:
            return INVALID
        common = args[0].type
        if name == "pow" and args[1] == Const(2, common) and isinstance(args[0], Var):
            return Prim("mul", (args[0], args[0]), common)
        if name == "pow" or (name == "rem" and common is Type.FLOAT):
            return self._operator_call(node, "**" if name == "pow" else "%", args)
        if common is Type.FLOAT and (name in _BITWISE.values() or name == "invert"):
            truncated = tuple(Prim("to_int", (arg,), Type.INT) for arg in args)
            return Prim("to_float", (Prim(name, truncated, Type.INT),))
        return Prim(name, args, common)

    def _operator_call(self, node: ast.AST, symbol: str, args: tuple[Expr, ...]) -> Expr:
        if symbol not in self.scope.operators:
            return self.fault(node, f"no function in math.yaml has the operator '{symbol}'")
        function = self._callee(node, self.scope.operators[symbol])
        args = tuple(self.coerce(node, arg, self.mode.element) for arg in args)
        return Call(function.name, args, self.mode.element) if function else INVALID

    def _comparison(self, node: ast.Compare) -> Expr:
        operands = [self.check(operand) for operand in (node.left, *node.comparators)]
        args = self._unify(node, operands, NUMERIC)
        if not args:
            return INVALID
        links = [
            predicate(_COMPARISONS[type(op)], *args[index : index + 2])
            for index, op in enumerate(node.ops)
        ]
        return functools.reduce(lambda a, b: predicate("both", a, b), links)

    def _lookup(self, node: ast.Subscript, name: str) -> Expr:
        index = self.expect(node.slice, Type.INT)
        if name not in self.scope.tables:
            return self.fault(node, f"unknown table '{name}'{suggestion(name, self.scope.tables)}")
        if self.mode is not Mode.KERNEL:
            return self.fault(node, f"a table can be used in a kernel, not in {self.mode.value}")
        return Lookup(name, (index,), self.scope.tables[name].type)

    def _call(self, node: ast.Call, name: str) -> Expr:
        if name in PRIMITIVES or name in CASTS:
            return self._built_in_call(node, name)
        if name in self.scope.function_names():
            function = self._callee(node, name)
            if function and len(function.results) == 1:
                return self._spec_call(node, function)
            if function:
                self.fault(node, f"'{name}' has {len(function.results)} results; unpack them")
        elif name == "rare":
            self.fault(node, "rare() marks a block: write 'if rare(condition):'")
        else:
            hint = suggestion(name, [*PRIMITIVES, *CASTS, *self.scope.function_names()])
            self.fault(node, f"unknown function '{name}'{hint}")
        for arg in node.args:
            self.check(arg)
        return INVALID

    def _has_arity(self, node: ast.Call, name: str, arity: int) -> bool:
        if len(node.args) != arity:
            wanted = f"{arity} argument{'s' * (arity != 1)}"
            self.fault(node, f"'{name}' takes {wanted}, not {len(node.args)}")
        return len(node.args) == arity

    def _built_in_call(self, node: ast.Call, name: str) -> Expr:
        operands = [self.check(arg) for arg in node.args]
        if node.keywords:
            return self.fault(node, f"'{name}' takes no keywords")
        if not self._has_arity(node, name, 1 if name in CASTS else PRIMITIVES[name].arity):
            return INVALID
        if name in CASTS:
            return self._cast(node, name, operands[0])
        primitive = PRIMITIVES[name]
        if primitive.kernel_only and self.mode is not Mode.KERNEL:
            return self.fault(node, f"'{name}' can be used in a kernel, not in {self.mode.value}")
        if folded := self._folded(name, operands):
            return folded
        if self.mode is Mode.INTEGER and Type.INTEGER not in primitive.accepts:
            return self.fault(node, f"type error: '{name}' is not defined on integers")
        args = self._unify(node, operands, primitive.accepts)
        return Prim(name, args, primitive.result or args[0].type) if args else INVALID

    def _cast(self, node: ast.Call, name: str, operand: Expr) -> Expr:
        target = CASTS[name]
        if self.mode is Mode.INTEGER:
            return self.fault(node, f"an integer body has one type, so '{name}' has no use in it")
        if isinstance(operand, Const) and operand.type is Type.LITERAL:
            truncates = target in WHOLE and math.isfinite(operand.value)
            operand = Const(int(operand.value), Type.LITERAL) if truncates else operand
        if operand.type in (Type.LITERAL, Type.INVALID, target):
            return self.coerce(node, operand, target)
        if operand.type is Type.BOOL:
            one, zero = (self.coerce(node, Const(v, Type.LITERAL), target) for v in (1, 0))
            return Prim("select", (operand, one, zero), target)
        if {operand.type, target} == {Type.FLOAT, Type.UINT}:
            return self.fault(node, "type error: convert between float and uint through int()")
        return Prim(f"to_{name}", (operand,), target)

    def _callee(self, node: ast.AST, name: str) -> Function | None:
        function = self.scope.function(name, self.locate(node))
        if function and self.mode is Mode.INTEGER and not function.integer:
            self.fault(node, f"type error: '{name}' is not defined on integers")
        elif function and self.mode is Mode.FORMULA and not function.has_meaning:
            self.fault(node, f"'{name}' has no formula, so only a kernel can call it")
        else:
            return function
        return None

    def _spec_call(self, node: ast.Call, function: Function) -> Expr:
        def in_mode(declared: Type) -> Type:
            return self.mode.element if declared is Type.FLOAT else declared

        if not self._has_arity(node, function.name, len(function.args)):
            return INVALID
        pairs = zip(node.args, function.args, strict=True)
        args = [self.expect(given, in_mode(declared.type)) for given, declared in pairs]
        params: dict[str, Expr] = {name: Const(value) for name, value in function.params}
        for position, keyword in enumerate(node.keywords):
            if keyword.arg and keyword.arg in [earlier.arg for earlier in node.keywords[:position]]:
                self.fault(keyword, f"'{keyword.arg}' is given twice")
            elif keyword.arg in params:
                params[keyword.arg] = self.expect(keyword.value, Type.FLOAT)
            else:
                hint = suggestion(keyword.arg or "", params, or_list=True)
                self.fault(keyword, f"'{function.name}' has no param '{keyword.arg}'{hint}")
        return Call(function.name, (*args, *params.values()), in_mode(function.results[0]))
