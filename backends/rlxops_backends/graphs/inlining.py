"""Puts a bound program into a graph that another library is tracing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops.core.bound import Bound
from rlxops.errors import DTypeError, UnsupportedError
from rlxops_backends.graphs import lowering
from rlxops_backends.graphs.library import Library, Tensor


def inlined(library: Library, bound: Bound, inputs: Sequence[Any]) -> list[Tensor]:
    """`inputs` has tensors, and NumPy's arrays for the scalars that the host has made.

    A graph cannot raise. So a place that is out of range makes each float result NaN.
    """
    label, feeds = bound.work.label, lowering.feeds_of(bound)
    dtypes = [*(feed.dtype for feed in feeds), *(slot.dtype for slot in bound.results)]
    if np.float64 in dtypes or any(
        each.graph and "f64" in each.graph.types for each in bound.passes
    ):
        raise DTypeError(f"{library.name} cannot compute {label} in float64; convert to float32")

    def fed(feed: lowering.Feed) -> Tensor:
        given = inputs[feed.slot]
        is_constant = isinstance(given, np.ndarray | np.generic)
        return library.convert(
            library.constant(np.asarray(given)) if is_constant else given, feed.dtype
        )

    try:
        results, faults = lowering.lower(library, bound, {feed: fed(feed) for feed in feeds})
    except UnsupportedError as lack:
        raise UnsupportedError(f"cannot write {label} as a graph: {lack}") from None
    found = []
    for parts, (shape, dtype) in zip(results, bound.results, strict=True):
        value = parts[0] if math.prod(shape) else library.constant(np.empty(shape, dtype))
        for fault in faults if dtype.kind not in "iub" else ():
            value = _spoilt(library, value, fault, dtype)
        found.append(value)
    return found


def _spoilt(library: Library, value: Tensor, fault: Tensor, dtype: Any) -> Tensor:
    """`fault` has a flag for each row."""
    flags = library.reshape(library.convert(fault, np.dtype(bool)), (1, math.prod(fault.shape), 1))
    while (count := flags.shape[1]) > 1:
        halves = (
            library.slice(flags, range(start, start + (count + 1) // 2))
            for start in (0, count // 2)
        )
        flags = library.ops["either"](*halves)
    nan = library.convert(library.constant(np.asarray(np.nan, np.float32)), dtype)
    return library.ops["select"](library.reshape(flags, ()), nan, value)
