"""`rlxops parity --exhaustive`, on a few parts of its inputs."""

import json
import shutil
import signal
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rlxops as rx
from rlxops.core import native
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.oracle import bounds
from rlxops_tools.verify.parity import dense_pairs, installed_code, targets
from rlxops_tools.verify.parity.cases import all_cases
from rlxops_tools.verify.parity.exhaustive import parts, screen, sweep
from rlxops_tools.verify.parity.runner import run_cases
from support.spec_folder import SpecFolder

SMALL_PART = 1 << 14
EXP = "--exhaustive --op exp --call unary --dtype float32"


def bits(x):
    return int(np.float32(x).view(np.uint32))


def case_of(oracle, call, op):
    name = f"{call} {op} float32"
    return next(case for case in all_cases(oracle.spec, 0) if case.name == name)


@pytest.fixture
def around(monkeypatch):
    """Narrows unary sweeps to a small part around each of some inputs."""

    def around(*inputs):
        monkeypatch.setitem(parts.SIZES, 1, SMALL_PART)
        monkeypatch.setitem(parts.NUMBERS, 1, [bits(x) // SMALL_PART for x in inputs])

    return around


@pytest.fixture
def swept(oracle, tmp_path):
    """The outcome of one sweep, on the CPU or on a changed description of it."""

    def swept(call, op, **changes):
        [cpu] = targets.find("cpu", None, cpu_bits=True)
        case = replace(case_of(oracle, call, op), is_exhaustive=True)
        return run_cases(oracle, [case], replace(cpu, **changes), tmp_path).outcomes[0]

    return swept


def wrong_at(x, spoil, only_on=None):
    def fault(real, op, *arrays, out, device):
        real(op, *arrays, out=out, device=device)
        if only_on in (None, device):
            place = arrays[0].view(np.uint32) == bits(x)
            out[place] = spoil(out[place])

    return fault


def off_by(steps):
    return lambda y: (y.view(np.int32) + steps).view(np.float32)


def test_the_parts_hold_every_bit_pattern_once(oracle):
    case, size = case_of(oracle, "unary", "exp"), parts.SIZES[1]
    assert list(parts.NUMBERS[1]) == list(range(2**32 // size))
    for part in (0, 77, parts.NUMBERS[1][-1]):
        following = part * size
        for [x] in parts.chunks(case, part):
            assert (x.view(np.uint32) == np.arange(following, following + len(x))).all()
            following += len(x)
        assert following == (part + 1) * size


@pytest.mark.parametrize(
    ("call", "op", "x", "spoil"),
    [
        # Interpolated: in the body, in a tail, and past underflow and overflow.
        ("unary", "gelu", 0.73219347, off_by(8)),
        ("unary", "gelu", -13.712345, off_by(-8)),
        ("unary", "exp", -3.3e20, off_by(5)),
        ("unary", "exp", 1234.567, off_by(-1)),
        ("unary", "log", -7.1234565, lambda y: 0),
        ("unary", "tanh", 3.1234e-41, lambda y: np.nan),
        ("unary_backward", "mish", 2.7182817, off_by(14)),
        # Under the absolute bound, at a kink, by angle sums, and exact.
        ("unary_backward", "gelu", -0.7517915, lambda y: y + 5e-7),
        ("unary_backward", "hard_swish", 3.0, lambda y: 1.5),
        ("unary", "sin", 8.7654321e27, off_by(7)),
        ("unary", "floor", 4.1234567e-3, lambda y: -y),
        ("unary", "sqrt", 5.4321e12, off_by(1)),
    ],
)
def test_one_wrong_result_is_found(swept, around, plant, call, op, x, spoil):
    around(x)
    plant(call, wrong_at(x, spoil))
    outcome = swept(call, op)
    assert (outcome.status.value, outcome.worst.input) == ("failed", f"x = {np.float32(x)!s}")


def test_one_wrong_result_is_found_in_a_whole_part(parity, plant, monkeypatch):
    x = np.uint32(0x40A3_7B1D).view(np.float32)
    monkeypatch.setitem(parts.NUMBERS, 1, [bits(x) // parts.SIZES[1]])
    plant("unary", wrong_at(x, off_by(6)))
    run = parity(EXP)
    assert run.status == 1
    assert f"FAILED cpu unary exp float32 exhaustive\n  at x = {x!s} it gives" in run.out
    assert "--op exp --dtype float32 --seed 0 --exhaustive" in run.out


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_16_bit_input_is_tried(parity_cases, plant, dtype):
    def fault(real, op, x, out, device):
        real(op, x, out=out, device=device)
        out.view(np.uint16)[x.view(np.uint16) == 0x2B57] += 2

    words = f"--exhaustive --op tanh --call unary --dtype {dtype}"
    case = parity_cases(words)[-1]
    assert (case["inputs"], case["status"], case["checked"]) == ("exhaustive", "passed", 2**16)
    plant("unary", fault)
    assert parity_cases(words)[-1]["status"] == "failed"


@pytest.mark.parametrize(
    ("op", "derivative"), [("gelu", None), ("gelu", 0), ("log", None), ("cos", None), ("tan", 0)]
)
def test_the_screen_measures_what_the_oracle_does(oracle, op, derivative):
    op = case_of(oracle, "unary", op).op
    bound = bounds.elementwise(op, "float32", backward=derivative == 0, ieee=True)
    bound = replace(bound, near_zero=0)
    library = screen.build(oracle.spec, op, derivative, bound)
    starts = [0, 1, -1, np.pi / 2, np.pi, -14, 700, 3e38, np.inf]
    starts += list(np.exp2(np.random.default_rng(0).uniform(-4, 40, 60)) * np.resize([1, -1], 60))
    for start in starts:
        x = (np.arange(4096, dtype=np.uint32) + (bits(start) & ~2047)).view(np.float32)
        with np.errstate(all="ignore"):
            truth = oracle.screen(op.function, [x], derivative).values
            got = truth.astype(np.float32)
        screening = screen.Screening(library, 1)
        screening.add([x], got)
        assert screening._work.suspect_count == 0, start
        wanted = bound.errors(got.astype(float), truth).max()
        assert screening._work.worst.error == pytest.approx(wanted, abs=2**-9), start


def test_a_spike_between_the_checks_is_not_held_against_a_kernel(tmp_path):
    spike = np.uint32(bits(1) + 777).view(np.float32)
    folder = SpecFolder(tmp_path)
    formula = f"5 if t == {float(spike)!r} else slope * t"
    folder.add_op(f"summary: A spike.\nparams: {{slope: 0.25}}\nformula: {formula}")
    spec = load_spec(folder.spec)
    library = screen.build(spec, spec.families[0].ops[-1], None, bounds.Bound("float32", 4))
    x = (np.arange(2048, dtype=np.uint32) + bits(1)).view(np.float32)
    screening = screen.Screening(library, 1)
    screening.add([x], np.where(x == spike, 5, x / 4))
    assert (screening._work.suspect_count, screening._work.worst.error) == (0, 0)


def test_suspects_that_were_never_settled_are_no_pass(swept, around, oracle, monkeypatch):
    real, other = screen.build, case_of(oracle, "unary", "tanh").op
    monkeypatch.setattr(screen, "build", lambda spec, op, *rest: real(spec, other, *rest))
    around(2.0)
    outcome = swept("unary", "exp")
    assert (outcome.status.value, "were not settled" in outcome.reasons[0]) == ("failed", True)


def test_an_ieee_device_must_have_the_cpus_bits(swept, around, plant):
    around(1.2345678)
    plant("unary", wrong_at(1.2345678, off_by(1), only_on="cpu:0"))
    assert swept("unary", "exp", device="cpu:0").status.value == "passed"
    [reason] = swept("unary", "exp", device="cpu:0", compares_bits=True).reasons
    assert "lacks the CPU's bits: at x = 1.2345678" in reason


def test_only_a_shader_device_may_flush_subnormals(swept, around, plant):
    def flushing(real, op, x, **keywords):
        with np.errstate(invalid="ignore"):
            return real(op, np.where(abs(x) < 2.0**-126, x * 0, x), **keywords)

    around(1e-40, -1e-40, 2.0)
    plant("unary", flushing)
    assert swept("unary", "log").status.value == "failed"
    assert swept("unary", "log", ieee=False).status.value == "passed"


def test_dense_pairs_reach_the_hard_regions():
    a, b = dense_pairs.pairs(np.random.default_rng(0), "float32", 1 << 14)
    with np.errstate(all="ignore"):
        a, b = a.astype(float), b.astype(float)
        power, ratio = b * np.log2(a), np.log2(abs(a / b))
    regions = {
        "a base near 1, at overflow": (abs(a - 1) < 1e-3) & (abs(power - 128) < 0.1),
        "a power at underflow": abs(power + 149) < 0.1,
        "a huge ratio": ratio > 150,
        "a tiny ratio": ratio < -150,
        "two subnormals": (abs(a) < 2.0**-126) & (abs(b) < 2.0**-126),
        "a negative base": (a < 0) & (b == np.rint(b)) & (abs(b) < 100),
    }
    assert [name for name, inside in regions.items() if inside.sum() < 50] == []


def test_a_fault_in_a_hard_region_of_a_second_gradient_is_found(swept, plant, monkeypatch):
    def fault(real, op, a, b, dy, out, device):
        real(op, a, b, dy, out=out, device=device)
        out[1][(abs(a) < 1e-40) & (a != 0) & (abs(b) > 1e-10) & (abs(b) < 1e-9)] *= 1.001

    monkeypatch.setitem(parts.SIZES, 2, 1 << 16)
    monkeypatch.setitem(parts.NUMBERS, 2, range(2))
    outcome = swept("binary_backward", "div")
    assert (outcome.status.value, outcome.checked) == ("passed", 2 * 2 * 2**16)
    monkeypatch.setitem(parts.NUMBERS, 2, range(3))
    plant("binary_backward", fault)
    outcome = swept("binary_backward", "div")
    assert (outcome.status.value, outcome.worst.input[-4:]) == ("failed", "(db)")


@pytest.fixture
def started(monkeypatch):
    """The op and number of each part that is run."""
    log, real = [], parts.chunks

    def chunks(case, part):
        log.append((case.op.name, part))
        return real(case, part)

    monkeypatch.setattr(parts, "chunks", chunks)
    return log


def test_a_killed_run_goes_on_where_it_stopped(parity_cases, around, started, tmp_path):
    around(1.0, 2.0, 3.0, 4.0, 5.0)
    program = f"""
        import os, signal
        from rlxops_tools import cli
        from rlxops_tools.verify.parity.exhaustive import parts
        parts.SIZES[1], parts.NUMBERS[1] = {SMALL_PART}, {parts.NUMBERS[1]}
        # The first write is of no part. This dies within the write of the third.
        turns = iter([0, 0, 0, signal.SIGKILL])
        os.fsync = lambda _: os.kill(os.getpid(), next(turns))
        cli.main("parity --device cpu {EXP}".split())
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(program)], cwd=tmp_path)
    assert done.returncode == -signal.SIGKILL
    resumed = parity_cases(EXP)[-1]
    assert len(started) == 3 and not list(tmp_path.glob(".rlxops-exhaustive/.*"))
    fresh = parity_cases(f"{EXP} --state elsewhere")[-1]
    assert (resumed["worst"], resumed["checked"]) == (fresh["worst"], 5 * SMALL_PART)


def test_only_what_changed_or_failed_is_run_again(swept, around, started, plant, monkeypatch):
    def rerun():
        started.clear()
        statuses = [swept("unary", op).status.value for op in ("exp", "neg")]
        return statuses, sorted(started)

    x, passed = 1.2345678, ["passed", "passed"]
    around(x, 3.0)
    first, second = parts.NUMBERS[1]
    plant("unary", wrong_at(x, off_by(9)))
    assert rerun()[0] == ["failed", "failed"]
    plant("unary", wrong_at(x, off_by(0)))
    assert rerun() == (passed, [("exp", first), ("neg", first)])
    assert rerun() == (passed, [])
    real = sweep.kernel_hashes
    monkeypatch.setattr(sweep, "kernel_hashes", lambda *args: real(*args) | {"unary exp": "new"})
    assert rerun() == (passed, [("exp", first), ("exp", second)])
    # The same kernels with other results, as after a change to a primitive.
    plant("unary", wrong_at(7.0, off_by(1)))
    assert len(rerun()[1]) == 4


@pytest.mark.parametrize("part", ["runtime", "library", "generated code"])
def test_parts_that_other_code_passed_run_again(
    swept, around, started, monkeypatch, tmp_path, part
):
    """Even where that code gives the same results on the plain check's inputs."""
    around(1.0, 3.0)
    assert swept("unary", "neg").status.value == "passed"
    if part == "runtime":
        copy = shutil.copytree(Path(rx.__file__).parent, tmp_path / "rlxops")
        (copy / "_new.py").write_text("LIMIT = 1\n")
        monkeypatch.setattr(rx, "__file__", str(copy / "__init__.py"))
    elif part == "library":
        built = Path(native.find_library())
        shutil.copytree(built.with_name("native_sources"), tmp_path / "native_sources")
        (tmp_path / built.name).write_bytes(built.read_bytes() + b"\0")
        monkeypatch.setattr(native, "find_library", lambda: str(tmp_path / built.name))
    else:
        real = installed_code.generated
        monkeypatch.setattr(installed_code, "generated", lambda spec: real(spec) | {"abi.py": b""})
    assert swept("unary", "neg").status.value == "passed"
    assert len(started) == 4


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-9], "is malformed; delete it"),
        (lambda text: "[]", "is malformed; delete it"),
        (lambda text: text.replace('"error"', '"eror"'), "is malformed; delete it"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "has format version 2"),
    ],
)
def test_a_bad_state_file_is_named(parity, around, tmp_path, spoil, cause):
    around(1.0)
    assert parity(f"{EXP} --state kept").status == 0
    [path] = (tmp_path / "kept").iterdir()
    path.write_text(spoil(path.read_text()))
    run = parity(f"{EXP} --state kept")
    assert (run.status, cause in run.err, path.name in run.err) == (2, True, True)


def test_a_file_in_place_of_the_state_folder_is_named(parity, tmp_path):
    (tmp_path / "kept").touch()
    run = parity(f"{EXP} --state kept")
    assert (run.status, "kept" in run.err) == (2, True)


def test_a_missing_or_broken_compiler_is_named(parity, monkeypatch, tmp_path):
    rx.exp(1.0)
    monkeypatch.setenv("PATH", str(tmp_path))
    run = parity(EXP)
    assert (run.status, "install GCC or Clang" in run.err) == (2, True)
    (tmp_path / "cc").write_text("#!/bin/sh\necho 'no room' >&2\nexit 1\n")
    (tmp_path / "cc").chmod(0o755)
    run = parity(EXP)
    assert (run.status, "made no screen for exp: no room" in run.err) == (2, True)
