"""Looks for a kernel that meets the bound. Each candidate is run, and none is registered."""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlxops import DefinedOp
from rlxops.base.default_rounding import in_default_mode
from rlxops.errors import ExpressionError
from rlxops_codegen.diagnostics import Report, SpecError
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Expr, Type
from rlxops_codegen.program.namespace import Definitions, Namespace
from rlxops_codegen.user_code.user_ops import node_for, read_definitions
from rlxops_tools.verify.user_op_check import polynomials, rules, trees
from rlxops_tools.verify.user_op_check.losses import Trace
from rlxops_tools.verify.user_op_check.measure import Gauge, Measurement, UserOp

_MOST_CANDIDATES_EACH = 12

# Makes the op of this name callable, and does not register it.
CallableFor = Callable[[str, Definitions], DefinedOp]


@dataclass(frozen=True)
class Advice:
    """About the op's result, or one gradient, that is over its bound."""

    cause: str
    tried: int
    # The best candidate, if any beat the op. It is a cure only if `measured.passed`.
    kernel: str | None = None
    measured: Measurement | None = None

    @property
    def cures(self) -> bool:
        return self.measured is not None and self.measured.passed


class _Candidate(NamedTuple):
    tree: Expr
    text: str
    measured: Measurement

    @property
    def rank(self) -> tuple[bool, int, float]:
        return not self.measured.passed, self.measured.beyond_bound, self.measured.error


@in_default_mode
def advise(
    gauge: Gauge, callable_for: CallableFor, derivative: int | None, failure: Measurement
) -> Advice:
    function = gauge.model.function
    try:
        tree = trees.expanded(function, derivative, function.inputs, gauge.namespace)
    except trees.TreeTooLargeError:
        return Advice(f"written out, it has over {trees.MOST_NODES} steps, too many to trace", 0)
    search = _Search(gauge, callable_for, derivative)
    plain = search.measured(tree)
    written = function.kernel if derivative is None else function.grad_kernels[derivative]
    # A kernel may use what the oracle cannot read, so only the formula is traced.
    traced = plain.measured if written and plain else failure
    loss = search.trace(traced).loss(tree)
    cause = loss.sentence if loss else "no one step loses it: the errors of several add up"
    if written:
        key = "kernel" if derivative is None else "grad_kernel"
        rest = "the formula alone is accurate" if traced.passed else f"without it, {cause}"
        cause = f"the {key} is not accurate there; {rest}"
    best = search.best(plain) if plain else None
    tried = len(search.seen)
    if best and (best.measured.passed or best.measured.beyond_bound < failure.beyond_bound / 2):
        return Advice(cause, tried, best.text, best.measured)
    return Advice(cause, tried)


class _Search:
    def __init__(self, gauge: Gauge, callable_for: CallableFor, derivative: int | None) -> None:
        self._gauge, self._callable_for, self._derivative = gauge, callable_for, derivative
        self._names = [variable.name for variable in gauge.model.function.inputs]
        self._rules = rules.parsed(gauge.namespace.spec)
        self.seen: set[str] = set()

    def best(self, start: _Candidate) -> _Candidate:
        """Identities first, since they read better than a polynomial and hold everywhere."""
        return self._improved(self._improved(start, self._rewrites), self._polynomials)

    def _improved(
        self, start: _Candidate, successors: Callable[[_Candidate], Iterator[Expr]]
    ) -> _Candidate:
        """Goes on from the best so far. A change that gains nothing may still lead to one."""
        best, pending, most = start, [start], len(self.seen) + _MOST_CANDIDATES_EACH
        while pending and not best.measured.passed:
            # Of those that fail about as often, the simplest.
            pending.sort(key=lambda c: (c.measured.beyond_bound.bit_length(), trees.size(c.tree)))
            for tree in successors(pending.pop(0)):
                if len(self.seen) >= most:
                    return best
                if candidate := self.measured(tree):
                    pending.append(candidate)
                    best = min(best, candidate, key=lambda each: each.rank)
                    if best.measured.passed:
                        break
        return best

    def trace(self, measured: Measurement) -> Trace:
        values = [*measured.input.values(), *self._gauge.param_values]
        point = dict(zip(self._names, values, strict=True))
        return Trace(self._gauge.oracle, self._gauge.namespace, point)

    def measured(self, tree: Expr) -> _Candidate | None:
        """None for one that was tried before, or that the language or its limits refuse."""
        if trees.size(tree) > trees.MOST_NODES:
            return None
        text = trees.text(tree, self._gauge.namespace, self._names)
        if text in self.seen:
            return None
        self.seen.add(text)
        try:
            return _Candidate(tree, text, self._gauge.measure(self._with(text), self._derivative))
        except (SpecError, ExpressionError):
            return None

    def _rewrites(self, candidate: _Candidate) -> Iterator[Expr]:
        tree, worst = candidate.tree, candidate.measured
        if any(map(math.isnan, worst.input.values())) and tree.type is Type.FLOAT:
            # As where hypot(inf, nan) is inf.
            tests = [ir.predicate("isnan", arg) for arg in self._gauge.model.function.args]
            either = functools.reduce(lambda a, b: ir.predicate("either", a, b), tests)
            yield ir.select(either, Const(math.nan), tree)
        loss = self.trace(worst).loss(tree)
        yield from rules.rewrites(self._rules, tree, loss.step if loss else None)

    def _polynomials(self, candidate: _Candidate) -> Iterator[Expr]:
        tree, trace = candidate.tree, self.trace(candidate.measured)
        loss = trace.loss(tree)
        for step in dict.fromkeys([tree, loss.step if loss else tree]):
            for replacement in polynomials.replacements(step, self._gauge.oracle, trace):
                yield trees.substituted(tree, {step: replacement})

    def _with(self, text: str) -> UserOp:
        name = self._gauge.model.name
        unit = self._gauge.namespace.own[name]
        document: dict[str, Any] = copy.deepcopy(dict(unit.document))
        if self._derivative is None:
            document["ops"][name]["kernel"] = text
        else:
            document["ops"][name]["grad_kernel"] = {self._names[self._derivative]: text}
        changed = read_definitions(node_for(document, "check"), unit.namespace, Report())
        namespace = Namespace(unit.namespace.spec, {name: changed})
        return UserOp(self._callable_for(name, changed), changed.ops[name], namespace)
