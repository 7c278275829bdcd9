"""Calls of rlxops.torch, each beside the same math in PyTorch's own ops."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

import rlxops.torch as rxt


def normal(*shape, dtype=torch.float64, grad=True):
    return torch.randn(shape, dtype=dtype).requires_grad_(grad)


def channels_last():
    return normal(2, 3, 4, 2, grad=False).to(memory_format=torch.channels_last).requires_grad_()


def view_of(tensor, how):
    return how(tensor.detach()).requires_grad_()


class Case(NamedTuple):
    ours: rxt.Function
    theirs: Callable
    make: Callable

    def inputs(self):
        torch.manual_seed(0)
        return self.make()


SWIGLU = rxt.fuse("silu(a) * b")
WAVE = rxt.define("torch_wave", "x + sin(rate * x) / rate", params={"rate": 2})


def swiglu(a, b):
    return functional.silu(a) * b


CASES = {
    "activation": Case(rxt.gelu, functional.gelu, lambda: [normal(3, 4)]),
    "no axes": Case(rxt.tanh, torch.tanh, lambda: [normal()]),
    "empty": Case(rxt.silu, functional.silu, lambda: [normal(3, 0, 2)]),
    "channels last": Case(rxt.mish, functional.mish, lambda: [channels_last()]),
    "gaps": Case(rxt.sin, torch.sin, lambda: [view_of(normal(4, 6), lambda x: x[:, ::2].T)]),
    "broadcast": Case(SWIGLU, swiglu, lambda: [normal(3, 1, 4), normal(2, 1)]),
    "mixed layouts": Case(SWIGLU, swiglu, lambda: [normal(4, 1), channels_last()]),
    "one gradient": Case(SWIGLU, swiglu, lambda: [normal(3, grad=False), normal(2, 3)]),
    "number": Case(
        rxt.fuse("k * tanh(a) + n"), lambda k, a, n: k * a.tanh() + n, lambda: [0.3, normal(4), 2]
    ),
    "condition": Case(
        rxt.fuse("exp(a) if keep else b"),
        lambda a, keep, b: torch.where(keep, a.exp(), b),
        lambda: [normal(3, 4), torch.rand(4) < 0.5, normal(3, 1)],
    ),
    "constant condition": Case(
        rxt.fuse("a * n if keep else b"),
        lambda a, n, keep, b: a * n + 0 * b,
        lambda: [normal(3), 4, True, normal(3)],
    ),
    "sum": Case(
        rxt.fuse("reduce_sum(abs(a - b), axis=-1)"),
        lambda a, b: (a - b).abs().sum(-1),
        lambda: [view_of(normal(4, 3, 2), lambda x: x.permute(2, 1, 0)), normal(4)],
    ),
    "max": Case(
        rxt.fuse("reduce_max(a * b, axis=(0, 2), keepdims=True)"),
        lambda a, b: (a * b).amax((0, 2), keepdim=True),
        lambda: [normal(2, 3, 4), normal(3, 1)],
    ),
    "mean": Case(rxt.fuse("reduce_mean(a * a)"), lambda a: (a * a).mean(), lambda: [normal(2, 3)]),
    "own op": Case(WAVE, lambda x: x + torch.sin(2 * x) / 2, lambda: [normal(5)]),
}


def with_gradients(function, inputs):
    """The result, and the gradients for a dy that differs from element to element."""
    result = function(*inputs)
    dy = torch.linspace(-1, 2, result.numel(), dtype=result.dtype).reshape(result.shape)
    leaves = [each for each in inputs if getattr(each, "requires_grad", False)]
    return result, *torch.autograd.grad(result, leaves, dy)
