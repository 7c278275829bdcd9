"""Times rlxops.torch beside PyTorch's own ops in eager mode, in float32 on the CPU.

Needs `pip install rlxops[torch]`.
"""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

import rlxops as rx
import rlxops.torch as rxt

# PyTorch's function, ours, and how many inputs they take.
OPS = {
    "gelu(x)": (functional.gelu, rxt.gelu, 1),
    "silu(a) * b": (lambda a, b: functional.silu(a) * b, rxt.fuse("silu(a) * b"), 2),
}


def with_backward(function: Callable[..., Any], *inputs: torch.Tensor) -> None:
    torch.autograd.grad(function(*inputs), inputs, inputs[0].detach())


def microseconds(calls: list[Callable[[], Any]], number: int, rounds: int) -> list[float]:
    """The best of each. They take turns, so that a busy spell favours none."""
    times = [[timeit.timeit(call, number=number) for call in calls] for _ in range(rounds)]
    return [min(column) / number * 1e6 for column in zip(*times, strict=True)]


def main(sizes: tuple[int, ...] = (16, 1 << 22), rounds: int = 40) -> None:
    torch.set_num_threads(rx.cpu.threads())
    print(f"microseconds a call, on {rx.cpu.threads()} threads; PyTorch, then rlxops")
    print(f"{'op':12}{'elements':>10}{'forward':>20}{'with backward':>20}")
    for size in sizes:
        for name, (*functions, count) in OPS.items():
            inputs = [torch.randn(size) for _ in range(count)]
            leaves = [tensor.clone().requires_grad_() for tensor in inputs]
            calls = [partial(function, *inputs) for function in functions]
            calls += [partial(with_backward, function, *leaves) for function in functions]
            times = microseconds(calls, 50 if size < 10_000 else 1, rounds)
            print(f"{name:12}{size:10}" + "".join(f"{time:10.0f}" for time in times))


if __name__ == "__main__":
    main()
