"""Replaces a driver's compiler by one whose kernels the mock runs as C++."""

import ctypes
import importlib
import struct

from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import cpp


def install(label):
    def image(kernel, *target):
        assert label != "cuda" or target == ("sm_86",)
        address = ctypes.cast(cpp.launcher(label, kernel), ctypes.c_void_p).value
        buffers, size = len(kernel.written + kernel.read), 4 * len(kernel.fields)
        return struct.pack("5q", address, kernel.opcode, buffers, len(kernel.written), size)

    compiler = importlib.import_module(f"rlxops_backends.{DEVICES[label].backend}.compiler")
    compiler.source, compiler.build, compiler.version = lambda kernel: kernel, image, lambda: "mock"
