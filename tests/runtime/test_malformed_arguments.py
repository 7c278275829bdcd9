"""An argument of the wrong form is one of our errors, and not whatever Python makes of it."""

import numpy as np
import pytest

import rlxops as rx

X = np.ones((1, 1, 4), np.float32)
HUGE_OFFSET = {"names": ["a"], "formats": ["f4"], "offsets": [10**30]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rx.reduce_sum(X, dtype="(2,3"), "is not a dtype"),
        (lambda: rx.reduce_sum(X, dtype="f4,("), "is not a dtype"),
        (lambda: rx.reduce_sum(X, dtype=HUGE_OFFSET), "is not a dtype"),
        (lambda: rx.reduce_sum(X, axis=10**5000), "axis is far too large"),
        (lambda: rx.pool_max(X, 10**5000), "kernel is far too large"),
        (lambda: rx.pool_max(X, 2, stride=range(10**20)), "stride takes whole numbers"),
        (lambda: rx.DevicePolicy(chain=rx.Device.CPU), "chain is a list of devices"),
        (lambda: rx.DevicePolicy(allowed=3), "allowed is a list of devices"),
        (lambda: rx.env.get(["RLX_DEVICE"]), "not in the catalog"),
        (lambda: rx.to_device(X, "cpu").__dlpack__(dl_device="cpu"), "dl_device is"),
        (lambda: rx.to_device(X, "cpu").__dlpack__(dl_device=("cpu", 0)), "whole numbers"),
    ],
)
def test_the_error_names_the_cause(call, message):
    with pytest.raises(rx.Error, match=message):
        call()
