"""Finds each kind of device's back end, and asks it once what it has."""

import importlib
import threading
from types import ModuleType
from typing import NamedTuple

from rlxops.base import default_rounding
from rlxops.base.device_names import Named
from rlxops.base.fork_hooks import in_forked_child
from rlxops.core import forks, log
from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_generated.devices import DEVICES, Device


class Adapter(NamedTuple):
    """One device, as its driver describes it."""

    name: str
    # A driver that imitates a GPU on the CPU.
    is_software: bool
    dtypes: frozenset[str]
    # Whether its float32 elementwise results have the CPU's bits.
    ieee: bool


FORKED = (
    "this process was forked after a GPU driver had started, which no driver survives; "
    "start workers with the multiprocessing method 'spawn' or 'forkserver'"
)

# A reason stands for a kind that cannot be used.
probed: dict[Device, list[Adapter] | str] = {}
_lock = threading.RLock()
# Even a probe that finds no device may leave a driver running.
_has_driver_threads = False


def _after_fork() -> None:
    """A driver's threads are not in the child, and back ends share drivers."""
    global _lock
    _lock = threading.RLock()
    gpus = [kind for kind in Device if kind is not Device.CPU]
    if _has_driver_threads or any(isinstance(probed.get(kind), list) for kind in gpus):
        probed.update(dict.fromkeys(gpus, FORKED))
        forks.skip_inherited_exit_handlers()


in_forked_child(_after_fork)


def backend(kind: Device) -> ModuleType:
    return importlib.import_module(f"rlxops_backends.{DEVICES[kind.label].backend}")


def _probe(kind: Device) -> list[Adapter] | str:
    global _has_driver_threads
    threads = forks.thread_count()
    try:
        found: list[Adapter] = default_rounding.run(backend(kind).probe, kind.label)
    except (DeviceError, OSError) as error:
        _has_driver_threads |= forks.thread_count() > threads
        log.info(f"probed {kind}: {error}")
        return str(error)
    log.info(f"probed {kind}: {', '.join(adapter.name for adapter in found)}")
    return found


def adapters(kind: Device) -> list[Adapter]:
    """Hardware comes before software. An error says why there is none."""
    if kind not in probed:
        with _lock:
            if kind not in probed:
                probed[kind] = _probe(kind)
    found = probed[kind]
    if isinstance(found, str):
        raise DeviceUnavailableError(f"{kind} is not available: {found}")
    return found


def adapter(device: Named) -> Adapter:
    found = adapters(device.kind)
    if device.index >= len(found):
        present = ", ".join(f"{device.kind}:{i} ({each.name})" for i, each in enumerate(found))
        raise DeviceUnavailableError(f"{device} does not exist; this machine has {present}")
    return found[device.index]
