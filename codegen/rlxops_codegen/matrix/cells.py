"""One run of a matrix's command: an item of each axis, and the variables that are set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

# An axis's item: its attributes as text, `id` among them.
Item = Mapping[str, str]
Combination = Mapping[str, Item]


def _quoted(text: str) -> str:
    """So that an id is one word, and no two cells share one."""
    return quote(text, safe=":+@")


def combination_id(axes: Combination) -> str:
    return "/".join(_quoted(item["id"]) for item in axes.values())


@dataclass(frozen=True, eq=False)
class Cell:
    items: Combination
    env: Mapping[str, str]

    @property
    def axes(self) -> dict[str, str]:
        """The id of each axis's item."""
        return {axis: item["id"] for axis, item in self.items.items()}

    @property
    def id(self) -> str:
        settings = ",".join(f"{name}={_quoted(value)}" for name, value in self.env.items())
        return "/".join(filter(None, (combination_id(self.items), settings or "baseline")))

    def setting_only(self, names: Iterable[str]) -> "Cell":
        kept = set(names)
        return replace(self, env={name: v for name, v in self.env.items() if name in kept})

    @property
    def baseline(self) -> "Cell":
        return self.setting_only(())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cell) and (other.axes, other.env) == (self.axes, self.env)

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return self.id
