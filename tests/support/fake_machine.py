"""A machine whose GPUs and clock a test invents, so that no real driver matters."""

import os
from types import SimpleNamespace

import rlxops as rx
from rlxops import _cpu_calls, _dispatch
from rlxops.core import devices, policy, probing

GPU_DTYPES = frozenset({"float32", "float16", "int32", "uint32", "bool"})
NO_DRIVER = "its driver is missing; install the driver"
WITHOUT_BACK_END = ("mlx", "ane", "tpu", "hexagon")

_compute = _cpu_calls.run


class FakeMachine:
    """It starts with a CPU only, and with no RLX_ variable set."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        # The label of each device that was given work, but for the CPU's short way.
        self.runs = []
        # By label: an error to raise, and a function from a call to the seconds that it takes.
        self.failures = {}
        self.costs = {}
        self._now = 0.0
        for name in [name for name in os.environ if name.upper().startswith("RLX_")]:
            monkeypatch.delenv(name)
        gpus = [kind for kind in rx.Device if kind.label not in ("cpu", *WITHOUT_BACK_END)]
        monkeypatch.setattr(probing, "probed", dict.fromkeys(gpus, NO_DRIVER))
        monkeypatch.setattr(devices, "_settings", None)
        monkeypatch.setattr(rx.env, "_warned", set())
        monkeypatch.setattr(policy, "time", SimpleNamespace(perf_counter=lambda: self._now))
        monkeypatch.setattr(_dispatch, "session_of", self._session)
        monkeypatch.setattr(_cpu_calls, "run", self._session("cpu").run)

    def add(self, *labels, software=False):
        """One more adapter of each of these kinds."""
        for kind in map(rx.Device, labels):
            earlier = probing.probed.get(kind)
            earlier = earlier if isinstance(earlier, list) else []
            name = f"Fake {kind} {len(earlier)}"
            probing.probed[kind] = [*earlier, rx.Adapter(name, software, GPU_DTYPES, False)]
        return self

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)
        return self

    def _session(self, device):
        def run(call, outs, stays=False):
            label = str(device)
            self.runs.append(label)
            if label in self.failures:
                raise self.failures[label]
            self._now += self.costs[label](call) if label in self.costs else 1
            if not stays:
                return _compute(call, outs)
            inputs = [getattr(array, "storage", array) for array in call.inputs]
            return list(map(upload, _compute(call._replace(inputs=inputs), outs)))

        def upload(array):
            return rx.DeviceArray(array.shape, array.dtype, device, array.copy())

        return SimpleNamespace(run=run, upload=upload)
