"""Apple's MLX, as a graph back end."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops.backend import SHADER_DTYPES, Adapter, require
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import BFLOAT16_NAME, DType, name_of, parse
from rlxops.core.bound import Slot
from rlxops.core.operands import Array
from rlxops.errors import ArgumentError
from rlxops_backends.graphs.library import Library
from rlxops_backends.graphs.session import Function, Runner, Session
from rlxops_generated.devices import Device

_NAMES = """add:add sub:subtract mul:multiply div:divide quotient:floor_divide neg:negative abs:abs
    sqrt:sqrt floor:floor ceil:ceil round:round eq:equal ne:not_equal lt:less le:less_equal
    gt:greater ge:greater_equal both:logical_and either:logical_or not:logical_not and:bitwise_and
    or:bitwise_or xor:bitwise_xor shl:left_shift shr:right_shift select:where"""


def _mlx() -> Any:
    return require("mlx.core", "mlx")


def _is_on_gpu() -> bool:
    return bool(_mlx().default_device() == _mlx().gpu)


def probe(label: str) -> list[Adapter]:
    name = f"MLX {_mlx().__version__} on {'the GPU' if _is_on_gpu() else 'the CPU'}"
    return [Adapter(name, not _is_on_gpu(), SHADER_DTYPES, False)]


def _dtype(dtype: DType) -> Any:
    return getattr(_mlx(), name_of(dtype).replace("bool", "bool_"))


def _upload(array: Array) -> Any:
    if name_of(array.dtype) == BFLOAT16_NAME:
        return _mlx().array(array.view(np.uint16)).view(_mlx().bfloat16)
    return _mlx().array(array)


def _download(held: Any) -> Array:
    if held.dtype == _mlx().bfloat16:
        return np.array(held.reshape(-1).view(_mlx().uint16)).view(parse(BFLOAT16_NAME))
    return np.array(held)


def _library() -> Library:
    mx = _mlx()
    ops = {ours: getattr(mx, theirs) for ours, theirs in (p.split(":") for p in _NAMES.split())}
    return Library(
        "MLX",
        # MLX compiles without fast math, so nothing is regrouped.
        ops | {"rounded": lambda x: x},
        constant=_upload,
        convert=lambda x, dtype: x.astype(_dtype(dtype)),
        bitcast=lambda x, dtype: x.view(_dtype(dtype)),
        reshape=mx.reshape,
        broadcast=mx.broadcast_to,
        transpose=mx.transpose,
        slice=lambda x, at: x[:, at.start : at.stop if at.stop >= 0 else None : at.step],
        concatenate=lambda parts: mx.concatenate(list(parts), 1),
        take=functools.partial(mx.take, axis=0),
    )


def _refuse_derivatives(*_: object) -> None:
    raise ArgumentError("MLX cannot differentiate a call of rlxops; use the op's own backward")


def _compile(function: Function, forms: Sequence[Slot]) -> Function:
    """On the CPU, `mx.compile` would run a C++ compiler for each piece between two bit casts."""
    guarded = _mlx().custom_function(_mlx().compile(function) if _is_on_gpu() else function)
    guarded.vjp(_refuse_derivatives)
    guarded.jvp(_refuse_derivatives)
    compiled: Function = guarded
    return compiled


def connect(label: str, index: int) -> Session:
    runner = Runner(_library(), _compile, _upload, _download, _mlx().synchronize)
    return Session(DeviceRef(Device(label), index), runner)
