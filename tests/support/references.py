"""What each built-in op means, from textbook definitions and never from the spec.

The float functions take anything that converts to float64 and give float64. The integer ones are
exact and keep the dtype.
"""

import functools
import itertools
import math
import operator

import numpy as np
from scipy import special

_INF = np.inf
_TANH_SCALE, _CUBIC = math.sqrt(2 / math.pi), 0.044715


def _in_float64(function):
    @functools.wraps(function)
    def wrapper(op, *arrays):
        with np.errstate(all="ignore"):
            return function(op, *np.broadcast_arrays(*(np.asarray(a, np.float64) for a in arrays)))

    return wrapper


def _softplus(x):
    return np.logaddexp(0, x)


def _gate(x):
    # (1 + tanh(u)) / 2 is the logistic function of 2u.
    return 2 * _TANH_SCALE * x * (1 + _CUBIC * x**2)


def _logistic(x):
    # scipy's expit gives 0 where the result is subnormal.
    return np.where(x < -40, np.exp(x), special.expit(x))


def _logistic_slope(x):
    return _logistic(x) * _logistic(-x)


def _gelu_approx_slope(x):
    rate = 2 * _TANH_SCALE * (1 + 3 * _CUBIC * x**2)
    bump = _logistic_slope(_gate(x))
    return _logistic(_gate(x)) + np.where(bump == 0, 0, x * rate * bump)


def _mish_slope(x):
    return np.tanh(_softplus(x)) + x * _logistic(x) / np.cosh(_softplus(x)) ** 2


def _step(x):
    return np.zeros_like(x)


# Each op's value and its derivative, in the enum's order.
_ACTIVATIONS = {
    "gelu": (
        lambda x: x * special.ndtr(x),
        lambda x: special.ndtr(x) + x * np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi),
    ),
    "gelu_approx": (lambda x: x * _logistic(_gate(x)), _gelu_approx_slope),
    "silu": (lambda x: x * _logistic(x), lambda x: _logistic(x) + x * _logistic_slope(x)),
    "relu": (lambda x: np.where(x <= 0, 0, x), lambda x: np.heaviside(x, 0)),
    "sigmoid": (_logistic, _logistic_slope),
    "tanh": (np.tanh, lambda x: np.cosh(x) ** -2),
    "exp": (np.exp, np.exp),
    "log": (np.log, lambda x: 1 / x),
    "sqrt": (np.sqrt, lambda x: 1 / (2 * np.sqrt(x))),
    "rsqrt": (lambda x: 1 / np.sqrt(x), lambda x: -0.5 / np.sqrt(x) / x),
    "neg": (np.negative, lambda x: np.full_like(x, -1)),
    "abs": (np.abs, np.sign),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: 1 + np.tan(x) ** 2),
    "atan": (np.arctan, lambda x: np.hypot(1, x) ** -2),
    "recip": (lambda x: 1 / x, lambda x: -(x**-2)),
    "round": (np.rint, _step),
    "floor": (np.floor, _step),
    "ceil": (np.ceil, _step),
    "sign": (np.sign, _step),
    "softplus": (_softplus, _logistic),
    "elu": (lambda x: np.where(x > 0, x, np.expm1(x)), lambda x: np.exp(np.minimum(x, 0))),
    "erf": (special.erf, lambda x: 2 / math.sqrt(math.pi) * np.exp(-(x**2))),
    "hard_swish": (
        lambda x: x * (np.clip(x + 3, 0, 6) / 6),
        lambda x: np.select([x <= -3, x >= 3], [0, 1], (2 * x + 3) / 6),
    ),
    "hard_sigmoid": (
        lambda x: np.clip(x + 3, 0, 6) / 6,
        lambda x: np.heaviside(3 - np.abs(x), 0) / 6,
    ),
    "mish": (lambda x: x * np.tanh(_softplus(x)), _mish_slope),
    "softsign": (lambda x: x / (1 + np.abs(x)), lambda x: (1 + np.abs(x)) ** -2),
    "log_sigmoid": (lambda x: -_softplus(-x), lambda x: _logistic(-x)),
}
ACTIVATIONS = tuple(_ACTIVATIONS)
BIT_OPS = ("bit_and", "bit_or", "bit_xor", "shl", "shr")
BINARY = ("add", "sub", "mul", "div", "max", "min", "pow", "mod", *BIT_OPS, "atan2")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
REDUCTIONS = ("sum", "mean", "max", "min", "prod")

INTEGER_ACTIVATIONS = ("relu", "neg", "abs", "round", "floor", "ceil", "sign")
INTEGER_BINARY = BINARY[:-1]
EXACT = (*INTEGER_ACTIVATIONS, "max", "min", "mod", *BIT_OPS)
CORRECTLY_ROUNDED = ("add", "sub", "mul", "div", "sqrt")
# Where a derivative crosses zero. Each of these ops is x times a gate that rises from 0 to 1.
SLOPE_ZEROS = {
    "gelu": -0.751792,
    "gelu_approx": -0.752461,
    "silu": -1.278465,
    "mish": -1.192431,
    "hard_swish": -1.5,
}


@_in_float64
def unary(op, x):
    y = _ACTIVATIONS[op][0](x)
    if op in SLOPE_ZEROS:
        return np.where(x == -_INF, -0.0, y)
    return np.where(np.isinf(x), np.sign(x), y) if op == "softsign" else y


@_in_float64
def unary_slope(op, x):
    slope = np.where(np.isnan(x), x, _ACTIVATIONS[op][1](x))
    return np.where(np.isinf(x), x > 0, slope) if op in SLOPE_ZEROS else slope


def _to_int32(x):
    return np.clip(np.nan_to_num(np.trunc(x)), -(2**31), 2**31 - 1).astype(np.int64)


def _bit_op_on_floats(op, a, b):
    a, b = _to_int32(a), _to_int32(b)
    count = np.where((b >= 0) & (b < 32), b, 32)
    exact = {"bit_and": a & b, "bit_or": a | b, "bit_xor": a ^ b}
    exact |= {"shl": a << count, "shr": a >> count}
    return exact[op].astype(np.int32).astype(np.float64)


def _maximum(a, b):
    # Of two zeros, +0 is the larger.
    return np.where((a == 0) & (b == 0), a + b, np.maximum(a, b))


@_in_float64
def binary(op, a, b):
    if op in BIT_OPS:
        return _bit_op_on_floats(op, a, b)
    if op == "min":
        return -_maximum(-a, -b)
    functions = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
    functions |= {"max": _maximum, "pow": np.float_power, "mod": np.fmod, "atan2": np.arctan2}
    return functions[op](a, b)


def _pow_slopes(a, b):
    # b - 1 may round to a number of the other parity, so the sign comes from b itself.
    sign = np.where(np.fmod(b, 2) == 0, np.copysign(1, a), 1)
    sign = np.where((a < 0) & np.isfinite(a) & (np.trunc(b) != b), np.nan, sign)
    by_a = np.where(b == 0, 0, b * sign * np.float_power(np.abs(a), b - 1))
    return by_a, np.where((a == 0) & (b >= 0), 0, np.float_power(a, b) * np.log(a))


@_in_float64
def binary_slopes(op, a, b):
    """The derivatives by a and by b. Kinks, ties and singular points are as in PyTorch."""
    one = np.ones_like(a)
    match op:
        case "add":
            return one, one
        case "sub":
            return one, -one
        case "mul":
            return b, a
        case "div":
            return 1 / b, -(a / b) / b
        case "max" | "min":
            share = np.where(a == b, 0.5, np.heaviside(a - b if op == "max" else b - a, 0.5))
            return share, 1 - share
        case "pow":
            return _pow_slopes(a, b)
        case "mod":
            return one, -np.rint((a - np.fmod(a, b)) / b)
        case "atan2":
            radius = np.hypot(a, b)
            is_flat = ((radius == 0) | (radius == _INF)) & ~np.isnan(a) & ~np.isnan(b)
            return tuple(np.where(is_flat, 0, side / radius / radius) for side in (b, -a))
    assert op in BIT_OPS
    return 0 * one, 0 * one


def compare(op, a, b):
    """Exact for any two dtypes, since Python compares its ints and floats exactly."""
    a, b = (np.asarray(x) for x in (a, b))
    with np.errstate(invalid="ignore"):
        if a.dtype.kind in "biu" or b.dtype.kind in "biu":
            a, b = a.astype(object), b.astype(object)
        return np.asarray(getattr(operator, op)(a, b), bool)


def wrapped(values, dtype):
    """Python integers, modulo the range of `dtype`."""
    exact = np.asarray(values, object)
    low_bits = np.array([int(value) % 2**64 for value in exact.flat], np.uint64)
    return low_bits.astype(dtype).reshape(exact.shape)


def integer_unary(op, x):
    functions = {"relu": lambda n: max(n, 0), "neg": operator.neg, "abs": abs}
    functions |= {"sign": lambda n: (n > 0) - (n < 0), "round": int, "floor": int, "ceil": int}
    return wrapped(np.frompyfunc(functions[op], 1, 1)(x.astype(object)), x.dtype)


def _truncated_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _integer_power(a, b):
    return pow(a, b, 2**64) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


def integer_binary(op, a, b):
    dtype = np.result_type(a, b)
    width = 8 * dtype.itemsize
    function = {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "div": _truncated_quotient,
        "max": max,
        "min": min,
        "pow": _integer_power,
        "mod": lambda m, n: m - n * _truncated_quotient(m, n) if n else 0,
        "bit_and": operator.and_,
        "bit_or": operator.or_,
        "bit_xor": operator.xor,
        "shl": lambda m, n: m << (n if 0 <= n < width else width),
        "shr": lambda m, n: m >> (n if 0 <= n < width else width),
    }[op]
    a, b = (x.astype(dtype).astype(object) for x in (a, b))
    return wrapped(np.frompyfunc(function, 2, 1)(a, b), dtype)


def reduced_dtype(op, dtype):
    dtype = np.dtype(dtype).newbyteorder("=")
    return getattr(np, op)(np.ones(1, dtype)).dtype if dtype.kind in "biu" else dtype


def _widened(op, x):
    # Long doubles keep the reference's own sums well inside the float64 bound.
    dtype = reduced_dtype(op, x.dtype)
    return x.astype(dtype) if dtype.kind in "biu" else x.astype(np.float64).astype(np.longdouble)


def _narrowed(y):
    return np.asarray(y, np.float64 if y.dtype.kind == "f" else y.dtype)


def reduce(op, x, axis=None, keepdims=False):
    """float64 where the result is a float, and exact otherwise."""
    wide = _widened(op, x)
    with np.errstate(all="ignore"):
        if op != "mean":
            return _narrowed(getattr(np, op)(wide, axis=axis, keepdims=keepdims))
        count = np.ones(x.shape).sum(axis, keepdims=keepdims)
        return _narrowed(wide.sum(axis, keepdims=keepdims) / count)


def pool_windows(length, kernel, stride, padding, dilation, ceil_mode):
    """The coordinates of each window's taps on one axis, padding included and overhang not."""
    before, after = padding
    room = length + before + after - (dilation * (kernel - 1) + 1)
    count = (-(-room // stride) if ceil_mode else room // stride) + 1
    starts = [index * stride - before for index in range(count)]
    if ceil_mode and starts and starts[-1] >= length:
        starts.pop()
    return [range(s, min(s + kernel * dilation, length + after), dilation) for s in starts]


def pool(op, x, kernel, stride, padding, dilation, ceil_mode=False, count_include_pad=False):
    """Takes one entry for each pooled axis, and pairs for padding. None if the call is an error."""
    lengths = x.shape[x.ndim - len(kernel) :]
    axes = [
        pool_windows(*sizes, ceil_mode)
        for sizes in zip(lengths, kernel, stride, padding, dilation, strict=True)
    ]
    inside = [
        [[tap for tap in window if 0 <= tap < length] for window in windows]
        for windows, length in zip(axes, lengths, strict=True)
    ]
    if not all(windows and all(windows) for windows in inside):
        return None
    # Windows are boxes, so the axes can be pooled one after another.
    y, join = _widened(op, x), getattr(np, "sum" if op == "mean" else op)
    with np.errstate(all="ignore"):
        for axis, windows in enumerate(inside, -len(kernel)):
            y = np.stack([join(y.take(window, axis), axis) for window in windows], axis)
        if op == "mean":
            counted = axes if count_include_pad else inside
            sizes = [math.prod(map(len, box)) for box in itertools.product(*counted)]
            y = y / np.reshape(sizes, [len(windows) for windows in axes])
        return _narrowed(y)
