"""Lends a DeviceArray to another library, through DLPack."""

from rlxops._interop import dlpack
from rlxops.base.arguments import whole_number
from rlxops.core.device_array import DeviceArray
from rlxops.errors import ArgumentError, ExportError
from rlxops_generated.devices import Device

_DEVICE_TYPES = {Device.CPU: dlpack.CPU, Device.CUDA: dlpack.CUDA, Device.ROCM: dlpack.ROCM}
_HOST = (dlpack.CPU, 0)
# The consumer orders the streams itself.
_NO_ORDER = -1
_PER_THREAD_STREAM = 2
_STREAM_NAMES = {
    Device.CUDA: "1 for the legacy default stream, 2 for the per-thread one",
    Device.ROCM: "0 for the default stream",
}


def device_of(array: DeviceArray) -> tuple[int, int]:
    if array.device.kind not in _DEVICE_TYPES:
        raise ExportError(
            f"an array on {array.device} has no DLPack export; only the CPU, CUDA and ROCm do. "
            "Call .numpy() for a copy on the host"
        )
    return _DEVICE_TYPES[array.device.kind], array.device.index


def export(
    array: DeviceArray,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    here = device_of(array)
    if dl_device is not None and not (isinstance(dl_device, tuple | list) and len(dl_device) == 2):
        raise ArgumentError(f"dl_device is a device's type and index, not {dl_device!r}")
    target = here if dl_device is None else tuple(whole_number(n, "dl_device") for n in dl_device)
    if target not in (here, _HOST):
        raise ExportError(f"an array on {array.device} cannot go to the DLPack device {target}")
    if target == _HOST:
        if stream not in (None, _NO_ORDER):
            raise ArgumentError(f"the CPU has no streams, so stream must be None, not {stream!r}")
        if here != _HOST and copy is False:
            raise ExportError(f"an array on {array.device} reaches the CPU only by a copy")
        is_copy = here != _HOST or bool(copy)
        host = array.numpy() if is_copy else array.storage
        return dlpack.capsule(host, _HOST, max_version, is_copy)

    waiting = _waiting(stream, array.device.kind)
    storage = array.storage.copy() if copy else array.storage
    memory = dlpack.Memory(storage.lend(waiting), array.shape, array.dtype, None, storage)
    return dlpack.capsule(memory.view(), here, max_version, bool(copy))


def _waiting(stream: int | None, kind: Device) -> int | None:
    """The stream that must wait for ours, if any must."""
    lowest = _PER_THREAD_STREAM if kind is Device.CUDA else _PER_THREAD_STREAM + 1
    if stream is None or (
        type(stream) is int and stream in (dlpack.DEFAULT_STREAMS[kind], _NO_ORDER)
    ):
        return None
    if type(stream) is not int or stream < lowest:
        raise ArgumentError(
            f"on {kind}, stream must be None or {_STREAM_NAMES[kind]}, a stream's address, "
            f"or -1 for no ordering; not {stream!r}"
        )
    return stream
