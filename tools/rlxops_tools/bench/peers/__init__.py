"""Each library's own way to compute a case. Where it has none, it sits that case out."""

import importlib
import importlib.util

import rlxops as rx
from rlxops_tools.bench.peers.contender import Contender

# The module of each peer, by what it needs.
_PEERS = {
    "with_numpy": ("numpy",),
    "with_torch": ("torch",),
    "with_inductor": ("torch",),
    "with_numexpr": ("numexpr",),
    "with_jax": ("jax",),
    "with_onnx": ("onnxruntime", "onnx"),
}
ONLY_FUSED = ("Inductor", "numexpr")


def installed(device: rx.DeviceRef) -> tuple[list[Contender], list[str]]:
    """The peers that run on the device, and a line about each one that is missing."""
    found, notes = [], []
    for name, needs in _PEERS.items():
        if lacking := [module for module in needs if not importlib.util.find_spec(module)]:
            notes.append(f"{lacking[0]} is not installed; the extra rlxops[bench] brings it.")
        elif peer := importlib.import_module(f"{__name__}.{name}").contender(device):
            found.append(peer)
    return found, list(dict.fromkeys(notes))
