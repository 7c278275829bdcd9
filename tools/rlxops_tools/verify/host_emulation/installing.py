"""Puts a stand-in in a device's place, for the length of a check and in this process alone."""

import contextlib
from collections.abc import Iterator
from typing import Any

import rlxops as rx
from rlxops.core import probing
from rlxops.core.sessions import Session, sessions


@contextlib.contextmanager
def installed(kind: rx.Device, adapter: rx.Adapter, session: Session) -> Iterator[None]:
    with (
        _replaced(probing.probed, kind, [adapter]),
        _replaced(sessions, rx.DeviceRef(kind), session),
    ):
        yield


@contextlib.contextmanager
def _replaced(table: dict[Any, Any], key: object, value: object) -> Iterator[None]:
    earlier, table[key] = table.get(key), value
    try:
        yield
    finally:
        del table[key]
        if earlier is not None:
            table[key] = earlier
