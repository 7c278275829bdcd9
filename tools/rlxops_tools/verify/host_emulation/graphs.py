"""Stand-ins for the graph back ends. Each evaluates the very graph that its device would get."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops.backend import SHADER_DTYPES, require
from rlxops.core.bound import Slot
from rlxops_backends import coreml, xla
from rlxops_backends.coreml import mil
from rlxops_backends.graphs.session import Function, Session


def on_xla_cpu(device: rx.DeviceRef) -> tuple[rx.Adapter, Session]:
    jax = require("jax", "tpu")
    adapter = rx.Adapter(f"XLA's CPU, JAX {jax.__version__}", True, SHADER_DTYPES, False)
    return adapter, Session(device, xla.runner_on(jax.devices("cpu")[0]))


def by_value_inference(device: rx.DeviceRef) -> tuple[rx.Adapter, Session]:
    # It warns whenever it rounds what it worked out in float64.
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    name = f"MIL's value inference, coremltools {mil.tools().__version__}"
    adapter = rx.Adapter(name, True, coreml.DTYPES, False)
    return adapter, Session(device, coreml.runner_with(_inferring))


def _inferring(function: Function, forms: Sequence[Slot]) -> Function:
    """A MIL op whose inputs are constants works out its own value, with NumPy."""

    def evaluate(*arrays: Any) -> list[Any]:
        language, table = mil.tools().converters.mil.mil, mil.library()
        with language.Function({}, opset_version=mil.target()), np.errstate(all="ignore"):
            fed = (table.constant(mil.as_fed(each)) for each in arrays)
            return [np.asarray(each.val) for each in mil.flat_results(function, fed, forms)]

    return evaluate
