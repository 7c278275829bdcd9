"""Which device does the work."""

import functools
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

from rlxops import env
from rlxops.base.device_names import (
    AUTO,
    DeviceLike,
    DeviceRef,
    Named,
    parse_device_list,
    parse_named,
    parse_request,
)
from rlxops.core import log, probing
from rlxops.errors import (
    ArgumentError,
    DeviceError,
    DeviceUnavailableError,
    DTypeError,
    Error,
    OutOfMemoryError,
)
from rlxops_generated.devices import AUTO_ORDER, Device

Result = TypeVar("Result")

VARIABLES = ("RLX_DEVICE", "RLX_DEVICES", "RLX_DEVICE_CHAIN", "RLX_BENCHMARK_PICK")
CPU = DeviceRef(Device.CPU)
# What another device might not run into.
_DEVICE_FAULTS = (DeviceError, DTypeError, OutOfMemoryError)
# Of winners and of warnings. Each fused expression has its own.
_MOST_REMEMBERED = 4096


def _ref(named: Named) -> DeviceRef:
    return DeviceRef(named.kind, named.index)


def _named(devices: str | Iterable[str | Named], name: str) -> tuple[Named, ...]:
    if isinstance(devices, str):
        return tuple(parse_device_list(devices))
    try:
        each = iter(devices)
    except TypeError:
        kind = type(devices).__name__
        raise ArgumentError(f"{name} is a list of devices, or its text, not {kind}") from None
    return tuple(map(parse_named, each))


class DevicePolicy:
    """A preferred device, an allow-list, a chain to fall back on, and a pick by timing."""

    def __init__(
        self,
        preferred: DeviceLike = None,
        allowed: str | Iterable[str | Named] | None = None,
        chain: str | Iterable[str | Named] = (),
        benchmark_pick: int = 0,
    ) -> None:
        if type(benchmark_pick) is not int or benchmark_pick < 0:
            raise ArgumentError(f"benchmark_pick is a whole number from 0, not {benchmark_pick!r}")
        self.preferred = parse_request(preferred)
        self.allowed = None if allowed is None else _named(allowed, "allowed")
        self.chain = _named(chain, "chain")
        self.benchmark_pick = benchmark_pick
        self.winners: dict[Hashable, DeviceRef] = {}
        self._reported: set[str] = set()

    @classmethod
    def from_env(cls) -> Self:
        preferred, allowed, chain, pick = map(env.get, VARIABLES)
        return cls(preferred, allowed, chain or (), pick)

    def __repr__(self) -> str:
        return (
            f"DevicePolicy(preferred={self.preferred!r}, allowed={self.allowed!r}, "
            f"chain={self.chain!r}, benchmark_pick={self.benchmark_pick})"
        )

    @functools.cached_property
    def is_cpu_only(self) -> bool:
        """Whether a call that names no device has nowhere else to go."""
        has_choice = self.chain or self.benchmark_pick or self.preferred not in (None, CPU)
        return not has_choice and self.allows(CPU)

    def allows(self, device: Named) -> bool:
        """A bare name on the list allows every index."""
        return self.allowed is None or any(
            entry is device.kind or entry == device for entry in self.allowed
        )

    def check_allowed(self, device: Named) -> None:
        if not self.allows(device):
            listed = ", ".join(map(str, self.allowed or ()))
            raise DeviceUnavailableError(f"{device} is not on the allow-list RLX_DEVICES: {listed}")

    def check(self, device: Named) -> DeviceRef:
        """The device, or an error that says why it cannot be used."""
        self.check_allowed(device)
        probing.adapter(device)
        return _ref(device)

    def usable(self, kinds: Iterable[Device]) -> Iterator[DeviceRef]:
        """A kind that is not allowed is not even probed."""
        for kind in kinds:
            if self.allowed is None or any(entry.kind is kind for entry in self.allowed):
                try:
                    count = len(probing.adapters(kind))
                except DeviceUnavailableError:
                    continue
                yield from filter(self.allows, (DeviceRef(kind, i) for i in range(count)))

    def auto(self) -> DeviceRef:
        listed = [entry.kind for entry in self.allowed or ()]
        software = []
        for device in self.usable(dict.fromkeys([*map(Device, AUTO_ORDER), *listed, Device.CPU])):
            if not probing.adapter(device).is_software:
                return device
            software.append(device)
        # Only an allow-list without the CPU gets this far.
        return software[0] if software else self._first(self.allowed or (), self.check)

    def resolve(self, request: DeviceLike = None) -> DeviceRef:
        """The request, else the preferred device, else the chain, else `auto`."""
        return self.place(request, lambda device: device)

    def place(self, request: DeviceLike, work: Callable[[DeviceRef], Result]) -> Result:
        """Does the work where `resolve` says, or further down the chain if it fails there."""
        order = self._order(parse_request(request), AUTO)
        return self._first(order, lambda device: work(self.check(device)))

    def run(
        self,
        request: DeviceLike,
        work: Callable[[DeviceRef], Result],
        trial: Callable[[DeviceRef], object],
        kind_of_work: Hashable,
    ) -> Result:
        """Does the work on the first device that can. `trial` does the same with no side effect."""
        asked = parse_request(request)
        order = self._order(asked, CPU if self.allows(CPU) else AUTO)
        if self.benchmark_pick and asked in (None, AUTO):
            key = (asked, kind_of_work)
            if (winner := self.winners.get(key)) is None:
                winner = self._fastest(self._candidates(asked, order), trial)
                if len(self.winners) >= _MOST_REMEMBERED:
                    self.winners.clear()
                self.winners[key] = winner
            order = list(dict.fromkeys([winner, *(order if self.chain else ())]))
        return self._first(order, lambda device: work(self.check(device)))

    def first_choice(self, request: DeviceLike) -> Named:
        """The device that `run` tries first, unless it times them."""
        return self._order(parse_request(request), CPU if self.allows(CPU) else AUTO)[0]

    def _order(self, asked: Named | str | None, otherwise: Named | str) -> list[Named]:
        first = asked or self.preferred or next(iter(self.chain), otherwise)
        return list(dict.fromkeys([self.auto() if isinstance(first, str) else first, *self.chain]))

    def _candidates(self, asked: Named | str | None, order: list[Named]) -> Sequence[Named]:
        if self.chain or (asked or self.preferred) not in (None, AUTO):
            return order
        return [
            device
            for device in self.usable(Device)
            if self.allowed is not None or not probing.adapter(device).is_software
        ]

    def _fastest(
        self, candidates: Sequence[Named], trial: Callable[[DeviceRef], object]
    ) -> DeviceRef:
        if len(candidates) == 1:
            return _ref(candidates[0])
        seconds: dict[DeviceRef, float] = {}
        reasons = []
        for candidate in candidates:
            try:
                device = self.check(candidate)
                # The first run compiles, and is not counted.
                durations = [_duration(trial, device) for _ in range(self.benchmark_pick + 1)]
                seconds[device] = min(durations[1:])
            except _DEVICE_FAULTS as error:
                reasons.append((candidate, error))
                self._report(f"{candidate} is left out of the timing: {error}")
        if not seconds:
            raise _all_failed(reasons)
        winner = min(seconds, key=seconds.__getitem__)
        times = ", ".join(f"{device} {value * 1e6:,.0f} us" for device, value in seconds.items())
        log.info(f"timed {times}; picked {winner}")
        return winner

    def _first(self, order: Sequence[Named], attempt: Callable[[Named], Result]) -> Result:
        reasons = []
        for position, device in enumerate(order, 1):
            try:
                return attempt(device)
            except _DEVICE_FAULTS as error:
                reasons.append((device, error))
                if position < len(order):
                    self._report(f"trying {order[position]} in place of {device}: {error}")
        raise _all_failed(reasons)

    def _report(self, message: str) -> None:
        """A warning the first time, so that a loop does not flood the terminal."""
        (log.info if message in self._reported else log.warning)(message)
        if len(self._reported) >= _MOST_REMEMBERED:
            self._reported.clear()
        self._reported.add(message)


def _duration(trial: Callable[[DeviceRef], object], device: DeviceRef) -> float:
    start = time.perf_counter()
    trial(device)
    return time.perf_counter() - start


def _all_failed(reasons: Sequence[tuple[Named, Error]]) -> Error:
    if len(reasons) == 1:
        return reasons[0][1]
    lines = "".join(f"\n  {device}: {error}" for device, error in reasons)
    return DeviceUnavailableError(f"no device can do this:{lines or ' the allow-list is empty'}")
