"""PyTorch's switch for flushing subnormals changes no result, then or later."""

from support.processes import run_python

SCRIPT = """
import torch
single, double, tiny = np.ones(2, "f"), np.ones(2), 1e-310
def results():
    return [
        rx.fuse("x * 1e-40")(single),
        rx.fuse("x * (1e-300 * 1e-10)")(double),
        rx.fuse("x * (k * 1e-20)")(single, 1e-20),
        rx.define("tiny", "x * 1e-40")(single),
        rx.define("scaled", "x * k", params={"k": 1e-40})(single),
        rx.mul(single, 1e-40),
        rx.mul(double, 0.0),
        rx.mul(double, tiny),
    ]
assert torch.set_flush_denormal(True)
during = results()
still_flushes = tiny * 1.0 == 0
torch.set_flush_denormal(False)
for found in (during, results()):
    print(*(each[0] for each in found), still_flushes)
"""


def test_tiny_numbers_are_kept():
    assert (
        run_python(SCRIPT).split("\n")
        == ["1e-40 1e-310 1e-40 1e-40 1e-40 1e-40 0.0 1e-310 True"] * 2
    )
