"""Core ML, as a graph back end. It takes float16, and its models run only on macOS."""

import platform
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops.backend import Adapter
from rlxops.base.device_names import DeviceRef
from rlxops.core.bound import Slot
from rlxops.errors import DeviceUnavailableError
from rlxops_backends.coreml import mil
from rlxops_backends.graphs.session import Function, Runner, Session
from rlxops_generated.devices import Device

DTYPES = frozenset(("bool", "int32", "float16"))


def probe(label: str) -> list[Adapter]:
    if sys.platform != "darwin":
        raise DeviceUnavailableError("Core ML runs only on macOS")
    return [
        Adapter(f"Core ML {mil.tools().__version__}, {platform.machine()}", False, DTYPES, False)
    ]


def _compile(function: Function, forms: Sequence[Slot]) -> Function:
    model = mil.model_of(function, forms)
    names = [each.name for each in model.get_spec().description.output]

    def predict(*arrays: Any) -> list[Any]:
        found = model.predict({f"input_{i}": mil.as_fed(each) for i, each in enumerate(arrays)})
        return [found[name] for name in names]

    return predict


def runner_with(compile: Any) -> Runner:
    """Arrays stay on the host, since each prediction takes them from there."""
    return Runner(mil.library(), compile, np.asarray, np.asarray, lambda: None)


def connect(label: str, index: int) -> Session:
    return Session(DeviceRef(Device(label), index), runner_with(_compile))
