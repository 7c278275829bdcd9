"""Lays a trial's arrays out in buffers, between guards, and reads back what the kernel did."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels.jobs import DTYPES, Build, Launch, Pointer, Role, Triple
from rlxops_tools.verify.user_kernels.model import OUTPUT, SCRATCH, Field, KernelSlot, UserKernel
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression, Values
from rlxops_tools.verify.user_kernels.slots import round_up

# As floats, 2.8e26 and -4.3e8. A NaN would hide in fmax, where a kernel reads past its input.
_GUARD, _POISON = 0x6B, 0xCD
# Room for a whole work group that has no bounds check.
_GUARD_BYTES = 8192
_GAP_ELEMENTS = 37
# For each element, which is enough for a 64-bit index.
_SCRATCH_BYTES = 8
_UNIFORM_ALIGNMENT = 16
_MOST_GROUPS, _MOST_INVOCATIONS, _MOST_SHARED = 2**31 - 1, 1024, 1 << 18


class Trial(NamedTuple):
    """One launch. Its arrays are flat float32."""

    arrays: dict[str, Array]
    shape: dict[str, int]
    results: int


class Readback(NamedTuple):
    got: Array
    untouched: Array
    # Where it wrote outside its output, if it did.
    stray: str


class _Place(NamedTuple):
    buffer: int
    start: int
    stop: int


class StagedTrial:
    """A trial, ready to launch."""

    def __init__(self, kernel: UserKernel, op: str, given: Values, trial: Trial) -> None:
        self._kernel, self._dtype = kernel, np.dtype(DTYPES[kernel.output_type])
        size = len(next(iter(trial.arrays.values())))
        self._values = values = {**given, **trial.shape, "size": size, "results": trial.results}
        fill = bytes([0 if kernel.zeroed else _POISON]) * trial.results * self._dtype.itemsize
        self._contents = {name: array.tobytes() for name, array in trial.arrays.items()}
        self._contents[OUTPUT] = self._contents[kernel.in_place] if kernel.in_place else fill
        self._contents[SCRATCH] = bytes(_SCRATCH_BYTES * max(size, trial.results))
        self._buffers: list[bytes] = []
        self._places: dict[str, _Place] = {}
        lists = dict.fromkeys(slot.arrays for slot in kernel.slots if slot.arrays)
        self._pointers = {arrays: self._add_buffer(arrays) for arrays in lists}
        group = _axes(kernel.group, values, _MOST_INVOCATIONS)
        values["group"] = math.prod(group)
        grid = _axes(kernel.grid, values, _MOST_GROUPS)
        if not kernel.grid:
            grid = (-(-trial.results // math.prod(group)), 1, 1)
        shared = kernel.shared.whole(values, 0, _MOST_SHARED) if kernel.shared else 0
        self.launch = Launch(
            self._buffers, list(map(self._value, kernel.slots)), grid, group, shared
        )
        self.build = Build(
            kernel.language,
            kernel.sources,
            kernel.entries[op],
            kernel.folder,
            kernel.include,
            tuple(
                (name, text if isinstance(text, str) else str(text.number(values)))
                for name, text in kernel.defines.items()
            ),
            kernel.flags,
            tuple((name, f.type, _number(f, values)) for name, f in kernel.constants.items()),
            tuple(slot.parameter for slot in kernel.slots),
            group if kernel.group else None,
        )

    def _add_buffer(self, arrays: tuple[str, ...]) -> Pointer:
        kernel, guard = self._kernel, bytes([_GUARD])
        base = _GUARD_BYTES if kernel.has_pointers else 0
        content = guard * base
        for name in arrays:
            if name in self._places:
                continue
            aliases = {OUTPUT, kernel.in_place or OUTPUT}
            aliases = aliases if name in aliases else {name}
            itemsize = self._dtype.itemsize if name == OUTPUT else 4
            offset = 0
            if any(f"{alias}_offset" in kernel.names for alias in aliases):
                # Each array's is its own, so that one taken for another shows.
                used = -(-(len(content) - base) // itemsize)
                offset = round_up(used + _GAP_ELEMENTS, kernel.multiple)
                offset += len(self._places) * kernel.multiple
            content = content.ljust(start := base + offset * itemsize, guard) + self._contents[name]
            for alias in aliases:
                self._values[f"{alias}_offset"] = offset
                self._places[alias] = _Place(len(self._buffers), start, len(content))
        # A shader that is told no size takes it from its buffer.
        is_told = kernel.has_pointers or any(
            not field.rule.names.isdisjoint({"size", "results", "length", "w"})
            for field in (*kernel.constants.values(), *(f for s in kernel.slots for f in s.fields))
        )
        is_padded = is_told or kernel.language == "opencl"
        self._buffers.append(
            content.ljust(round_up(len(content), 4) + _GUARD_BYTES * is_padded, guard)
        )
        return Pointer(len(self._buffers) - 1, base)

    def _value(self, slot: KernelSlot) -> bytes | Pointer | int:
        role = slot.parameter.role
        if role is Role.BUFFER:
            return self._pointers[slot.arrays]
        if role is Role.LOCAL:
            return slot.fields[0].rule.whole(self._values, 1, _MOST_SHARED)
        block = bytearray(slot.parameter.size)
        for field in slot.fields:
            with np.errstate(over="ignore"):
                packed = np.array(_number(field, self._values), DTYPES[field.type]).tobytes()
            block[field.offset : field.offset + len(packed)] = packed
        if role not in (Role.UNIFORM, Role.STORAGE):
            return bytes(block)
        self._buffers.append(bytes(block).ljust(round_up(len(block), _UNIFORM_ALIGNMENT), b"\0"))
        return Pointer(len(self._buffers) - 1)

    def seen(self, buffers: Sequence[bytes]) -> Readback:
        index, start, stop = self._places[OUTPUT]
        output = np.frombuffer(buffers[index][start:stop], self._dtype)
        poison = int.from_bytes(bytes([_POISON]) * output.itemsize)
        return Readback(
            formats.widened(output), formats.bits_of(output) == poison, self._stray(buffers)
        )

    def _stray(self, buffers: Sequence[bytes]) -> str:
        output = self._places[OUTPUT]
        writable = [place for name, place in self._places.items() if name in (OUTPUT, SCRATCH)]
        for index, (before, after) in enumerate(zip(self._buffers, buffers, strict=True)):
            changed = np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
            for place in writable:
                changed[place.start : place.stop] &= place.buffer != index
            if not changed.any():
                continue
            at = int(changed.argmax())
            for name, place in self._places.items():
                if place.buffer == index and place.start <= at < place.stop:
                    return f"changes its array '{name}'"
            if index != output.buffer:
                return "writes to a buffer that does not hold its output"
            side = "before the start" if at < output.start else "past the end"
            return f"writes {side} of its output"
        return ""


def _number(field: Field, values: Values) -> float:
    if field.type.startswith("f"):
        return field.rule.number(values)
    limits = np.iinfo(DTYPES[field.type])
    return field.rule.whole(values, limits.min, limits.max)


def _axes(rules: Sequence[SizeExpression], values: Values, most: int) -> Triple:
    x, y, z, *_ = (*(rule.whole(values, 1, most) for rule in rules), 1, 1, 1)
    return x, y, z
