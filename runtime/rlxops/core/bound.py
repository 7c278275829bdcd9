"""A bound program: all that a back end needs to know of a call, but for the arrays' values."""

from collections.abc import Sequence
from typing import NamedTuple

from rlxops.base.dtypes import DType
from rlxops.base.ops import Op
from rlxops.core.operands import Shape
from rlxops_codegen.program.graph import Graph
from rlxops_codegen.program.namespace import Namespace


class Slot(NamedTuple):
    shape: Shape
    dtype: DType


class View(NamedTuple):
    """A slot's array, with axes of one element added or taken away."""

    slot: int
    shape: Shape


class Window(NamedTuple):
    """A pool's window on one axis."""

    kernel: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int

    def taps_in(self, length: int) -> int:
        """The most that a window can have in an axis of this length."""
        return min(self.kernel, -(-length // self.dilation))


class Reduction(NamedTuple):
    op: str
    axes: tuple[int, ...] = ()
    # Of the last axes, in a pool.
    windows: tuple[Window, ...] = ()
    count_include_pad: bool = False
    # One of `totals.PARTS`, where it gives that in place of its result.
    part: str = ""
    # One of `nodes.GATHERS`, where the pass gives that in place of the pool.
    gather: str = ""

    @property
    def call(self) -> str:
        return "pool" if self.windows else "reduce"


class Pass(NamedTuple):
    """At each index of `shape`, it computes the graph's results from an element of each input."""

    # None where the only input is reduced as it is, and in a gather.
    graph: Graph | None
    shape: Shape
    inputs: tuple[View, ...]
    outputs: tuple[View, ...]
    # Of the first result. Its output keeps the reduced axes, and the others have `shape`.
    reduction: Reduction | None = None
    # Operands that have a part in `shape`, and that it does not read.
    unread: tuple[View, ...] = ()
    # Where the graph has rows, and then there is no `reduction`. None of these axes has just one
    # element. An output has `shape`, or else one element along each of them.
    row_axes: tuple[int, ...] | None = None


class Work(NamedTuple):
    """What a call does, for messages and reports."""

    namespace: Namespace
    label: str
    # The public call, such as "unary_backward", or "fused".
    call: str = "fused"
    op: Op | None = None


class Bound(NamedTuple):
    work: Work
    # The inputs, the results, and then the temporaries. No pass reads an input that is a Python
    # number: the scalars that the host makes of those follow the operands.
    slots: tuple[Slot, ...]
    input_count: int
    result_count: int
    passes: tuple[Pass, ...]

    @property
    def results(self) -> tuple[Slot, ...]:
        return self.slots[self.input_count : self.input_count + self.result_count]

    @property
    def temporaries(self) -> tuple[Slot, ...]:
        return self.slots[self.input_count + self.result_count :]


def one_pass(
    work: Work,
    graph: Graph | None,
    shape: Shape,
    inputs: Sequence[Slot],
    results: Sequence[Slot],
    reduction: Reduction | None = None,
    row_axes: tuple[int, ...] | None = None,
) -> Bound:
    slots = (*inputs, *results)
    views = tuple(View(place, slot.shape) for place, slot in enumerate(slots))
    only = Pass(graph, shape, views[: len(inputs)], views[len(inputs) :], reduction, (), row_axes)
    return Bound(work, slots, len(inputs), len(results), (only,))
