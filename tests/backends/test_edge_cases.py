"""The reported faults of other runtimes, on each device."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.verify import host_emulation
from support import ulp
from support.devices import SHADER_BOUNDS, require_device
from support.edge_cases import CASES, check_edge_case
from support.processes import run_python
from support.tools import require_program


def check_all(device):
    adapter = rx.describe_device(device)
    bounds = (ulp.FORWARD_ULP, ulp.BACKWARD_ULP) if adapter.ieee else SHADER_BOUNDS
    for case in CASES:
        try:
            if case.dtype in adapter.dtypes:
                check_edge_case(case, device, bounds)
            else:
                with pytest.raises(rx.DTypeError, match=f"{device} has no {case.dtype}"):
                    check_edge_case(case, device, bounds)
        except AssertionError as error:
            error.add_note(str(case))
            raise


def test_on_a_driver(device):
    check_all(device)


@pytest.mark.parametrize("device", ["metal", "cuda"])
def test_as_cpp(device):
    require_program("c++")
    with host_emulation.as_cpp(device):
        check_all(device)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_16_bit_float_is_read_and_rounded_like_the_cpus(device, dtype):
    kind = rx.reduce_sum([1.0], dtype=dtype).dtype
    x = np.arange(2**16, dtype=np.uint16).view(kind)
    with np.errstate(invalid="ignore"):
        # Shaders may flush what is subnormal in float32.
        x = x[~(np.abs(x.astype(np.float32)) < 2.0**-100)]
    for factor in (1, 1.5, 0.3):
        ulp.assert_same(rx.mul(x, factor, device=device), rx.mul(x, factor))


def test_a_sum_keeps_what_each_step_would_round_away(device):
    x = np.full((3, 5000), 2.0**-24, np.float32)
    x[:, 0] = 1
    true = x.sum(axis=1, dtype=np.float64)
    for got in (rx.reduce_sum(x, 1, device=device), rx.pool_sum(x, (5000,), device=device)[:, 0]):
        assert (abs(got - true) <= 2.0**-22).all()


def test_an_int64_and_a_uint64_compare_exactly(cuda_as_cpp):
    signed = np.array([-(2**63), -1, 0, 2**53 + 1, 2**63 - 1])[:, None]
    unsigned = np.array([0, 2**53, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)
    for op in rx.CmpOp:
        for a, b in ((signed, unsigned), (unsigned, signed), (signed, 2**64 - 1), (unsigned, -1)):
            ulp.assert_same(rx.compare(op, a, b, device=cuda_as_cpp), rx.compare(op, a, b))


def test_no_opencl_division_traps_in_a_process_without_pocls_handler():
    require_device("oneapi")
    code = """
        a, b = np.int32([5, -(2**31)]), np.int32([0, -1])
        for pair in ((a, b), (a.view("u4"), b.view("u4"))):
            print(*(op(*pair, device="oneapi").tolist() for op in (rx.div, rx.mod)))
    """
    assert run_python(code) == "[0, -2147483648] [0, 0]\n[0, 0] [0, 2147483648]"
