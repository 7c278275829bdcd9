"""Runs a call on PyTorch's GPU tensors as its own ops run: on its current stream, in its memory.

So a call waits for nothing, shows in PyTorch's memory figures, and can be captured in a graph.
"""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

from rlxops._binding import outs as outputs
from rlxops._binding.bind import bind
from rlxops._binding.request import Request
from rlxops._binding.scalars import Reconsider
from rlxops._interop import dlpack, dlpack_import, tensors
from rlxops._interop.tensor_layouts import axis_orders
from rlxops.base.device_names import DeviceLike, parse_request
from rlxops.base.dtypes import name_of
from rlxops.base.promotion import NUMBERS
from rlxops.core.bound import Slot
from rlxops.core.devices import settings
from rlxops.core.operands import Shape
from rlxops.errors import ArgumentError, DTypeError, MixedDevicesError

_REMEMBERED = 1024
# A kernel's loads depend on where a tensor starts among this many bytes. A new one starts on them.
_VECTOR_BYTES = 16

_calls: dict[object, "_Call"] = {}


def are_among(values: Sequence[Any]) -> bool:
    """Of tensors and Python numbers."""
    for value in values:  # noqa: SIM110
        if type(value) not in NUMBERS and value.is_cuda:
            return True
    return False


def are_all(values: Sequence[Any]) -> bool:
    """Whether the arrays among these are all tensors, and one is on a GPU."""
    tensor, has_gpu = getattr(sys.modules["torch"], "Tensor", ()), False
    for value in values:
        if isinstance(value, tensor):
            has_gpu = has_gpu or value.is_cuda
        elif value is not None and type(value) not in NUMBERS:
            return False
    return has_gpu


def run_checked(
    request: Request, operands: Sequence[Any], out: Any, device: DeviceLike
) -> list[Any]:
    """For a call that autograd and the dispatcher have not seen."""
    if tensors.is_being_compiled():
        return tensors.uncompiled(run_checked)(request, operands, out, device)
    values = [
        value if type(value) in NUMBERS else tensors.plain(value, name, False)
        for name, value in zip(request.program.names, operands, strict=True)
    ]
    if out is None:
        return run(request, values, device)
    given = list(out) if isinstance(out, tuple | list) else [out]
    outs = [each if each is None else tensors.plain(each, "out", True) for each in given]
    results = run(request, values, device, outs, isinstance(out, tuple | list))
    for target, result, mine in zip(outs, results, given, strict=True):
        if target is not None:
            if result is not target:
                target.copy_(result)
            tensors.mark_written(mine)
    return [result if each is None else each for result, each in zip(results, given, strict=True)]


def run(
    request: Request,
    values: Sequence[Any],
    device: DeviceLike = None,
    outs: Sequence[Any] = (),
    is_tuple: bool = False,
) -> list[Any]:
    """Each result is its entry of `outs`, if that can be written as it is, or else a new tensor."""
    key: list[object] = [request, device and parse_request(device), settings()]
    operands = []
    for value in values:
        if type(value) in NUMBERS:
            key.append(type(value))
            operands.append(value)
        else:
            index, address = value.get_device(), value.data_ptr()
            if not address and value.numel():
                raise DTypeError("a tensor of this call has no memory")
            key += (value.dtype, value.shape, value.stride(), index, address % _VECTOR_BYTES)
            operands.append(address if index >= 0 else tensors.host_view(value.detach(), "", False))
    meetings = _meetings(values, outs) if outs else ()
    if outs:
        key += (is_tuple, meetings, *map(_form, outs))
    try:
        call = _calls[tuple(key)]
        scalars = call.scalars.of(values)
    except (KeyError, Reconsider):
        call = _Call(request, values, device, outs, is_tuple, meetings)
        scalars = call.scalars.of(values)
        if len(_calls) >= _REMEMBERED:
            _calls.clear()
        if call.is_general:
            _calls[tuple(key)] = call
    return call.run([*operands, *scalars], outs)


def _form(out: Any) -> object:
    if out is None:
        return None
    return out.dtype, out.shape, out.stride(), out.get_device(), out.data_ptr() % _VECTOR_BYTES


def _span(tensor: Any) -> range:
    last = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    size = (last + 1) * tensor.element_size() if tensor.numel() else 0
    return range(tensor.data_ptr(), tensor.data_ptr() + size)


def _overlap(a: Any, b: Any) -> bool:
    first, second = _span(a), _span(b)
    return max(first.start, second.start) < min(first.stop, second.stop)


def _is_dense(tensor: Any) -> bool:
    axes = sorted((step, n) for n, step in zip(tensor.shape, tensor.stride(), strict=True) if n > 1)
    sizes = itertools.accumulate((n for _, n in axes), int.__mul__, initial=1)
    return all(step == size for (step, _), size in zip(axes, sizes, strict=False))


def _meetings(values: Sequence[Any], outs: Sequence[Any]) -> tuple[str, ...]:
    """Each out is `apart` from the inputs, the `same` as some, or `mixed` with one."""
    present = [out for out in outs if out is not None]
    for a, b in itertools.combinations(present, 2):
        if a is b or (_overlap(a, b) and _is_dense(a) and _is_dense(b)):
            raise ArgumentError("two arrays of out overlap")

    def of(out: Any) -> str:
        met = [v for v in values if out is not None and type(v) not in NUMBERS and _overlap(v, out)]
        is_same = all(v.data_ptr() == out.data_ptr() and _form(v) == _form(out) for v in met)
        return "apart" if not met else "same" if is_same else "mixed"

    return tuple(map(of, outs))


def _strides(shape: Shape, order: Sequence[int] | None) -> Shape:
    strides, size = [0] * len(shape), 1
    for axis in reversed(order or range(len(shape))):
        strides[axis], size = size, size * max(1, shape[axis])
    return tuple(strides)


class _Call:
    """What `bind` and the back end have decided for tensors that lie as these do."""

    def __init__(
        self,
        request: Request,
        values: Sequence[Any],
        device: DeviceLike,
        outs: Sequence[Any],
        is_tuple: bool,
        meetings: Sequence[str],
    ) -> None:
        self._torch = torch = sys.modules["torch"]
        given = list(map(_borrowed, values, request.program.names))
        binding, inputs = bind(request, given)
        bound, self.scalars = binding.dispatch.bound, binding.scalars
        self.is_general = binding.is_general
        targets = [_borrowed(out, "out") for out in outs] or [None] * bound.result_count
        if outs:
            _check_outs(outs)
            outputs.matched(bound, tuple(targets) if is_tuple else targets[0])
        executable: Any = binding.dispatch.executable_for([*inputs, *targets], device)
        home = next(v for v in (*values, *outs) if tensors.is_tensor(v) and v.is_cuda)
        self._device, self._index, self._gpu = home.device, home.get_device(), tensors.gpu_of(home)
        self._current_stream = torch._C._cuda_getCurrentRawStream
        orders = axis_orders(request, values, [slot.shape for slot in bound.results])
        self._new = [
            (slot.shape, _strides(slot.shape, order), getattr(torch, name_of(slot.dtype)))
            for slot, order in zip(bound.results, orders, strict=True)
        ]
        for allowed in (("apart", "same"), ("apart",)):
            self._is_written = [
                out is not None and meeting in allowed and _is_dense(out)
                for out, meeting in zip(outs, meetings, strict=True)
            ] or [False] * bound.result_count
            results = map(self._result, itertools.count(), bound.results, targets)
            self._hosted = executable.hosted([*inputs, *results])
            if "same" not in meetings or self._hosted.may_replace_inputs:
                break

    def _result(self, place: int, slot: Slot, target: Any) -> Any:
        if self._is_written[place]:
            return target
        strides = tuple(step * slot.dtype.itemsize for step in self._new[place][1])
        memory = dlpack.Memory(_VECTOR_BYTES, slot.shape, slot.dtype, strides, None)
        return dlpack_import.on_gpu(memory, "a result", self._gpu)

    def run(self, operands: list[Any], outs: Sequence[Any]) -> list[Any]:
        torch, device, hosted, results = self._torch, self._device, self._hosted, []
        for place, (shape, strides, dtype) in enumerate(self._new):
            if self._is_written[place]:
                result = outs[place]
            else:
                result = torch.empty_strided(shape, strides, dtype=dtype, device=device)
            results.append(result)
            operands.append(result.data_ptr())
        address = 0
        if hosted.scratch_bytes:
            # Once freed, it serves only later work on the same stream.
            scratch = torch.empty(hosted.scratch_bytes, dtype=torch.uint8, device=device)
            address = scratch.data_ptr()
        hosted.run(operands, address, self._current_stream(self._index))
        return results


def _borrowed(value: Any, name: str) -> Any:
    if not tensors.is_tensor(value):
        return value
    if not value.is_cuda:
        return tensors.host_view(value.detach(), name, False)
    memory = tensors.gpu_memory(value.detach(), name, False)
    return dlpack_import.on_gpu(memory, name, tensors.gpu_of(value))


def _check_outs(outs: Sequence[Any]) -> None:
    for out in (out for out in outs if out is not None):
        if not out.is_cuda:
            raise MixedDevicesError("this call has tensors on a GPU, and its out is on the host")
        if any(n > 1 and not step for n, step in zip(out.shape, out.stride(), strict=True)):
            raise ArgumentError("out overlaps itself: several of its elements share memory")
