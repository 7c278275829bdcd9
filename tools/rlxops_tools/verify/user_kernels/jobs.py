"""What a worker is asked to do, as plain data that knows nothing of ops."""

import enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

Triple = tuple[int, int, int]
# The keys of the kernel file, with their NumPy names.
DTYPES = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "ui" for size in (1, 2, 4, 8)} | {
    "f32": "f4",
    "f64": "f8",
}
DTYPE_NAMES = {key: np.dtype(code).name for key, code in DTYPES.items()}
DTYPE_NAMES |= {"f16": "float16", "bf16": "bfloat16"}


class Role(enum.Enum):
    SCALAR = "scalar"
    STRUCT = "struct"
    BUFFER = "buffer"
    STORAGE = "storage"
    UNIFORM = "uniform"
    LOCAL = "local"
    PUSH = "push"
    PLAIN_UNIFORM = "plain uniform"


class Parameter(NamedTuple):
    """One argument, binding or uniform, as the kernel declares it."""

    role: Role
    # A scalar's type in the kernel file, or a struct's in C.
    type: str = ""
    # A plain uniform's.
    name: str = ""
    set: int = 0
    binding: int = 0
    # Of a scalar or a block of fields: its size, and where each number starts.
    size: int = 0
    offsets: tuple[int, ...] = ()


class Build(NamedTuple):
    language: str
    sources: tuple[Path, ...]
    entry: str
    # Paths in `flags` start here.
    folder: Path
    include: tuple[Path, ...]
    defines: tuple[tuple[str, str], ...]
    flags: tuple[str, ...]
    # A name or an id, a type and a value.
    constants: tuple[tuple[str, str, float], ...]
    parameters: tuple[Parameter, ...]
    # None where the file leaves it to the shader.
    group: Triple | None


class Pointer(NamedTuple):
    buffer: int
    # In bytes. Only a device with real pointers is given one into a buffer.
    start: int = 0


class Launch(NamedTuple):
    buffers: list[bytes]
    # One for each parameter. A number is a count of local bytes. A null pointer is 8 bytes.
    values: list[bytes | Pointer | int]
    grid: Triple
    group: Triple
    shared: int
    # In MSL, all threads along each axis, if the last group is short.
    threads: Triple | None = None
