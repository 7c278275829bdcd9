"""Trains one small network twice, with PyTorch's ops and with ours, and compares the losses.

Needs `pip install rlxops[torch]`.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import rlxops.torch as rxt

STEPS = 300
# Relative. Both runs round in float32, each in its own way.
TOLERANCE = 1e-4


class Ops(NamedTuple):
    activation: Callable[[Tensor], Tensor]
    gate: Callable[[Tensor, Tensor], Tensor]
    snake: Callable[[Tensor], Tensor]
    loss: Callable[[Tensor, Tensor], Tensor]


THEIRS = Ops(
    activation=nn.GELU(),
    gate=lambda a, b: functional.silu(a) * b,
    snake=lambda x: x + torch.sin(x) ** 2,
    loss=functional.mse_loss,
)
OURS = Ops(
    activation=rxt.Gelu(),
    gate=rxt.fuse("silu(a) * b"),
    snake=rxt.define("snake", formula="x + sin(x) * sin(x)"),
    loss=rxt.fuse("reduce_mean((y - target) * (y - target))"),
)


class Network(nn.Module):
    def __init__(self, ops: Ops, width: int = 32) -> None:
        super().__init__()
        self.ops = ops
        self.first, self.gated = nn.Linear(2, width), nn.Linear(width, 2 * width)
        self.last = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.ops.activation(self.first(x))
        hidden = self.ops.gate(*self.gated(hidden).chunk(2, dim=-1))
        return self.last(self.ops.snake(hidden))


def train(ops: Ops) -> Tensor:
    """The loss at each step, from the same weights and points on every run."""
    torch.manual_seed(0)
    points = torch.rand(256, 2) * 4 - 2
    heights = torch.sin(2 * points[:, :1]) * torch.cos(points[:, 1:])
    network, losses = Network(ops), []
    optimizer = torch.optim.SGD(network.parameters(), lr=0.03, momentum=0.9)
    for _ in range(STEPS):
        loss = ops.loss(network(points), heights)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def main() -> int:
    theirs, ours = train(THEIRS), train(OURS)
    print("step   PyTorch    rlxops")
    for step in (*range(0, STEPS, 50), STEPS - 1):
        print(f"{step:4}  {theirs[step]:.6f}  {ours[step]:.6f}")
    difference = float(((ours - theirs).abs() / theirs).max())
    print(f"largest relative difference: {difference:.1e}")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    # So small a network only waits for more threads.
    torch.set_num_threads(1)
    sys.exit(main())
