"""Faults of the kinds that shipped runtimes have had. Parity must catch and name each."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends import shaders
from rlxops_backends.kernels import description, plans
from rlxops_backends.kernels.storage import GuardError, guard_bytes
from rlxops_backends.shaders import headers
from rlxops_tools import cli
from rlxops_tools.verify import host_emulation
from support import ulp
from support.caches import forget_calls
from support.devices import gpu_of
from support.tools import require_program


@pytest.fixture(autouse=True)
def no_faulty_plan_is_kept():
    yield
    forget_calls()


@pytest.fixture
def recompiled(monkeypatch):
    """Keeps a planted kernel from later tests, and an earlier test's kernel from this one."""

    def forget(device):
        monkeypatch.setattr(gpu_of(device), "_programs", {})
        forget_calls()

    headers._header.cache_clear()
    yield forget
    headers._header.cache_clear()


@pytest.fixture
def replanned(vulkan, monkeypatch):
    forget_calls()


def parity(capsys, device, *options):
    status = cli.main(["parity", "--device", device, "--dtype", "float32", *options])
    return status, capsys.readouterr().out


def edit_header(monkeypatch, old, new):
    read = headers.text

    def edited(language):
        assert old in read(language)
        return read(language).replace(old, new)

    monkeypatch.setattr(headers, "text", edited)


def test_the_wrong_activation_scheme_on_vulkan(vulkan, replanned, monkeypatch, capsys):
    monkeypatch.setattr(description, "opcode", lambda label, call, op: op.info.ids["relu_first"])
    status, printed = parity(capsys, vulkan, "--call", "unary", "--op", "relu", "--op", "floor")
    assert status == 1
    assert "unary opcode 3 should be relu but computes gelu" in printed
    assert "id 0 is relu in the scheme relu_first and gelu in gelu_first" in printed
    assert "1 cases passed, 1 failed" in printed


def test_reduce_ids_given_to_a_pool(vulkan, replanned, monkeypatch, capsys):
    monkeypatch.setattr(description, "opcode", lambda label, call, op: op.info.ids["default"])
    status, printed = parity(capsys, vulkan, "--call", "pool", "--op", "max", "--op", "sum")
    assert status == 1
    assert "pool opcode 0 should be max but computes sum" in printed
    assert "pool opcode 2 should be sum but computes max" in printed


def test_one_wrong_constant(vulkan, recompiled, monkeypatch, capsys):
    recompiled(vulkan)
    edit_header(monkeypatch, "0.6931472", "0.693")
    status, printed = parity(capsys, vulkan, "--call", "unary", "--op", "log", "--op", "sin")
    assert status == 1
    assert "FAILED vulkan unary log float32" in printed
    assert "rerun: rlxops parity --device vulkan --call unary --op log --dtype float32" in printed
    assert "1 cases passed, 1 failed" in printed


@pytest.mark.parametrize(("shift", "side"), [(1, "after"), (-1, "before")])
def test_a_write_outside_the_result(vulkan, replanned, monkeypatch, shift, side):
    launch = plans.Plan.launch

    def shifted(self, kernel, values, blocks, result, *where):
        moved = result._replace(lead=result.lead + shift)
        launch(self, kernel, values, blocks, moved, *where)

    monkeypatch.setattr(plans.Plan, "launch", shifted)
    with guard_bytes(), pytest.raises(GuardError, match=f"wrote {side} a buffer of 5 bool"):
        rx.lt(np.ones(5, np.float32), 2, device=vulkan)


def test_the_bounds_hold_where_division_is_by_the_reciprocal(recompiled, monkeypatch, capsys):
    """As a real GPU may divide, and no software driver does."""
    require_program("c++")
    divisor = "rlx_prim_rounded_f32(b * scale)"
    edit_header(monkeypatch, f"/ {divisor}", f"* (1.0f / {divisor})")
    status, printed = parity(capsys, "metal", "--as-cpp")
    assert status == 0, printed
    with host_emulation.as_cpp("metal"):
        assert rx.div(np.float32([41]), 41, device="metal") != 1


def test_a_switch_takes_a_run_time_opcode(device, recompiled, monkeypatch):
    recompiled(device)
    source, x = shaders.source, np.float32([-1.5, 2])
    # An argument that a kernel with one axis does not read.
    chosen = "args.extent_5"
    monkeypatch.setattr(shaders, "source", lambda *given: source(*given, opcode=chosen))
    pack, scheme = description.Kernel.pack, description.DEVICES[device].schemes["unary"]

    def run(opcode):
        def packed(kernel, values):
            return pack(kernel, values | {"extent_5": opcode})

        monkeypatch.setattr(description.Kernel, "pack", packed)
        forget_calls()
        return rx.relu(x, device=device)

    for op, expected in ((rx.Activation.NEG, -x), (rx.Activation.ABS, abs(x))):
        ulp.assert_same(run(getattr(op, f"opcode_{scheme}")), expected)
    assert np.isnan(run(1000)).all()
