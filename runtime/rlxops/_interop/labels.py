"""Pairs the elements of pandas and xarray objects by their labels, and labels the results.

A caller that has such an object has imported its library, so nothing here imports one sooner.
"""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rlxops._binding.bind import Outcome
from rlxops.base.labelled import CLASSES, is_of
from rlxops.base.promotion import is_number
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import PLAIN, as_array, is_lazy
from rlxops.errors import ArgumentError, DTypeError
from rlxops_codegen.program.program import Program

if TYPE_CHECKING:
    from rlxops._interop.aligned import Aligned

Operands = Mapping[str, Any]
# Checks a call on arrays without labels, and runs nothing.
Check = Callable[[Operands], Outcome]


def are_among(*values: object) -> bool:
    # The others import pandas.
    return "pandas" in sys.modules and any(
        is_of(library, value) for value in values if type(value) not in PLAIN for library in CLASSES
    )


def run(
    program: Program,
    check: Check,
    work: Callable[[Operands, object], list[Any]],
    operands: Operands,
    out: object,
) -> list[Any]:
    """`work(operands, out)` runs the call on arrays without labels."""
    outs = out if isinstance(out, tuple | list) else [out]
    if are_among(*outs):
        raise ArgumentError("out cannot be a pandas or xarray object; assign the result to it")
    operands = _computed(operands)
    if _has_dataset(operands):
        from rlxops._interop import xarray_datasets

        if out is not None:
            raise ArgumentError("out= does not go with a Dataset, which has several arrays")

        def of_variable(given: Operands) -> Any:
            whole = functools.partial(xarray_datasets.checked, program, check)
            return run(program, whole, work, given, None)[0]

        return [xarray_datasets.mapped(of_variable, operands)]
    if (aligned := _aligned(program, operands)) is None:
        return work(_values(operands), out)
    if receiver := "out" if out is not None else _unlabelled_kind(operands):
        aligned.check_agreement(receiver)
        return work(aligned.arrays(), out)
    aligned.check_plain()
    return [aligned.result(aligned.labelling(check), lambda given: work(given, None)[0])]


def gradients(
    program: Program,
    check: Check,
    backward: Callable[[Any, Operands], Operands],
    operands: Operands,
    dy: Any,
) -> dict[str, Any]:
    """`check` is the forward call's, and `backward(dy, operands)` gives gradients by name."""
    operands, dy = _computed(operands), _computed({"dy": dy})["dy"]
    if _has_dataset(operands):
        from rlxops._interop import xarray_datasets

        whole = functools.partial(xarray_datasets.checked, program, check)
        return xarray_datasets.gradients(
            functools.partial(gradients, program, whole, backward), operands, dy
        )
    if (aligned := _aligned(program, operands)) is None:
        return dict(backward(_values({"dy": dy})["dy"], _values(operands)))
    arrays = aligned.arrays()
    if receiver := _unlabelled_kind(operands, dy):
        aligned.check_agreement(receiver)
        if are_among(dy):
            dy = aligned.like_result(aligned.labelling(check), dy)
        return dict(backward(dy, arrays))
    aligned.check_plain()
    labelling = aligned.labelling(check)
    found = backward(aligned.like_result(labelling, dy) if are_among(dy) else dy, arrays)
    return {name: aligned.like_input(name, gradient) for name, gradient in found.items()}


def dtype_alone(value: Any, name: str) -> Any:
    """An operand with no labels and no axes, which promotes as this one does."""
    if is_number(value):
        return value
    dtype = getattr(as_array(value, name) if type(value) in (list, tuple) else value, "dtype", None)
    if is_of("pandas", value):
        from rlxops._interop import pandas_values

        dtype = pandas_values.shared_dtype(value, name)
    # A Dataset has no one dtype, and a bool changes no promotion.
    return np.zeros((), dtype) if isinstance(dtype, np.dtype) else False


def _computed(operands: Operands) -> Operands:
    """The labels of a Dask DataFrame are known only once it is computed."""
    return {n: v.compute() if is_of("dask.dataframe", v) else v for n, v in operands.items()}


def _has_dataset(operands: Operands) -> bool:
    dataset = getattr(sys.modules.get("xarray"), "Dataset", ())
    return any(isinstance(value, dataset) for value in operands.values())


def _values(operands: Operands) -> dict[str, Any]:
    """For operands whose labels have nothing to be paired with."""

    def values(value: Any, name: str) -> Any:
        if not are_among(value):
            return value
        if _has_dataset({name: value}):
            raise DTypeError(f"{name} is a Dataset, but no input is")
        return aligned.arrays()[name] if (aligned := _aligned(None, {name: value})) else value.data

    return {name: values(value, name) for name, value in operands.items()}


def _unlabelled_kind(operands: Operands, dy: object = None) -> str | None:
    """The kind of array that the result must be, if that kind has no labels."""
    values: Iterable[Any] = (*operands.values(), dy)
    if any(isinstance(value, DeviceArray) for value in values):
        return "a DeviceArray"
    if any(map(is_lazy, values)) and any(is_of("pandas", value) for value in values):
        return "a Dask array"
    return None


def _aligned(program: Program | None, operands: Operands) -> "Aligned | None":
    """None if no labels are left, as where a DataArray is just a number beside a plain array."""
    from rlxops._interop.origins import Roles

    pandas, xarray = (
        {name: value for name, value in operands.items() if is_of(library, value)}
        for library in ("pandas", "xarray")
    )
    roles = Roles(program)
    are_numbers = not any(value.ndim for value in xarray.values())
    if pandas and are_numbers:
        from rlxops._interop.pandas_labels import AlignedPandas

        return AlignedPandas(roles, {**operands, **{n: v.to_numpy() for n, v in xarray.items()}})
    indexes = {name: value for name, value in pandas.items() if not hasattr(value, "index")}
    if mixed := [name for name in pandas if name not in indexes]:
        raise DTypeError(
            f"{mixed[0]} is of pandas and {next(iter(xarray))} of xarray, whose labels do not "
            f"pair; convert one, as with {mixed[0]}.to_xarray()"
        )
    others = [value for name, value in operands.items() if name not in xarray]
    has_axes = any(isinstance(v, list | tuple) or getattr(v, "ndim", 0) for v in others)
    if not xarray or (are_numbers and has_axes):
        return None
    from rlxops._interop.xarray_labels import AlignedXarray

    return AlignedXarray(roles, operands)
