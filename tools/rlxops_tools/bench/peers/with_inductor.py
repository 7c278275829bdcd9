"""torch.compile, on the fused cases alone. On the CPU it needs a C++ compiler."""

from collections.abc import Callable
from typing import Any

import torch

import rlxops as rx
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers import with_torch
from rlxops_tools.bench.peers.contender import Contender


def function_for(case: Case) -> Callable[..., Any] | None:
    if case.call != "fused":
        return None
    # All cases share one wrapper, of which it would compile only eight.
    torch.compiler.reset()
    compiled: Callable[..., Any] = torch.compile(
        with_torch.function_for(case), fullgraph=True, dynamic=False
    )
    return compiled


def contender(device: rx.DeviceRef) -> Contender | None:
    eager = with_torch.contender(device, function_for)
    return eager and eager._replace(name="Inductor")
