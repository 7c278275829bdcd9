"""numexpr, on the fused cases alone."""

import functools
from collections.abc import Sequence
from typing import Any

import numexpr
import numpy as np

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Contender, Work


def _prepare(case: Case, inputs: Sequence[Any]) -> Work | None:
    text = chains.find(case.op).numexpr if case.call == "fused" else None
    if text is None or inputs[0].dtype != np.float32:
        return None
    names: dict[str, Any] = {n: np.float32(v) for n, v in chains.NUMEXPR_CONSTANTS.items()}
    return functools.partial(numexpr.evaluate, text, names | dict(zip("abc", inputs, strict=False)))


def contender(device: rx.DeviceRef) -> Contender | None:
    numexpr.set_num_threads(min(rx.cpu.threads(), numexpr.MAX_THREADS))
    return Contender("numexpr", numexpr.__version__, _prepare) if device == rx.Device.CPU else None
