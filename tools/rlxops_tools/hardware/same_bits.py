"""Holds each activation on an IEEE device to the CPU's bits, on all 2^32 inputs.

Each side adds up a hash of its results, so only the inputs cross the bus.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import rlxops as rx
from rlxops.base.ops import UNARY
from rlxops_tools.hardware.report import FAILED, PARTIAL, PASSED, Result
from rlxops_tools.hardware.tasks import Task
from rlxops_tools.verify.oracle import formats

_INPUTS = 1 << 32
# The hash has the 24 bits that a float holds exactly. All NaNs have one.
_HASH = """
    mixed = (uint(1) if isnan(x) else bits(x)) * 0x9E3779B1
    return float(int(((mixed ^ (mixed >> 15)) * 0x85EBCA6B) >> 8))
"""


def results(task: Task, known: Mapping[str, Result], size: int) -> Iterator[Result]:
    rx.define("hashed", formula="nan", kernel=_HASH)
    digest = rx.fuse("reduce_sum(int(hashed(y)), dtype='int32')")
    size = min(1 << size.bit_length() - 1, _INPUTS)
    # A part has every so-manyth pattern, so that one which is cut short has seen all exponents.
    parts = _INPUTS // size
    first = np.arange(size, dtype=np.uint32) * np.uint32(parts % _INPUTS)
    done = {op: _parts_done(known.get(op), size, parts) for op in UNARY.by_name}
    for part in range(min(done.values()), parts):
        x = (first + np.uint32(part)).view(np.float32)
        on_device = rx.to_device(x, task.device)
        for op in (op for op, count in done.items() if count == part):
            got, wanted = rx.unary(op, on_device), rx.unary(op, x, device="cpu")
            done[op], status = part + 1, PASSED if part + 1 == parts else PARTIAL
            text = f"{done[op] * size:,} inputs have the CPU's bits"
            if digest(got).numpy() != digest(wanted, device="cpu"):
                done[op], status, text = parts, FAILED, _difference(x, got.numpy(), wanted)
            details = {"size": size, "parts": done[op]}
            yield Result(task.section, task.device, op, status, text, details)


def _parts_done(earlier: Result | None, size: int, parts: int) -> int:
    if earlier and earlier.status != PARTIAL:
        return parts
    return int(earlier.details["parts"]) if earlier and earlier.details["size"] == size else 0


def _difference(x: Any, got: Any, wanted: Any) -> str:
    differs = formats.differ(got, wanted)
    if not differs.any():
        return "the results agree, but the device's sum of their hashes is wrong"
    given, theirs, ours = (formats.shown(each[differs.argmax()]) for each in (x, got, wanted))
    return f"at x = {given} it gives {theirs}, and the CPU {ours}"
