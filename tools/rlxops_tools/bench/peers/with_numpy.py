"""NumPy, which uses one thread, and has no derivatives or pools."""

import functools
import importlib.util
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers import array_api
from rlxops_tools.bench.peers.contender import Contender, Work


class _Layers:
    """What a NumPy user writes for the layers that it lacks."""

    tanh, sqrt, abs = np.tanh, np.sqrt, np.abs

    def sigmoid(self, x: Any) -> Any:
        return 1 / (1 + np.exp(-x))

    def silu(self, x: Any) -> Any:
        return x / (1 + np.exp(-x))

    def gelu(self, x: Any) -> Any:
        return 0.5 * x * (1 + importlib.import_module("scipy.special").erf(x * math.sqrt(0.5)))

    def gelu_approx(self, x: Any) -> Any:
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def _prepare(case: Case, inputs: Sequence[Any]) -> Work | None:
    if case.call == "fused":
        if "gelu(" in case.op and not importlib.util.find_spec("scipy"):
            return None
        return functools.partial(chains.find(case.op).function, _Layers(), *inputs)
    if case.call == "reduce" and inputs[0].dtype.name == "bfloat16":
        # It rounds each partial total to 8 bits.
        return None
    function = None if case.call.endswith("backward") else array_api.function(np, case)
    out = {"out": np.empty_like(inputs[0])} if case.has_out else {}
    return None if function is None else functools.partial(function, *inputs, **out)


def contender(device: rx.DeviceRef) -> Contender | None:
    return Contender("NumPy", np.__version__, _prepare) if device == rx.Device.CPU else None
