"""A driver as a session: what the runtime sees of each kernel back end."""

from rlxops.backend import Driver
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import DType
from rlxops.base.fork_hooks import in_forked_child
from rlxops.core import forks, sessions
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.executable import Executable
from rlxops_backends.kernels.sharing import BorrowedStorage
from rlxops_backends.kernels.storage import uploaded


class Session:
    def __init__(self, device: DeviceRef, driver: Driver) -> None:
        self.gpu = Gpu(device, driver)

    def prepare(self, bound: Bound) -> Executable:
        return Executable(self.gpu, bound)

    def upload(self, array: Array) -> DeviceArray:
        storage = self.gpu.locked(uploaded, self.gpu, array)
        return DeviceArray(array.shape, storage.dtype, self.gpu.device, storage)

    def borrow(
        self, address: int, shape: Shape, strides: Shape, dtype: DType, owner: object
    ) -> DeviceArray:
        """Another library's array. Its strides are in elements, and none is negative."""
        storage = BorrowedStorage(self.gpu, address, shape, strides, dtype, owner)
        return DeviceArray(shape, dtype, self.gpu.device, storage)

    def synchronize(self) -> None:
        if not self.gpu.is_inherited:
            self.gpu.locked(self.gpu.synchronize)


in_forked_child(lambda: forks.never_finalize(sessions.sessions))
