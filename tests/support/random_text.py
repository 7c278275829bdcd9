"""Random formulas over mixed dtypes, each with its value in NumPy or in PyTorch."""

import operator

import numpy as np

SIGNS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_COMPARISONS = ("<", ">=", "==", "!=")
LITERALS = (1, 2, 3, -2, 0.5, 4.0, -0.25)


class Unlike(Exception):
    """The library refuses it, or one of the rules that give a truer answer would apply."""


def small(generator, dtype, count=24):
    """Values that most operations keep exact."""
    kind = np.dtype(dtype).kind
    whole = generator.integers(-6 * (kind in "if"), 2 if kind == "b" else 7, count)
    return (whole / 2 if kind == "f" else whole).astype(dtype)


def _exact(value):
    return np.asarray(value.double() if hasattr(value, "double") else value, np.float64)


def _is_truth(value):
    return "bool" in str(getattr(value, "dtype", type(value)))


def formula(choose, inputs, depth, where):
    """Its text and its value. `where` is the library's."""
    if depth == 0 or choose.random() < 0.15:
        name = choose.choice([*inputs, *inputs, *LITERALS])
        return (name, inputs[name]) if name in inputs else (f"({name})", name)
    (left, a), (right, b) = (formula(choose, inputs, depth - 1, where) for _ in "ab")
    sign = choose.choice([*SIGNS, "if"])
    if sign == "if":
        name = choose.choice([name for name, each in inputs.items() if getattr(each, "ndim", 0)])
        if not (hasattr(a, "dtype") or hasattr(b, "dtype")):
            raise Unlike
        text, work = (
            f"({left} if {name} > 0 else {right})",
            lambda a, b: where(inputs[name] > 0, a, b),
        )
        true = np.where(_exact(inputs[name]) > 0, _exact(a), _exact(b))
    else:
        if _is_truth(a) and _is_truth(b) and sign in ("+", "-", "//", "%"):
            raise Unlike
        text, work = f"({left} {sign} {right})", SIGNS[sign]
        with np.errstate(all="ignore"):
            true = None if sign in "&|^" else work(_exact(a), _exact(b))
    # PyTorch wraps such a number, where NumPy and rlxops refuse it.
    has_bytes = any("uint8" in str(getattr(x, "dtype", "")) for x in (a, b))
    if has_bytes and sign not in _COMPARISONS and any(type(x) is int and x < 0 for x in (a, b)):
        raise Unlike
    try:
        with np.errstate(all="ignore"):
            value = work(a, b)
    except (TypeError, ArithmeticError, RuntimeError) as error:
        raise Unlike from error
    if true is not None and not (np.array_equal(_exact(value), true) and np.isfinite(true).all()):
        raise Unlike
    return text, value


def formulas(choose, inputs, count, where=np.where):
    while count:
        try:
            text, value = formula(choose, inputs, choose.randint(1, 3), where)
        except Unlike:
            continue
        if getattr(value, "ndim", 0):
            count -= 1
            yield text, value
