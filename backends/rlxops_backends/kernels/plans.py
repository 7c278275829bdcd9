"""The launches of one call, in a form that can run again on other arrays of the same layout."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops.base.dtypes import INT32, DType
from rlxops.base.totals import TOTAL
from rlxops.core.operands import Array, Shape
from rlxops_backends.kernels import arguments, index_ranges
from rlxops_backends.kernels.description import VECTOR_BYTES, WORD_BYTES, Kernel, dtype_code
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.storage import Storage, blank, new_lead, segment_bytes, segment_length
from rlxops_generated.devices import DEVICES

# A fused program counts as one more value for this many lines of its source.
_LINES_PER_VALUE = 4
# The most values that an invocation of a wide kernel computes at a time.
_WIDEST = VECTOR_BYTES * WORD_BYTES
_ALARM = Kernel("alarm", "", 0, "u32")

# A slot's index, and one of its blocks.
Binding = tuple[int, int]


class Slot(NamedTuple):
    """All that planning may know of an array."""

    # The call's inputs come first, then its results, then the plan's temporaries.
    position: int
    dtype: DType
    size: int = 1
    # As in Storage. A scalar that travels with the arguments has no segments.
    segment: int = 0
    lead: int = 0
    strides: tuple[int, ...] = ()
    # The positions of further results, which the same launches write in the same places.
    twins: tuple[int, ...] = ()
    # Whether each element is its own index. It then needs no buffer either.
    counts: bool = False

    @property
    def is_immediate(self) -> bool:
        return not self.segment

    @property
    def is_scalar(self) -> bool:
        return self.is_immediate and not self.counts

    def along(self, shape: Shape, axes: int) -> list[int]:
        """The strides of a view of it, among that many axes. 0 where it has one element."""
        own = iter(self.strides or index_ranges.dense_strides([n for n in shape if n != 1]))
        return [0] * (axes - len(shape)) + [0 if n == 1 else next(own) for n in shape]

    def find(self, offset: int) -> tuple[Binding, int]:
        """An element's block, and its index there. Past the end, the last block goes on."""
        block = min(offset, max(0, self.size - 1)) // self.segment
        return (self.position, block), self.lead + offset - block * self.segment


def per_word(dtype: DType) -> int:
    return max(1, WORD_BYTES // dtype.itemsize)


def skew_of(result: Slot, first: int, lanes: int) -> int:
    """The lanes before a launch's first result.

    An invocation owns whole words or vectors, since two that wrote parts of one would race.
    """
    return 0 if result.dtype == TOTAL else result.find(first)[1] % lanes


def slot_of(position: int, array: Storage) -> Slot:
    return Slot(position, array.dtype, array.size, *array.form)


class Launch(NamedTuple):
    kernel: Kernel
    # Each is a binding, or else one of the device's own buffers.
    buffers: list[tuple[Binding | None, Any]]
    # The inputs and params whose values stand at the start of the arguments, if any do.
    scalars: tuple[Slot, ...]
    arguments: bytes
    groups: int
    values: int

    def arguments_for(self, arrays: Sequence[Any]) -> bytes:
        head = b"".join([_bytes_of(slot, arrays[slot.position]) for slot in self.scalars])
        return head + self.arguments[len(head) :]


class Plan:
    def __init__(self, gpu: Gpu, slots: Sequence[Slot], is_hosted: bool = False) -> None:
        self._gpu, self.slots = gpu, list(slots)
        self._compile = gpu.lasting_program if is_hosted else gpu.program
        self.device, self.label, self.limits = gpu.device, gpu.label, gpu.driver.limits
        self.segment_bytes = segment_bytes(gpu)
        # The slots that the plan has added. Each is a temporary, or else has its value here.
        self.own: list[tuple[Slot, Array | None]] = []
        self.checks_places = False
        self.launches: list[Launch] = []
        # The inputs and params of the launches that are being added.
        self.operands: Sequence[Slot] = ()
        self._weights: dict[Any, int] = {None: 1}

    def most_results(self, kernel: Kernel, taps: int = 1, sharers: int = 1) -> int:
        """In one launch. A power of two keeps the launches' vectors aligned."""
        fitting = self.limits.queued_values // (max(1, taps) * self._weight(kernel))
        teams = self.limits.groups * self.limits.group_size // sharers
        return min(teams, 1 << (fitting >> 1).bit_length())

    def _weight(self, kernel: Kernel) -> int:
        term = kernel.term or kernel
        if term.program not in self._weights:
            lines = term.program_text(DEVICES[self.label].language or "").count("\n")
            self._weights[term.program] = max(1, lines // _LINES_PER_VALUE)
        return self._weights[term.program]

    def most_values(self, kernel: Kernel) -> int:
        """That one invocation may compute. Each takes a trip of the loops over results and taps."""
        return self.limits.trips // ((kernel.term or kernel).trips + 2)

    def widens(self, kernel: Kernel, elements: int) -> bool:
        return elements >= self.limits.wide_from and self.most_values(kernel) >= 4 * _WIDEST

    def temporary(self, size: int, dtype: DType, strides: tuple[int, ...] = ()) -> Slot:
        form = segment_length(self._gpu, dtype), new_lead(dtype), strides
        return self._added(Slot(len(self.slots), dtype, size, *form), None)

    def constant(self, value: Array) -> Slot:
        return self._added(Slot(len(self.slots), value.dtype), value)

    def counter(self) -> Slot:
        return self._added(Slot(len(self.slots), INT32, counts=True), np.zeros((), INT32))

    def _added(self, slot: Slot, value: Array | None) -> Slot:
        self.slots.append(slot)
        self.own.append((slot, value))
        return slot

    def check_places(self, faults: Slot) -> None:
        """Sets off the alarm, unless each of these words is then 0."""
        self.checks_places, most = True, self.most_results(_ALARM)
        walk = index_ranges.Walk([1], faults.segment)
        for box in index_ranges.split([faults.size], [walk], most, 1):
            block, offset = faults.find(box.starts[0])
            values, groups = {"count": box.size, "offset": offset}, self._groups(box.size)
            self.add(_ALARM, values, {"input_0": block}, groups, box.size)

    def _groups(self, invocations: int) -> int:
        return -(-invocations // self.limits.group_size)

    def launch(
        self,
        kernel: Kernel,
        values: Mapping[str, int],
        blocks: Mapping[str, Binding],
        result: Slot,
        first: int,
        count: int,
        taps: int = 1,
    ) -> None:
        """Adds a launch that computes `count` results from index `first`, all in one block."""
        block, offset = result.find(first)
        lanes = kernel.wide.lanes if kernel.wide else per_word(result.dtype)
        skew = skew_of(result, first, lanes)
        invocations = -(-(skew + count) // lanes) * values.get("sharers", 1)
        place = {"result_dtype": dtype_code(result.dtype), "result_offset": offset}
        place |= {"count": count, "skew": skew}
        bound = {"results": block, **blocks}
        bound |= {
            f"results_{i}": (position, block[1]) for i, position in enumerate(result.twins, 1)
        }
        work = count * taps * self._weight(kernel)
        self.add(kernel, {**values, **place}, bound, self._groups(invocations), work)

    def add(
        self,
        kernel: Kernel,
        values: Mapping[str, int],
        bound: Mapping[str, Binding],
        groups: int,
        work: int,
    ) -> None:
        """`work` is about how many values the launch computes."""
        gpu = self._gpu
        has_scalars = kernel.scalar_bytes and any(each.is_immediate for each in self.operands)
        if kernel.wide or work >= self.limits.wide_from:
            kernel = kernel._replace(fixed=arguments.structure(kernel.fields, values))
        # Now, so that a kernel that does not compile fails the call before its first launch.
        self._compile(kernel)
        spare = gpu.alarm.buffer if kernel.shape == "alarm" else gpu.unwritten.buffer
        self.launches.append(
            Launch(
                kernel,
                [(bound.get(name), spare) for name in kernel.written]
                + [(bound.get(name), gpu.unread.buffer) for name in kernel.read],
                tuple(self.operands) if has_scalars else (),
                kernel.pack(values),
                groups,
                work,
            )
        )

    def run(self, arrays: Sequence[Any]) -> None:
        """`arrays` has the Storage of each slot, or the value of a scalar."""
        gpu = self._gpu
        if self.own:
            own = [blank(gpu, s.size, s.dtype) if s.segment else value for s, value in self.own]
            arrays = [*arrays, *own]
        for launch in self.launches:
            kernel, buffers, scalars, packed, groups, values = launch
            if gpu.queued_values + values > self.limits.queued_values:
                gpu.driver.synchronize()
                gpu.queued_values = 0
            gpu.queued_values += values
            bound = [arrays[at[0]].blocks[at[1]].buffer if at else spare for at, spare in buffers]
            packed = launch.arguments_for(arrays) if scalars else packed
            gpu.driver.launch(gpu.program(kernel), bound, packed, groups)
        if self.checks_places:
            gpu.alarm.watch()


def _bytes_of(slot: Slot, value: Array) -> bytes:
    given = b"" if slot.segment else value.astype(slot.dtype, copy=False).tobytes()
    return given.ljust(8, b"\0")
