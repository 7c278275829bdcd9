"""A compiled program gives the interpreter's bits, and compiling it harms nothing."""

import logging
import os
import random
import shutil
import stat
import sys

import ml_dtypes
import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.cpu import compiler, hot, programs, rows
from support import random_text, samples, ulp
from support.caches import forget_calls
from support.processes import run_python
from support.tools import require_program

VECTOR_ISAS = rx.cpu.available_isas()[:-1]
BIG = "x = np.linspace(-3, 3, 1 << 20, dtype='float32'); f = rx.fuse('tanh(x * x + 1) - x')"
WAIT = """
import threading
def settle():
    for thread in threading.enumerate():
        if thread.name == "rlxops":
            thread.join()
"""


@pytest.fixture
def check(monkeypatch, library, caplog):
    """Runs some calls, compiles their programs, and runs them again. Gives how many it compiled."""
    caplog.set_level(logging.INFO, "rlxops")
    monkeypatch.setattr(hot, "_waiting", type(hot._waiting)())
    monkeypatch.setattr(hot, "_WORTH_COMPILING", 1 << 60)
    forget()

    def run(*calls):
        before = [flat(call()) for call in calls]
        caplog.clear()
        rx.cpu.compile_programs()
        assert "failed" not in caplog.text
        for place, (call, want) in enumerate(zip(calls, before, strict=True)):
            assert flat(call()) == want, place
        return caplog.text.count("now runs as")

    yield run
    forget()


def forget():
    programs._hot.cache_clear()
    rows._built.cache_clear()
    forget_calls()


def flat(results):
    results = results.values() if isinstance(results, dict) else results
    return [each.tobytes() for each in ([results] if hasattr(results, "dtype") else results)]


def operands(dtype, count=1531):
    rng = samples.generator("compiled")
    dtype = np.dtype(dtype)
    return [
        np.concatenate(
            [side, samples.bit_patterns(rng, count, dtype), samples.moderate(rng, count, dtype)]
        )
        for side in samples.all_pairs(samples.special_values(dtype))
    ]


@pytest.mark.parametrize("isa", VECTOR_ISAS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", ml_dtypes.bfloat16])
def test_each_dtype_and_layout(check, library, isa, dtype):
    library.c.rlx_set_isa(isa.encode())
    f = rx.fuse("h = silu(a) * b + k\nreturn h if a > b else sqrt(h), a < h")
    a, b = operands(dtype)
    square = [each[:1600].reshape(40, 40) for each in (a, b)]
    count = check(
        lambda: f(a, b, 0.3),
        lambda: f(a[:5], b[:5], -np.inf),
        lambda: f(a[::2], b[::-2], 0.3),
        lambda: f(square[0].T, square[1][0], 0.3),
        lambda: f(square[0][:, :1], square[1][:, 3:10], 0.3),
        lambda: f(a.astype(a.dtype.newbyteorder()) if a.dtype.kind == "f" else a, b, 0.3),
        lambda: f(own := a.copy(), b, 0.3, out=(own, np.empty(2 * len(a), bool)[::2])),
    )
    assert count == 1


@pytest.mark.parametrize("name", ["gcc", "clang"])
def test_the_signs_of_nans_and_zeros(check, monkeypatch, name):
    path = require_program(name)
    monkeypatch.setattr(compiler, "find", lambda: path)
    kernel = "return from_bits(bits(x - x) >> 9 | 0x3F800000) if isnan(x - x) else 1"
    payload = rx.define("payload", formula="1 + 0 * x", kernel=kernel)
    texts = ["copysign(1, a * b)", "-0.0 if a < 0 else a", "copysign(b, -sqrt(a))", "payload(a)"]
    f, (a, b) = rx.fuse("return " + ", ".join(f"({text})" for text in texts)), operands("float32")
    assert payload and check(lambda: f(a, b)) == 1


def test_own_ops_with_blocks_params_and_gradients(check):
    kernel = """
y = x * slope
for _ in range(3):
    if abs(y) < 1e30: break
    y = y * 1
if rare(x > 0):
    y = float(int(bits(x)) >> 31 | 1) * x
return y
"""
    op = rx.define(
        "leaning", formula="x if x > 0 else x * slope", kernel=kernel, params={"slope": 0.25}
    )
    (a, b), f = operands("float32"), rx.fuse("relu(a) * gelu(b) + a ** b")
    assert check(lambda: op(a, slope=0.5), lambda: f.backward(b, a, b)) == 2


def test_an_own_float64_kernel(check):
    kernel = (
        "size = from_bits(bits(x) << 1 >> 1)\nreturn fma(size, 0.5, float(int(bits(size)) >> 63))"
    )
    op, (a, _) = (
        rx.define("half_size", formula="abs(x) / 2", kernel_f64=kernel),
        operands("float64"),
    )
    with np.errstate(all="ignore"):
        ulp.assert_same(op(a), np.abs(a) / 2)
    assert check(lambda: op(a)) == 1


def test_integers_truths_and_reductions(check):
    (a, b), (x, y) = operands("int32"), operands("float32")
    whole, masked = (
        rx.fuse("max(a * b, a >> 3) ^ (a // b) + (a < b)"),
        rx.fuse("x if m else -x * 2"),
    )
    distance = rx.fuse("reduce_sum(abs(x - y), axis=-1)")
    x, y = (np.nan_to_num(each[-1500:]) for each in (x, y))
    count = check(
        lambda: whole(a, b),
        lambda: whole(a.astype("uint64"), b.astype("uint64")),
        lambda: masked(x=x, m=(y > 0).view("uint8").__mul__(2).view(bool)),
        *(lambda n=n: distance(x.reshape(-1, n), y.reshape(-1, n)) for n in (3, 100, 750)),
    )
    assert count == 4


@pytest.mark.parametrize("isa", VECTOR_ISAS)
def test_a_sum_inside_the_loop_groups_as_the_interpreter_does(check, library, isa):
    library.c.rlx_set_isa(isa.encode())
    x = np.exp(np.random.default_rng(0).normal(0, 9, 3 * 9024)).astype("float32")
    # The float64 total of each row cancels, so its rounding shows in float32.
    rows = np.concatenate([x.reshape(3, -1), -x.reshape(3, -1)[:, ::-1]], axis=1)
    f = rx.fuse("h = x * k\nreturn reduce_sum(h, axis=-1), h")
    assert f(rows, 3.0)[0].any()
    assert check(lambda: f(rows, 3.0), lambda: f(rows[:, 1:-1], 3.0)) == 1


def test_random_formulas(check):
    generator = np.random.default_rng(5)
    inputs = {
        name: random_text.small(generator, dtype, 77)
        for name, dtype in zip("abcd", "fi?f", strict=True)
    }
    made = [rx.fuse(text) for text, _ in random_text.formulas(random.Random(5), inputs, 16)]
    assert check(*(lambda f=f: f(**{name: inputs[name] for name in f.inputs}) for f in made)) >= 3


@pytest.mark.parametrize("op", ["softmax", "layer_norm", "cross_entropy"])
def test_row_ops_and_their_gradients(check, op):
    calls = []
    for shape in ((3, 700), (50, 70), (300, 5), (2, 70_001)):
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        x[0, 1] = -np.inf
        args = (x, np.ones(shape[0], int)) if op == "cross_entropy" else (x,)
        dy = np.float32(2) if op == "cross_entropy" else np.cos(np.nan_to_num(x))
        calls.append(lambda args=args: getattr(rx, op)(*args))
        calls.append(lambda args=args, dy=dy: getattr(rx, op).backward(dy, *args))
    assert check(*calls) >= 2


def test_what_cannot_be_compiled_says_why(check, caplog):
    f, a = rx.fuse("a * a + b"), np.arange(99)
    assert (
        check(lambda: f(a.astype("int8"), a.astype("int8")), lambda: f(a.astype("f"), a / 3)) == 0
    )
    assert caplog.text.count("not all of 32 bits, or all of 64") == 2
    assert check(lambda: rx.fuse("bit_and(a, 2) * a")(a / 7)) == 0
    assert "has no form on vectors" in caplog.text


def reports(code, **variables):
    """The last word of each line of the dispatch report, and every other line."""
    redirected = f"import sys; sys.stderr = sys.stdout\n{WAIT}\n{BIG}\n{code}"
    lines = run_python(redirected, RLX_DISPATCH_REPORT="1", **variables).splitlines()
    return [line.split()[-1] if "device=" in line else line for line in lines]


def fake_compiler(folder, script):
    (folder / "cc").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{script}\n')
    (folder / "cc").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


EARN = "for _ in range(400): f(x)\nsettle()\nf(x)"


def test_a_program_is_compiled_once_it_has_earned_it(tmp_path):
    assert reports("for _ in range(20): f(x)\nsettle()\nf(x)") == ["code=interpreted"]
    assert reports(EARN) == ["code=interpreted", "code=compiled"]
    assert reports(EARN, RLX_CPU_COMPILE="never") == ["code=interpreted"]
    assert reports("f(x)", RLX_CPU_COMPILE="always") == ["code=compiled"]
    assert reports(EARN, PATH=str(tmp_path)) == ["code=interpreted"]
    # Without the report, the compiled front repeats the call.
    told = f"import sys; sys.stderr = sys.stdout\n{WAIT}\n{BIG}\n{EARN}"
    assert "now runs as" in run_python(told, RLX_VERBOSE="1")


def test_a_second_process_needs_no_compiling(tmp_path):
    path = fake_compiler(tmp_path, f'echo >> {tmp_path}/runs; exec {shutil.which("cc")} "$@"')
    for _ in range(2):
        assert reports("f(x)", PATH=path, RLX_CPU_COMPILE="always") == ["code=compiled"]
    assert (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    "script", ["echo broken >&2; exit 1", 'for last; do :; done; echo junk > "$last"']
)
def test_a_failed_compile_is_told_once(tmp_path, script):
    code = "assert abs(f(x)[0] - 4) < 1e-6; rx.fuse('x * x - x')(x)"
    lines = reports(code, PATH=fake_compiler(tmp_path, script), RLX_CPU_COMPILE="always")
    assert "stays interpreted, with the same results" in lines[0]
    assert lines[1:] == ["code=interpreted"] * 2


def test_a_compiler_in_the_working_folder_is_not_run(tmp_path):
    fake_compiler(tmp_path, "touch ran")
    code = f"os.chdir({str(tmp_path)!r}); f(x)"
    assert reports(code, PATH=".:", RLX_CPU_COMPILE="always") == ["code=interpreted"]


def test_nothing_is_loaded_from_a_folder_that_others_can_write(tmp_path):
    path = fake_compiler(tmp_path, f'echo >> {tmp_path}/runs; exec {shutil.which("cc")} "$@"')
    settings = {"PATH": path, "RLX_CPU_COMPILE": "always", "RLX_CACHE_DIR": str(tmp_path / "cache")}
    assert reports("f(x)", **settings) == ["code=compiled"]
    [folder] = (tmp_path / "cache").iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    warning, last = reports("f(x)", **settings)
    assert "another user can write to it" in warning and last == "code=compiled"
    assert (tmp_path / "runs").read_text() == "\n\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks with threads")
def test_a_fork_and_an_exit_in_mid_compile(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    # The first run waits at the gate until the process has ended.
    os.mkfifo(gate := tmp_path / "gate")
    script = f'mkdir {tmp_path}/first 2>/dev/null && cat {gate}; exec {shutil.which("cc")} "$@"'
    code = f"""
import warnings
warnings.simplefilter("ignore")
while not os.path.exists("{tmp_path}/first"):
    want = f(x).tobytes()
sys.stdout.flush()
if not (child := os.fork()):
    rx.cpu.compile_programs()
    print(f(x).tobytes() == want, flush=True)
    os._exit(0)
os.waitpid(child, 0)
"""
    settings = {"TMPDIR": str(temporary), "RLX_CACHE_DIR": str(tmp_path / "cache")}
    lines = reports(code, PATH=fake_compiler(tmp_path, script), **settings)
    assert lines == ["code=interpreted", "code=compiled", "True"]
    [left] = temporary.iterdir()
    gate.write_text("")
    run_python(f"import time\nwhile os.path.exists({str(left)!r}): time.sleep(0.05)")
    assert not any(temporary.iterdir())
