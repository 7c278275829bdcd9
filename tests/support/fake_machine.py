"""A machine whose GPUs and clock a test invents, so that no real driver matters."""

import functools
import os
from types import SimpleNamespace

import rlxops as rx
from rlxops._binding import dispatch
from rlxops.core import devices, policy, probing, sessions
from rlxops_backends.cpu.executable import Executable
from support.caches import forget_calls

GPU_DTYPES = frozenset({"float32", "float16", "int32", "uint32", "bool"})
NO_DRIVER = "its driver is missing; install the driver"


class FakeMachine:
    """It starts with a CPU only, and with no RLX_ variable set."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        # The label of each device that was given work.
        self.runs = []
        # By label: an error to raise, and a function from a call's inputs to its seconds.
        self.failures = {}
        self.costs = {}
        self._now = 0.0
        for name in [name for name in os.environ if name.upper().startswith("RLX_")]:
            monkeypatch.delenv(name)
        # The manual shows the reason that Core ML gives.
        gpus = [kind for kind in rx.Device if kind.label not in ("cpu", "ane")]
        monkeypatch.setattr(probing, "probed", dict.fromkeys(gpus, NO_DRIVER))
        monkeypatch.setattr(devices, "_settings", None)
        monkeypatch.setattr(rx.env, "_warned", set())
        monkeypatch.setattr(policy, "time", SimpleNamespace(perf_counter=lambda: self._now))
        self._session = functools.cache(functools.partial(_Session, self))
        for module in (dispatch, sessions):
            monkeypatch.setattr(module, "session_for", self._session)
        forget_calls()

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

    def note_run(self, label, inputs):
        self.runs.append(label)
        if label in self.failures:
            raise self.failures[label]
        self._now += self.costs[label](inputs) if label in self.costs else 1


class _Session:
    def __init__(self, machine, device):
        self._machine, self._device = machine, device

    def prepare(self, bound):
        def run(inputs, outs, stays):
            self._machine.note_run(str(self._device), inputs)
            results = Executable(bound).run(inputs, outs, False)
            return [
                self.upload(r) if stays and out is None else r
                for r, out in zip(results, outs, strict=True)
            ]

        return SimpleNamespace(run=run)

    def upload(self, array):
        return rx.DeviceArray(array.shape, array.dtype, self._device, array.copy())
