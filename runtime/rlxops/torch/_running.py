"""Runs a request on tensors that autograd and the dispatcher have seen to."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops._api import entry
from rlxops._binding import front
from rlxops._binding.request import Request
from rlxops._interop import dlpack_import, gpu_tensors

PLAIN = (Tensor, torch.nn.Parameter)


def _missed(
    lengths: Sequence[int] | None,
    request: Request,
    options: None,
    out: None,
    device: None,
    *values: Any,
) -> tuple[Any, object]:
    if gpu_tensors.are_among(values):
        found = gpu_tensors.run(request, values)
        return tuple(found) if request.gives_tuple else found[0], None
    plans = []

    def work(arrays: Mapping[str, Any], _: object) -> list[Any]:
        results, plan = entry.run(lengths, request, (options, out, device), entry.converted(arrays))
        plans.append(plan)
        return results

    # A dispatch mode can leave grad mode on.
    detached = (v.detach() if isinstance(v, Tensor) and v.requires_grad else v for v in values)
    results = dlpack_import.run(work, dict(zip(request.program.names, detached, strict=True)), None)
    return tuple(results) if request.gives_tuple else results[0], plans[0]


# `call(request, None, None, None, *values)`. No tensor may be a negated view.
call = front.caller(_missed, PLAIN)
