"""Uses one of the drivers that need hardware, over a mock whose kernels run as C++.

Run as `use_driver.py DEVICE MOCK_LIBRARY`.
"""

import concurrent.futures
import contextlib
import ctypes
import importlib
import sys
from types import SimpleNamespace

import images
import numpy as np

import rlxops as rx
from rlxops_backends.kernels import device as kernel_device
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import cpp

label, library = sys.argv[1], ctypes.CDLL(sys.argv[2])
package = f"rlxops_backends.{DEVICES[label].backend}"


class Commands:
    """A Metal command buffer and its encoders. Nothing runs until the host waits."""

    queued = []  # noqa: RUF012

    def __init__(self):
        self.steps, self.bound, self.state = [], {}, "encoding"
        self.blitCommandEncoder = self.computeCommandEncoder = lambda: self
        self.setComputePipelineState_ = lambda kernel: self.bound.update(kernel=kernel)
        self.setBytes_length_atIndex_ = lambda data, size, i: self.bound.update({i: data[:size]})
        self.setBuffer_offset_atIndex_ = lambda b, start, i: self.bound.update({i: b.data[start:]})
        self.status = lambda: self.state

    def copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_(self, a, start, b, to, size):
        self.steps.append(lambda: np.copyto(b.data[to : to + size], a.data[start : start + size]))

    def dispatchThreadgroups_threadsPerThreadgroup_(self, groups, threads):
        kernel = self.bound["kernel"]
        buffers = [self.bound[1 + i].ctypes.data for i in range(len(kernel.written + kernel.read))]
        given = (kernel.opcode, (ctypes.c_void_p * 4)(*buffers), self.bound[0], groups[0])
        self.steps.append(lambda: cpp.launcher(label, kernel, threads[0])(*given))

    def endEncoding(self):
        self.state = "ended"

    def commit(self):
        assert self.state == "ended"
        self.queued.append(self)

    def waitUntilCompleted(self):
        while self.state != "completed":
            oldest = self.queued.pop(0)
            for step in oldest.steps:
                step()
            oldest.state = "completed"


def metal_buffer(size, mode):
    data = np.zeros(size, np.uint8)
    contents = (
        SimpleNamespace(as_buffer=lambda count: data[:count].data) if mode == "shared" else None
    )
    return SimpleNamespace(data=data, contents=lambda: contents) if size < 1 << 24 else None


def metal_library(kernel, options, _):
    assert options.fast == [False]
    return SimpleNamespace(newFunctionWithName_={"compute": kernel}.get), None


def metal_options():
    fast = []
    return SimpleNamespace(fast=fast, setFastMathEnabled_=fast.append)


def metal_device(index):
    return SimpleNamespace(
        name=lambda: f"Mock {index}",
        isLowPower=lambda: index == 1,
        maxBufferLength=lambda: 1 << 30,
        recommendedMaxWorkingSetSize=lambda: 1 << 31,
        newCommandQueue=lambda: SimpleNamespace(commandBuffer=Commands),
        newBufferWithLength_options_=metal_buffer,
        newLibraryWithSource_options_error_=metal_library,
        newComputePipelineStateWithFunction_error_=lambda function, _: (function, None),
    )


if label == "metal":
    sys.modules["objc"] = SimpleNamespace(autorelease_pool=contextlib.nullcontext)
    sys.modules["Metal"] = SimpleNamespace(
        MTLCopyAllDevices=lambda: [metal_device(1), metal_device(0)],
        MTLCompileOptions=SimpleNamespace(new=metal_options),
        MTLResourceStorageModePrivate="private",
        MTLResourceStorageModeShared="shared",
        MTLCommandBufferStatusCompleted="completed",
        MTLCommandBufferStatusError="error",
    )
    importlib.import_module(f"{package}.driver").source = lambda kernel: kernel
else:
    images.install(label)

device, kernel_device._MOST_PROGRAMS = f"{label}:1", 1
assert rx.describe_device(device).name == "Mock 1"
host = np.arange(-1500, 1500, dtype=np.float32).reshape(3, 1000)
x = rx.to_device(host, device)
with concurrent.futures.ThreadPoolExecutor(1) as other_thread:
    da, _ = other_thread.submit(rx.binary_backward, "mul", x, x, rx.add(x, 1)).result()
assert np.array_equal(da.numpy(), host * (host + 1))
try:
    rx.to_device(np.zeros(1 << 23, np.float32), device)
except MemoryError as error:
    print(type(error).__name__)
print(rx.reduce_sum(x, axis=1).numpy().tolist())
rx.synchronize()
assert ctypes.c_int.in_dll(library, "mock_modules").value == (label != "metal")
assert library.mock_current() == ctypes.c_int.in_dll(library, "mock_races").value == 0
