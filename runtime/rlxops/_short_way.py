"""The usual elementwise call: on the CPU, with dense arrays that are all alike.

On a small array, each Python call costs about as much as the op, so this is written flat. A
function here gives None for any other call, which then takes the checked way.
"""

import functools
from typing import Any

import numpy as np

from rlxops import _outputs
from rlxops._outputs import POOLED_FROM_BYTES
from rlxops.base.device_names import Named
from rlxops.base.dtypes import BOOL, DType, name_of
from rlxops.base.ops import BINARY, COMPARE, UNARY
from rlxops.core import native
from rlxops.core.devices import nothing_is_set, settings
from rlxops.core.policy import CPU

_ARRAY, _empty = np.ndarray, np.empty
_DTYPES = tuple(map(np.dtype, "bBhHiIlLqQefd"))


# The C function, the opcode, the dtype's code, the result's dtype, and `Library.address`. A named
# tuple would be slower to unpack.
_Entry = tuple[Any, int, int, DType, Any]


# By op and dtype. The first call loads the library and fills these, and takes the checked way.
_UNARY: dict[object, _Entry] = {}
_PAIRS: dict[str, dict[object, _Entry]] = {"binary": {}, "compare": {}}


@functools.cache
def _fill_tables() -> None:
    library = native.library()
    for table, entries in ((UNARY, _UNARY), *zip((BINARY, COMPARE), _PAIRS.values(), strict=True)):
        call = table.family.kind
        function = getattr(library.c, f"rlx_{call}_dense")
        for member in table.family.enum:
            op = table.find(member)
            for dtype in _DTYPES if op.info.takes_integers else _DTYPES[-3:]:
                entries[member, dtype] = entries[op.name, dtype] = (
                    function,
                    op.opcodes[call],
                    library.codes[name_of(dtype)],
                    BOOL if call == "compare" else dtype,
                    library.address,
                )


def means_cpu(device: object) -> bool:
    if device is None and nothing_is_set():
        return True
    names_it = isinstance(device, str | Named) and str(device) == CPU.label
    return (device is None or names_it) and settings().is_plain


def _takes_result(out: Any, dtype: DType, *inputs: Any) -> bool:
    return (
        type(out) is _ARRAY
        and out.dtype == dtype
        and out.shape == inputs[0].shape
        and out.flags.carray
        and all(out is array or not np.may_share_memory(out, array) for array in inputs)
    )


def unary(op: object, x: Any, out: Any, device: object) -> Any:
    if type(x) is not _ARRAY or not x.flags.c_contiguous:
        return None
    if not ((device is None and nothing_is_set()) or means_cpu(device)):
        return None
    try:
        function, opcode, code, dtype, address = _UNARY[op, x.dtype]
    except (KeyError, TypeError):
        _fill_tables()
        return None
    if out is None:
        is_small = x.nbytes < POOLED_FROM_BYTES
        out = _empty(x.shape, dtype) if is_small else _outputs.empty(x.shape, dtype)
    elif not _takes_result(out, dtype, x):
        return None
    if status := function(opcode, code, address(x), address(out), x.size):
        native.library().check(status)
    return out


def pair(call: str, op: object, a: Any, b: Any, out: Any, device: object) -> Any:
    if type(a) is not _ARRAY or type(b) is not _ARRAY or a.shape != b.shape or a.dtype != b.dtype:
        return None
    if not (a.flags.c_contiguous and b.flags.c_contiguous):
        return None
    if not ((device is None and nothing_is_set()) or means_cpu(device)):
        return None
    try:
        function, opcode, code, dtype, address = _PAIRS[call][op, a.dtype]
    except (KeyError, TypeError):
        _fill_tables()
        return None
    if out is None:
        is_small = a.nbytes < POOLED_FROM_BYTES
        out = _empty(a.shape, dtype) if is_small else _outputs.empty(a.shape, dtype)
    elif not _takes_result(out, dtype, a, b):
        return None
    if status := function(opcode, code, address(a), address(b), address(out), a.size):
        native.library().check(status)
    return out
