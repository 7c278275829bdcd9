"""One pass of a fused function: the values that it computes from one element of each input."""

import functools
from dataclasses import replace
from typing import Literal, NamedTuple

from rlxops._fusion import recipes
from rlxops.errors import ArgumentError
from rlxops_codegen import symbols
from rlxops_codegen.emit import routines
from rlxops_codegen.emit.routines import Routine
from rlxops_codegen.expr.derive import NotDifferentiableError
from rlxops_codegen.expr.ir import Function, Type
from rlxops_codegen.fusion import gradients, source
from rlxops_codegen.fusion.namespace import Namespace
from rlxops_generated.languages import PREFIX

# No op can have a name with this stem.
_NAME = "prim_fused"
_LABEL_WIDTH = 60


class Program(NamedTuple):
    """An `element` is the type that it computes in, such as f32 or i16."""

    recipe: str
    # The expression's own values, those of a total that its backward needs, or a gradient's.
    part: Literal["forward", "total", "gradient"] = "forward"
    # Of the total, or of the input.
    number: int = 0

    @property
    def label(self) -> str:
        parsed = recipes.parse(self.recipe)
        text = parsed.op.name if parsed.op else " ".join(parsed.text.split())[:_LABEL_WIDTH]
        return f"'{text}'" if self.part == "forward" else f"backward of '{text}'"

    @property
    def namespace(self) -> Namespace:
        return recipes.parse(self.recipe).expression.namespace

    @property
    def function(self) -> Function:
        return _function(self)

    @property
    def gives_truths(self) -> bool:
        return self.function.results == (Type.BOOL,)

    def routine(self, element: str) -> Routine:
        return routines.routine(replace(self.function, name=_NAME), element)

    def symbol(self, element: str) -> str:
        """The function that `source` defines. It takes one value of each input, in order."""
        return f"{PREFIX}_{symbols.typed(_NAME, element)}"

    def source(self, language: str, element: str) -> str:
        """Definitions to stand after the language's header, whose functions they call."""
        return source.source(self.namespace, self.routine(element), language, element)


@functools.lru_cache(recipes.REMEMBERED)
def _function(program: Program) -> Function:
    expression = recipes.parse(program.recipe).expression
    if program.part == "forward":
        return expression.function
    if program.part == "total":
        return gradients.total(expression, program.number)
    try:
        return gradients.gradient(expression, program.number)
    except NotDifferentiableError as error:
        name = expression.names[program.number]
        reason = expression.namespace.as_written(str(error))
        raise ArgumentError(
            f"there is no gradient for '{name}': {reason}. Choose the others with wrt="
        ) from None
