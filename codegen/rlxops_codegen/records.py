"""Dataclasses that are quick to define, for the modules that every user's process imports."""

import dataclasses
import operator
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
def entity(cls: _Class) -> _Class:
    """As `dataclass(eq=False, repr=False)`: each instance equals only itself."""
    record(cls)
    for name in ("__eq__", "__hash__", "__repr__"):
        delattr(cls, name)
    return cls


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def record(cls: _Class) -> _Class:
    """As `dataclass(frozen=True)`, but it is the type checker that forbids assignment.

    That one compiles six methods for each class, which takes ten times as long as this.
    A subclass that adds no fields, and is no record itself, compares and prints as its base.
    """
    # Or `dataclass` would make one up from the signature, slowly.
    cls.__doc__ = cls.__doc__ or cls.__name__
    fields = dataclasses.fields(dataclasses.dataclass(cls, init=False, eq=False, repr=False))
    names = [field.name for field in fields]
    defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    makers = {f.name: f.default_factory for f in fields if callable(f.default_factory)}
    compared = operator.attrgetter(*(field.name for field in fields if field.compare))

    def start(self: Any, /, *args: Any, **named: Any) -> None:
        values = vars(self)
        values |= defaults
        values |= [(name, make()) for name, make in makers.items()] if makers else ()
        values |= zip(names, args, strict=False)
        values |= named
        if len(values) != len(names) or len(args) + len(named) > len(names):
            raise TypeError(f"{cls.__name__} takes {', '.join(names)}")

    def equals(self: Any, other: Any) -> Any:
        if getattr(other, "_record", None) is not cls:
            return NotImplemented
        return compared(self) == compared(other)

    def hashed(self: Any) -> int:
        return hash(compared(self))

    def shown(self: Any) -> str:
        parts = (f"{field.name}={getattr(self, field.name)!r}" for field in fields if field.repr)
        return f"{cls.__qualname__}({', '.join(parts)})"

    methods = {"__init__": start, "__eq__": equals, "__hash__": hashed, "__repr__": shown}
    for name, member in {"_record": cls, **methods}.items():
        setattr(cls, name, member)
    return cls
