"""The function that `fuse` returns for a Python function."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlxops._api import recipes, traces
from rlxops._api.fused import Fused
from rlxops.core.built_in import built_in
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.user_code.expression import KEYWORDS

# These decide the program, so they cannot be inputs of it.
_OPTIONS = ("axis", "dim", "keepdims", "ddof")


class FusedFunction(Fused):
    """It has the name, the docstring and the parameters of the function that was traced."""

    def __init__(
        self, recipe: str, name: str, doc: str | None, defaults: Mapping[str, float]
    ) -> None:
        super().__init__(recipe)
        self.__name__, self.__doc__, self.defaults = name, doc, dict(defaults)
        self.__signature__ = inspect.Signature(list(self._parameters()))

    def _parameters(self) -> list[inspect.Parameter]:
        kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
        found: list[inspect.Parameter] = []
        for name in self.inputs:
            if name not in self.defaults and any(each.name in self.defaults for each in found):
                kind = inspect.Parameter.KEYWORD_ONLY
            default = self.defaults.get(name, inspect.Parameter.empty)
            found.append(inspect.Parameter(name, kind, default=default))
        return found

    def _bound(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        lacking = {n: self.defaults[n] for n in self.inputs[len(arrays) :] if n in self.defaults}
        return super()._bound(arrays, lacking | dict(named))

    def _misuse(self, fault: str) -> ArgumentError:
        return ArgumentError(f"{self.__name__}{self.__signature__} {fault}")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.recipe, self.__name__, self.__doc__, self.defaults)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and getattr(other, "defaults", None) == self.defaults

    __hash__ = Fused.__hash__

    def __repr__(self) -> str:
        return f"<rlxops fused {self.__name__}{self.__signature__}>"


def _inputs(function: Callable[..., Any], name: str) -> list[inspect.Parameter]:
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} has no signature; wrap it in a def or a lambda") from None
    inputs = []
    for each in listed:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise ArgumentError(
                f"a traced function names each of its inputs, but {name} has {each}"
            )
        is_a_number = isinstance(each.default, numbers.Real) and not isinstance(each.default, bool)
        if each.default is each.empty or (is_a_number and each.name not in _OPTIONS):
            if each.name in (*KEYWORDS, *CONSTANTS):
                raise ArgumentError(f"'{each.name}' is taken; rename this parameter of {name}")
            inputs.append(each)
    if not inputs:
        raise ArgumentError(f"{name} has no inputs")
    return inputs


def traced(function: Callable[..., Any]) -> FusedFunction:
    name = getattr(function, "__name__", type(function).__name__)
    inputs = _inputs(function, name)
    trace = traces.Trace([each.name for each in inputs])
    given = {each.name: traces.Traced(trace, each.name) for each in inputs}
    leading = [given.pop(each.name) for each in inputs if each.kind is each.POSITIONAL_ONLY]
    traces.active.add(trace)
    try:
        found = function(*leading, **given)
        results = found if isinstance(found, tuple) else (found,)
        if not results or any(each is None for each in results):
            raise ArgumentError(f"{name} must return a value, or a tuple of them")
        text = "\n".join([*trace.lines, f"return {', '.join(map(trace.text_of, results))}"])
    finally:
        traces.active.discard(trace)
    try:
        recipe = recipes.for_text(recipes.read(text, Namespace(built_in().spec, trace.own)))
    except ExpressionError as error:
        error.add_note(f"That is what {name} does, written as fused text.")
        raise
    defaults = {each.name: each.default for each in inputs if each.default is not each.empty}
    fused = FusedFunction(recipe, name, function.__doc__, defaults)
    vars(fused)["__wrapped__"] = function
    return fused
