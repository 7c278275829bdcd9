"""Moves arrays to a device, and waits for one."""

from typing import TYPE_CHECKING

from rlxops._api.user_code import fuse
from rlxops._binding.dispatch import check_dtype
from rlxops.base.device_names import DeviceLike, DeviceRef
from rlxops.core import sessions
from rlxops.core.device_array import DeviceArray
from rlxops.core.devices import settings
from rlxops.core.operands import Operand, as_array, native_dtype

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def to_device(x: "ArrayLike", device: DeviceLike = None) -> DeviceArray:
    """A copy of `x` on the device. A DeviceArray that is there already is returned as it is."""
    from rlxops._interop import tensors
    from rlxops._interop.dlpack_import import Borrower

    if tensors.is_being_compiled():
        return tensors.uncompiled(to_device)(x, device)
    borrower = Borrower()
    array = as_array(borrower.borrow(x, "x"), "x")
    try:
        return settings().policy.place(device, lambda target: _copy_to(target, array, array is x))
    finally:
        borrower.end()


def _copy_to(target: DeviceRef, array: Operand, is_ours: bool) -> DeviceArray:
    if isinstance(array, DeviceArray):
        if not is_ours and array.storage.strides:
            array, is_ours = fuse("x")(array), True
        if array.device == target and is_ours:
            return array
        if array.device == target:
            return DeviceArray(array.shape, array.dtype, target, array.storage.copy())
        array = array.numpy()
    check_dtype(target, native_dtype(array), "the dtype of x", "Convert it first.")
    return sessions.session_for(target).upload(array)


def synchronize(device: DeviceLike = None) -> None:
    """Waits until the device, or by default every device in use, has finished its work."""
    sessions.synchronize(None if device is None else settings().policy.resolve(device))
