"""Writes down what a Python function does with its arguments, as fused text."""

import ast
import numbers
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from rlxops.base.dtypes import name_of, parse
from rlxops.base.ops import REDUCE, TABLES
from rlxops.base.tracers import Tracer
from rlxops.core.built_in import built_in
from rlxops.core.numpy_methods import NumpyMethods
from rlxops.errors import ArgumentError
from rlxops_codegen.expr.primitives import CONSTANTS
from rlxops_codegen.program.namespace import Definitions
from rlxops_codegen.user_code import expression, numpy_names

# Those that are being written. While there is none, calls need not look for traced values.
active: set["Trace"] = set()


class Trace:
    def __init__(self, names: Sequence[str]) -> None:
        self._stem = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
        # Inputs take their order from the text.
        self.lines = [f"{self._stem} = {name}" for name in names]
        self.own: dict[str, Definitions] = {}

    def value(self, text: str) -> "Traced":
        self.lines.append(f"{self._stem}{len(self.lines)} = {text}")
        return Traced(self, f"{self._stem}{len(self.lines) - 1}")

    def text_of(self, value: Any) -> str:
        if isinstance(value, Traced):
            if value.trace is not self or self not in active:
                raise ArgumentError("a traced value has been kept beyond its function's call")
            return value.name
        if isinstance(value, np.generic | np.ndarray) and not value.ndim:
            value = value.item()
        if isinstance(value, bool | str) or value is None:
            return repr(value)
        if isinstance(value, numbers.Real):
            return f"({int(value) if isinstance(value, numbers.Integral) else float(value)!r})"
        raise ArgumentError(
            f"a traced function takes only numbers from outside, not {type(value).__name__}; "
            "pass it as an argument"
        )

    def option(self, name: str, value: Any) -> str:
        if name == "dtype" and value is not None:
            return repr(name_of(parse(value)))
        if name == "axis" and value is not None:
            axes = value if isinstance(value, Sequence) else [value]
            listed = [str(each.__index__()) for each in axes]
            return f"[{', '.join(listed)}]" if axes is value else listed[0]
        return self.text_of(value)

    def call(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> "Traced":
        given = [self.option("axis" * isinstance(each, tuple), each) for each in args]
        given += (f"{key}={self.option(key, value)}" for key, value in named.items())
        return self.value(f"{name}({', '.join(given)})")

    def use(self, own: Mapping[str, Definitions]) -> None:
        for name, unit in own.items():
            if self.own.setdefault(name, unit).key(name) != unit.key(name):
                raise ArgumentError(f"a traced function calls two different ops named '{name}'")

    def inlined(self, text: str, operands: Mapping[str, Any]) -> Any:
        """The results of other fused text."""
        tree, stem = ast.parse(textwrap.dedent(text).strip()), f"{self._stem}{len(self.lines)}_"
        kept = {*expression.callees(tree)}
        kept |= {n.value for n in ast.walk(tree) if isinstance(n, ast.Attribute)}  # type: ignore[misc]
        held = {
            n: v if isinstance(v, Traced) else self.value(self.text_of(v))
            for n, v in operands.items()
        }
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node not in kept and node.id not in CONSTANTS:
                node.id = self.text_of(held[node.id]) if node.id in held else stem + node.id
        *steps, last = tree.body
        assert isinstance(last, ast.Expr | ast.Return) and last.value
        self.lines += map(ast.unparse, steps)
        if isinstance(last.value, ast.Tuple):
            return tuple(self.value(ast.unparse(each)) for each in last.value.elts)
        return self.value(ast.unparse(last.value))


def among(values: Sequence[Any]) -> Trace | None:
    return next((each.trace for each in values if isinstance(each, Traced)), None)


def _operator(sign: str, is_reflected: bool = False) -> Callable[["Traced", Any], Any]:
    def method(self: "Traced", other: Any) -> Any:
        sides = map(self.trace.text_of, (other, self) if is_reflected else (self, other))
        return self.trace.value(f" {sign} ".join(sides))

    return method


def _both(sign: str) -> tuple[Callable[["Traced", Any], Any], ...]:
    return _operator(sign), _operator(sign, is_reflected=True)


def _prefix(sign: str) -> Callable[["Traced"], Any]:
    return lambda self: self.trace.value(f"{sign}({self.trace.text_of(self)})")


class Traced(Tracer, NumpyMethods):
    __slots__ = ("name", "trace")

    def __init__(self, trace: Trace, name: str) -> None:
        self.trace, self.name = trace, name

    __add__, __radd__ = _both("+")
    __sub__, __rsub__ = _both("-")
    __mul__, __rmul__ = _both("*")
    __truediv__, __rtruediv__ = _both("/")
    __floordiv__, __rfloordiv__ = _both("//")
    __mod__, __rmod__ = _both("%")
    __pow__, __rpow__ = _both("**")
    __and__, __rand__ = _both("&")
    __or__, __ror__ = _both("|")
    __xor__, __rxor__ = _both("^")
    __lshift__, __rlshift__ = _both("<<")
    __rshift__, __rrshift__ = _both(">>")
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __neg__, __pos__, __invert__, __abs__ = map(_prefix, ("-", "", "~", "abs"))
    __hash__ = object.__hash__

    def _as_in_numpy(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        if "out" in named:
            raise ArgumentError("a traced function writes to no `out`; return the value")
        return self.trace.call(f"{numpy_names.NUMPY[0]}.{name}", args, named)

    def take_call(self, request: Any, options: Any, operands: Sequence[Any]) -> Any:
        if options is None:
            raise ArgumentError("a traced function cannot hold a backward")
        kind, name, *rest = options
        # The prefix keeps an own op of the same name from standing in.
        ours = f"{numpy_names.OURS[0]}."
        if kind == "reduce":
            named = dict(zip(("axis", "keepdims", "dtype"), rest, strict=True))
            return self.trace.call(f"{ours}reduce_{REDUCE.find(name).name}", operands, named)
        if kind == "composite":
            op = built_in().composites[name]
            optional = [each.name for each in op.operands if each.default]
            absent = {
                n
                for n, is_absent in zip(optional, rest[len(op.options) :], strict=True)
                if is_absent
            }
            named = {
                n: v
                for n, v in zip(request.program.names, operands, strict=True)
                if n not in absent
            }
            return self.trace.call(
                ours + name, (), named | dict(zip(op.options, rest, strict=False))
            )
        if kind == "pool" or kind.endswith("_backward"):
            raise ArgumentError(f"a traced function cannot hold a call of {kind}")
        found = TABLES[kind].find(name)
        count = len(found.family.args)
        params = dict(zip(found.info.params, operands[count:], strict=True))
        return self.trace.call(ours + found.name, operands[:count], params)

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            "a traced value has no truth, so `if`, `and`, `or`, `max` and `min` cannot test it; "
            "write rx.where(x > 0, a, b), with & | ~ for logic, or np.maximum(a, b)"
        )

    def _refuse_value(self, *_: Any, **__: Any) -> NoReturn:
        raise ArgumentError(
            "a traced value has no number, elements or shape yet; use operators, rx.* and NumPy's "
            "ufuncs on it, and not the math module, indexing or loops"
        )

    __float__ = __int__ = __index__ = __len__ = __iter__ = __getitem__ = __array__ = _refuse_value
    shape = size = ndim = property(_refuse_value)

    def __repr__(self) -> str:
        return f"<traced value {self.name}>"
