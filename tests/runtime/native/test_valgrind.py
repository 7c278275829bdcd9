"""Valgrind raises no floating-point flags, which tell a reduction that it has left the range."""

import sys

from support.native_builds import run
from support.tools import require_program

PROGRAM = """
import rlxops as rx
print(rx.reduce_mean([1e308] * 4), rx.pool_mean([1e308] * 4, [2])[0])
print(rx.reduce_prod([2.0**-1000, 2.0**-1000, 2.0**1000, 2.0**1000]))
"""


def test_totals_keep_their_range():
    printed = run(require_program("valgrind"), "--tool=none", sys.executable, "-c", PROGRAM)
    assert printed.split() == ["1e+308", "1e+308", "1.0"]
