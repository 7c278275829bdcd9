"""The fused cases: our text, and the same chain as each kind of peer would write it."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Chain(NamedTuple):
    text: str
    # Of a namespace that has the ops, and the inputs in the text's order.
    function: Callable[..., Any]
    # It has no erf, and would compute in float64 with a literal that is not whole.
    numexpr: str | None
    # Which inputs are one row.
    rows: tuple[int, ...] = ()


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
    return next(each for each in (CHAINS | REDUCING | WITH_ROWS).values() if each.text == text)
