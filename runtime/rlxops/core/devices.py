"""Questions about devices, answered under the environment's policy."""

from rlxops import env
from rlxops.base.device_names import DeviceLike, DeviceRef, Named, parse_named, split_list
from rlxops.core import policy, probing
from rlxops.core.policy import DevicePolicy
from rlxops.core.probing import Adapter
from rlxops.errors import DeviceUnavailableError
from rlxops_generated.devices import GROUPS, Device


class Settings:
    """What the environment says of dispatch. It lasts until one of those variables changes."""

    def __init__(self, snapshot: object, policy: DevicePolicy) -> None:
        self.snapshot = snapshot
        self.policy = policy
        self.reports: bool = env.get("RLX_DISPATCH_REPORT")
        self.reported: set[str] = set()
        self.is_plain = policy.is_cpu_only and not self.reports


VARIABLES = (*policy.VARIABLES, "RLX_DISPATCH_REPORT")
_snapshot = env.watcher(VARIABLES)
_settings: Settings | None = None


def settings() -> Settings:
    global _settings
    snapshot = _snapshot()
    if _settings is None or _settings.snapshot != snapshot:
        earlier, fresh = _settings, Settings(snapshot, DevicePolicy.from_env())
        # A change to some other variable must not lose the winners, or repeat the reports.
        if earlier and (repr(earlier.policy), earlier.reports) == (
            repr(fresh.policy),
            fresh.reports,
        ):
            fresh.policy, fresh.reported = earlier.policy, earlier.reported
        _settings = fresh
    return _settings


def resolve_device(request: DeviceLike = None) -> DeviceRef:
    """The device for the request, else for RLX_DEVICE, else for `auto`."""
    return settings().policy.resolve(request)


def pick_auto_device() -> Named:
    """The first usable device in the spec's order. A software driver never comes before the CPU."""
    device = settings().policy.auto()
    return device if device.index else device.kind


def describe_device(device: str | Named) -> Adapter:
    """What the driver says of the device, or an error that says why it cannot be used."""
    return probing.adapter(settings().policy.check(parse_named(device)))


def is_available(device: str | Named) -> bool:
    """Whether the device is present and allowed. The first question about a kind probes it."""
    try:
        describe_device(device)
    except DeviceUnavailableError:
        return False
    return True


def available_devices() -> list[Device]:
    return list(dict.fromkeys(device.kind for device in settings().policy.usable(Device)))


def parse_bench_device_list(text: str) -> list[str]:
    """Bench labels for a list of devices and groups. A named device must be available."""
    policy = settings().policy
    words = split_list(text)
    named = {w: parse_named(w, also=tuple(GROUPS)) for w in words if w.lower() not in GROUPS}
    labels = []
    for word in words:
        if word in named:
            labels.append(policy.check(named[word]).bench_label)
            continue
        members = GROUPS[word.lower()]
        firsts: dict[Device, str] = {}
        for device in policy.usable(map(Device, members) if members else Device):
            firsts.setdefault(device.kind, device.bench_label)
        labels += sorted(firsts.values()) if members else firsts.values()
    if not labels:
        raise DeviceUnavailableError(f"no device of {text!r} is available")
    return list(dict.fromkeys(labels))
