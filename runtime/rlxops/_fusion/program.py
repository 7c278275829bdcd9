"""One pass of a fused function: the values that it computes from one element of each input."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rlxops import _reductions
from rlxops._fusion import format_1, host, recipes
from rlxops._fusion.inference import Inference
from rlxops._fusion.scalars import Scalar
from rlxops._fusion.typed_graph import TypedGraph
from rlxops._fusion.values import Value, fits
from rlxops.base.default_rounding import in_default_mode
from rlxops.base.dtypes import BOOL, FLOAT64, INT32, DType, computed, is_float, of_element
from rlxops.base.ops import REDUCE
from rlxops.base.promotion import NUMPY, Kind, Rules
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.expr.derive import NotDifferentiableError
from rlxops_codegen.expr.ir import Body, Expr, Type
from rlxops_codegen.lower import source
from rlxops_codegen.program import gradients
from rlxops_codegen.program.graph import Graph
from rlxops_codegen.program.limits import TooLargeError
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.languages import PREFIX

_LABEL_WIDTH = 60
# The function that `Program.source` defines.
SYMBOL = f"{PREFIX}_{source.NAME}"


class Typed(NamedTuple):
    graph: Graph
    # Of the graph's values, and of the call's result.
    dtype: DType
    result_dtype: DType
    # What the host computes from the Python numbers, by name, and the inputs that it makes of that.
    uniform: dict[str, Value]
    scalars: tuple[Scalar, ...]


class Program(NamedTuple):
    recipe: str
    # The expression's own values, those of a total that its backward needs, or a gradient's.
    part: Literal["forward", "total", "gradient"] = "forward"
    # Of the total, or of the input.
    number: int = 0
    rules: Rules = NUMPY
    # Of the expression's inputs, then of any totals, then of any dy. Planning a call fills it in.
    kinds: tuple[Kind, ...] = ()
    # Only where a call would need too many scalars: its Python numbers, to be constants. They are
    # text, since 0.0 == -0.0.
    numbers: tuple[str, ...] = ()
    # A Python integer to another is a float, since an exponent of this call is negative.
    has_fractions: bool = False

    @property
    def label(self) -> str:
        parsed = recipes.parse(self.recipe)
        text = parsed.op.name if parsed.op else " ".join(parsed.text.split())[:_LABEL_WIDTH]
        return f"'{text}'" if self.part == "forward" else f"backward of '{text}'"

    @property
    def namespace(self) -> Namespace:
        return recipes.parse(self.recipe).expression.namespace

    @property
    def typed(self) -> Typed:
        return _typed(self)

    @property
    def graph(self) -> Graph:
        return _typed(self).graph

    @property
    def input_dtypes(self) -> Sequence[DType]:
        """What each input is converted to as it is loaded."""
        return list(map(of_element, self.graph.inputs))

    @property
    def dtypes(self) -> Sequence[DType]:
        """All that it computes in."""
        return list(map(of_element, sorted(self.graph.types)))

    def source(self, language: str, zeros: Sequence[str]) -> str:
        """Definitions to stand after the language's header, whose functions they call."""
        return source.source(self.namespace, self.graph, language, zeros)


@functools.lru_cache(recipes.REMEMBERED)
@in_default_mode
def _typed(program: Program) -> Typed:
    try:
        return _Typing(program).typed()
    except TooLargeError as error:
        raise ExpressionError(f"{program.label} is too large: {error}") from None


class _Typing:
    def __init__(self, program: Program) -> None:
        self._program, parsed = program, recipes.parse(program.recipe)
        self._expression = expression = parsed.expression
        if refusal := expression.refusal:
            raise recipes.error_for([refusal])
        names = [*expression.names, *map(str, range(len(program.kinds)))]
        self._inputs = dict(zip(names, program.kinds, strict=False))
        silent = {*expression.masks, *parsed.params}
        self._voters = [self._inputs[name] for name in expression.names if name not in silent]

    def _inference(self) -> Inference:
        program = self._program
        return Inference(
            program.namespace, program.rules, self._inputs, self._voters, program.has_fractions
        )

    def typed(self) -> Typed:
        types = self._inference()
        value, dtype = self._forward(types)
        if self._program.part == "forward":
            dtype, result_dtype = self._delivered(types.of(value), dtype)
        else:
            result_dtype = self._gradient_dtype(dtype)
            dtype, forward, types = (
                computed(result_dtype),
                types.body(value),
                self._inference(),
            )
            types.typed[Type.FLOAT] = dtype
            value = self._backward(forward, types)
            result_dtype = dtype if self._program.part == "total" else result_dtype
        uniform = {name: each for name, each in types.values.items() if each.is_uniform}
        given = map(host.number_from, self._program.numbers)
        numbers = host.evaluate(types.namespace, uniform, given) if self._program.numbers else None
        built = TypedGraph(types, value, dtype, numbers)
        return Typed(built.graph, dtype, result_dtype, uniform, built.scalars)

    def _forward(self, types: Inference) -> tuple[Expr, DType]:
        body, names = self._expression.body, self._expression.names
        for name, variable in zip(names, types.inputs, strict=False):
            if name in self._expression.masks:
                types.check_condition(types.of(variable))
        if isinstance(body, Body):
            [value] = types.inline(body, dict(zip(names, types.inputs, strict=False)))
            return value, types.settled(types.of(value))
        dtype = format_1.promoted(body, self._voters, floats=self._program.part != "forward")
        value = format_1.result(body, names, dtype, types)
        return value, BOOL if value.type is Type.BOOL else dtype

    def _delivered(self, value: Value, dtype: DType) -> tuple[DType, DType]:
        if (reducing := self._expression.reducing) is None:
            return computed(dtype), dtype
        op, rules = REDUCE.find(reducing.op.name), self._program.rules
        result = _reductions.result_dtype(op, dtype, reducing.dtype)
        if reducing.dtype is None:
            result = rules.for_total(dtype, result)
        # No element may be rounded to a narrow result before it is joined.
        is_wide_enough = result == FLOAT64 or dtype.itemsize < computed(result).itemsize
        if value.may_wrap and is_float(result) and is_wide_enough:
            return computed(result), result
        is_small = fits(value.span, INT32) and not is_float(dtype)
        return INT32 if is_small else computed(dtype), result

    def _gradient_dtype(self, forward: DType) -> DType:
        """The result's, but no narrower than an input that is a float."""
        if forward == BOOL and not self._expression.reducing:
            name = self._program._replace(part="forward").label
            raise ArgumentError(f"{name} has no backward: its result is a truth")
        floats = [kind for kind in self._voters if is_float(kind.dtype)]
        kinds = [Kind(forward), *floats] if is_float(forward) else floats or self._voters
        dtype = self._program.rules.for_floats(kinds or [Kind(forward)])
        # NumPy's float for 8-bit integers is too short for a sum of them. Stored ops have that one.
        keeps = is_float(forward) or floats or recipes.parse(self._program.recipe).op
        return dtype if keeps else computed(dtype)

    def _backward(self, forward: Body, types: Inference) -> Expr:
        expression, number = self._expression, self._program.number
        if self._program.part == "total":
            return gradients.total(expression, number, forward, types.inputs, types)
        try:
            named = zip(types.inputs, self._inputs.values(), strict=True)
            whole = [variable.name for variable, kind in named if not is_float(kind.dtype)]
            return gradients.gradient(expression, number, forward, types.inputs, types, whole)
        except NotDifferentiableError as error:
            reason = expression.namespace.as_written(str(error))
            raise ArgumentError(
                f"there is no gradient for '{expression.names[number]}': {reason}. "
                "Choose the others with wrt="
            ) from None
