"""NumPy, which uses one thread, and has no derivatives or pools."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers import array_api
from rlxops_tools.bench.peers.contender import Contender, Work


def _prepare(case: Case, inputs: Sequence[Any]) -> Work | None:
    function = None if case.call.endswith("backward") else array_api.function(np, case)
    return None if function is None else functools.partial(function, *inputs)


def contender(device: rx.DeviceRef) -> Contender | None:
    return Contender("NumPy", np.__version__, _prepare) if device == rx.Device.CPU else None
