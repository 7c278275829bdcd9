"""A spec's library as nested tuples, which Python loads at no cost, and the way back.

A tuple starts with a tag. That of a record is its class's name, and its fields follow, less the
last ones if they have their defaults. Anything else in it is a plain value.
"""

import dataclasses
import enum
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

from rlxops_codegen import model
from rlxops_codegen.diagnostics import Location, Source
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Spec

Data = tuple[Any, ...]

# Real places would change the data with each comment in the YAML.
BUILT_IN = Location(Source("<built-in>", ""))

_CLASSES = (
    *(ir.Type, ir.Const, ir.Var, ir.Prim, ir.Call, ir.Lookup, ir.Assign, ir.Rare, ir.Loop),
    *(ir.Table, ir.Function, model.Kind, model.Math, model.Linear, model.Slot, model.Scheme),
    *(model.Total, model.Backward, model.Reduction, model.Op, model.Family, model.Project),
    *(model.Polynomial, model.Role, model.Operand, model.Composite, model.CompositeFamily, Row),
)
_SEQUENCE, _BODY, _REFERENCE = "", "Body", "function"
_MAKERS: dict[str, Callable[..., Any]] = {
    **{cls.__name__: cls for cls in _CLASSES},
    "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    # The one NaN that the language has, since a NaN equals only itself as an object.
    "float": lambda text: math.nan if text == "nan" else float(text),
    "range": range,
    "Location": lambda: BUILT_IN,
}


class _StoredBody(ir.Body):
    """Decoded when it is first read, since a process uses few of them."""

    data: Data

    @functools.cached_property
    def statements(self) -> Any:
        return _decoded(self.data[2], {})

    @functools.cached_property
    def results(self) -> Any:
        return _decoded(self.data[3], {})


def encode(spec: Spec) -> dict[str, Any]:
    """All that calls need. Devices, variables and switches have generated modules of their own."""
    families = tuple(dataclasses.replace(family, locked_params=None) for family in spec.families)
    spec = dataclasses.replace(spec, families=families)
    functions = spec.functions
    parts: tuple[str, ...] = (
        "project",
        "families",
        "tables",
        "polynomials",
        "constants",
        "operators",
        "helpers",
    )
    parts += ("composite_families",)
    return {
        "functions": _encoded(tuple(functions.values()), {}),
        **{name: _encoded(getattr(spec, name), functions) for name in parts},
    }


def decode(data: Mapping[str, Any]) -> Spec:
    made: dict[object, Any] = {}
    functions = {function.name: function for function in _decoded(data["functions"], made)}
    made |= functions
    parts = {name: _decoded(part, made) for name, part in data.items() if name != "functions"}
    parts["helpers"] = frozenset(parts["helpers"])
    return Spec(functions=functions, devices=None, variables=None, documents={}, **parts)


def _encoded(value: Any, functions: Mapping[str, ir.Function]) -> Any:
    """Those of `functions` go by their names."""

    def tagged(tag: str, *parts: Any) -> Data:
        return tag, *(_encoded(part, functions) for part in parts)

    match value:
        case float() if not math.isfinite(value):
            return "float", "-" * (math.copysign(1, value) < 0) + repr(abs(value))
        case None | str() | int() | float():
            return value
        case enum.Enum():
            return type(value).__name__, value.value
        case range():
            return "range", value.start, value.stop
        case tuple():
            return tagged(_SEQUENCE, *value)
        case frozenset():
            return tagged(_SEQUENCE, *sorted(value))
        case Mapping():
            return tagged("dict", *(part for item in value.items() for part in item))
        case Location():
            return ("Location",)
        case ir.Body():
            return tagged(_BODY, value.text, value.statements, value.results)
        case ir.Function() if functions.get(value.name) == value:
            return _REFERENCE, value.name
    fields = list(dataclasses.fields(value))
    while getattr(value, fields[-1].name) == fields[-1].default:
        fields.pop()
    return tagged(type(value).__name__, *(getattr(value, field.name) for field in fields))


def _decoded(data: Data, made: dict[object, Any]) -> Any:
    """`made` has the functions by name, and the rest by address: Python shares equal constants."""
    tag = data[0]
    if tag == _BODY:
        found: Any = object.__new__(_StoredBody)
        vars(found).update(text=data[1], data=data)
    elif (found := made.get(data[1] if tag == _REFERENCE else id(data))) is None:
        parts = [_decoded(part, made) if type(part) is tuple else part for part in data[1:]]
        found = made[id(data)] = tuple(parts) if tag == _SEQUENCE else _MAKERS[tag](*parts)
    return found
