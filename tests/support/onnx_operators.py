"""ONNX's operators in our terms. Each takes a node's inputs, and its attributes as keywords."""

import functools

import numpy as np
import onnx
import pytest

import rlxops as rx

EXTRA = (
    "a norm's further outputs, its mean and inverse deviation, have no op here; the result agrees"
)
LOSS = "a loss with class weights, or with the log-probabilities as a second output, has no op here"
FORMATS = "Cast to or from a float of 8 bits or fewer, or an integer of under 8, has no dtype here"
STRINGS = "strings are not a dtype here, and are refused"
EMPTY = "the max or min of no elements is an error here, as in NumPy; ONNX gives the identity"
MIXED = "Pow of two dtypes promotes as in NumPy, where ONNX keeps the base's; the values agree"


class InapplicableError(Exception):
    """`result` is what can still be held against the first output."""

    def __init__(self, reason, result=None):
        self.reason, self.result = reason, result


def fused(text, *arrays, **scalars):
    return rx.fuse(text)(*arrays, **scalars)


def variadic(op):
    return lambda *arrays: functools.reduce(op, arrays)


def mean(*arrays):
    total = " + ".join(f"x{index}" for index in range(len(arrays)))
    return fused(f"({total}) / {len(arrays)}", *arrays)


def equal(a, b):
    if a.dtype != object:
        return rx.eq(a, b)
    with pytest.raises(rx.DTypeError, match="object"):
        rx.eq(a, b)
    raise InapplicableError(STRINGS)


def power(a, b):
    result = rx.pow(a, b)
    if result.dtype != a.dtype:
        assert result.dtype == np.result_type(a, b)
        raise InapplicableError(MIXED, result.astype(a.dtype))
    return result


def mod(a, b, fmod=0):
    if fmod:
        return rx.mod(a, b)
    zero = "copysign(0, b)" if a.dtype.kind == "f" else "0"
    text = f"r = a % b\n{zero} if r == 0 else r + b if r < 0 < b or b < 0 < r else r"
    return fused(text, a=a, b=b)


def gelu_named(approximate="none"):
    return {"none": "gelu", "tanh": "gelu_approx"}[approximate]


def elu(x, alpha=1.0):
    return rx.elu(x) if alpha == 1 else fused("x if x > 0 else k * elu(x)", x, k=alpha)


def swish(x, alpha=1.0):
    return rx.silu(x) if alpha == 1 else fused("x * sigmoid(k * x)", x, k=alpha)


def with_params(name, formula, **defaults):
    return lambda x, **given: rx.define(f"onnx_{name}", formula, params=defaults)(x, **given)


def is_inf(x, detect_negative=1, detect_positive=1):
    tests = ["x == -inf"] * detect_negative + ["x == inf"] * detect_positive
    return fused(" or ".join(tests), x)


def reducing(run):
    """Gives `run` our `axis` and `keepdims`. The axes are an input, or an attribute."""

    def operator(x, given=None, *, axes=None, keepdims=1, noop_with_empty_axes=0):
        listed = tuple(map(int, (axes or ()) if given is None else given))
        return run(x, listed if listed or noop_with_empty_axes else None, bool(keepdims))

    return operator


def reduction(op):
    def run(x, axis, keepdims):
        try:
            return rx.reduce(op, x, axis, keepdims, dtype=x.dtype)
        except rx.ShapeError:
            assert op in ("max", "min") and x.size == 0
            raise InapplicableError(EMPTY) from None

    return reducing(run)


def summed(element, finish=np.asarray):
    def run(x, axis, keepdims):
        return finish(fused(f"reduce_sum({element}, axis={axis}, keepdims={keepdims})", x))

    return reducing(run)


def cast(x, to, **options):
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(to))
    if not {dtype.name, x.dtype.name} <= rx.describe_device("cpu").dtypes:
        with pytest.raises(rx.DTypeError):
            rx.cast(x, dtype)
        raise InapplicableError(FORMATS)
    return rx.cast(x, dtype)


def place(op):
    def operator(x, axis=0, keepdims=1, select_last_index=0):
        if select_last_index:
            return x.shape[axis] - 1 - op(np.flip(x, axis), axis, bool(keepdims))
        return op(x, axis, bool(keepdims))

    return operator


def cumulative_sum(x, axis, exclusive=0, reverse=0):
    turned = np.flip(x, int(axis)) if reverse else x
    sums = rx.cumsum(turned, int(axis)).astype(x.dtype)
    sums = rx.sub(sums, turned) if exclusive else sums
    return np.flip(sums, int(axis)) if reverse else sums


def norm(op):
    def operator(x, *weights, axis=-1, epsilon=1e-5):
        return op(x, *weights, eps=epsilon, axis=tuple(range(axis % x.ndim, x.ndim)))

    return operator


def standardized(x, axes=(0, 2, 3), epsilon=1e-9):
    rows = f"axis={tuple(axes)}, keepdims=True"
    return fused(f"(x - reduce_mean(x, {rows})) / (std(x, {rows}) + eps)", x, eps=epsilon)


def lp_norm(x, axis=-1, p=2):
    if p == 2:
        return rx.l2_norm(x, axis=axis)
    return fused(f"x / reduce_sum(abs(x), axis={axis}, keepdims=True)", x)


def loss(scores, labels, weights=None, **options):
    if weights is not None:
        raise InapplicableError(LOSS)
    return rx.cross_entropy(np.moveaxis(scores, 1, -1), labels, **options)


def pool(op):
    def operator(x, *, kernel_shape, strides=None, dilations=None, pads=None, **options):
        count = len(kernel_shape)
        strides, dilations = strides or [1] * count, dilations or [1] * count
        padding = list(zip(pads[:count], pads[count:], strict=True)) if pads else 0
        if (mode := options.pop("auto_pad", "NOTSET")).startswith("SAME"):
            axes = zip(x.shape[2:], kernel_shape, strides, dilations, strict=True)
            totals = [max((n - 1) // s * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes]
            halves = [(total // 2, total - total // 2) for total in totals]
            padding = halves if mode == "SAME_UPPER" else [pair[::-1] for pair in halves]
        is_transposed = options.pop("storage_order", 0)
        flags = {name: bool(value) for name, value in options.items()}
        window = (kernel_shape, strides, padding, dilations)
        if op != "max":
            return rx.pool(op, x, *window, **flags)
        values, places = rx.pool_max(x, *window, **flags, return_indices=True)
        if is_transposed:
            places = np.ravel_multi_index(
                np.unravel_index(places, x.shape[2:]), x.shape[2:], order="F"
            )
        return values, places

    return operator


def global_pool(op):
    return lambda x: rx.pool(op, x, x.shape[2:])


SAME_NAME = "Abs Add Atan Ceil Cos Div Erf Exp Floor Log Mish Mul Neg Relu Round Sigmoid Sign Sin"
SAME_NAME += " Softplus Softsign Sqrt Sub Tan Tanh"

OPERATORS = {
    **{name: getattr(rx, name.lower()) for name in SAME_NAME.split()},
    # Activations.
    "Reciprocal": rx.recip,
    "HardSwish": rx.hard_swish,
    "Gelu": lambda x, **form: rx.unary(gelu_named(**form), x),
    "Elu": elu,
    "Swish": swish,
    "HardSigmoid": with_params(
        "hard_sigmoid", "clamp(alpha * x + beta, 0, 1)", alpha=0.2, beta=0.5
    ),
    "LeakyRelu": with_params("leaky_relu", "alpha * x if x < 0 else x", alpha=0.01),
    "ThresholdedRelu": with_params("thresholded_relu", "x if x > alpha else 0", alpha=1),
    "Celu": with_params("celu", "alpha * elu(x / alpha)", alpha=1),
    "Selu": with_params(
        "selu", "gamma * (x if x > 0 else alpha * expm1(x))", alpha=1.67326319, gamma=1.05070102
    ),
    "Shrink": with_params(
        "shrink", "x + bias if x < -lambd else x - bias if x > lambd else 0", lambd=0.5, bias=0
    ),
    "PRelu": functools.partial(fused, "x * slope if x < 0 else x"),
    "Expm1": functools.partial(fused, "expm1(x)"),
    "Log1p": functools.partial(fused, "log1p(x)"),
    "GeGLU": lambda a, b, **form: fused(f"{gelu_named(**form)}(a) * b", a, b),
    "SwiGLU": lambda a, b, alpha=1.0: fused("a * sigmoid(k * a) * b", a=a, b=b, k=alpha),
    # Of two or more inputs.
    "Pow": power,
    "Mod": mod,
    "Max": variadic(rx.max),
    "Min": variadic(rx.min),
    "Sum": variadic(rx.add),
    "Mean": mean,
    "Clip": rx.clamp,
    "Where": rx.where,
    "Cast": cast,
    # Bits and truths.
    **dict.fromkeys(("And", "BitwiseAnd"), rx.bit_and),
    **dict.fromkeys(("Or", "BitwiseOr"), rx.bit_or),
    **dict.fromkeys(("Xor", "BitwiseXor"), rx.bit_xor),
    "Not": lambda x: rx.bit_xor(x, True),
    "BitwiseNot": functools.partial(fused, "~x"),
    "BitShift": lambda a, b, direction: {"LEFT": rx.shl, "RIGHT": rx.shr}[direction](a, b),
    "Equal": equal,
    "Less": rx.lt,
    "LessOrEqual": rx.le,
    "Greater": rx.gt,
    "GreaterOrEqual": rx.ge,
    "IsNaN": lambda x: rx.ne(x, x),
    "IsInf": is_inf,
    # Reductions and pools.
    **{f"Reduce{op.title()}": reduction(op) for op in ("sum", "mean", "max", "min", "prod")},
    "ReduceL1": summed("abs(x)"),
    "ReduceL2": summed("x * x", rx.sqrt),
    "ReduceSumSquare": summed("x * x"),
    "ReduceLogSum": summed("x", rx.log),
    "ReduceLogSumExp": reducing(rx.logsumexp),
    "MaxPool": pool("max"),
    "AveragePool": pool("mean"),
    "GlobalMaxPool": global_pool("max"),
    "GlobalAveragePool": global_pool("mean"),
    # Rows.
    "Softmax": rx.softmax,
    "LogSoftmax": rx.log_softmax,
    "LayerNormalization": norm(rx.layer_norm),
    "RMSNormalization": norm(rx.rms_norm),
    "LpNormalization": lp_norm,
    "MeanVarianceNormalization": standardized,
    "SoftmaxCrossEntropyLoss": loss,
    "ArgMax": place(rx.argmax),
    "ArgMin": place(rx.argmin),
    "CumSum": cumulative_sum,
}
