"""The devices in use. Each has a session with its back end."""

import atexit
import importlib
import threading
from collections.abc import Sequence
from typing import Any, Protocol

from rlxops.base import default_rounding
from rlxops.base.device_names import DeviceRef
from rlxops.base.fork_hooks import in_forked_child
from rlxops.core import probing
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array


class Executable(Protocol):
    def run(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        """Each result: its entry of `outs` if it has one, or else a DeviceArray if it `stays`."""


class Session(Protocol):
    def prepare(self, bound: Bound) -> Executable: ...

    def upload(self, array: Array) -> DeviceArray: ...

    def synchronize(self) -> None: ...


sessions: dict[DeviceRef, Session] = {}
_connecting = threading.RLock()


def session_for(device: DeviceRef) -> Session:
    if (session := sessions.get(device)) is not None:
        return session
    with _connecting:
        if device not in sessions:
            sessions[device] = default_rounding.run(_connected, device)
        return sessions[device]


def _connected(device: DeviceRef) -> Session:
    """A back end gives a session of its own, or a driver for the kernels that others share."""
    connected = probing.backend(device.kind).connect(device.kind.label, device.index)
    if not hasattr(connected, "prepare"):
        kernels = importlib.import_module("rlxops_backends.kernels.session")
        connected = kernels.Session(device, connected)
    session: Session = connected
    return session


def _after_fork() -> None:
    global _connecting
    _connecting = threading.RLock()


in_forked_child(_after_fork)


# A driver that is torn down in the middle of its work can crash the process.
@atexit.register
def synchronize(only: DeviceRef | None = None) -> None:
    for device, session in list(sessions.items()):
        if only in (None, device):
            session.synchronize()
