"""Typed expression trees, and the functions built from them."""

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field, replace
from typing import Any

from rlxops_codegen.records import record


class Type(enum.Enum):
    FLOAT = "float"
    INT = "int"
    UINT = "uint"
    # What `int` and `uint` are in a float64 kernel.
    LONG = "int64"
    ULONG = "uint64"
    BOOL = "bool"
    # The element of an `integer` body, which is compiled once for each width.
    INTEGER = "integer"
    # A value of fused text, whose dtype each call settles.
    OPEN = "open"
    # A literal takes its type from what it meets.
    LITERAL = "number"
    # Stands in for a faulty expression, so that one fault is reported once.
    INVALID = "invalid"


@record
class Const:
    value: float | int
    type: Type = Type.FLOAT
    # Of a constant of math.yaml, for headers to show.
    name: str = field(default="", compare=False, repr=False)


@record
class Var:
    name: str
    type: Type = Type.FLOAT


@record
class Prim:
    """An operation that each language spells in its own way."""

    name: str
    args: tuple["Expr", ...]
    type: Type = Type.FLOAT


@record
class Call:
    """A function of the spec, or its derivative by one argument. Params follow the arguments."""

    function: str
    args: tuple["Expr", ...]
    type: Type = Type.FLOAT
    derivative: int | None = None


@record
class Lookup:
    table: str
    args: tuple["Expr"]
    type: Type


Expr = Const | Var | Prim | Call | Lookup


@record
class Assign:
    """Several targets unpack a call. None discards a result."""

    targets: tuple[Var | None, ...]
    value: Expr


@record
class Rare:
    condition: Expr
    statements: tuple["Statement", ...]


@record
class Loop:
    counter: Var | None
    trips: int
    until: Expr | None
    statements: tuple["Statement", ...]


Statement = Assign | Rare | Loop


@record
class Body:
    statements: tuple[Statement, ...]
    results: tuple[Expr, ...]
    # As the spec wrote it; empty where the generator built the body.
    text: str = ""


@record
class Table:
    name: str
    summary: str
    type: Type
    values: tuple[float | int, ...]


Limits = tuple[tuple[float, float], ...]


@record
class Function:
    """An op's math, or an entry of math.yaml."""

    name: str
    summary: str
    args: tuple[Var, ...]
    params: tuple[tuple[str, float], ...] = ()
    results: tuple[Type, ...] = (Type.FLOAT,)
    formula: Body | None = None
    libm: str | None = None
    kernel: Body | None = None
    integer: Body | None = None
    limits: Limits = ()
    # One for each argument: the spec's `grad`, or else the derived one.
    grads: tuple[Body, ...] = ()
    grad_kernels: tuple[Body | None, ...] = ()
    grad_limits: Limits = ()
    # Where `grads` has kinks or branches that the derivative itself lacks.
    smooth_grads: tuple[Body | None, ...] = ()
    # For each argument: whether the function has a flat piece, where its derivative is written
    # as 0. A gradient of 0 then stays 0 beside an infinity or a NaN.
    flats: tuple[bool, ...] = ()
    kernel_f64: Body | None = None
    # Whether `libm` means the platform's function, in a spec whose math is otherwise not native.
    is_native: bool = False

    @property
    def inputs(self) -> tuple[Var, ...]:
        return self.args + tuple(Var(name) for name, _ in self.params)

    @property
    def bodies(self) -> tuple[Body, ...]:
        forward = (self.formula, self.kernel, self.kernel_f64, self.integer)
        return tuple(filter(None, (*forward, *self.grads, *self.grad_kernels, *self.smooth_grads)))

    @property
    def has_meaning(self) -> bool:
        """False for a helper that only kernels can call."""
        return self.formula is not None or self.libm is not None


def select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    if isinstance(condition, Const):
        return if_true if condition.value else if_false
    return Prim("select", (condition, if_true, if_false), if_true.type)


def predicate(name: str, *args: Expr) -> Expr:
    return Prim(name, args, Type.BOOL)


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    if not isinstance(expr, Const | Var):
        for arg in expr.args:
            yield from walk(arg)


def roots(statements: Iterable[Statement]) -> Iterator[Expr]:
    """Each whole expression in the statements, blocks included."""
    for statement in statements:
        if isinstance(statement, Assign):
            yield statement.value
            continue
        test = statement.condition if isinstance(statement, Rare) else statement.until
        if test is not None:
            yield test
        yield from roots(statement.statements)


def expressions(statements: Iterable[Statement]) -> Iterator[Expr]:
    """Every node in the statements."""
    for root in roots(statements):
        yield from walk(root)


def nodes(body: Body) -> Iterator[Expr]:
    yield from expressions(body.statements)
    for result in body.results:
        yield from walk(result)


def names_in(exprs: Iterable[Expr]) -> set[str]:
    return {expr.name for expr in exprs if isinstance(expr, Var)}


def assigned(statements: Iterable[Statement]) -> Iterator[Var]:
    for statement in statements:
        if isinstance(statement, Assign):
            yield from filter(None, statement.targets)
        else:
            yield from assigned(statement.statements)


def rewritten(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """With `rule` applied to every node, leaves first."""
    if isinstance(expr, Lookup):
        expr = replace(expr, args=(rewritten(expr.args[0], rule),))
    elif isinstance(expr, Prim | Call):
        expr = replace(expr, args=tuple([rewritten(arg, rule) for arg in expr.args]))
    return rule(expr)


def rewrite(
    body: Body, rule: Callable[[Expr], Expr], target: Callable[[Var], Var] = lambda same: same
) -> Body:
    """With `rule` applied to every node, and `target` to every name that is assigned."""

    def expr(node: Expr) -> Expr:
        return rewritten(node, rule)

    def statement(node: Statement) -> Statement:
        if isinstance(node, Assign):
            return Assign(tuple(t and target(t) for t in node.targets), expr(node.value))
        inner = tuple(map(statement, node.statements))
        if isinstance(node, Rare):
            return Rare(expr(node.condition), inner)
        counter, until = node.counter and target(node.counter), node.until and expr(node.until)
        return Loop(counter, node.trips, until, inner)

    return Body(tuple(map(statement, body.statements)), tuple(map(expr, body.results)), body.text)


def with_variables_renamed(body: Body, rename: Callable[[Var], Var]) -> Body:
    return rewrite(body, lambda node: rename(node) if isinstance(node, Var) else node, rename)


def lengthened(expr: Any) -> Any:
    """With the type that it has in a float64 kernel."""
    return replace(
        expr, type={Type.INT: Type.LONG, Type.UINT: Type.ULONG}.get(expr.type, expr.type)
    )


def renamed(function: Function, names: Mapping[str, str]) -> Function:
    """With new names for itself, and for the functions and tables that it uses."""

    def use(expr: Expr) -> Expr:
        if isinstance(expr, Call) and expr.function in names:
            return replace(expr, function=names[expr.function])
        if isinstance(expr, Lookup) and expr.table in names:
            return replace(expr, table=names[expr.table])
        return expr

    def body(given: Body | None) -> Any:
        return given and rewrite(given, use)

    return replace(
        function,
        name=names[function.name],
        formula=body(function.formula),
        kernel=body(function.kernel),
        kernel_f64=body(function.kernel_f64),
        integer=body(function.integer),
        grads=tuple(map(body, function.grads)),
        grad_kernels=tuple(map(body, function.grad_kernels)),
        smooth_grads=tuple(map(body, function.smooth_grads)),
    )


def without_dead_code(body: Body) -> Body:
    live = {name for result in body.results for name in names_in(walk(result))}
    return replace(body, statements=_prune(body.statements, live))


def _prune(statements: tuple[Statement, ...], live: set[str]) -> tuple[Statement, ...]:
    """Walks backwards, and leaves in `live` the names that are read before they are set."""
    kept: list[Statement] = []
    for statement in reversed(statements):
        if isinstance(statement, Assign):
            targets = tuple(t if t and t.name in live else None for t in statement.targets)
            if not any(targets):
                continue
            live -= names_in(filter(None, targets))
            statement = Assign(targets, statement.value)
        else:
            # A later trip of a loop may read whatever any trip reads.
            reread = names_in(expressions([statement])) if isinstance(statement, Loop) else set()
            inner = _prune(statement.statements, live | reread)
            if not inner:
                continue
            statement = replace(statement, statements=inner)
        live |= names_in(expressions([statement]))
        kept.append(statement)
    return tuple(reversed(kept))
