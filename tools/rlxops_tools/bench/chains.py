"""The fused cases: our text, and the same chain as each kind of peer would write it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import rlxops as rx


class Chain(NamedTuple):
    text: str
    # Of a namespace that has the ops, and the inputs in the text's order.
    function: Callable[..., Any]
    # It has no erf, and would compute in float64 with a literal that is not whole.
    numexpr: str | None
    # Which inputs are one row.
    rows: tuple[int, ...] = ()
    # The op of ours that computes the same.
    built_in: str | None = None


NUMEXPR_CONSTANTS = {"half": 0.5, "root": 0.7978845608028654, "cubic": 0.044715}

CHAINS = {
    "SwiGLU": Chain("silu(a) * b", lambda m, a, b: m.silu(a) * b, "a / (1 + exp(-a)) * b"),
    "bias + gelu + residual": Chain(
        "gelu(a + b) + c", lambda m, a, b, c: m.gelu(a + b) + c, None, rows=(1,)
    ),
    "the same, gelu_approx": Chain(
        "gelu_approx(a + b) + c",
        lambda m, a, b, c: m.gelu_approx(a + b) + c,
        "half * (a + b) * (1 + tanh(root * ((a + b) + cubic * (a + b) ** 3))) + c",
        rows=(1,),
    ),
    "ten ops": Chain(
        "tanh(a * b + c) * sigmoid(a - c) + sqrt(abs(b)) * 0.5",
        lambda m, a, b, c: m.tanh(a * b + c) * m.sigmoid(a - c) + m.sqrt(m.abs(b)) * 0.5,
        "tanh(a * b + c) / (1 + exp(c - a)) + sqrt(abs(b)) * half",
    ),
}
# Each of these is timed as an own op with that formula.
OWN = {
    "own squareplus": Chain(
        "(x + sqrt(x * x + 4)) / 2", lambda m, x: (x + m.sqrt(x * x + 4)) / 2, None
    ),
    "own leaky_relu": Chain(
        "x if x > 0 else 0.01 * x", lambda m, x: m.where(x > 0, x, 0.01 * x), None
    ),
    "own snake": Chain("x + sin(x) * sin(x)", lambda m, x: x + m.sin(x) ** 2, None),
    "own softsign": Chain(
        "x / (1 + abs(x))", lambda m, x: x / (1 + m.abs(x)), None, (), "softsign"
    ),
    "own silu": Chain("x * sigmoid(x)", lambda m, x: x * m.sigmoid(x), None, (), "silu"),
}
REDUCING = {
    "L1 distance of rows": Chain(
        "reduce_sum(abs(a - b), axis=-1)",
        lambda m, a, b: m.abs(a - b).sum(-1),
        "sum(abs(a - b), axis=1)",
    )
}
MASKED_SOFTMAX = Chain(
    "softmax(a * 0.125 + b)", lambda m, a, b: m.softmax(a * 0.125 + b), None, rows=(1,)
)
WITH_ROWS = {
    "residual + rms_norm": Chain(
        "h = a + b\nreturn h, rms_norm(h, c, eps=1e-5)",
        lambda m, a, b, c: (h := a + b, m.rms_norm(h, c)),
        None,
        rows=(2,),
    ),
    "scaled, masked softmax": MASKED_SOFTMAX,
}

ADAMW = """
m2 = b1 * m + (1 - b1) * g
v2 = b2 * v + (1 - b2) * g * g
step = lr / (1 - b1 ** t) * m2 / (sqrt(v2) * (1 / sqrt(1 - b2 ** t)) + eps)
return p * (1 - lr * decay) - step, m2, v2
"""
ADAMW_ARRAYS = ("p", "g", "m", "v")
# The rate is large, so that one step shows when results are compared.
ADAMW_NUMBERS = {"lr": 0.5, "b1": 0.9, "b2": 0.999, "eps": 1e-8, "decay": 0.1}


def find(text: str) -> Chain:
    every = CHAINS | OWN | REDUCING | WITH_ROWS
    return next(each for each in every.values() if each.text == text)


@functools.cache
def ours(text: str) -> Any:
    for name, chain in OWN.items():
        if chain.text == text:
            return rx.define(name.replace(" ", "_"), formula=text)
    return rx.fuse(text)
