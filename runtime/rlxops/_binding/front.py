"""Tells the compiled front what `bind` has decided, so that it can repeat the call by itself.

A plan is a list of 64-bit words:

    header   the counts of scalars, temporaries and passes, and whether the results are a tuple
    operand  its dtype
    scalar   its dtype, the operand that it is or -1 if the host computes it, and two limits
    slot     of each result and temporary: its dtype, DLPack code, size, shape and order of axes
    pass     the address of its program, its shape, and for each array a slot and perhaps a shape

A shape is the count of its axes and a symbol for each length, or the length's complement.
"""

import enum
import importlib
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops import env
from rlxops._binding import outs
from rlxops._binding.bind import Binding
from rlxops._binding.dispatch import means_cpu
from rlxops._binding.scalars import Reconsider
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import BFLOAT16_NAME, DType, name_of
from rlxops.base.once import once
from rlxops.core import devices, native
from rlxops.core.bound import Slot, View
from rlxops.core.operands import Array, Shape
from rlxops.core.policy import CPU

# It takes the lengths behind the symbols if a plan is wanted, and then the arguments of `call`.
Miss = Callable[..., tuple[Any, object]]
# `call(work, options, out, device, *operands)`.
Call = Callable[..., Any]

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, BFLOAT16_NAME: 4, "b": 6}
_LASTING = (type(None), int, str, enum.Enum, np.dtype, type, DeviceRef)

try:
    compiled: Any = importlib.import_module("rlxops._front")
except ModuleNotFoundError:
    # An install from source lacks it where Python's headers are missing.
    compiled = None
if compiled and (_watched := env.raw_view(devices.VARIABLES)):
    compiled.watch(*_watched)


def caller(miss: Miss, tensor_types: tuple[type, ...] = ()) -> Call:
    """With `tensor_types`, the operands and the results are such tensors."""
    table = getattr(tensor_types[0], "__dlpack_c_exchange_api__", None) if tensor_types else None
    made: Call | None = None
    if compiled and (table or not tensor_types):
        made = compiled.caller(miss, *((tensor_types, table) if table else ()))
    return made or (lambda *arguments: miss(None, *arguments)[0])


@once
def _connect() -> None:
    library = native.library()
    functions = (library.c.rlx_run, library.c.rlx_allocate, library.c.rlx_release)
    addresses = (int(library.ffi.cast("uintptr_t", each)) for each in functions)
    compiled.connect(*addresses, native.POOLED_FROM_BYTES, library.check)


def _lasts(option: object) -> bool:
    """Whether it cannot change while it keeps its address."""
    return (
        all(map(_lasts, option))
        if isinstance(option, tuple | list)
        else isinstance(option, _LASTING)
    )


def plan_for(
    binding: Binding,
    lengths: Sequence[int],
    arguments: tuple[Any, Any, Any],
    inputs: Sequence[Any],
    results: Sequence[Any],
    gives_tuple: bool,
) -> object:
    """None for a call that must be looked at each time. `arguments` are options, out and device."""
    (options, out, device), bound = arguments, binding.dispatch.bound
    if not (binding.is_general and _lasts(options) and means_cpu(device)):
        return None
    executable: Any = binding.dispatch.executable(CPU)
    programs: Sequence[int] | None = getattr(executable, "addresses", None)
    views = (view for each in bound.passes for view in (*each.inputs, *each.outputs))
    if (
        programs is None
        or len(bound.slots) > compiled.MOST_SLOTS
        or len(binding.scalars.wanted) > compiled.MOST_OPERANDS
        or bound.result_count > compiled.MOST_RESULTS
        or any(len(view.shape) > compiled.MOST_AXES for view in views)
    ):
        return None
    if out is not None:
        given = outs.checked(bound, out)
        if any(a is not b for a, b in zip(given, outs.writable(bound, inputs, given), strict=True)):
            return None
    _connect()
    words = _Words(binding, lengths)
    words.header(gives_tuple)
    for slot, result in zip(bound.results, results, strict=True):
        words.slot(slot, _order_of(result))
    for slot in bound.temporaries:
        words.slot(slot, range(len(slot.shape)))
    for each, address in zip(bound.passes, programs, strict=True):
        words.add(address, *words.shape(each.shape))
        for view in (*each.inputs, *each.outputs):
            words.view(view)
    is_exact = any(each.reduction and each.reduction.windows for each in bound.passes)
    dtypes = tuple(slot.dtype for slot in bound.results)
    computes = None if binding.scalars.are_plain else _computing(binding)
    return words.packed(), is_exact, computes, dtypes, executable


def _order_of(array: Array) -> list[int]:
    """Its axes from the outermost. One of one element has the stride of the axis around it."""
    return sorted(range(array.ndim), key=lambda i: (-array.strides[i], array.shape[i] == 1))


def _computing(binding: Binding) -> Callable[[Sequence[Any]], bytes | None]:
    def computes(operands: Sequence[Any]) -> bytes | None:
        try:
            return b"".join(
                [each.tobytes().ljust(8, b"\0") for each in binding.scalars.of(operands)]
            )
        except Reconsider:
            return None

    return computes


class _Words:
    def __init__(self, binding: Binding, lengths: Sequence[int]) -> None:
        self._bound, self._scalars, self._lengths = binding.dispatch.bound, binding.scalars, lengths
        self._codes, self._words = native.library().codes, list[float]()

    def add(self, *words: float) -> None:
        self._words += words

    def packed(self) -> bytes:
        kinds = "".join("d" if isinstance(word, float) else "q" for word in self._words)
        return struct.pack(f"={kinds}", *self._words)

    def _code(self, dtype: DType) -> int:
        return self._codes[name_of(dtype)]

    def header(self, gives_tuple: bool) -> None:
        bound, wanted = self._bound, self._scalars.wanted
        self.add(len(wanted), len(bound.temporaries), len(bound.passes), gives_tuple)
        operands = bound.slots[: bound.input_count - len(wanted)]
        self.add(*(self._code(slot.dtype) for slot in operands))
        for scalar in wanted:
            if self._scalars.are_plain:
                place, low, high = self._scalars.handed_over(scalar)
                self.add(
                    self._codes["float64" if isinstance(low, float) else "int64"], place, low, high
                )
            else:
                self.add(self._code(scalar.held), -1, 0, 0)

    def shape(self, shape: Shape) -> list[int]:
        symbols = (self._lengths.index(n) if n in self._lengths else ~n for n in shape)
        return [len(shape), *symbols]

    def slot(self, slot: Slot, order: Sequence[int]) -> None:
        code = _DLPACK_CODES.get(name_of(slot.dtype)) or _DLPACK_CODES[slot.dtype.kind]
        self.add(self._code(slot.dtype), code, slot.dtype.itemsize, *self.shape(slot.shape))
        self.add(*reversed(order))

    def view(self, view: View) -> None:
        is_reshaped = view.shape != self._bound.slots[view.slot].shape
        self.add(view.slot, is_reshaped, *(self.shape(view.shape) if is_reshaped else ()))
