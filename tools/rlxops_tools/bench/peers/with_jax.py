"""JAX under jit, on arrays that it holds already. Backward is a jitted vjp."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers import array_api
from rlxops_tools.bench.peers.contender import Contender, Work

_LAYERS = "relu silu sigmoid softplus elu hard_swish hard_sigmoid mish log_sigmoid"
_IN_CHAINS = "tanh sqrt abs sin where".split()
_OWN = {
    **{name: getattr(jax.nn, name) for name in _LAYERS.split()},
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "gelu_approx": functools.partial(jax.nn.gelu, approximate=True),
    "softsign": jax.nn.soft_sign,
    "rsqrt": jax.lax.rsqrt,
    "erf": jax.lax.erf,
    "softmax": jax.nn.softmax,
    "log_softmax": jax.nn.log_softmax,
}


def _pool(case: Case) -> Callable[..., Any]:
    kernel, stride, padding = case.options.values()
    strides, paddings = [stride] * len(kernel), [(padding, padding)] * len(kernel)
    window = ((1, 1, *kernel), (1, 1, *strides), ((0, 0), (0, 0), *paddings))
    if case.op == "max":
        return lambda x: jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *window)

    def total(x: Any) -> Any:
        return jax.lax.reduce_window(x, 0.0, jax.lax.add, *window)

    counts = np.asarray(total(jnp.ones((1, 1, *case.shapes[0][2:]))))
    return lambda x: total(x) / counts.astype(x.dtype)


def _prepare(case: Case, inputs: Sequence[Any]) -> Work | None:
    if case.has_out:
        return None
    forward = _pool(case) if case.call == "pool" else _OWN.get(case.op)
    if case.call == "fused":
        ops = types.SimpleNamespace(**_OWN, **{name: getattr(jnp, name) for name in _IN_CHAINS})
        forward = functools.partial(chains.find(case.op).function, ops)
    if (forward := forward or array_api.function(jnp, case)) is None:
        return None
    arrays = [jax.device_put(array, jax.devices("cpu")[0]) for array in inputs]
    if case.call.endswith("backward"):
        count = sum(array.dtype.kind != "i" for array in inputs[:-1])
        backward = jax.jit(lambda *args: jax.vjp(forward, *args[:-1])[1](args[-1])[:count])
        return lambda: jax.block_until_ready(backward(*arrays))
    jitted = jax.jit(forward)
    return lambda: jitted(*arrays).block_until_ready()


def contender(device: rx.DeviceRef) -> Contender | None:
    return Contender("JAX", jax.__version__, _prepare) if device == rx.Device.CPU else None
