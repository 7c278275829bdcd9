"""A call as PyTorch's own plain ops, which its exporter turns into standard ONNX."""

import importlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlxops._binding.bind import bind
from rlxops._binding.request import Request
from rlxops._interop.tensors import dtype_of
from rlxops.base.dtypes import DType, name_of
from rlxops.core.bound import Bound
from rlxops.errors import UnsupportedError

_NAME = "ONNX"
_OPS = """add sub mul div neg abs sqrt floor ceil round eq ne lt le gt ge exp log tanh erf sin
    cos tan asin acos sinh cosh atan atan2 pow fmod
    both:logical_and either:logical_or not:logical_not"""
_LEAST_PRIME = 101


class _Value(NamedTuple):
    tensor: Tensor
    # With a prime in place of each length that is not known yet.
    shape: tuple[int, ...]
    dtype: DType | None = None


class _Lengths:
    """A program is bound to numbers. So each open length is a prime that no known one holds."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        known = (
            math.prod(max(1, int(n)) for n in each.shape if not _is_open(n)) for each in tensors
        )
        self._unused = _primes_above(max(_LEAST_PRIME, *known))
        self._primes: dict[str, int] = {}
        self.open: dict[int, Any] = {}

    def bound(self, length: Any) -> int:
        if not _is_open(length):
            return int(length)
        if str(length) not in self._primes:
            self._primes[str(length)] = prime = next(self._unused)
            self.open[prime] = length
        return self._primes[str(length)]

    def real(self, length: int) -> Any:
        factors: list[Any] = []
        for prime, symbol in self.open.items():
            while length and length % prime == 0:
                length, factors = length // prime, [*factors, symbol]
        return math.prod(factors, start=length) if length != 1 or len(factors) != 1 else factors[0]

    def require_known(self, lengths: Sequence[int]) -> None:
        if any(length and length % prime == 0 for length in lengths for prime in self.open):
            raise UnsupportedError("ONNX export needs a fixed length for each axis that is reduced")


def _is_open(length: Any) -> bool:
    return isinstance(length, torch.SymInt) and not str(length).isdigit()


def _primes_above(number: int) -> Iterator[int]:
    return (
        n for n in itertools.count(number + 1) if all(n % d for d in range(2, math.isqrt(n) + 1))
    )


def _torch_dtype(dtype: DType) -> torch.dtype:
    if dtype.kind == "u" and dtype.itemsize > 1:
        raise UnsupportedError(f"{_NAME} export has no {name_of(dtype)}")
    return getattr(torch, name_of(dtype))


def _elementwise(op: Callable[..., Tensor]) -> Callable[..., _Value]:
    return lambda *args: _Value(
        op(*(a.tensor for a in args)), np.broadcast_shapes(*(a.shape for a in args))
    )


def _select(condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
    if if_true.dtype == torch.bool:
        # ONNX Runtime's Where takes no bools.
        return (condition & if_true) | (~condition & if_false)
    return torch.where(condition, if_true, if_false)


def _library(lengths: _Lengths, device: torch.device) -> Any:
    def shaped(change: Callable[[Tensor, list[Any]], Tensor]) -> Callable[..., _Value]:
        return lambda x, shape: (
            x
            if x.shape == shape
            else _Value(change(x.tensor, list(map(lengths.real, shape))), tuple(shape))
        )

    def sliced(x: _Value, at: range) -> _Value:
        lengths.require_known(x.shape[1:2])
        part = x.tensor.flip(1) if at.step < 0 else x.tensor[:, at.start : at.stop : at.step]
        return _Value(part, (x.shape[0], len(at), x.shape[2]))

    def joined(parts: Sequence[_Value]) -> _Value:
        outer, _, inner = parts[0].shape
        return _Value(
            torch.cat([p.tensor for p in parts], 1), (outer, sum(p.shape[1] for p in parts), inner)
        )

    names = (each.partition(":") for each in _OPS.split())
    ops = {ours: getattr(torch, theirs or ours) for ours, _, theirs in names}
    ops |= {"select": _select, "rounded": lambda x: x}
    return importlib.import_module("rlxops_backends.graphs.library").Library(
        _NAME,
        {name: _elementwise(op) for name, op in ops.items()},
        constant=lambda a: _Value(
            torch.tensor(a.tolist(), dtype=_torch_dtype(a.dtype), device=device), a.shape
        ),
        convert=lambda x, dtype: _Value(x.tensor.to(_torch_dtype(dtype)), x.shape),
        bitcast=None,
        reshape=shaped(Tensor.reshape),
        broadcast=shaped(Tensor.expand),
        transpose=lambda x, order: _Value(
            x.tensor.permute(list(order)), tuple(x.shape[i] for i in order)
        ),
        slice=sliced,
        concatenate=joined,
        take=lambda x, at: _Value(x.tensor[at.tensor.long()], at.shape + x.shape[1:]),
    )


def _check_reduced(bound: Bound, lengths: _Lengths) -> None:
    for each in bound.passes:
        axes = (*(each.row_axes or ()), *(each.reduction.axes if each.reduction else ()))
        lengths.require_known([each.shape[axis] for axis in axes])


def run(request: Request, values: Sequence[Any]) -> list[Tensor]:
    tensors = [each for each in values if isinstance(each, Tensor)]
    lengths = _Lengths(tensors)
    operands = [
        _Value(each, tuple(map(lengths.bound, each.shape)), dtype_of(each, name))
        if isinstance(each, Tensor)
        else each
        for each, name in zip(values, request.program.names, strict=True)
    ]
    binding, inputs = bind(request, operands)
    _check_reduced(binding.dispatch.bound, lengths)
    inlined = importlib.import_module("rlxops_backends.graphs.inlining").inlined
    found = inlined(_library(lengths, tensors[0].device), binding.dispatch.bound, inputs)
    return [each.tensor for each in found]
