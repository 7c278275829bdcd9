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


def find(name: str) -> Chain:
    return (CHAINS | REDUCING)[name]
