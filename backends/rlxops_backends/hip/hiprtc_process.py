"""A program that compiles HIP from its standard input to a code object on its standard output.

Its arguments are hiprtc's path, the runtime's, a device's index or nothing, and then the options.
It imports only the standard library, so that it starts quickly.
"""

import ctypes
import os
import sys
from typing import Any


def _check(status: int) -> None:
    if status:
        sys.exit(f"HIP failed with error {status}")


def _fetch(get_size: Any, get: Any, program: ctypes.c_void_p) -> bytes:
    size = ctypes.c_size_t()
    _check(get_size(program, ctypes.byref(size)))
    content = ctypes.create_string_buffer(size.value + 1)
    _check(get(program, content))
    return content.raw[: size.value]


def main(hiprtc_path: str, runtime_path: str, device: str, *options: str) -> None:
    # Whatever the libraries print must stay out of the code object.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    hiprtc, program, text = ctypes.CDLL(hiprtc_path), ctypes.c_void_p(), sys.stdin.buffer.read()
    if device:
        _check(ctypes.CDLL(runtime_path).hipSetDevice(int(device)))
    _check(hiprtc.hiprtcCreateProgram(ctypes.byref(program), text, b"kernel.hip", 0, None, None))
    encoded = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    if hiprtc.hiprtcCompileProgram(program, len(options), encoded):
        log = _fetch(hiprtc.hiprtcGetProgramLogSize, hiprtc.hiprtcGetProgramLog, program)
        sys.exit(log.rstrip(b"\0").decode(errors="replace"))
    with output:
        output.write(_fetch(hiprtc.hiprtcGetCodeSize, hiprtc.hiprtcGetCode, program))


if __name__ == "__main__":
    main(*sys.argv[1:])
