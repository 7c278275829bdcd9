"""The operands of one call, once the library that labels some of them has lined those up."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rlxops._binding.bind import Outcome
from rlxops._binding.shapes import broadcast
from rlxops._interop.dlpack_import import Borrower
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Shape, as_array, is_lazy
from rlxops.errors import Error, ShapeError

Work = Callable[[Mapping[str, Any]], Any]


class Aligned(abc.ABC):
    # What the labelled operands broadcast to.
    shape: Shape
    # The axes, counted from the end, on which they did not all come with one order of elements.
    reordered: set[int]

    def __init__(self, operands: Mapping[str, Any], labelled: Iterable[str]) -> None:
        self.operands, self.labelled = operands, list(labelled)
        # These pair by position.
        self.plain = {n: _plain(v, n) for n, v in operands.items() if n not in self.labelled}

    @abc.abstractmethod
    def values(self, name: str) -> Any:
        """Of a labelled operand, as a NumPy or Dask array that broadcasts to `shape`."""

    @abc.abstractmethod
    def result(self, outcome: Outcome, work: Work) -> Any: ...

    @abc.abstractmethod
    def like_result(self, outcome: Outcome, dy: Any) -> Any:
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

    def checked(self, check: Callable[[Mapping[str, Any]], Outcome]) -> Outcome:
        for name, array in self.plain.items():
            shape = np.shape(array)
            if broadcast({name: shape, self.labelled[0]: self.shape}) != self.shape:
                raise ShapeError(
                    f"{name} has shape {shape}, but the labels cover only the shape {self.shape}; "
                    f"label it, or pass {self.labelled[0]}.to_numpy()"
                )
            self.check_agreement(name, [axis for axis in range(-len(shape), 0) if shape[axis] != 1])
        return check(self.stand_ins())


def _plain(value: Any, name: str) -> Any:
    if type(value) in (int, float) or is_lazy(value) or isinstance(value, DeviceArray):
        return value
    return as_array(Borrower().borrow(value, name), name)


def changed_axes(outcome: Outcome, ndim: int) -> tuple[int, ...]:
    """Those whose labels the result cannot have."""
    if outcome.reduction is None:
        return ()
    return (*outcome.reduction.axes, *range(ndim - len(outcome.reduction.windows), ndim))


@contextlib.contextmanager
def refusals(action: str) -> Iterator[None]:
    """Makes the library's refusal one of our errors."""
    try:
        yield
    except Error:
        raise
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise ShapeError(f"cannot {action}: {error}") from error
