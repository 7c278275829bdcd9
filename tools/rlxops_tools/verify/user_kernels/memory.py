"""Lays a trial's arrays out in buffers, between guards, and reads back what the kernel did."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.user_kernels.jobs import DTYPES, Build, Launch, Pointer, Role, Triple
from rlxops_tools.verify.user_kernels.model import (
    NOTHING,
    OUTPUT,
    SCRATCH,
    Field,
    KernelSlot,
    Pass,
    UserKernel,
)
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression, Values
from rlxops_tools.verify.user_kernels.slots import round_up

# As floats, 2.8e26 and -4.3e8. A NaN would hide in fmax, where a kernel reads past its input.
_GUARD, _POISON = 0x6B, 0xCD
# Room for a whole work group that has no bounds check.
_GUARD_BYTES = 8192
_GAP_ELEMENTS = 37
# For each element, which is enough for a 64-bit index.
_SCRATCH_BYTES = 8
_WITH_NULL, _POINTER_BYTES = ("c", "c++", "cuda", "msl", "opencl"), 8
_UNIFORM_ALIGNMENT = 16
_MOST_GROUPS, _MOST_INVOCATIONS, _MOST_SHARED = 2**31 - 1, 1024, 1 << 18


class Trial(NamedTuple):
    """One run of all passes. Each array has only values that its type in the kernel holds."""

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
    """A trial, ready for its passes to be launched in turn."""

    def __init__(self, kernel: UserKernel, op: str, given: Values, trial: Trial) -> None:
        self._kernel, self._op = kernel, op
        self._dtypes = {name: formats.dtype_of(kernel.dtype(name)) for name in kernel.types}
        size = next(iter(trial.arrays.values())).size
        self._values = {**given, **trial.shape, "size": size, "results": trial.results}
        self._rows = trial.shape.get("rows")
        self._contents = {n: a.astype(self._dtypes[n]).tobytes() for n, a in trial.arrays.items()}
        fill = bytes([0 if kernel.zeroed else _POISON]) * self._dtypes[OUTPUT].itemsize
        self._contents[OUTPUT] = self._contents.get(kernel.in_place or "") or fill * trial.results
        self._scratch = bytes(_SCRATCH_BYTES * max(size, trial.results))
        self._buffers: list[bytes] = []
        self._places: dict[str, _Place] = {}
        self._values |= {name: 0 for name in kernel.names if name.endswith("_offset")}
        lists = dict.fromkeys(s.arrays for each in kernel.passes for s in each.slots if s.arrays)
        self._pointers = {arrays: self._add_buffer(arrays) for arrays in lists}
        self._before = list(self._buffers)
        self._stray = ""

    def _group(self, each: Pass) -> Triple:
        group = _axes(each.group, self._values, _MOST_INVOCATIONS)
        self._values["group"] = math.prod(group)
        return group

    def build(self, each: Pass) -> Build:
        kernel, values, group = self._kernel, self._values, self._group(each)
        defines = {**each.defines, **kernel.settings[self._op].defines}
        return Build(
            kernel.language,
            each.sources,
            each.entries[self._op],
            kernel.folder,
            each.include,
            tuple(
                (n, v if isinstance(v, str) else str(v.number(values))) for n, v in defines.items()
            ),
            each.flags,
            tuple((name, f.type, _number(f, values)) for name, f in each.constants.items()),
            tuple(slot.parameter for slot in each.slots),
            group if each.group else None,
        )

    def launch(self, each: Pass) -> Launch:
        """The buffers of this pass's fields follow those of the arrays."""
        values, group = self._values, self._group(each)
        grid, threads = _axes(each.grid, values, _MOST_GROUPS), None
        if each.threads:
            threads = _axes(each.threads, values, _MOST_GROUPS)
            x, y, z = (-(-total // step) for total, step in zip(threads, group, strict=True))
            grid = (x, y, z)
        elif not each.grid:
            grid = (self._rows or -(-int(values["results"]) // math.prod(group)), 1, 1)
        shared = each.shared.whole(values, 0, _MOST_SHARED) if each.shared else 0
        given = list(map(self._value, each.slots))
        return Launch(self._buffers, given, grid, group, shared, threads)

    def take(self, buffers: Sequence[bytes]) -> None:
        """The buffers as a pass has left them."""
        count = len(self._before)
        before = [*self._before, *self._buffers[count:]]
        self._stray = self._stray or self._strayed(before, buffers)
        self._buffers = list(buffers[:count])

    def _add_buffer(self, arrays: tuple[str, ...]) -> Pointer:
        # The output's own differs, so that a copy of an input's guard shows.
        kernel, guard = self._kernel, bytes([_GUARD - (arrays == (OUTPUT,))])
        base = _GUARD_BYTES if kernel.has_pointers else 0
        content = guard * base
        for name in arrays:
            if name in self._places:
                continue
            aliases = {OUTPUT, kernel.in_place or OUTPUT}
            aliases = aliases if name in aliases else {name}
            itemsize = self._dtypes[name].itemsize if name in self._dtypes else 4
            offset = 0
            if any(f"{alias}_offset" in kernel.names for alias in aliases):
                # Each array's is its own, so that one taken for another shows.
                used = -(-(len(content) - base) // itemsize)
                offset = round_up(used + _GAP_ELEMENTS, kernel.multiple)
                offset += len(self._places) * kernel.multiple
            content = content.ljust(start := base + offset * itemsize, guard)
            content += self._contents.get(name, self._scratch)
            for alias in aliases:
                self._values[f"{alias}_offset"] = offset
                self._places[alias] = _Place(len(self._buffers), start, len(content))
        # A shader that is told no size takes it from its buffer.
        is_told = kernel.has_pointers or any(
            not field.rule.names.isdisjoint({"size", "results", "length", "w"})
            for each in kernel.passes
            for field in (*each.constants.values(), *(f for s in each.slots for f in s.fields))
        )
        is_padded = is_told or kernel.language == "opencl"
        self._buffers.append(
            content.ljust(round_up(len(content), 4) + _GUARD_BYTES * is_padded, guard)
        )
        return Pointer(len(self._buffers) - 1, base)

    def _value(self, slot: KernelSlot) -> bytes | Pointer | int:
        role = slot.parameter.role
        if slot.arrays == (NOTHING,) and self._kernel.language in _WITH_NULL:
            return bytes(_POINTER_BYTES)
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

    def seen(self) -> Readback:
        index, start, stop = self._places[OUTPUT]
        output = np.frombuffer(self._buffers[index][start:stop], self._dtypes[OUTPUT])
        poison = int.from_bytes(bytes([_POISON]) * output.itemsize)
        return Readback(formats.widened(output), formats.bits_of(output) == poison, self._stray)

    def _strayed(self, earlier: Sequence[bytes], buffers: Sequence[bytes]) -> str:
        output = self._places[OUTPUT]
        writable = [
            place
            for name, place in self._places.items()
            if name == OUTPUT or name.startswith(SCRATCH)
        ]
        for index, (before, after) in enumerate(zip(earlier, buffers, strict=True)):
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
