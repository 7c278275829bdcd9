"""Types a program's values, and cuts it into stages, each of which fills one array."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rlxops._binding import axes, host
from rlxops._binding.inference import Inference
from rlxops._binding.scalars import Assumptions
from rlxops._binding.typed_graph import Inner, TypedGraph
from rlxops._binding.values import Value, fits
from rlxops.base.dtypes import BOOL, FLOAT64, INT32, DType, computed, is_float, parse, promote
from rlxops.base.ops import REDUCE
from rlxops.base.promotion import Kind, Rules
from rlxops.core.faults import error_for
from rlxops.errors import DTypeError
from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Call, Expr, Prim, Type, Var, names_in
from rlxops_codegen.program.nodes import (
    BROADCAST,
    CAST,
    FORMAT_1,
    GATHERS,
    PLACES,
    RESHAPED,
    SUM_TO,
    Cast,
    Pool,
    Reduce,
)
from rlxops_codegen.program.nodes import REDUCE as REDUCTION
from rlxops_codegen.program.program import Program

_REMEMBERED = 512
# An operation on three values of so many still fits a pass.
_FEW_ARRAYS = 12


class Stage(NamedTuple):
    # What it computes for each element, as the inference and as the program know that.
    value: Expr
    element: Expr
    # Of that value, and of the array that the stage fills.
    held: DType
    dtype: DType
    # The program's node that gives the array another shape than the elements have, if any.
    node: str = ""
    # Of such a node: the name under which later values read the array.
    leaf: str = ""


class Stages:
    def __init__(
        self,
        program: Program,
        rules: Rules,
        kinds: Sequence[Kind],
        idle: frozenset[str],
        assumptions: Assumptions,
        cuts: bool,
    ) -> None:
        """The `idle` nodes are sums and changes of shape that do nothing in this call.

        With `cuts`, a value that is made from many arrays is stored in one of its own.
        """
        if refusal := program.refusal:
            raise error_for([refusal])
        self._program, self._rules, self._assumptions = program, rules, assumptions
        self._voters = [kinds[place] for place in program.voters]
        named = dict(zip(program.names, kinds, strict=True))
        is_built_in = program.is_op and not program.namespace.own
        self.types = Inference(
            program.namespace, rules, named, self._voters, assumptions, is_built_in
        )
        self._atoms: dict[str, Expr] = {each.name: each for each in program.inputs}
        # Of the program's nodes, where the inference holds them in a wider type.
        self._declared: dict[str, DType] = {}
        # By the name under which later values read it.
        self.stages: dict[str, Stage] = {}
        self._of_nodes: dict[str, Stage] = {}
        self._arrays: dict[str, frozenset[str]] = {}
        for place in program.conditions:
            self.types.check_condition(self.types.of(program.inputs[place]))
        for name, node in program.nodes.items():
            self._atoms[name] = self._typed(name, node, name in idle)
            if cuts and name not in program.reshaping:
                self._cut(name, node)
        self.results = list(map(self._result, program.body.results))
        self.uniform = {name: each for name, each in self.types.values.items() if each.is_uniform}
        self._graphs: dict[object, TypedGraph] = {}

    def graph(
        self, results: Sequence[tuple[Expr, DType]], inner: Sequence[str] | None = None
    ) -> TypedGraph:
        """A pass with rows has `inner`: the leaves that it computes itself."""
        # As text, since 0.0 == -0.0.
        if (key := repr((results, inner))) not in self._graphs:
            within = None if inner is None else {name: self._inner(name) for name in inner}
            given, numbers = map(host.number_from, self._assumptions.numbers), None
            if self._assumptions.numbers:
                numbers = host.evaluate(self._program.namespace, self.uniform, given)
            self._graphs[key] = TypedGraph(self.types, results, numbers, within)
        return self._graphs[key]

    def node_of(self, stage: Stage) -> Prim | None:
        return self._program.reshaping.get(stage.node)

    def operands(self, stage: Stage) -> tuple[Expr, ...]:
        """The values that it is made from."""
        node = self.node_of(stage)
        if node and node.name == rows.AT:
            return stage.value, self._atom(node.args[1])
        if node and node.name in GATHERS:
            return tuple(map(self._atom, node.args[1:]))
        return () if node and node.name in (rows.COUNT, rows.INDEX) else (stage.value,)

    def _inner(self, leaf: str) -> Inner:
        stage, node = self.stages[leaf], self._program.reshaping[self.stages[leaf].node]
        operands = tuple(zip(self.operands(stage), (stage.held, self._rules.place), strict=False))
        name = rows.TOTAL if node.name in (REDUCTION, SUM_TO) else node.name
        return Inner(name, getattr(node, "op", "sum"), operands)

    def _atom(self, atom: Expr) -> Expr:
        return self._atoms[atom.name] if isinstance(atom, Var) else atom

    def _typed(self, name: str, node: Prim | Call, is_idle: bool) -> Expr:
        if node.type is Type.FLOAT and Type.FLOAT not in self.types.typed:
            self.types.typed[Type.FLOAT] = computed(self._slopes)
        if isinstance(node, Prim) and (node.name in (BROADCAST, rows.APPLIED) or is_idle):
            return self._atom(node.args[0])
        if isinstance(node, Prim) and node.name == FORMAT_1:
            from rlxops._binding import format_1

            assert self._program.format_1
            text, floats = self._program.format_1, bool(self._program.primal)
            dtype = format_1.promoted(text, self._voters, floats=floats)
            value = format_1.result(text, self._program.names, dtype, self.types)
            self._declared[name] = BOOL if value.type is Type.BOOL else dtype
            return value
        if name not in self._program.reshaping:
            return self.types.value(node, self._atoms)
        stage = self._stage(name, self._program.reshaping[name])
        leaf = self.types.leaf(Kind(stage.dtype), node.type)
        self._of_nodes[name] = stage = stage._replace(leaf=leaf.name)
        is_rounded = isinstance(node, Cast)
        self.stages[leaf.name] = (
            stage if is_rounded else stage._replace(dtype=computed(stage.dtype))
        )
        return leaf

    def _cut(self, name: str, node: Prim | Call) -> None:
        if not isinstance(atom := self._atoms[name], Var):
            return
        for known, each in itertools.islice(self.types.values.items(), len(self._arrays), None):
            own = frozenset([known] * self.types.is_array(Var(known)))
            self._arrays[known] = own.union(*map(self._arrays.__getitem__, names_in(each.args)))
        value, element = self.types.of(atom), Var(name, node.type)
        is_stored = is_float(value.dtype) and not value.is_number
        if is_stored and len(self._arrays[atom.name]) > _FEW_ARRAYS:
            self._atoms[name] = leaf = self.types.leaf(value.kind, node.type)
            held = computed(value.dtype)
            self.stages[leaf.name] = Stage(atom, element, held, held, leaf=leaf.name)

    def _dtype(self, atom: Expr) -> DType:
        """Of a value of the program that meets nothing more."""
        declared = self._declared.get(atom.name) if isinstance(atom, Var) else None
        return self.types.settled(self.types.of(self._atom(atom))) if declared is None else declared

    def _stage(self, name: str, node: Prim) -> Stage:
        element, value = node.args[0], self._atom(node.args[0])
        held = dtype = self._dtype(element)
        if isinstance(node, Cast):
            value = self.types.value(replace(node, name=CAST, args=(value,)))
            held, dtype = self.types.of(value).dtype, parse(node.dtype)
        elif node.name in (rows.COUNT, rows.INDEX, rows.FIRST, PLACES):
            dtype = self._rules.place
        elif node.name in GATHERS:
            dtype = self.types.typed[Type.FLOAT]
        elif node.name == rows.AT:
            if (place := self.types.of(self._atom(node.args[1]))).dtype.kind not in "iu":
                raise DTypeError(f"a target or another place in a row is an integer, not {place}")
        elif isinstance(node, Reduce | Pool) or node.name in (rows.PREFIX, rows.SUFFIX):
            assert isinstance(node, Reduce | Pool | rows.Row)
            requested = node.dtype if isinstance(node, Reduce) else None
            dtype = axes.result_dtype(REDUCE.find(node.op), held, requested)
            dtype = self._rules.for_total(held, dtype) if requested is None else dtype
            held = _held_for_total(self.types.of(value), held, dtype)
        return Stage(value, element, computed(held), dtype, name)

    def _result(self, atom: Expr) -> Stage:
        name = atom.name if isinstance(atom, Var) else ""
        node, stage = self._program.nodes.get(name), self._of_nodes.get(name)
        is_gradient = isinstance(node, Prim) and node.name == SUM_TO
        if stage is None or (isinstance(node, Prim) and node.name == RESHAPED):
            dtype = self._dtype(atom)
            stage = Stage(self._atom(atom), atom, computed(dtype), dtype)
        if not (node and is_gradient and self._program.primal):
            return stage
        dtype = self._rules.for_gradient(self._slopes, self._dtype(self._owner(atom)))
        return stage._replace(dtype=dtype, held=stage.held if stage.node else computed(dtype))

    def _owner(self, gradient: Expr) -> Expr:
        """What it is a gradient or a tangent of, through any earlier derivatives."""
        node = self._program.nodes.get(gradient.name) if isinstance(gradient, Var) else None
        is_derived = isinstance(node, Prim) and node.name == SUM_TO
        return self._owner(node.args[1]) if node and is_derived else gradient

    @functools.cached_property
    def _slopes(self) -> DType:
        """That of the results, but no narrower than an input that is a float."""
        forward = list(map(self._dtype, self._program.primal))
        results = [Kind(dtype) for dtype in forward if is_float(dtype)]
        floats = [*results, *(kind for kind in self._voters if is_float(kind.dtype))]
        dtype = self._rules.for_floats(floats or self._voters or [Kind(promote(forward))])
        # NumPy's float for 8-bit integers is too short for a sum of them. Stored ops have that one.
        return dtype if floats or self._program.is_op else computed(dtype)


def _held_for_total(value: Value, dtype: DType, result: DType) -> DType:
    # No element may be rounded to a narrow result before it is joined.
    is_wide_enough = result == FLOAT64 or dtype.itemsize < computed(result).itemsize
    if value.may_wrap and is_float(result) and is_wide_enough:
        return result
    return INT32 if fits(value.span, INT32) and not is_float(dtype) else dtype


stages_of = functools.lru_cache(_REMEMBERED)(Stages)
