"""The operands of one call, once the library that labels some of them has lined those up."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rlxops._binding.bind import Outcome
from rlxops._binding.shapes import broadcast
from rlxops._interop.dlpack_import import Borrower
from rlxops._interop.origins import Axes, Fold, Origin, Origins, Roles
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Shape, as_array, is_lazy
from rlxops.errors import Error, ShapeError

Work = Callable[[Mapping[str, Any]], Any]


class Labelling(NamedTuple):
    """A call's outcome, and where the labels of its result come from."""

    outcome: Outcome
    axes: Axes
    is_elementwise: bool


class Aligned(abc.ABC):
    # What the labelled operands broadcast to.
    shape: Shape
    # The axes, counted from the end, on which they did not all come with one order of elements.
    reordered: set[int]

    def __init__(self, roles: Roles, operands: Mapping[str, Any], labelled: Iterable[str]) -> None:
        self.roles, self.operands, self.labelled = roles, operands, list(labelled)
        # These pair by position.
        self.plain = {n: _plain(v, n) for n, v in operands.items() if n not in self.labelled}

    @abc.abstractmethod
    def values(self, name: str) -> Any:
        """Of a labelled operand, as a NumPy or Dask array."""

    @abc.abstractmethod
    def axes(self, name: str) -> Axes:
        """Of `values(name)`."""

    @abc.abstractmethod
    def labels(self, axis: int, name: str | None = None) -> Any:
        """Those that an operand came with, or else the joined ones. None if there are none."""

    @abc.abstractmethod
    def result(self, labelling: Labelling, work: Work) -> Any: ...

    @abc.abstractmethod
    def like_result(self, labelling: Labelling, dy: Any) -> Any:
        """The values of a labelled dy, in the order of the call's result."""

    @abc.abstractmethod
    def like_input(self, name: str, gradient: Any) -> Any:
        """A gradient of `values(name)`, with the labels that the operand came with."""

    def arrays(self) -> dict[str, Any]:
        return {n: self.plain[n] if n in self.plain else self.values(n) for n in self.operands}

    def stand_ins(self) -> dict[str, Any]:
        """Enough to check a call, without computing a Dask array."""
        return {
            name: np.broadcast_to(np.empty((), a.dtype), a.shape) if is_lazy(a) else a
            for name, a in self.arrays().items()
        }

    def check_agreement(self, unlabelled: str, axes: Iterable[int] | None = None) -> None:
        if self.reordered if axes is None else self.reordered.intersection(axes):
            raise ShapeError(
                f"{unlabelled} has no labels, and those of {' and '.join(self.labelled)} differ, "
                "so it is unclear which elements go together; align them first"
            )

    def check_plain(self) -> None:
        for name, array in self.plain.items():
            shape = np.shape(array)
            if name in self.roles.views:
                # Binding holds it to the shape of the rows.
                self.check_agreement(name, None if shape else ())
                continue
            if broadcast({name: shape, self.labelled[0]: self.shape}) != self.shape:
                raise ShapeError(
                    f"{name} has shape {shape}, but the labels cover only the shape {self.shape}; "
                    f"label it, or pass {self.labelled[0]}.to_numpy()"
                )
            self.check_agreement(name, [axis for axis in range(-len(shape), 0) if shape[axis] != 1])

    def labelling(self, check: Callable[[Mapping[str, Any]], Outcome]) -> Labelling:
        outcome = check(self.stand_ins())
        given = {name: self.axes(name) for name in self.labelled}
        for name, array in self.plain.items():
            shape = np.shape(array)
            given[name] = (None,) * len(shape) if name in self.roles.views else self.trailing(shape)
        assert self.roles.program is not None
        origins = Origins(self.roles.program, outcome.shapes, given)
        for fold in origins.folds:
            self.check_fold(fold)
        return Labelling(outcome, origins.result, not origins.folds)

    def trailing(self, shape: Shape) -> Axes:
        """The axes of an array that broadcasts to ours."""
        return tuple(Origin(i, shape[i] == self.shape[i]) for i in range(-len(shape), 0))

    def check_fold(self, fold: Fold) -> None:
        """An input that has no part in a row must not change its elements, or their order."""
        for axis in (each.axis for i in fold.taken if (each := fold.axes[i])):
            own = {n: v for n in self.labelled if (v := self.labels(axis, n)) is not None}
            inside = [name for name in own if name in fold.inputs]
            outside = [name for name in own if name not in fold.inputs]
            if inside and outside and not any(own[n].equals(self.labels(axis)) for n in inside):
                raise ShapeError(
                    f"aligning {inside[0]} with {' and '.join(outside)} would change the rows "
                    f"that this call takes of {inside[0]}; align them first"
                )


def _plain(value: Any, name: str) -> Any:
    if type(value) in (int, float) or is_lazy(value) or isinstance(value, DeviceArray):
        return value
    return as_array(Borrower().borrow(value, name), name)


@contextlib.contextmanager
def refusals(action: str) -> Iterator[None]:
    """Makes the library's refusal one of our errors."""
    try:
        yield
    except Error:
        raise
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise ShapeError(f"cannot {action}: {error}") from error
