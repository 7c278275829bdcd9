"""TPUs, as a graph back end over JAX's `lax`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rlxops.backend import SHADER_DTYPES, Adapter, require
from rlxops.base.device_names import DeviceRef
from rlxops.errors import DeviceUnavailableError
from rlxops_backends.graphs.library import Library
from rlxops_backends.graphs.session import Runner, Session
from rlxops_generated.devices import Device

_NAMES = """add:add sub:sub mul:mul div:div quotient:div neg:neg abs:abs sqrt:sqrt floor:floor
    ceil:ceil eq:eq ne:ne lt:lt le:le gt:gt ge:ge both:bitwise_and either:bitwise_or
    not:bitwise_not and:bitwise_and or:bitwise_or xor:bitwise_xor shl:shift_left select:select"""
_LAST_BUT_ONE_NAN = np.uint32(0xFFFFFFFE)


def _jax() -> Any:
    return require("jax", "tpu")


def _tpus() -> list[Any]:
    jax = _jax()
    try:
        return list(jax.local_devices(backend="tpu"))
    except RuntimeError as error:
        raise DeviceUnavailableError("JAX has no TPU on this machine") from error


def probe(label: str) -> list[Adapter]:
    return [Adapter(each.device_kind, False, SHADER_DTYPES, False) for each in _tpus()]


def library() -> Library:
    lax, numpy = _jax().lax, _jax().numpy

    def broadcasting(op: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args: op(*numpy.broadcast_arrays(*args))

    def rounded(x: Any) -> Any:
        """Changes one NaN into another. XLA would otherwise fold (a + C) - C."""
        bits = lax.min(lax.bitcast_convert_type(x, np.uint32), _LAST_BUT_ONE_NAN)
        return lax.bitcast_convert_type(bits, np.float32)

    def shifted(a: Any, count: Any) -> Any:
        is_signed = a.dtype.kind == "i"
        return (lax.shift_right_arithmetic if is_signed else lax.shift_right_logical)(a, count)

    def sliced(x: Any, at: range) -> Any:
        return (
            lax.rev(x, [1]) if at.step < 0 else lax.slice_in_dim(x, at.start, at.stop, at.step, 1)
        )

    ops = {ours: getattr(lax, theirs) for ours, theirs in (p.split(":") for p in _NAMES.split())}
    to_even = functools.partial(lax.round, rounding_method=lax.RoundingMethod.TO_NEAREST_EVEN)
    ops |= {"round": to_even, "shr": shifted, "rounded": rounded}
    return Library(
        "XLA",
        {name: broadcasting(op) for name, op in ops.items()},
        constant=np.asarray,
        convert=lax.convert_element_type,
        bitcast=lax.bitcast_convert_type,
        reshape=lax.reshape,
        broadcast=numpy.broadcast_to,
        transpose=lax.transpose,
        slice=sliced,
        concatenate=functools.partial(lax.concatenate, dimension=1),
        take=functools.partial(numpy.take, axis=0, mode="clip"),
    )


def runner_on(place: Any) -> Runner:
    """`place` is one of JAX's devices."""
    jax = _jax()
    sharding = jax.sharding.SingleDeviceSharding(place)

    def wait() -> None:
        arrays = jax.live_arrays(place.platform)
        jax.block_until_ready([each for each in arrays if place in each.devices()])

    return Runner(
        library(),
        lambda function, forms: jax.jit(function, out_shardings=sharding),
        lambda array: jax.device_put(array, place),
        np.asarray,
        wait,
    )


def connect(label: str, index: int) -> Session:
    return Session(DeviceRef(Device(label), index), runner_on(_tpus()[index]))
