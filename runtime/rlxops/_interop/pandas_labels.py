"""Series, DataFrames and Indexes, paired as pandas' own arithmetic pairs them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rlxops._binding.bind import Outcome
from rlxops._interop import pandas_values
from rlxops._interop.aligned import Aligned, Labelling, Work, refusals
from rlxops._interop.origins import Axes, Origin, Roles
from rlxops.base.dtypes import BOOL
from rlxops.errors import DTypeError, ShapeError


class AlignedPandas(Aligned):
    def __init__(self, roles: Roles, operands: Mapping[str, Any]) -> None:
        given = {n: v for n, v in operands.items() if isinstance(v, pd.Series | pd.DataFrame)}
        indexes = {n: v for n, v in operands.items() if isinstance(v, pd.Index)}
        # An Index is values without labels, and pairs by position.
        if not given:
            given = {
                n: v.to_flat_index().to_series(pd.RangeIndex(len(v))) for n, v in indexes.items()
            }
            if len(set(map(len, indexes.values()))) > 1:
                raise ShapeError(f"{' and '.join(indexes)} are Indexes of different lengths")
        self._is_index = given.keys() == indexes.keys()
        given = roles.ordered(given)
        super().__init__(
            roles,
            {n: pandas_values.dense(v, n) if n in indexes else v for n, v in operands.items()},
            given,
        )
        names = [v.name for v in operands.values() if isinstance(v, pd.Series | pd.Index)]
        self._name = names[0] if names and all(_is_same(n, names[0]) for n in names) else None
        ndim = max(each.ndim for each in given.values())
        # A Series lies along the columns, unless it has a weight or a target for each index.
        self._axes = {
            name: (-2,)
            if each.ndim < ndim and name in roles.views and roles.own_axes(name, ndim) == (-2,)
            else tuple(range(-each.ndim, 0))
            for name, each in given.items()
        }
        self._given = given
        self._joined = _joined({name: self._following(name) for name in given}, self._axes)
        self._model = next(iter(self._joined.values()))
        self.shape = self._model.shape
        self.reordered = {
            axis
            for name, axes in self._axes.items()
            for axis in axes
            if not self.labels(axis, name).equals(self.labels(axis))
        }

    def _following(self, name: str) -> Any:
        """In the order of the rows, where only that differs. A union would sort the labels."""
        value, leader = self._given[name], next(iter(self._given))
        if leader not in self.roles.leaders or name in self.roles.leaders:
            return value
        for place, axis in enumerate(self._axes[name]):
            has, wanted = value.axes[place], self.labels(axis, leader)
            if wanted is None or len(has) != len(wanted) or has.nlevels != wanted.nlevels:
                continue
            if has.is_unique and wanted.is_unique and wanted.isin(has).all():
                value = value.reindex(wanted, axis=place)
        return value

    def values(self, name: str) -> Any:
        self._check_gaps(name)
        return pandas_values.dense(self._joined[name], name)

    def axes(self, name: str) -> Axes:
        return tuple(map(Origin, self._axes[name]))

    def labels(self, axis: int, name: str | None = None) -> Any:
        if name is None:
            return self._model.axes[axis]
        return dict(zip(self._axes[name], self._given[name].axes, strict=True)).get(axis)

    def _check_gaps(self, name: str) -> None:
        if self._was_converted(name, "b", to="O"):
            raise _no_value(name, "bool", "astype('boolean')")
        if self.roles.is_target(name) and self._was_converted(name, "iu", to="f"):
            raise ShapeError(f"{name} lacks the labels of some rows; reindex it with a fill_value")

    def _was_converted(self, name: str, kinds: str, to: str) -> bool:
        """So that gaps can be NaN, aligning turns integers into floats, and bools into objects."""
        had, has = ({*pandas_values.dtypes(each[name])} for each in (self._given, self._joined))
        return any(d.kind in kinds for d in had) and any(d.kind == to for d in has - had)

    def _ignores_nan(self, work: Work) -> bool:
        """A bit op does. It would take a gap for 0, and cut the other values to 32 bits."""
        return not np.isnan(work(dict.fromkeys(self.operands, np.float32("nan"))))

    def stand_ins(self) -> dict[str, Any]:
        """A column's dtype, since the one that all columns share may be refused."""
        for name in filter(self.roles.is_target, self.labelled):
            self._check_gaps(name)
        firsts = {n: pandas_values.numpy_dtypes(v)[:1] for n, v in self._joined.items()}
        arrays = {
            name: np.broadcast_to(np.empty((), first[0]), self._joined[name].shape)
            for name, first in firsts.items()
            if first and isinstance(first[0], np.dtype) and first[0].kind in "biuf"
        }
        arrays |= self.plain
        return {
            name: arrays[name] if name in arrays else self.values(name) for name in self.operands
        }

    def result(self, labelling: Labelling, work: Work) -> Any:
        outcome = labelling.outcome
        if not labelling.is_elementwise:
            return self._across_elements(work(self.arrays()), self._result_axes(labelling))
        for name in self.labelled:
            self._check_gaps(name)
        floated = [name for name in self.labelled if self._was_converted(name, "iu", to="f")]
        if outcome.call == "binary" and floated and self._ignores_nan(work):
            raise _no_value(floated[0], "an integer", "convert_dtypes()")
        if self._model.ndim == 2:
            return self._frame(outcome, work).__finalize__(self._model)
        values = self._elementwise(outcome, work, {**self.plain, **self._joined})
        if not self._is_index:
            result = pd.Series(values, self._model.index, copy=False).__finalize__(self._model)
            result.name = self._name
            return result
        return values if values.dtype.kind == "b" else self._index(values, self._name)

    def _across_elements(self, values: Any, axes: Sequence[Any]) -> Any:
        """The result of a call that joins elements, for which all columns had one dtype."""
        if not axes:
            return values
        if self._is_index:
            return self._index(values, self._name)
        if len(axes) == 2:
            return pd.DataFrame(values, *axes, copy=False).__finalize__(self._model)
        name = self._name if self._model.ndim == 1 else None
        return pd.Series(values, axes[0], name=name, copy=False)

    def _frame(self, outcome: Outcome, work: Work) -> Any:
        """Each column keeps its own dtype. Columns that are alike share a call."""
        frames = [each for each in self._joined.values() if each.ndim == 2]
        groups: dict[object, list[int]] = defaultdict(list)
        for position, dtypes in enumerate(zip(*map(pandas_values.dtypes, frames), strict=True)):
            groups[dtypes].append(position)
        whole = {**self.plain, **self._joined}
        if len(groups) <= 1:
            result = pd.DataFrame(self._elementwise(outcome, work, whole), copy=False)
        else:
            parts = [
                pd.DataFrame(self._elementwise(outcome, work, _columns(whole, group)), copy=False)
                for group in groups.values()
            ]
            order = np.argsort(np.concatenate(list(groups.values())))
            result = pd.concat(parts, axis=1).iloc[:, order]
        result.index, result.columns = self._model.axes
        return result

    def _elementwise(self, outcome: Outcome, work: Work, operands: Mapping[str, Any]) -> Any:
        labelled = {name: operands[name] for name in self.labelled}
        arrays = {name: operands[name] for name in self.operands}
        arrays |= {name: pandas_values.filled(each, name) for name, each in labelled.items()}
        values = work(arrays)
        masks = [m for m in map(pandas_values.missing, labelled.values()) if m is not None]
        if not masks:
            return values
        count = sum(mask.astype(np.intp) for mask in masks)
        unknown = np.broadcast_to(count > 0, values.shape)
        kinds = {dtype.kind for each in labelled.values() for dtype in pandas_values.dtypes(each)}
        if outcome.call != "compare" and kinds == {"b"} and values.dtype == BOOL:
            # As in pandas, True | NA is True: the missing value makes no difference.
            lows = {n: pandas_values.filled(v, n, fill=0) for n, v in labelled.items()}
            unknown = unknown & ((count > 1) | (values != work(arrays | lows)))
        return pandas_values.nullable(values, unknown, list(labelled.values()))

    def _result_axes(self, labelling: Labelling) -> Sequence[Any]:
        """No axes, unless each of the result's has labels."""
        kept = [self.labels(each.axis) for each in labelling.axes if each and each.has_labels]
        return kept if len(kept) == len(labelling.axes) else []

    def like_result(self, labelling: Labelling, dy: Any) -> Any:
        if isinstance(dy, pd.Index) or not dy.ndim or self._is_index:
            return pandas_values.dense(dy, "dy")
        axes = self._result_axes(labelling)
        if not isinstance(dy, pd.Series | pd.DataFrame) or dy.ndim > len(axes):
            raise ShapeError(f"dy is a {type(dy).__name__}, whose labels the result does not have")
        values = pandas_values.dense(dy, "dy")
        for axis in range(-dy.ndim, 0):
            values = _picked(values, axis, dy.axes[axis], axes[axis], "dy")
        return np.broadcast_to(values, labelling.outcome.result_shape)

    def like_input(self, name: str, gradient: Any) -> Any:
        if name not in self._given:
            return gradient
        given = self._given[name]
        if self._is_index:
            return self._index(gradient, given.name)
        for place, axis in enumerate(self._axes[name]):
            gradient = _picked(gradient, place, self.labels(axis), given.axes[place], name)
        if given.ndim == 1:
            return pd.Series(gradient, given.index, name=given.name, copy=False)
        return pd.DataFrame(gradient, *given.axes, copy=False)

    @staticmethod
    def _index(values: Any, name: object) -> Any:
        return pd.Index(pandas_values.widened(values), name=name)


def _no_value(name: str, kind: str, to_nullable: str) -> DTypeError:
    return DTypeError(
        f"{name} is {kind}, so it has no value for the labels that it lacks; reindex it with a "
        f"fill_value, or make it nullable with {to_nullable}"
    )


def _is_same(name: object, other: object) -> bool:
    return name is other or (name == other) is True


def _joined(given: Mapping[str, Any], axes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
    """On the union of their labels, frames first."""
    joined: dict[str, Any] = {}
    for name, each in sorted(given.items(), key=lambda item: -item[1].ndim):
        with refusals(f"align {name} with {' and '.join(joined)}"):
            pairs = [_paired(v, each, axes[key], axes[name]) for key, v in joined.items()]
        joined = {key: pair[0] for key, pair in zip(joined, pairs, strict=True)}
        joined[name] = pairs[0][1] if pairs else each
    return joined


def _paired(earlier: Any, later: Any, has: tuple[int, ...], wants: tuple[int, ...]) -> Any:
    if has == wants:
        return earlier.align(later)
    return earlier.align(later, axis=has.index(wants[0])) if wants[0] in has else (earlier, later)


def _columns(operands: Mapping[str, Any], positions: list[int]) -> dict[str, Any]:
    def part(value: Any) -> Any:
        shape = np.shape(value)
        return value.take(positions, axis=len(shape) - 1) if shape and shape[-1] > 1 else value

    return {name: part(value) for name, value in operands.items()}


def _picked(values: Any, axis: int, labels: Any, wanted: Any, name: str) -> Any:
    """The values at the wanted labels, each of which must be there once."""
    if labels.equals(wanted):
        return values
    if labels.is_unique and labels.nlevels == wanted.nlevels:
        positions = labels.get_indexer(wanted)
        if (positions >= 0).all():
            return values.take(positions, axis)
    raise ShapeError(
        f"the labels of {name} do not pair one to one with the result's, as a gradient needs; "
        "align them first"
    )
