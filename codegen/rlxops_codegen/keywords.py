"""Keywords that choose another op, so that an op with pinned ids keeps its signature."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

# By keyword: the op that takes it as a param, or the op for each of its values.
Keywords: TypeAlias = Mapping[str, str | Mapping[str, str]]


def behind(op: str, keywords: Keywords, given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The op that is meant, and what is left of `given` for it. None stands for no keyword."""
    rest = {name: v for name, v in given.items() if name not in keywords or v is not None}
    for name, leads in keywords.items():
        if name not in rest:
            continue
        if isinstance(leads, str):
            op = leads
        elif isinstance(value := rest.pop(name), str) and value in leads:
            op = leads[value]
        else:
            raise ValueError(f"{name} must be {' or '.join(map(repr, leads))}")
    return op, rest


def targets(keywords: Keywords) -> Iterator[str]:
    for leads in keywords.values():
        yield from [leads] if isinstance(leads, str) else leads.values()
