"""DataArrays and Variables, paired as xarray's own arithmetic pairs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from rlxops._binding.axes import axes_of
from rlxops._interop.aligned import Aligned, Labelling, Work, refusals
from rlxops._interop.origins import Axes, Fold, Origin, Roles
from rlxops.core.operands import as_array, is_lazy
from rlxops.errors import ShapeError


def pairing() -> dict[str, Any]:
    """The options with which `apply_ufunc` does as the operators do."""
    options = xr.get_options()
    attrs = "drop_conflicts" if options["keep_attrs"] else "drop"
    return {"join": options["arithmetic_join"], "keep_attrs": attrs, "dask": "allowed"}


class AlignedXarray(Aligned):
    def __init__(self, roles: Roles, operands: Mapping[str, Any]) -> None:
        given = {n: v for n, v in operands.items() if isinstance(v, xr.DataArray | xr.Variable)}
        given = roles.ordered(given)
        super().__init__(roles, operands, given)
        self._given = {name: _without_kept_dims(each, given) for name, each in given.items()}

        def note(*arrays: Any) -> Any:
            self._arrays = dict(zip(given, arrays, strict=True))
            return np.broadcast_to(False, np.broadcast_shapes(*(each.shape for each in arrays)))

        with refusals(f"align {' and '.join(given)}"):
            # It has the labels of an elementwise result, and no memory.
            self._model = xr.apply_ufunc(note, *self._given.values(), **pairing())
        self.shape, dims = self._model.shape, self._model.dims
        self.reordered = set()
        for name, each in self._given.items():
            for axis, dim in enumerate(each.dims, -each.ndim):
                labels = _labels(each, dim)
                if labels is not None and not labels.equals(_labels(self._model, dim)):
                    self._check_unlabelled(dim, name)
                    self.reordered.add(dims.index(dim) - len(dims))
                if dim != dims[axis] and name not in roles.views:
                    self.reordered |= {axis, dims.index(dim) - len(dims)}

    def _check_unlabelled(self, dim: object, reordered: str) -> None:
        for name, each in self._given.items():
            if dim in each.dims and _labels(each, dim) is None:
                raise ShapeError(
                    f"{name} has no labels along {dim!r}, and those of {reordered} differ from "
                    "another input's, so it is unclear which elements go together; align them first"
                )

    def values(self, name: str) -> Any:
        array = _data(self._arrays[name], name)
        if not self.roles.is_target(name):
            return array
        # It has one element for each row, and so lacks the row's axes.
        dims = self._model.dims[self._model.ndim - array.ndim :]
        return array[(*(slice(None) if d in self._given[name].dims else 0 for d in dims), ...)]

    def axes(self, name: str) -> Axes:
        axes = range(-self._arrays[name].ndim, 0)
        found = (Origin(axis, self._model.dims[axis] in self._given[name].dims) for axis in axes)
        return tuple(each for each in found if each.has_labels or not self.roles.is_target(name))

    def labels(self, axis: int, name: str | None = None) -> Any:
        return _labels(self._given[name] if name else self._model, self._model.dims[axis])

    def check_fold(self, fold: Fold) -> None:
        """Nor may another input move the dimension that `axis` means."""
        super().check_fold(fold)
        dims = [each and self._model.dims[each.axis] for each in fold.axes]
        inside = [name for name in self._given if name in fold.inputs]
        own = [dim for name in inside for dim in self.operands[name].dims if dim in dims]
        own = list(dict.fromkeys(own))
        has_plain = any(
            np.ndim(self.plain[name]) for name in fold.inputs & self.roles.leaders & {*self.plain}
        )
        if fold.axis is None or has_plain or not inside or len(inside) == len(self._given):
            return
        with refusals(f"find axis {fold.axis} among the dimensions of {' and '.join(inside)}"):
            meant = {own[axis] for axis in axes_of(fold.axis, len(own))}
        if meant != {dims[axis] for axis in fold.taken}:
            raise ShapeError(
                f"axis={fold.axis} is another dimension in {' and '.join(inside)}, {tuple(own)}, "
                f"than in the aligned inputs, {self._model.dims}; give the inputs the same "
                "dimensions in one order, as with xarray.broadcast"
            )

    def result(self, labelling: Labelling, work: Work) -> Any:
        values, model = work(self.arrays()), self._result_model(labelling)
        if isinstance(model, xr.Variable):
            return xr.Variable(model.dims, values, model.attrs)
        names = [each.name for each in self._given.values() if isinstance(each, xr.DataArray)]
        result = xr.DataArray(values, model.coords, model.dims, attrs=model.attrs)
        # Not in the constructor, which would take a Dask array's name in place of None.
        result.name = names[0] if len(set(names)) == 1 else None
        return result

    def _result_model(self, labelling: Labelling) -> Any:
        model, shape = self._model, labelling.outcome.result_shape
        if labelling.is_elementwise and shape == model.shape:
            return model
        axes = list(filter(None, labelling.axes))
        changed = set(model.dims) - {model.dims[each.axis] for each in axes if each.has_labels}
        dims = [model.dims[each.axis] for each in axes]
        blank = xr.Variable(dims, np.broadcast_to(False, shape), model.attrs)
        if isinstance(model, xr.Variable):
            return blank
        lost = [name for name, each in model.coords.items() if changed.intersection(each.dims)]
        return xr.DataArray(blank, model.coords.to_dataset().drop_vars(lost).coords)

    def like_result(self, labelling: Labelling, dy: Any) -> Any:
        if not isinstance(dy, xr.DataArray | xr.Variable):
            raise ShapeError(f"dy is a {type(dy).__name__}, whose labels the result does not have")
        model = self._result_model(labelling)
        if not set(dy.dims) <= set(model.dims):
            raise ShapeError(f"dy has the dimensions {dy.dims}, but the result has {model.dims}")
        with refusals("align dy with the result"):
            for dim in dy.dims:
                has, wanted = _labels(dy, dim), _labels(model, dim)
                if has is not None and wanted is not None and not has.equals(wanted):
                    if not wanted.isin(has).all():
                        raise ShapeError(f"dy lacks some of the result's labels along {dim!r}")
                    dy = dy.isel({dim: has.get_indexer(wanted)})
            variable = dy if isinstance(dy, xr.Variable) else dy.variable
            spread = variable.set_dims(model.dims) if dy.ndim else variable
            return np.broadcast_to(_data(spread.data, "dy"), model.shape)

    def like_input(self, name: str, gradient: Any) -> Any:
        if name not in self._given:
            return gradient
        given, own = self.operands[name], self._given[name]
        dims = self._model.dims[self._model.ndim - gradient.ndim :]
        variable = xr.Variable(dims, gradient).isel({d: 0 for d in dims if d not in own.dims})
        if isinstance(given, xr.Variable):
            return variable.set_dims(given.dims)
        for dim in own.dims:
            has, wanted = _labels(self._model, dim), _labels(own, dim)
            if wanted is not None and not has.equals(wanted):
                with refusals(f"give the gradient of {name} its labels"):
                    # An element that the join left out has no part in the result.
                    joined = xr.DataArray(variable, _index_along(self._model, dim))
                    target = _index_along(own, dim).to_dataset()
                    variable = joined.reindex_like(target, fill_value=0).variable
        result = xr.DataArray(variable.set_dims(given.dims), given.coords)
        result.name = given.name
        return result


def _labels(array: Any, dim: object) -> Any:
    return getattr(array, "indexes", {}).get(dim)


def _index_along(array: Any, dim: object) -> Any:
    return array[dim].reset_coords(drop=True).coords


def _data(array: Any, name: str) -> Any:
    return array if is_lazy(array) else as_array(array, name)


def _without_kept_dims(array: Any, others: Mapping[str, Any]) -> Any:
    """What `keepdims` leaves has one element and no label, and broadcasts as it does in NumPy."""
    kept = [
        dim
        for dim, size in array.sizes.items()
        if size == 1
        and _labels(array, dim) is None
        and any(each.sizes.get(dim, 1) != 1 for each in others.values())
    ]
    return array.isel(dict.fromkeys(kept, 0)) if kept else array
