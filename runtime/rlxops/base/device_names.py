"""From text to devices. Nothing here asks whether a device is present."""

import re
from typing import TypeAlias

from rlxops.base.hints import did_you_mean
from rlxops.errors import ArgumentError, ParseDeviceError
from rlxops_generated.devices import Device

AUTO = "auto"
_BY_NAME = {name: kind for kind in Device for name in (kind.label, *kind.aliases)}
_INDEX = re.compile(r"[0-9]{1,9}")


class DeviceRef:
    """One device of a kind. The first of a kind equals that kind."""

    __slots__ = ("_index", "_kind")

    def __init__(self, kind: Device, index: int = 0) -> None:
        if not isinstance(kind, Device) or type(index) is not int or index < 0:
            raise ArgumentError(
                f"expected a Device and an index from 0, not {kind!r} and {index!r}"
            )
        self._kind, self._index = kind, index

    @property
    def kind(self) -> Device:
        return self._kind

    @property
    def index(self) -> int:
        return self._index

    @property
    def label(self) -> str:
        return self._kind.label + self._suffix()

    @property
    def bench_label(self) -> str:
        return self._kind.bench_label + self._suffix()

    def _suffix(self) -> str:
        return f":{self._index}" if self._index else ""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Device | DeviceRef):
            return NotImplemented
        return self._kind is other.kind and self._index == other.index

    def __hash__(self) -> int:
        return hash(self._kind) + self._index

    def __reduce__(self) -> tuple[object, ...]:
        return DeviceRef, (self._kind, self._index)

    def __str__(self) -> str:
        return self.label

    def __repr__(self) -> str:
        return f"DeviceRef(Device.{self._kind.name}, {self._index})"


Named: TypeAlias = Device | DeviceRef
DeviceLike: TypeAlias = str | Named | None


def parse_device(text: str) -> Device:
    """The kind of device for a label or an alias, in any letter case."""
    named = parse_named(text)
    if isinstance(named, DeviceRef):
        message = f"{text!r} names one device, not a kind of device; resolve_device takes an index"
        raise ParseDeviceError(message, text)
    return named


def parse_named(text: object, *, also: tuple[str, ...] = ()) -> Named:
    """A Device for a bare name and a DeviceRef for one with an index. `also` is for the error."""
    if isinstance(text, Device | DeviceRef):
        return text
    if not isinstance(text, str):
        raise ArgumentError(f"a device is a name, a Device or a DeviceRef, not {text!r}")
    name, colon, index = text.strip().lower().partition(":")
    if name not in _BY_NAME:
        problem = f"unknown device {text!r}" if text.strip() else "the device name is empty"
        valid = ", ".join([*(kind.label for kind in Device), *also])
        hint = did_you_mean(name, [*_BY_NAME, *also])
        raise ParseDeviceError(f"{problem}{hint}; the valid names are: {valid}", text)
    if colon and not _INDEX.fullmatch(index):
        message = f"bad index in {text!r}: after the colon comes a number from 0, as in {name}:1"
        raise ParseDeviceError(message, text)
    return DeviceRef(_BY_NAME[name], int(index)) if colon else _BY_NAME[name]


def parse_request(request: object) -> Named | str | None:
    """Also takes AUTO. Empty text is no request."""
    word = request.strip().lower() if isinstance(request, str) else request
    if word is None or (isinstance(word, str) and word in ("", AUTO)):
        return word or None
    if isinstance(request, str) and re.search("[,;]", request):
        message = f"expected one device, not the list {request!r}; RLX_DEVICE_CHAIN takes a list"
        raise ParseDeviceError(message, request)
    return parse_named(request, also=(AUTO,))


def split_list(text: str) -> list[str]:
    if not isinstance(text, str):
        raise ArgumentError(f"a device list is text such as 'cuda,cpu', not {text!r}")
    if words := re.findall(r"[^\s,;]+", text):
        return words
    valid = ", ".join(kind.label for kind in Device)
    raise ParseDeviceError(f"the device list is empty; the valid names are: {valid}", text)


def parse_device_list(text: str) -> list[Named]:
    """Names between commas, semicolons or white space, in order and without repeats.

    A bare name gives a Device, and one with an index a DeviceRef.
    """
    named = list(map(parse_named, split_list(text)))
    # `cuda` equals `cuda:0`, but on an allow-list it says more.
    kinds = {entry for entry in named if isinstance(entry, Device)}
    return [entry.kind if entry in kinds else entry for entry in dict.fromkeys(named)]
