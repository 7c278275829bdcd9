"""Each peer's own function for an activation. Where it has none, it sits that op out."""

import functools
import importlib.util
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import rlxops as rx


class Contender(NamedTuple):
    name: str
    version: str
    # From a NumPy array to the library's own, without a copy.
    wrap: Callable[[Any], Any]
    functions: Mapping[str, Callable[[Any], Any]]


def ours() -> Contender:
    functions = {op.value: getattr(rx, op.value) for op in rx.Activation}
    if not rx.DevicePolicy.from_env().is_cpu_only:
        raise rx.EnvError("this benchmark is of the CPU; unset the variables that choose a device")
    return Contender("rlxops", rx.cpu.isa(), np.asarray, functions)


def _numpy() -> Contender:
    same = "tanh exp log sqrt abs sin cos tan floor ceil sign".split()
    renamed = {"neg": "negative", "atan": "arctan", "recip": "reciprocal", "round": "rint"}
    functions = {op: getattr(np, name) for op, name in ({n: n for n in same} | renamed).items()}
    return Contender(
        "NumPy", np.__version__, np.asarray, functions | {"relu": lambda x: np.maximum(x, 0)}
    )


def _pytorch() -> Contender:
    import torch

    torch.set_num_threads(rx.cpu.threads())
    layers = torch.nn.functional
    plain = (
        "relu sigmoid tanh exp log sqrt rsqrt neg abs sin cos tan atan round floor ceil sign erf"
    )
    functions = {name: getattr(torch, name) for name in plain.split()}
    for name in "gelu silu softplus elu hard_swish hard_sigmoid mish softsign log_sigmoid".split():
        functions[name] = getattr(layers, name.replace("_", ""))
    functions["gelu_approx"] = functools.partial(layers.gelu, approximate="tanh")
    functions["recip"] = torch.reciprocal
    return Contender("PyTorch", torch.__version__, torch.from_numpy, functions)


def installed() -> tuple[list[Contender], list[str]]:
    """The peers, and a line about each one that is missing."""
    if importlib.util.find_spec("torch"):
        return [_numpy(), _pytorch()], []
    return [_numpy()], ["PyTorch is not installed; the extra rlxops[bench] brings it."]
