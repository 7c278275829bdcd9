"""Run by Python on Windows: compiles each HLSL file of a folder with DXC, and prints the faults."""

import ctypes
import sys
import uuid
from pathlib import Path

COMPILER_CLASS = "73e22d93-e6ce-47f3-b5bf-f0664f39c1b0"
COMPILER, RESULT = "228b4687-5a6a-4730-900c-9702b2203f54", "58346cda-dde7-4497-9461-6f87af5e0659"
# Each method's place in its interface's table.
RELEASE, COMPILE, GET_STATUS, GET_RESULT, GET_ERRORS, GET_POINTER, GET_SIZE = 2, 3, 3, 4, 5, 3, 4
OPTIONS = ["-T", "cs_6_0", "-E", "main"]
UTF_8 = 65001


def call(this, place, *arguments):
    table = ctypes.cast(this, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    method = ctypes.WINFUNCTYPE(ctypes.c_size_t, *[ctypes.c_void_p] * (1 + len(arguments)))
    return method(table[place])(this, *arguments)


def made(this, place, *arguments):
    result = ctypes.c_void_p()
    call(this, place, *arguments, ctypes.byref(result))
    return result


def content(blob):
    return ctypes.string_at(call(blob, GET_POINTER), call(blob, GET_SIZE))


library, folder = sys.argv[1:]
compiler, compiled = ctypes.c_void_p(), 0
identities = (uuid.UUID(each).bytes_le for each in (COMPILER_CLASS, COMPILER))
ctypes.OleDLL(library).DxcCreateInstance(*identities, ctypes.byref(compiler))
options = (ctypes.c_wchar_p * len(OPTIONS))(*OPTIONS)
for path in sorted(Path(folder).glob("*.hlsl")):
    text = ctypes.create_string_buffer(path.read_bytes())
    source = (ctypes.c_size_t * 3)(ctypes.addressof(text), len(text) - 1, UTF_8)
    result = made(compiler, COMPILE, source, options, len(OPTIONS), 0, uuid.UUID(RESULT).bytes_le)
    if made(result, GET_STATUS).value:
        print(path.name, content(made(result, GET_ERRORS)).decode()[:600])
    else:
        compiled += content(made(result, GET_RESULT)).startswith(b"DXBC")
    call(result, RELEASE)
print(f"compiled {compiled}")
