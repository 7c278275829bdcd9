"""Kinds of fault that users of other runtimes have reported, each as a small call."""

from dataclasses import dataclass, field
from math import inf, nan

import numpy as np

import rlxops as rx
from support import ulp


@dataclass(frozen=True)
class Case:
    why: str
    call: str
    op: str
    dtype: str
    args: list
    want: object
    # Otherwise the result is within the op's bound.
    exact: bool
    kwargs: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.call} {self.op} {self.dtype}: {self.why}"


CASES = [
    Case(
        "tanh must saturate, not overflow inside",
        "unary",
        "tanh",
        "float32",
        [[50.0, -50.0]],
        [1.0, -1.0],
        exact=False,
    ),
    Case(
        "the tanh inside gelu must not overflow either",
        "unary",
        "gelu_approx",
        "float32",
        [[10.5, 20.625, -13.25, -6.0]],
        [10.5, 20.625, -0.0, -8.439647e-11],
        exact=False,
    ),
    Case(
        "the negative tail must not cancel, nor the positive one overflow",
        "unary",
        "gelu",
        "float32",
        [[-5.0, -9.0, 3e38]],
        [-1.4332578e-06, -1.0157296e-18, 3e38],
        exact=False,
    ),
    Case(
        "no overflow, no lost tail",
        "unary",
        "softplus",
        "float32",
        [[100.0, -20.0]],
        [100.0, 2.0611537e-09],
        exact=False,
    ),
    Case("no overflow", "unary", "log_sigmoid", "float32", [[-100.0]], [-100.0], exact=False),
    Case(
        "small arguments must not cancel",
        "unary",
        "elu",
        "float32",
        [[-1e-08]],
        [-1e-08],
        exact=False,
    ),
    Case(
        "small arguments must not cancel",
        "unary",
        "erf",
        "float32",
        [[1e-08]],
        [1.1283792e-08],
        exact=False,
    ),
    Case(
        "large arguments need exact range reduction",
        "unary",
        "sin",
        "float32",
        [[1000000000.0, 10000000000.0]],
        [0.5458434, -0.48750603],
        exact=False,
    ),
    Case(
        "ties go to even and zero keeps its sign",
        "unary",
        "round",
        "float32",
        [[0.5, 1.5, 2.5, -0.5, 0.49999997]],
        [0.0, 2.0, 2.0, -0.0, 0.0],
        exact=True,
    ),
    Case(
        "NaN must not be hidden", "unary", "relu", "float32", [[nan, -1.0]], [nan, 0.0], exact=True
    ),
    Case(
        "exp must not overflow in half precision",
        "unary",
        "softplus",
        "float16",
        [[12.0]],
        [12.0],
        exact=True,
    ),
    Case(
        "the gradient must be neither NaN nor zero too early",
        "unary_backward",
        "sigmoid",
        "float32",
        [[-200.0, 20.0], [1.0, 1.0]],
        [0.0, 2.0611537e-09],
        exact=False,
    ),
    Case(
        "kinks agree everywhere",
        "unary_backward",
        "hard_swish",
        "float32",
        [[-3.0, 3.0], [1.0, 1.0]],
        [0.0, 1.0],
        exact=True,
    ),
    Case(
        "a negative base is defined for whole exponents",
        "binary",
        "pow",
        "float32",
        [[-2.0, -2.0, 0.0], [3.0, 0.5, 0.0]],
        [-8.0, nan, 1.0],
        exact=False,
    ),
    Case(
        "integer pow must not go through float",
        "binary",
        "pow",
        "int32",
        [[-5, 3], [2, 19]],
        [25, 1162261467],
        exact=True,
    ),
    Case(
        "the remainder is exact and has the dividend's sign",
        "binary",
        "mod",
        "float32",
        [[-7.0, 33.0, 10000000000.0], [3.0, 33.0, 3.0]],
        [-1.0, 0.0, 1.0],
        exact=True,
    ),
    Case(
        "zeros pick the quadrant",
        "binary",
        "atan2",
        "float32",
        [[1.0, 0.0, -0.0], [0.0, -0.0, -1.0]],
        [1.5707964, 3.1415927, -3.1415927],
        exact=False,
    ),
    Case(
        "NaN wins in either order",
        "binary",
        "max",
        "float32",
        [[nan, 1.0], [1.0, nan]],
        [nan, nan],
        exact=True,
    ),
    Case(
        "shift counts must not wrap",
        "binary",
        "shl",
        "int32",
        [[1, 1], [32, -1]],
        [0, 0],
        exact=True,
    ),
    Case(
        "no signal, whatever the divisor",
        "binary",
        "div",
        "int32",
        [[-2147483648, 7, -7], [-1, 0, 2]],
        [-2147483648, 0, -3],
        exact=True,
    ),
    Case(
        "only ne is true of NaN",
        "compare",
        "ne",
        "float32",
        [[nan, nan], [nan, 1.0]],
        [True, True],
        exact=True,
    ),
    Case(
        "the start value is not a finite number",
        "reduce",
        "max",
        "float32",
        [[-inf, -inf]],
        -inf,
        exact=True,
    ),
    Case(
        "NaN wins at any position",
        "reduce",
        "max",
        "float32",
        [[nan, nan, nan, 42.0]],
        nan,
        exact=True,
    ),
    Case(
        "no half-precision accumulator",
        "reduce",
        "mean",
        "float16",
        [[60000.0, 60000.0]],
        60000.0,
        exact=True,
    ),
    Case(
        "the pool ids are not the reduce ids",
        "pool",
        "max",
        "float32",
        [[1.0, 2.0, 3.0]],
        [3.0],
        exact=True,
        kwargs={"kernel": [3]},
    ),
    Case(
        "padding takes no part in max",
        "pool",
        "max",
        "float32",
        [[-3.0, -5.0]],
        [-3.0, -3.0, -5.0],
        exact=True,
        kwargs={"kernel": [2], "stride": 1, "padding": 1},
    ),
    Case(
        "ceil_mode's overhang is not in the divisor",
        "pool",
        "mean",
        "float32",
        [[1.0, 2.0, 3.0, 4.0]],
        [1.0, 3.0, 2.0],
        exact=False,
        kwargs={
            "kernel": [3],
            "stride": 2,
            "padding": 1,
            "ceil_mode": True,
            "count_include_pad": True,
        },
    ),
    Case(
        "ceil_mode adds no window that starts past the input",
        "pool",
        "max",
        "float32",
        [[1.0, 2.0, 3.0, 4.0, 5.0]],
        [2.0, 5.0],
        exact=True,
        kwargs={"kernel": [3], "stride": 3, "padding": 1, "ceil_mode": True},
    ),
]


def check_edge_case(case, device=None, bounds=(ulp.FORWARD_ULP, ulp.BACKWARD_ULP)):
    """`bounds` are the device's, in ULP forward and backward."""
    args = [np.array(values, case.dtype) for values in case.args]
    got = getattr(rx, case.call)(case.op, *args, **case.kwargs, device=device)
    want = np.array(case.want, bool if case.call == "compare" else case.dtype)
    if case.exact:
        ulp.assert_same(got, want)
    else:
        assert got.dtype == want.dtype
        ulp.assert_within_ulp(got, want, bounds[case.call.endswith("backward")])
        assert (np.signbit(got) == np.signbit(want))[want == 0].all(), "a zero has the wrong sign"
