"""Reads and makes DLPack capsules.

NumPy knows neither bfloat16 nor device memory, so capsules are read here. It does make them, which
keeps Python code out of a deleter that a consumer may call from any thread, at any time.
"""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops.base.dtypes import BFLOAT16_NAME, DType, name_of
from rlxops.core.operands import Array, Shape, dtype_named
from rlxops_generated.devices import Device

CPU, CUDA, ROCM = 1, 2, 10
# With pinned host memory, and with managed memory.
ON_HOST = (CPU, 3, 11)
ON_GPUS = {CUDA: Device.CUDA, 13: Device.CUDA, ROCM: Device.ROCM}
# What DLPack calls the default stream, on which we work. CUDA has no stream 0, and ROCm no 1 or 2.
DEFAULT_STREAMS = {Device.CUDA: 1, Device.ROCM: 0}
_DEVICE_NAMES = {
    4: "OpenCL",
    7: "Vulkan",
    8: "Metal",
    9: "VPI",
    12: "an extension device",
    14: "oneAPI",
    15: "WebGPU",
    16: "Hexagon",
    17: "MAIA",
    18: "Trainium",
}

_VERSION = (1, 0)
_READ_ONLY, _IS_COPIED = 1, 2
_TYPE_NAMES = ("int", "uint", "float", "handle", "bfloat", "complex", "bool")


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class _Tensor(ctypes.Structure):
    _fields_ = _fields(
        data=ctypes.c_size_t,
        device_type=ctypes.c_int32,
        device_id=ctypes.c_int32,
        ndim=ctypes.c_int32,
        code=ctypes.c_uint8,
        bits=ctypes.c_uint8,
        lanes=ctypes.c_uint16,
        shape=ctypes.POINTER(ctypes.c_int64),
        strides=ctypes.POINTER(ctypes.c_int64),
        byte_offset=ctypes.c_uint64,
    )


class _Versioned(ctypes.Structure):
    _fields_ = _fields(
        major=ctypes.c_uint32,
        minor=ctypes.c_uint32,
        context=ctypes.c_void_p,
        deleter=ctypes.c_void_p,
        flags=ctypes.c_uint64,
        tensor=_Tensor,
    )


# Prototypes of our own, since the ones on `pythonapi` are shared with every other library.
_is_named, _pointer = (
    ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))
    for name, result in (
        ("PyCapsule_IsValid", ctypes.c_int),
        ("PyCapsule_GetPointer", ctypes.c_void_p),
    )
)


class Memory(NamedTuple):
    """Elements on any device, which are there as long as `owner` is."""

    address: int
    shape: Shape
    dtype: DType
    # In bytes. None is C order.
    strides: Sequence[int] | None
    owner: object
    is_writable: bool = True

    def view(self) -> Array:
        """The elements of a view of device memory must never be touched."""
        if not math.prod(self.shape):
            return np.empty(self.shape, self.dtype)
        return np.asarray(_Interface(self)).view(self.dtype)


class _Interface:
    def __init__(self, memory: Memory) -> None:
        self.owner = memory.owner
        self.__array_interface__ = {
            "version": 3,
            "data": (memory.address, not memory.is_writable),
            "shape": memory.shape,
            "strides": memory.strides,
            "typestr": f"u{memory.dtype.itemsize}",
        }


def device_name(device_type: int) -> str:
    return _DEVICE_NAMES.get(device_type, f"DLPack device type {device_type}")


def _opened(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_pointer(capsule, b"dltensor")), None
    if not _is_named(capsule, b"dltensor_versioned"):
        raise BufferError(f"__dlpack__ gave {capsule!r}, which is not an unused DLPack capsule")
    managed = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if managed.major != _VERSION[0]:
        raise BufferError(f"__dlpack__ gave version {managed.major} of DLPack, not {_VERSION[0]}")
    return managed.tensor, managed


def _dtype(tensor: _Tensor, name: str) -> DType:
    kind = _TYPE_NAMES[tensor.code] if tensor.code < len(_TYPE_NAMES) else "float"
    text = "bool" if (kind, tensor.bits) == ("bool", 8) else f"{kind}{tensor.bits}"
    if tensor.lanes != 1:
        text += f"x{tensor.lanes}"
    return dtype_named(text, name)


def read(producer: Any, name: str, stream: int | None = None) -> Memory:
    """The capsule is kept as it came, so its own destructor calls the producer's deleter."""
    keywords = {} if stream is None else {"stream": stream}
    try:
        capsule = producer.__dlpack__(**keywords, max_version=_VERSION)
    except TypeError:
        capsule = producer.__dlpack__(**keywords)
    tensor, managed = _opened(capsule)
    dtype, shape = _dtype(tensor, name), tuple(tensor.shape[: tensor.ndim])
    if tensor.device_type not in (ON_HOST if stream is None else ON_GPUS):
        raise BufferError("its capsule is not on the device that __dlpack_device__ names")
    if not tensor.data and math.prod(shape):
        raise BufferError("it has no memory")
    strides = None
    if tensor.strides:
        strides = tuple(stride * dtype.itemsize for stride in tensor.strides[: tensor.ndim])
    # The older form cannot say that an array is immutable, and a write to a copy would be lost.
    is_writable = managed is not None and not managed.flags & (_READ_ONLY | _IS_COPIED)
    return Memory(tensor.data + tensor.byte_offset, shape, dtype, strides, capsule, is_writable)


def capsule(
    view: Array, device: tuple[int, int], max_version: tuple[int, int] | None, is_copy: bool
) -> object:
    is_bfloat = name_of(view.dtype) == BFLOAT16_NAME
    known: Any = view.view(np.uint16) if is_bfloat else view
    try:
        made = known.__dlpack__(max_version=max_version)
    except TypeError:  # NumPy 2.0 makes only the older form.
        made = known.__dlpack__()
    tensor, managed = _opened(made)
    tensor.device_type, tensor.device_id = device
    if is_bfloat:
        tensor.code = _TYPE_NAMES.index("bfloat")
    if is_copy and managed is not None:
        managed.flags |= _IS_COPIED
    return made
