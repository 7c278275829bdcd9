"""PyTorch in eager mode. Backward is autograd's, on a graph that is built once."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import EPS, Case
from rlxops_tools.bench.peers.array_api import ON_INTEGERS, REDUCTIONS
from rlxops_tools.bench.peers.contender import Contender, Work, waiting

_SAME = """relu sigmoid tanh exp log sqrt rsqrt neg abs sin cos tan atan round floor ceil sign erf
    add sub mul div pow atan2 eq ne lt le gt ge asin acos sinh cosh asinh acosh atanh expm1 log1p
    log2 log10 trunc square floor_divide remainder hypot copysign logaddexp isnan isinf isfinite
    signbit logical_not logical_and logical_or logical_xor"""
_UNITS = "leaky_relu relu6 hardtanh selu celu hardshrink softshrink tanhshrink"
_LAYERS = "gelu silu softplus elu hard_swish hard_sigmoid mish softsign log_sigmoid"
_RENAMED = {"recip": "reciprocal", "max": "maximum", "min": "minimum", "mod": "fmod"}
# torch.max and torch.min would find the indices too.
_REDUCTIONS = {op: op for op in REDUCTIONS} | {"max": "amax", "min": "amin"}
_ELEMENTWISE = {
    **{name: getattr(torch, _RENAMED.get(name, name)) for name in (*_SAME.split(), *_RENAMED)},
    **{name: getattr(functional, name.replace("_", "")) for name in _LAYERS.split()},
    "gelu_approx": functools.partial(functional.gelu, approximate="tanh"),
    **{name: getattr(functional, name) for name in _UNITS.split()},
    "threshold": lambda x: functional.threshold(x, 0, 0),
    "scaled_elu": functional.elu,
    "scaled_softplus": functional.softplus,
    # torch.positive gives its input back.
    "positive": torch.clone,
    "sloped_relu": torch.ops.aten._prelu_kernel,
    "sigmoid_gate": lambda a, b: a * torch.sigmoid(b),
    "step_toward": torch.nextafter,
}
_ROWS: dict[str, Callable[..., Any]] = {
    "softmax": lambda x: torch.softmax(x, -1),
    "log_softmax": lambda x: torch.log_softmax(x, -1),
    "layer_norm": lambda x, weight, bias: torch.layer_norm(x, weight.shape, weight, bias, EPS),
    "rms_norm": lambda x, weight: torch.rms_norm(x, weight.shape, weight, EPS),
    "cross_entropy": functional.cross_entropy,
    "argmax": lambda x: torch.argmax(x, -1),
    "cumsum": lambda x: torch.cumsum(x, -1),
}
_OPS = types.SimpleNamespace(**_ELEMENTWISE, **_ROWS, where=torch.where)

Chooser = Callable[[Case], Callable[..., Any] | None]


def function_for(case: Case) -> Callable[..., Any] | None:
    if case.call == "fused":
        return functools.partial(chains.find(case.op).function, _OPS)
    if case.call == "pool":
        kernel, stride, padding = case.options.values()
        name, extra = ("max", {}) if case.op == "max" else ("avg", {"count_include_pad": False})
        pool = getattr(functional, f"{name}_pool{len(kernel)}d")
        return lambda x: pool(x, kernel, stride, padding, **extra)
    if case.call == "reduce":
        if case.op not in _REDUCTIONS:
            return None
        axis = {} if case.options["axis"] is None else {"dim": case.options["axis"]}
        return functools.partial(getattr(torch, _REDUCTIONS[case.op]), **axis)
    if case.op in ON_INTEGERS and not case.call.endswith("backward"):
        whole = getattr(torch, ON_INTEGERS[case.op])
        return lambda a, b: whole(a.int(), b.int()).to(a.dtype)
    return _ROWS.get(case.op) or _ELEMENTWISE.get(case.op)


def _writing(op: str, x: Any) -> Work:
    """Its operator that takes an output, which some functions do not offer."""
    out = torch.empty_like(x)
    name = _RENAMED.get(op, op.replace("hard_", "hard"))
    if op == "softsign":
        return lambda: torch.div(x, torch.abs(x, out=out).add_(1), out=out)
    if op == "relu":
        return functools.partial(torch.clamp_min, x, 0, out=out)
    if op == "gelu_approx":
        return functools.partial(torch.ops.aten.gelu.out, x, approximate="tanh", out=out)
    return functools.partial(
        getattr(torch, name, None) or getattr(torch.ops.aten, name).out, x, out=out
    )


def _tensor(array: Any, place: str) -> Any:
    if isinstance(array, int):
        return array
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).to(place)
    return torch.from_numpy(array).to(place)


def _gradients(y: Any, args: Sequence[Any], dy: Any) -> tuple[Any, ...]:
    """Autograd hands back dy itself where it can, and every contender must return new arrays."""
    found = torch.autograd.grad(y, args, dy, retain_graph=True)
    return tuple(each.clone() if each.data_ptr() == dy.data_ptr() else each for each in found)


def _adamw(p: Any, g: Any, m: Any, v: Any) -> Work:
    lr, b1, b2, eps, decay = chains.ADAMW_NUMBERS.values()
    p.grad = g
    optimizer = torch.optim.AdamW([p], lr, (b1, b2), eps, decay, fused=True)
    optimizer.state[p] = {"step": torch.zeros((), device=p.device), "exp_avg": m, "exp_avg_sq": v}

    def step() -> tuple[Any, ...]:
        optimizer.step()
        return p, m, v

    return step


def _prepare(choose: Chooser, place: str, case: Case, inputs: Sequence[Any]) -> Work | None:
    tensors = [_tensor(array, place) for array in inputs]
    torch.set_num_threads(rx.cpu.threads())
    if case.has_out:
        work = _writing(case.op, *tensors)
    elif case.call == "adamw":
        work = _adamw(*(tensor.clone() for tensor in tensors))
    elif (function := choose(case)) is None:
        return None
    elif case.call.endswith("backward"):
        *args, dy = tensors
        learnt = [arg.requires_grad_() for arg in args if arg.is_floating_point()]
        work = functools.partial(_gradients, function(*args), learnt, dy)
    else:
        work = functools.partial(function, *tensors)
    if place == "cpu":
        return work
    wait = torch.mps.synchronize if place == "mps" else lambda: torch.cuda.synchronize(place)
    return waiting(work, wait)


def place_of(device: rx.DeviceRef) -> str | None:
    if device.kind is (rx.Device.ROCM if torch.version.hip else rx.Device.CUDA):
        return f"cuda:{device.index}" if torch.cuda.is_available() else None
    if device == rx.Device.METAL:
        return "mps" if torch.backends.mps.is_available() else None
    return "cpu" if device == rx.Device.CPU else None


def contender(device: rx.DeviceRef, choose: Chooser = function_for) -> Contender | None:
    if (place := place_of(device)) is None:
        return None
    prepare = functools.partial(_prepare, choose, place)
    return Contender("PyTorch", torch.__version__, prepare, lambda y: y.float().cpu().numpy())
