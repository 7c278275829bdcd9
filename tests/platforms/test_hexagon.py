"""The C header, built for Hexagon at -O2, has the CPU's bits under qemu."""

import json

import numpy as np

import rlxops as rx
from rlxops_tools import cli
from rlxops_tools.verify import host_emulation


def test_every_op_passes(capsys):
    status = cli.main(["parity", "--device=hexagon", "--emulate", "--json"])
    [report] = json.loads(capsys.readouterr().out)["devices"]
    assert [case for case in report["cases"] if case["status"] != "passed"] == []
    assert status == 0 and report["compared_with_cpu_bits"]


def test_a_select_of_ones_own_keeps_nan():
    capped, x = rx.fuse("y if x > y else x"), np.float32([np.nan, 1, 9])
    with host_emulation.emulation("hexagon"):
        np.testing.assert_array_equal(capped(x=x, y=x * 0 + 6, device="hexagon"), [np.nan, 1, 6])
        np.testing.assert_array_equal(capped(x=x, y=6.0, device="hexagon"), [np.nan, 1, 6])
    assert not rx.is_available("hexagon")
