"""Knows pandas and xarray objects by sight. A caller that has one has imported its library."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from rlxops.base.arguments import MOST_AXES
from rlxops.errors import ShapeError

CLASSES = {
    "pandas": ("Series", "DataFrame", "Index"),
    "xarray": ("DataArray", "Variable", "Dataset"),
    "dask.dataframe": ("Series", "DataFrame", "Index"),
}


def is_of(library: str, value: object) -> bool:
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, name, ()) for name in CLASSES[library]))


def check_stack(items: Sequence[Any], name: str) -> None:
    """NumPy stacks the items of a list by position."""
    orders = (
        filter(None, map(_order, _foreign_items(items))) if "pandas" in sys.modules else iter(())
    )
    first = next(orders, [])
    for order in orders:
        for (dim, labels), (other_dim, others) in zip(first, order, strict=False):
            if dim != other_dim or not (labels is None or others is None or labels.equals(others)):
                raise ShapeError(
                    f"the items of the list {name} have different labels, which it would pair by "
                    "position; join them with concat"
                )


def _foreign_items(items: Sequence[Any], depth: int = 0) -> Iterator[Any]:
    # A list may hold itself.
    if depth < MOST_AXES and not {int, float, bool}.issuperset(map(type, items)):
        for item in items:
            if isinstance(item, list | tuple):
                yield from _foreign_items(item, depth + 1)
            elif hasattr(item, "axes") or hasattr(item, "dims"):
                yield item


def _order(item: Any) -> list[tuple[object, Any]]:
    """Each axis's name and labels."""
    if is_of("xarray", item):
        return [(dim, getattr(item, "indexes", {}).get(dim)) for dim in item.dims]
    return [(None, labels) for labels in item.axes] if is_of("pandas", item) else []
