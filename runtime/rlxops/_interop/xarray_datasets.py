"""Runs a call on each variable that its Datasets share."""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from rlxops._binding.bind import Outcome
from rlxops._interop.aligned import refusals
from rlxops._interop.origins import taken_axes
from rlxops._interop.xarray_labels import pairing
from rlxops.errors import DTypeError, ShapeError
from rlxops_codegen.program.nodes import Pool
from rlxops_codegen.program.program import Program

Operands = Mapping[str, Any]


def checked(program: Program, check: Callable[[Operands], Outcome], operands: Operands) -> Outcome:
    outcome = check(operands)
    for node, taken in taken_axes(program, outcome.shapes):
        if isinstance(node, Pool) or 0 < len(taken) < len(outcome.shapes.of(node.args[0])):
            raise ShapeError(
                "a Dataset has no order of axes to reduce or pool by; pass one variable"
            )
    return outcome


def _datasets(operands: Operands) -> dict[str, Any]:
    return {name: value for name, value in operands.items() if isinstance(value, xr.Dataset)}


def _by_variable(operands: Operands) -> Iterator[tuple[Hashable, Operands]]:
    datasets = _datasets(operands)
    # The names of variables are joined as labels are.
    names = [xr.Dataset(coords={"key": _keys(each)}) for each in datasets.values()]
    with refusals(f"pair the variables of {' and '.join(datasets)}"):
        joined = set(xr.align(*names, join=pairing()["join"])[0].indexes["key"])
    if not joined:
        raise ShapeError(f"no data variable is in {' and in '.join(datasets)}")
    for key in dict.fromkeys(k for each in datasets.values() for k in each if k in joined):
        yield key, {**operands, **{n: v.data_vars.get(key, np.nan) for n, v in datasets.items()}}


def _keys(dataset: Any) -> Any:
    return np.fromiter(dataset.data_vars, object)


def mapped(function: Callable[[Operands], Any], operands: Operands) -> Any:
    frame, results = _frame(operands), {}
    for key, given in _by_variable(operands):
        try:
            results[key] = result = function(given)
        except DTypeError as error:
            raise DTypeError(f"in the variable {key!r}, {error}") from error
        if not isinstance(result, xr.DataArray):
            raise DTypeError(f"the result for {key!r} has no labels, so no Dataset can hold it")
        if result.size == 1:
            # What a reduction has taken.
            dims = {dim for each in given.values() for dim in getattr(each, "dims", ())}
            lost = [name for name, each in frame.coords.items() if dims.intersection(each.dims)]
            frame = frame.drop_vars(set(lost) - set(result.coords))
    with refusals("join the variables"):
        return frame.assign({k: each.reindex_like(frame).variable for k, each in results.items()})


def _frame(operands: Operands) -> Any:
    """The result without its variables. As in the operators, a Dataset's order comes first."""
    frames = [each.drop_vars(list(each.data_vars)) for each in _datasets(operands).values()]
    frames += [v.coords.to_dataset() for v in operands.values() if isinstance(v, xr.DataArray)]
    with refusals(f"align {' and '.join(operands)}"):
        return xr.apply_ufunc(lambda *_: None, *frames, **pairing())


def gradients(
    function: Callable[[Operands, Any], Operands], operands: Operands, dy: Any
) -> dict[str, Any]:
    parts: dict[str, dict[Hashable, Any]] = defaultdict(dict)
    for key, given in _by_variable(operands):
        if isinstance(dy, xr.Dataset) and key not in dy.data_vars:
            raise ShapeError(f"dy lacks the result's variable {key!r}")
        for name, gradient in function(
            given, dy[key] if isinstance(dy, xr.Dataset) else dy
        ).items():
            parts[name][key] = gradient

    def whole(given: Any, found: Mapping[Hashable, Any]) -> Any:
        if not isinstance(given, xr.Dataset):
            return functools.reduce(operator.add, found.values())
        return given.assign({k: found[k] if k in found else xr.zeros_like(given[k]) for k in given})

    return {name: whole(operands[name], found) for name, found in parts.items()}
