"""Hard cases of the row ops, and what each op is in long doubles."""

import json
from pathlib import Path

import ml_dtypes  # noqa: F401
import numpy as np

import rlxops as rx
from support import ulp

HARD_CASES = json.loads(Path(__file__).with_name("hard_rows.json").read_text())["cases"]


def _numbers(value):
    if isinstance(value, list):
        return list(map(_numbers, value))
    return float(value) if isinstance(value, str) else value


def check_hard_case(case, device):
    first, *others = [eval(v) if isinstance(v, str) else _numbers(v) for v in case["args"]]
    first = np.asarray(first).astype(case["dtype"])
    found = getattr(rx, case["op"])(first, *others, **case["kwargs"], device=device)
    expected = case["expect"]
    if isinstance(expected, dict):
        found, expected = found.ravel()[expected["at"]], expected["values"]
    if found.dtype.kind in "iu":
        assert found.tolist() == expected
    else:
        np.testing.assert_allclose(
            ulp.widened(found), _numbers(expected), case["rtol"], case["atol"]
        )


def _log_of_shares(x, axis):
    below = x - x.max(axis, keepdims=True)
    rest = np.where(below == 0, 0, np.exp(below)).sum(axis, keepdims=True)
    return np.log1p(rest + ((below == 0).sum(axis, keepdims=True) - 1))


def _log_softmax(x, axis):
    return x - x.max(axis, keepdims=True) - _log_of_shares(x, axis)


def _deviations(x, axis):
    rough = x - x.mean(axis, keepdims=True)
    return rough - rough.mean(axis, keepdims=True)


def _rms_norm(x, axis, eps=1e-6):
    return x / np.sqrt((x * x).mean(axis, keepdims=True) + eps)


def _l2_norm(x, axis, eps=1e-12):
    return x / np.maximum(np.sqrt((x * x).sum(axis, keepdims=True)), eps)


TRUTHS = {
    "softmax": lambda x, axis: np.exp(_log_softmax(x, axis)),
    "log_softmax": _log_softmax,
    "logsumexp": lambda x, axis: x.max(axis) + _log_of_shares(x, axis).squeeze(axis),
    "layer_norm": lambda x, axis, eps=1e-5: _rms_norm(_deviations(x, axis), axis, eps),
    "rms_norm": _rms_norm,
    "l2_norm": _l2_norm,
    "var": lambda x, axis: (_deviations(x, axis) ** 2).mean(axis),
    "std": lambda x, axis: np.sqrt((_deviations(x, axis) ** 2).mean(axis)),
}


def check_bound(name, x, axis=-1, device=None, slack=1, **params):
    """`slack` times the bound of the CPU."""
    found = getattr(rx, name)(x, axis=axis, device=device, **params)
    wide = x.astype(np.longdouble)
    with np.errstate(all="ignore"):
        true = np.asarray(TRUTHS[name](wide, axis, **params))
        size = np.abs(true)
        if name.endswith("_norm"):
            size = size.max(axis, keepdims=True)
        if name == "logsumexp":
            size = np.maximum(size, np.abs(wide.max(axis)))
        size, nearest = size.astype(np.float64), true.astype(np.float64).astype(x.dtype)
        allowed = 8 * slack * ulp.spacing(size, np.float32)
        if name.endswith("_norm"):
            allowed = np.maximum(size * 2.0**-21, 2.0**-149) * slack
        if x.dtype == np.float64:
            allowed = np.maximum(size * 1e-13, 2.0**-1071)
        elif x.dtype.itemsize == 2:
            allowed = allowed + ulp.spacing(size, x.dtype) / 2
        assert (found.shape, found.dtype) == (true.shape, x.dtype.newbyteorder("="))
        excess = np.where(found == nearest, 0, np.abs(ulp.widened(found) - true) / allowed)
    assert excess.max(initial=0) <= 1, f"{name} is off by {excess.max():.3g} times its bound"
