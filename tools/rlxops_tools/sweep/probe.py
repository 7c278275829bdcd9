"""The command of the matrix `rlxops`: python -m rlxops_tools.sweep.probe DEVICE FAMILY.

It runs a few of the family's ops, holds them against float64 on the CPU, and prints a digest.
"""

import argparse
import hashlib
import sys
import time
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_codegen import console
from rlxops_generated.opcodes import FAMILIES

CANNOT_RUN = 77

# Large enough for several threads and for the pool of outputs.
_SHAPE = (520, 520)
_OPS_OF_A_FAMILY = 2
_TOLERANCE = 1e-4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("family", choices=FAMILIES)
    options = parser.parse_args()
    family = FAMILIES[options.family]
    # A misspelt value is a failure, and only what this CPU lacks is a skip.
    rx.env.get("RLX_CPU_ISA")
    try:
        rx.describe_device(options.device)
        rx.cpu.isa()
    except (rx.DeviceUnavailableError, rx.EnvError) as error:
        if isinstance(error, rx.EnvError) and "RLX_CPU_ISA" not in str(error):
            raise
        print(error, file=sys.stderr)
        return CANNOT_RUN
    call, started = getattr(rx, family.kind), time.perf_counter()
    # Whole eighths, so that float32 and float64 see the same ties.
    arrays = np.random.default_rng(0).integers(1, 33, (2, *_SHAPE)) / 8
    arrays = arrays[: 2 if family.kind in ("binary", "compare") else 1]
    axes: list[Any] = [{"axis": 0}, {"axis": None}] if family.kind == "reduce" else [{}]
    for op in list(family.ops)[:_OPS_OF_A_FAMILY]:
        for axis in axes:
            result = call(op, *arrays.astype(np.float32), **axis, device=options.device)
            print(op, hashlib.sha256(result.tobytes()).hexdigest())
            if not np.allclose(result, call(op, *arrays, **axis, device="cpu"), _TOLERANCE, 0):
                print(f"{op} on {options.device} is wrong", file=sys.stderr)
                return 1
    print(f"took {(time.perf_counter() - started) * 1000:.1f} ms")
    print(f"{options.family} on {options.device} is right")
    return 0


if __name__ == "__main__":
    sys.exit(console.guarded(main))
