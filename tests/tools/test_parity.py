"""`rlxops parity` passes the CPU, and catches and names faults that are planted in it."""

import json
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.verify.parity import targets


def test_every_op_passes_on_the_cpu(parity):
    run = parity("--json")
    report = json.loads(run.out)
    cases = report["devices"][0]["cases"]
    assert [(case["rerun"], case["reasons"]) for case in cases if case["status"] != "passed"] == []
    assert (run.status, report["ok"]) == (0, True)
    assert all(case["checked"] > 0 for case in cases)
    tried = {(case["call"], case["op"]) for case in cases}
    for calls, ops in (
        (("unary", "unary_backward"), rx.Activation),
        (("binary", "binary_backward"), rx.BinaryOp),
        (("compare",), rx.CmpOp),
        (("reduce", "pool"), rx.ReduceOp),
    ):
        assert {(call, op.name.lower()) for call in calls for op in ops} <= tried


def test_the_worst_error_is_that_of_the_input_shown(parity_cases):
    [case] = parity_cases("--op exp --call unary --dtype float32")
    x = np.float32(case["worst"]["input"].split(",")[0].removeprefix("x = "))
    truth = np.exp(np.float64(x))
    error = abs(float(rx.exp(x)) - truth) / float(np.spacing(np.float32(truth)))
    assert case["worst"]["error"] == pytest.approx(error, abs=1e-6)
    assert error > 0.5


def test_the_wrong_scheme_is_named(parity, plant):
    by_id = {op.opcode_relu_first: op for op in rx.Activation}

    def fault(real, op, x, **keywords):
        return real(by_id[rx.Activation[op.upper()].opcode_gelu_first], x, **keywords)

    plant("unary", fault)
    run = parity("--op gelu --call unary --dtype float32")
    assert run.status == 1
    assert "unary opcode 9 should be gelu but computes relu" in run.out
    assert "id 0 is gelu in the scheme gelu_first and relu in relu_first" in run.out


def test_reduce_ids_given_to_a_pool_are_named(parity, plant):
    by_id = {op.opcode: op for op in rx.ReduceOp}

    def fault(real, op, x, **keywords):
        return real(by_id[rx.ReduceOp[op.upper()].pool_opcode], x, **keywords)

    plant("pool", fault)
    run = parity("--op max --call pool --dtype float32")
    assert run.status == 1
    assert "pool opcode 0 should be max but computes sum" in run.out


def _wrong_constant(x, out):
    x = x.astype(float)
    out[...] = x / (1 + np.exp(-2 * np.sqrt(2 / np.pi) * (x + 0.0447151 * x**3)))
    out[x == -np.inf] = 0


def _write_past_the_end(x, out):
    np.lib.stride_tricks.as_strided(out.ravel(), (out.size + 1,))[-1] = 0


def _leave_the_last_unwritten(x, out):
    if 0 < out.size < 3000:
        out.ravel()[-1:].view(np.uint8)[:] = 0xA5


def _change_the_input(x, out):
    x[...] = 1


def _fail(x, out):
    raise rx.DeviceError("the driver\x00 gave up")


def _after(spoil):
    def fault(real, op, x, out, **keywords):
        real(op, x, out=out, **keywords)
        spoil(x, out)

    return fault


@pytest.mark.parametrize(
    ("op", "spoil", "complaint"),
    [
        ("gelu_approx", _wrong_constant, "ULP, over the bound of 4"),
        ("relu", lambda x, out: np.fmax(x, 0, out=out), "at x = nan it gives 0.0"),
        ("neg", lambda x, out: np.subtract(0, x, out=out), "is -0.0; it must be exact"),
        ("tanh", lambda x, out: np.copyto(out, 0, where=abs(x) < 1e-39), "over the bound of 4"),
        ("sqrt", lambda x, out: np.nextafter(out, 0, out=out), "it must be exact"),
        ("exp", lambda x, out: np.copyto(out, x), "should be exp but returns its input"),
        ("exp", _write_past_the_end, "it wrote outside a result"),
        ("exp", _leave_the_last_unwritten, "over the bound of 4"),
        ("exp", _change_the_input, "it changed an input"),
        ("exp", _fail, "DeviceError: the driver"),
    ],
)
def test_a_planted_fault_is_caught(parity, plant, op, spoil, complaint):
    plant("unary", _after(spoil))
    run = parity(f"--op {op} --call unary --dtype float32")
    assert run.status == 1
    assert complaint in run.out


def test_integer_division_that_floors_is_caught(parity, plant):
    plant("binary", lambda real, op, a, b, out, device: np.floor_divide(a, b, out=out))
    run = parity("--op div --call binary --dtype int32")
    assert (run.status, "it must be exact" in run.out) == (1, True)


def test_a_sum_that_drifts_is_caught(parity, plant):
    def fault(real, op, x, out, **keywords):
        real(op, x, out=out, **keywords)
        if x.ndim == 1:
            out[...] = np.cumsum(x)[-1]

    plant("reduce", fault)
    run = parity("--op sum --call reduce --dtype float32")
    assert (run.status, "relative, over the bound" in run.out) == (1, True)


def test_a_gradient_that_is_not_summed_is_caught(parity, plant):
    def fault(real, op, a, b, dy, out, **keywords):
        real(op, a, b, dy, out=out, **keywords)
        if a.shape != b.shape:
            out[1][...] = 1000

    plant("binary_backward", fault)
    assert "db is wrongly summed" in parity("--op mul --call binary_backward --dtype float32").out


@pytest.fixture
def disguise(monkeypatch):
    """Passes the CPU off as another kind of device, which is called "cpu:0"."""
    [cpu] = targets.find("cpu", None, cpu_bits=True)

    def disguise(**changes):
        target = replace(cpu, device="cpu:0", **changes)
        monkeypatch.setattr(targets, "find", lambda *_, **__: [target])

    return disguise


def test_an_ieee_device_must_have_the_cpus_bits(parity, plant, disguise):
    def fault(real, op, x, out, device):
        real(op, x, out=out, device=device)
        if device != "cpu":
            np.nextafter(out, 0, out=out, where=x == 1.5)

    plant("unary", fault)
    assert parity("--op exp --call unary --dtype float32").status == 0
    disguise(compares_bits=True)
    assert "lack the CPU's bits: at x = 1.5" in parity("--op exp --call unary --dtype float32").out


def test_only_a_shader_device_may_flush_subnormals(parity, plant, disguise):
    def flushing(real, op, x, **keywords):
        return real(op, np.where(abs(x) < 2.0**-126, x * 0, x), **keywords)

    plant("unary", flushing)
    assert parity("--op log --call unary --dtype float32").status == 1
    disguise(ieee=False)
    assert parity("--op log --call unary --dtype float32").status == 0


def test_a_dtype_that_a_device_lacks_is_no_pass(parity, disguise, tmp_path):
    disguise(dtypes=frozenset({"float32"}))
    run = parity("--op exp --call unary --junit report.xml")
    assert "1 cases passed, 0 failed; 3 not run, since it lacks float64" in run.out
    assert len(ElementTree.parse(tmp_path / "report.xml").findall(".//skipped")) == 3
    run = parity("--op exp --dtype float64")
    assert (run.status, "nothing was checked" in run.err) == (2, True)


def test_the_rerun_command_fails_in_the_same_way(parity_cases, plant):
    plant("unary", _after(_wrong_constant))
    first = parity_cases("--op gelu_approx --op exp --seed 7")[0]
    assert first["status"] == "failed"
    [again] = parity_cases(" ".join(shlex.split(first["rerun"])[2:]))
    assert again["reasons"] == first["reasons"]


def test_junit_has_the_failures(parity, plant, tmp_path):
    plant("unary", _after(_fail))
    assert parity("--op exp --dtype float32 --junit report.xml").status == 1
    [suite] = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "rerun: rlxops parity --device cpu --call unary --op exp" in suite.find("*/failure").text


def test_a_terminal_gets_a_progress_bar(parity, monkeypatch):
    assert parity("--op neg").err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "cpu:   0%" in parity("--op neg").err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--op glue", "unknown op 'glue'"),
        ("--op gelu --call pool", "gelu has no such call"),
        ("--dtype float8", "invalid choice"),
        ("--seed -1", "expected a whole number"),
        ("--device abacus", "abacus"),
        ("--device tpu", "tpu"),
        ("--junit nowhere/report.xml", "cannot write nowhere/report.xml"),
        ("--record", "needs a folder that holds spec/"),
        ("--record --dtype float32", "cannot go with --dtype"),
        ("--state here", "--state goes with --exhaustive"),
        ("--exhaustive --op eq", "takes unary and binary ops"),
        ("--exhaustive --compile-only", "runs nothing"),
    ],
)
def test_bad_usage_is_named(parity, words, cause):
    run = parity(words)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
