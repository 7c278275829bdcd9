"""What a PyTorch tensor means beyond its memory. A caller that has one has imported PyTorch."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rlxops._interop import dlpack
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import BFLOAT16_NAME, DType, name_of
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, dtype_named
from rlxops.errors import ArgumentError, DTypeError
from rlxops_generated.devices import Device

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_being_compiled() -> bool:
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def uncompiled(function: _Function) -> _Function:
    """torch.compile breaks its graph at the result, and does not follow it into NumPy."""
    disabled: _Function = sys.modules["torch"].compiler.disable(function)
    return disabled


def _is_traced(tensor: Any) -> bool:
    """A trace would hold the result as a constant, and a transform's tensor has no memory."""
    core = sys.modules["torch"]._C
    return bool(
        core._is_tracing()
        or core._get_dispatch_mode(core._TorchDispatchModeKey.PROXY)
        or core._dispatch_tls_is_dispatch_key_included(core.DispatchKey.PreDispatch)
        or core._functorch.is_functorch_wrapped_tensor(tensor)
    )


def _check(tensor: Any, name: str) -> None:
    torch = sys.modules["torch"]
    if (tensor.requires_grad and torch.is_grad_enabled()) or (
        torch._C._is_fwd_grad_enabled()
        and torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    ):
        raise ArgumentError(
            f"{name} is a tensor that needs a gradient, which this call would lose; "
            f"use rlxops.torch, or pass {name}.detach()"
        )
    if _is_traced(tensor):
        raise ArgumentError(
            f"{name} is a tensor that PyTorch is tracing or transforming, and it cannot see this "
            "call; use rlxops.torch"
        )
    if tensor.is_nested or tensor.layout != torch.strided:
        layout = "nested" if tensor.is_nested else str(tensor.layout).removeprefix("torch.")
        raise DTypeError(f"{name} is a {layout} tensor; rlxops takes dense ones")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise DTypeError(f"{name} is a tensor on {tensor.device}, not on the CPU, CUDA or ROCm")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise DTypeError(
            f"{name} is a {type(tensor).__name__}, whose values are not simply its memory; "
            "convert it to a plain tensor"
        )
    dtype_of(tensor, name)


def dtype_of(tensor: Any, name: str) -> DType:
    return dtype_named(str(tensor.dtype).removeprefix("torch."), name)


def plain(tensor: Any, name: str, is_out: bool) -> Any:
    """A tensor whose memory has the values, and that PyTorch agrees to export."""
    torch = sys.modules["torch"]
    _check(tensor, name)
    if is_out and tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise ArgumentError("out is an inference tensor, which is read-only outside inference mode")
    if tensor.requires_grad:
        tensor = tensor.detach()
    if not tensor.is_neg():
        return tensor
    if is_out:
        raise ArgumentError("out is a negated view, whose memory has the opposite signs")
    return tensor.resolve_neg()


def host_view(tensor: Any, name: str, is_out: bool) -> Array:
    held = plain(tensor, name, is_out)
    # NumPy is quicker, but would take a null address as a request for new memory.
    if is_out or held.dtype is sys.modules["torch"].bfloat16 or not held.data_ptr():
        # Older versions export the form that cannot say that it is writable.
        return dlpack.read(held, name)._replace(is_writable=True).view()
    return np.from_dlpack(held)


def gpu_of(tensor: Any) -> DeviceRef:
    """PyTorch's build for ROCm calls its devices CUDA too."""
    kind = Device.ROCM if sys.modules["torch"].version.hip else Device.CUDA
    return DeviceRef(kind, tensor.get_device())


def gpu_memory(tensor: Any, name: str, is_out: bool) -> dlpack.Memory:
    held, dtype = plain(tensor, name, is_out), dtype_of(tensor, name)
    strides = [stride * dtype.itemsize for stride in held.stride()]
    return dlpack.Memory(held.data_ptr(), tuple(held.shape), dtype, tuple(strides), held)


def current_stream(tensor: Any) -> int:
    # As `torch.compile` asks. `torch.cuda.current_stream` takes longer than a launch.
    stream: int = sys.modules["torch"]._C._cuda_getCurrentRawStream(tensor.get_device())
    return stream


def mark_written(tensor: Any) -> None:
    """So that autograd refuses a backward pass that had saved the earlier values."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def wrap(result: Any) -> Any:
    torch = sys.modules["torch"]
    if isinstance(result, DeviceArray):
        return torch.from_dlpack(result)
    if name_of(result.dtype) == BFLOAT16_NAME:
        return torch.from_numpy(result.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(result)
