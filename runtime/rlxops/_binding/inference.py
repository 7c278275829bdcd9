"""Gives each value of a program its own dtype: every operation promotes its own operands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rlxops._binding import host
from rlxops._binding.scalars import Assumptions
from rlxops._binding.values import (
    COMPARISONS,
    COUNTING,
    ROUNDINGS,
    Span,
    Value,
    fits,
    name_of_step,
    reaches,
    span_of,
)
from rlxops.base.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    UINT32,
    DType,
    computed,
    is_float,
    parse,
    promote,
)
from rlxops.base.promotion import Kind, Rank, Rules, kind_of_number
from rlxops.errors import DTypeError
from rlxops_codegen.expr import ir, operators
from rlxops_codegen.expr.flat_pieces import may_vanish
from rlxops_codegen.expr.ir import Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.expr.rows import RARE
from rlxops_codegen.program import limits
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import CONVERTED, OP_RESULT, PROMOTED, UNLESS_ZERO, WIDENED, Cast

_TRUTH: Span = (0, 1)
_MODULAR = (*COUNTING, "mul", "**")
_ORDERING = ("abs", "max", "min", "select", *ROUNDINGS)
_CONNECTIVES = ("both", "either", "not")
_LOGICAL = ("mul", "&", "|", "^", "~", "select", *_CONNECTIVES)
_ON_INTEGERS = (*_MODULAR, *_ORDERING, *operators.BIT_SIGNS, *COMPARISONS, *_CONNECTIVES)
_SIGNED = tuple(map(np.dtype, "bhiq"))
_A_FLOAT = kind_of_number(0.0)


class Inference(Flattener):
    def __init__(
        self,
        namespace: Namespace,
        rules: Rules,
        inputs: Mapping[str, Kind],
        voters: Sequence[Kind],
        assumptions: Assumptions,
        is_built_in: bool = False,
    ) -> None:
        """`voters` give the dtype of a number that meets no array, such as `float(x > 0)`."""
        super().__init__()
        self.namespace, self._rules, self._voters = namespace, rules, voters
        self.assumptions, self._is_built_in = assumptions, is_built_in
        self.inputs = inputs_of(len(inputs))
        self._labels: dict[Expr, str] = dict(zip(self.inputs, inputs, strict=True))
        # In the order in which they are computed.
        self.values = {
            var.name: _given(var, kind)
            for var, kind in zip(self.inputs, inputs.values(), strict=True)
        }
        # The dtypes of what has a type already: a slope, or a step of a body of the spec.
        self.typed = {Type.INT: INT32, Type.UINT: UINT32}

    def leaf(self, kind: Kind, type: Type) -> Var:
        """For an array that an earlier pass has made."""
        variable = Var(f"leaf_{len(self.values)}", type)
        self.values[variable.name] = _given(variable, kind)
        return variable

    def is_array(self, variable: Var) -> bool:
        """Whether it is one that lies in memory."""
        value = self.values[variable.name]
        return isinstance(value.expr, Var) and not value.is_uniform

    def of(self, atom: Expr) -> Value:
        if isinstance(atom, Var):
            return self.values[atom.name]
        assert isinstance(atom, Const)
        if atom.type in self.typed:
            return Value(atom, self.typed[atom.type], Rank.ARRAY, may_vanish=not atom.value)
        span = None if isinstance(atom.value, float) else (int(atom.value),) * 2
        return Value(atom, *kind_of_number(atom.value), None, True, span, may_vanish=not atom.value)

    def settled(self, value: Value) -> DType:
        """The dtype of a value that meets nothing more."""
        if not value.is_number or value.dtype == BOOL:
            return value.dtype
        dtype = self._rules.common([*self._voters, value.kind])
        return dtype if is_float(dtype) or not value.span or fits(value.span, dtype) else INT64

    def added(self, step: Prim | Call) -> Expr:
        if len(self.values) > limits.MAX_STEPS:
            raise limits.TooLargeError(f"it takes more than {limits.MAX_STEPS:,} steps")
        args = list(map(self.of, step.args))
        if isinstance(step, Prim) and step.name == OP_RESULT:
            # With no integer body, the op has not been told to wrap.
            is_whole = args[0].may_wrap or args[0].dtype == BOOL
            return self.value(Prim("float", step.args[:1], Type.OPEN)) if is_whole else step.args[0]
        if isinstance(step, Prim) and step.name == UNLESS_ZERO:
            if not any(reason.may_vanish for reason in args[2:]):
                return step.args[0]
            step, args = replace(step, args=step.args[:2]), args[:2]
        is_typed = isinstance(step, Prim) and step.name == CONVERTED
        if is_typed and args[0].kind == (self.typed.get(Type.FLOAT), Rank.ARRAY):
            return step.args[0]
        if isinstance(step, Prim) and step.name == RARE and args[0].is_uniform:
            return step.args[0]
        if isinstance(step, Prim) and step.name in (PROMOTED, WIDENED):
            dtype = self._rules.for_floats([arg.kind for arg in args[1:]])
            dtype = computed(dtype) if step.name == WIDENED else dtype
            rank = max(arg.rank for arg in args) or Rank.ARRAY
            if args[0].kind == (dtype, rank):
                return step.args[0]
            step = Prim(CONVERTED, step.args[:1], Type.OPEN)
            value = Value(step, dtype, rank, dtype)
        elif isinstance(step, Prim) and step.name == RARE:
            value = Value(step, BOOL, Rank.ARRAY, BOOL, span=_TRUTH)
        elif isinstance(step, Cast):
            value = _cast_to(step, args[0])
        elif step.type in self.typed:
            dtype, truncates = self.typed[step.type], name_of_step(step) == "to_int"
            value = Value(step, dtype, Rank.ARRAY, args[0].dtype if truncates else dtype)
        elif isinstance(step, Call) and self._is_written_out(step, args):
            return self.namespace.written_out(step, self)
        else:
            value = self._inferred(step, args)
        if value.is_uniform and all(isinstance(arg, Const) for arg in step.args):
            number = host.compute(self.namespace, value, [host.known(arg, {}) for arg in step.args])
            return Const(number, Type.BOOL if isinstance(number, bool) else Type.LITERAL)
        target = super().added(step)
        assert isinstance(target, Var)
        vanishes = may_vanish(step, self.namespace.functions, lambda arg: self.of(arg).may_vanish)
        self.values[target.name] = value._replace(may_vanish=vanishes)
        is_truth = value.dtype == BOOL and all(arg.type is Type.BOOL for arg in step.args)
        return replace(target, type=Type.BOOL) if is_truth else target

    def _is_written_out(self, call: Call, args: Sequence[Value]) -> bool:
        """On floats of one dtype, an own op that is only a formula is that formula anyway."""
        [(dtype, rank), *others] = {arg.kind for arg in self._voting(call, args)}
        is_plain = not others and rank is not Rank.NUMBER and dtype in (FLOAT32, FLOAT64)
        return call.function in self.namespace.texts and not is_plain

    def _voting(self, step: Prim | Call, args: Sequence[Value]) -> Sequence[Value]:
        """A condition takes no part in a promotion, nor does a param, unless it is an array."""
        if isinstance(step, Prim):
            return args[step.name == "select" :]
        count = len(self.namespace.functions[step.function].args)
        params = args[count : len(args) - (step.derivative is not None)]
        factor = args[count + len(params) :]
        return [*args[:count], *factor, *(arg for arg in params if not arg.is_number)]

    def check_condition(self, value: Value) -> None:
        if value.dtype != BOOL:
            label = self._labels.get(value.expr, "what follows if, and, or or not")
            raise DTypeError(f"{label} is a condition, so it must be bool, not {value}")

    def _inferred(self, step: Prim | Call, args: Sequence[Value]) -> Value:
        name = name_of_step(step)
        for condition in args[:1] if name == "select" else args if name in _CONNECTIVES else ():
            self.check_condition(condition)
        is_cast = isinstance(step, Prim) and name in ("float", "int", "uint")
        value = self._cast(step, args[0]) if is_cast else self._promoted(step, args)
        is_uniform = value.is_number and all(arg.is_uniform for arg in args)
        if value.dtype == BOOL:
            value = value._replace(span=_TRUTH)
            # A truth that differs from element to element is an array, whatever was compared.
            if value.is_number and not is_uniform:
                value = value._replace(rank=Rank.ARRAY)
        if not value.is_number:
            value = value._replace(rank=max(value.rank, *map(_rank_of_shape, args)))
        adapts = value.is_number and (is_float(value.dtype) or name in (*_MODULAR, *_ORDERING))
        return value._replace(is_uniform=is_uniform, adapts=adapts)

    def _cast(self, step: Prim | Call, arg: Value) -> Value:
        name, is_whole = name_of_step(step), not is_float(arg.dtype)
        if name == "float":
            if arg.is_number or arg.dtype == BOOL:
                return Value(step, FLOAT64, Rank.NUMBER, self._alone(arg))
            dtype = self._rules.for_division([arg.kind])
            return Value(step, dtype, arg.rank, dtype)
        if name == "uint" and not is_whole:
            raise DTypeError("uint() takes an integer; convert a float through int() first")
        if name == "int" and arg.is_uniform:
            return Value(step, INT64, Rank.NUMBER, FLOAT64)
        keeps = is_whole and arg.dtype != BOOL and not (arg.is_pinned or arg.is_number)
        dtype = UINT32 if name == "uint" else arg.dtype if keeps else INT32
        operands = dtype if is_whole else self.settled(arg)
        return Value(
            step, dtype, Rank.ARRAY if arg.is_number else arg.rank, operands, is_pinned=True
        )

    def _promoted(self, step: Prim | Call, args: Sequence[Value]) -> Value:
        name = name_of_step(step)
        function = self.namespace.functions[name] if isinstance(step, Call) else None
        operands = self._voting(step, args)
        kinds = [operand.kind for operand in operands]
        rank, dtype = max(kind.rank for kind in kinds), self._rules.common(kinds)
        takes_integers = function.integer if function else name in _ON_INTEGERS
        if isinstance(step, Call) and step.derivative is not None:
            takes_integers = False
        has_fractions = self.assumptions.has_fractions
        is_power_of_numbers = name == "**" and all(arg.is_uniform for arg in args)
        if name == "/" or (is_power_of_numbers and has_fractions and not args[1].span):
            dtype = self._rules.for_division(kinds)
        elif not takes_integers:
            dtype = self._rules.for_floats(kinds)
        elif name in COMPARISONS and not any(is_float(kind.dtype) for kind in kinds):
            return Value(step, BOOL, rank)
        if name in operators.BIT_SIGNS and is_float(dtype):
            met = " and ".join(dict.fromkeys(map(str, operands)))
            raise DTypeError(f"{operators.on_floats(name)}. Here it has {met}")
        if not is_float(dtype):
            value = self._whole(step, operands, dtype, rank)
        elif rank is Rank.NUMBER:
            value = Value(step, FLOAT64, rank, self._alone(*args))
        else:
            value = Value(step, dtype, rank, dtype)
        return value._replace(dtype=BOOL) if step.type is Type.BOOL else value

    def _alone(self, *args: Value) -> DType:
        """What numbers are computed in where no array's dtype reaches them."""
        if all(arg.is_uniform for arg in args):
            return FLOAT64
        return self._rules.for_division([*self._voters, _A_FLOAT])

    def _whole(self, step: Prim | Call, args: Sequence[Value], dtype: DType, rank: Rank) -> Value:
        name, span = name_of_step(step), span_of(name_of_step(step), args)
        arrays = [arg for arg in args if not arg.is_number]
        if dtype == BOOL and self._keeps_truths(step):
            is_logical = isinstance(step, Prim) and name in _LOGICAL
            return Value(step, BOOL, rank, BOOL if is_logical else INT32)
        if rank is Rank.NUMBER:
            dtype = INT64
        elif all(arg.span for arg in arrays):
            # Truths add up as int8, or in whatever holds their count. Beside a Python integer
            # they are int64, as each alone is.
            is_alone = all(arg.dtype == BOOL for arg in args if arg.is_number)
            narrowest = next((each for each in _SIGNED if fits(span, each)), INT8)
            dtype = promote([dtype, narrowest]) if is_alone else INT64
        is_pinned = any(arg.is_pinned for arg in args)
        floats_alike = name in _MODULAR or name in _ORDERING or self._is_activation(step)
        may_wrap = name in (*_MODULAR, "abs") or any(arg.may_wrap for arg in args)
        exponent = args[-1].span if name == "**" else _TRUTH
        is_modular = name in _MODULAR and bool(exponent) and fits(exponent, np.dtype("uint8"))
        # So that a device with 32-bit integers alone can count.
        is_small = all(fits(each, INT32) for each in (span, *(arg.span for arg in args)))
        operand_reach, reach = reaches(name, args, dtype)
        return Value(
            step,
            dtype,
            rank,
            INT32 if is_small else dtype,
            span=span,
            may_wrap=floats_alike and may_wrap and not is_pinned,
            is_modular=is_modular and all(arg.is_modular or not arg.may_wrap for arg in args),
            operand_reach=operand_reach,
            reach=reach if floats_alike and may_wrap else 0,
            is_pinned=is_pinned,
        )

    def _is_activation(self, step: Prim | Call) -> bool:
        name = name_of_step(step)
        return (
            isinstance(step, Call) and name in self.namespace.spec.functions and len(step.args) == 1
        )

    def _keeps_truths(self, step: Prim | Call) -> bool:
        name = name_of_step(step)
        # In text, truths add up. Called by itself, an op does as its entry in the spec says.
        if isinstance(step, Prim) or (name in COUNTING and not self._is_built_in):
            return name in (*_LOGICAL, *_ORDERING)
        op = self.namespace.ops.get(name)
        if op and op.booleans == "refuse":
            raise DTypeError(f"{op.name} is not defined on bool; convert to an integer dtype first")
        return bool(op and op.booleans == "keep")

    def floated(self, results: Sequence[tuple[Expr, DType]]) -> dict[str, DType]:
        """The float that each piece of integer arithmetic is computed in, where it feeds one."""
        found = {r.name: into for r, into in results if isinstance(r, Var) and is_float(into)}
        for name, value in reversed(self.values.items()):
            is_floating = value.operands is not None and is_float(value.operands)
            if (dtype := value.operands if is_floating else found.get(name)) is not None:
                found |= {
                    a: computed(dtype) for a in ir.names_in(value.args) if self.values[a].may_wrap
                }
        # What builds on such a piece must see the same value.
        for name, value in self.values.items():
            for arg in sorted(ir.names_in(value.args) & found.keys()) if value.may_wrap else ():
                found.setdefault(name, found[arg])
        return {name: dtype for name, dtype in found.items() if self.values[name].may_wrap}


def _cast_to(step: Cast, arg: Value) -> Value:
    dtype = parse(step.dtype)
    if dtype != computed(dtype):
        dtype = FLOAT64 if arg.dtype.itemsize == FLOAT64.itemsize else FLOAT32
    return Value(
        step, dtype, arg.rank or Rank.ARRAY, arg.dtype, span=_TRUTH if dtype == BOOL else None
    )


def _given(variable: Var, kind: Kind) -> Value:
    span, is_uniform = _TRUTH if kind.dtype == BOOL else None, kind.rank is Rank.NUMBER
    return Value(variable, *kind, None, is_uniform, span, may_vanish=not is_float(kind.dtype))


def _rank_of_shape(value: Value) -> Rank:
    return Rank.ARRAY if value.is_number and not value.is_uniform else value.rank
