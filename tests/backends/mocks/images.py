"""Replaces a driver's compiler by one whose kernels the mock runs as C++.

The script's second argument is the mock library.
"""

import ctypes
import importlib
import struct
import sys

from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import cpp


def install(label):
    compiler = importlib.import_module(f"rlxops_backends.{DEVICES[label].backend}.compiler")

    def image(kernel, *target):
        assert label != "cuda" or target == ("sm_86",)
        launcher = cpp.launcher(label, kernel, compiler.GROUP_SIZE)
        address = ctypes.cast(launcher, ctypes.c_void_p).value
        buffers, size = len(kernel.written + kernel.read), 4 * len(kernel.fields)
        return struct.pack("5q", address, kernel.opcode, buffers, len(kernel.written), size)

    compiler.source, compiler.build, compiler.version = lambda kernel: kernel, image, lambda: "mock"
    if label == "cuda":
        compiler.release, compiler.capabilities = lambda: (12, 9), lambda: [80, 86]
    else:
        api = importlib.import_module("rlxops_backends.hip.api")
        mock = api.ffi().dlopen(sys.argv[2])
        api.runtime = lambda: mock
