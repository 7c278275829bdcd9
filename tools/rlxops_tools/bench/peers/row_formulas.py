"""The row ops as a user of NumPy or JAX writes them."""

import functools
from collections.abc import Callable
from typing import Any

from rlxops_tools.bench.cases import EPS


def _softmax(m: Any, x: Any) -> Any:
    e = m.exp(x - x.max(-1, keepdims=True))
    e /= e.sum(-1, keepdims=True)
    return e


def _log_softmax(m: Any, x: Any) -> Any:
    below = x - x.max(-1, keepdims=True)
    below -= m.log(m.exp(below).sum(-1, keepdims=True))
    return below


def _rms_norm(m: Any, x: Any, weight: Any) -> Any:
    y = x * (m.vecdot(x, x)[:, None] / x.shape[-1] + EPS) ** -0.5
    y *= weight
    return y


def _layer_norm(m: Any, x: Any, weight: Any, bias: Any) -> Any:
    y = _rms_norm(m, x - x.mean(-1, keepdims=True), weight)
    y += bias
    return y


def _cross_entropy(m: Any, logits: Any, target: Any) -> Any:
    below = logits - logits.max(-1, keepdims=True)
    return (m.log(m.exp(below).sum(-1)) - below[m.arange(len(target)), target]).mean()


_FORMULAS: dict[str, Callable[..., Any]] = {
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "cross_entropy": _cross_entropy,
    "argmax": lambda m, x: x.argmax(-1),
    "cumsum": lambda m, x: x.cumsum(-1),
}


def function(module: Any, op: str) -> Callable[..., Any]:
    return functools.partial(_FORMULAS[op], module)
