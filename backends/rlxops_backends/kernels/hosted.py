"""A plan that runs on another library's stream and memory. It allocates and waits for nothing."""

from collections.abc import Sequence
from typing import Any

from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.plans import Binding, Plan

_SCRATCH_ALIGNMENT = 256


class Hosted:
    def __init__(self, gpu: Gpu, plan: Plan) -> None:
        self._gpu, self._slots, self._checks_places = gpu, plan.slots, plan.checks_places
        # What the caller must provide for the temporaries.
        self.scratch_bytes = 0
        self._scratch_offsets: dict[int, int] = {}
        for slot, _ in plan.own:
            if slot.segment:
                self._scratch_offsets[slot.position] = self.scratch_bytes
                size = (slot.lead + slot.size + 1) * slot.dtype.itemsize
                self.scratch_bytes += size + -size % _SCRATCH_ALIGNMENT
        # The plan's own slots follow the caller's. After those come the scratch, and address 0.
        self._constants = [value for _, value in plan.own]
        self._launches = [
            (gpu.lasting_program(each.kernel), [self._place(*b) for b in each.buffers], each)
            for each in plan.launches
        ]
        # One launch of a map loads all that an invocation needs before it stores.
        self.may_replace_inputs = not plan.own and [
            each.kernel.shape for each in plan.launches
        ] == ["map"]

    def _place(self, binding: Binding | None, address: int) -> tuple[int, int]:
        """A buffer, as the index of an address and the bytes from there."""
        if binding is None:
            return -1, address
        position, block = binding
        slot = self._slots[position]
        start = block * slot.segment * slot.dtype.itemsize
        if position in self._scratch_offsets:
            return -2, self._scratch_offsets[position] + start
        return position, start - slot.lead * slot.dtype.itemsize

    def run(self, operands: Sequence[Any], scratch: int, stream: int) -> None:
        """`operands` has the address of each input and result, or the value of a scalar."""
        given: list[Any] = [*operands, *self._constants, scratch, 0]
        launches = [
            (
                program,
                [given[index] + offset for index, offset in buffers],
                launch.arguments_for(given) if launch.scalars else launch.arguments,
                launch.groups,
            )
            for program, buffers, launch in self._launches
        ]
        self._gpu.launch_all(launches, stream)
        if self._checks_places:
            self._gpu.alarm.watch()
