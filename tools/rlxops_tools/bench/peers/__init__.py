"""Each library's own way to compute a case. Where it has none, it sits that case out."""

import importlib
import importlib.metadata
import importlib.util
import platform

import rlxops as rx
from rlxops_tools.bench.peers import with_mkl
from rlxops_tools.bench.peers.contender import BUILT_IN, Contender

# The module of each peer, by what it needs.
_PEERS = {
    "with_numpy": ("numpy",),
    "with_torch": ("torch",),
    "with_inductor": ("torch",),
    "with_numexpr": ("numexpr",),
    "with_jax": ("jax",),
    "with_onnx": ("onnxruntime", "onnx"),
    "with_libmvec": (),
}
_MISSING = "{} is not installed; the extra rlxops[bench] brings it."


def installed(device: rx.DeviceRef) -> tuple[list[Contender], list[str]]:
    """The peers that run on the device, and a line about each one that is missing."""
    found, notes = [], []
    for name, needs in _PEERS.items():
        if lacking := [module for module in needs if not importlib.util.find_spec(module)]:
            notes.append(_MISSING.format(lacking[0]))
        elif peer := importlib.import_module(f"{__name__}.{name}").contender(device):
            found.append(peer)
    try:
        found += with_mkl.contenders(device)
    except importlib.metadata.PackageNotFoundError:
        notes += [_MISSING.format("mkl")] * (platform.machine() == "x86_64")
    return [*found, *[BUILT_IN] * (device == rx.Device.CPU)], list(dict.fromkeys(notes))
