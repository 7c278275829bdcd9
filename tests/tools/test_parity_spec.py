"""`rlxops parity --spec` runs the headers of a user's spec, and catches what is wrong in them."""

import json
import shlex
from pathlib import Path

import pytest

from rlxops_backends.cuda import compiler as nvrtc
from rlxops_tools.verify.parity import own_spec
from support.command import rlxops
from support.devices import RUNNABLE, require_compiler, require_device
from support.tools import require_program

FILES = {
    "project": "prefix: kit\npackage: kit_tables",
    "curves": """
family: {name: curve, enum: Curve, kind: unary, args: [t]}
schemes: {old: {reserved: [1]}, later: {partial: true}}
ops:
  tilt:
    ids: {old: 0, later: 40}
    params: {lean: 0.25, unit: 2}
    formula: t * unit if t > 0 else lean * t
  flip:
    ids: {old: 2}
    formula: -t
    integer: -t""",
    "steps": """
family: {name: stair, enum: Stair, kind: unary, args: [t]}
schemes: {only: {}}
ops:
  capped:
    ids: {only: 0}
    formula: min(t, 200)
    integer: min(t, 200) + (0 if t > -1 else 1) + (t >> 256)""",
    "pairs": """
family: {name: pair, enum: Pair, kind: binary, args: [u, v]}
schemes: {only: {}}
ops:
  scaled: {ids: {only: 0}, formula: u * v, integer: u * v}""",
    "orders": """
family: {name: order, enum: Order, kind: compare, args: [u, v]}
schemes: {only: {}}
ops:
  above: {ids: {only: 0}, formula: u > v, integer: u > v}""",
    "heaps": """
family: {name: heap, enum: Heap, kind: reduce, args: [so_far, item]}
schemes: {only: {}}
ops:
  middle: {ids: {only: 0}, start: 0, formula: so_far + item, finish: so_far / count}""",
    "trays": """
family: {name: tray, enum: Tray, ids_only: true}
schemes: {shelf: {}}
ops:
  tin: {ids: {shelf: 0}}""",
}
TILT = "formula: t * unit if t > 0 else lean * t"
WRONG_AT_SEVEN = {TILT: f"{TILT}\n    kernel: 0 if t == 7.25 else t * unit if t > 0 else lean * t"}
NATIVE = {"prefix: kit": "prefix: kit\nmath: native"}


@pytest.fixture
def write_spec(tmp_path, monkeypatch):
    require_program("cc")
    monkeypatch.chdir(tmp_path)

    def write(changes=None, only=FILES):
        Path("kit").mkdir()
        for stem in only:
            text = f"version: 1\n{FILES[stem]}\n"
            for old, new in (changes or {}).items():
                text = text.replace(old, new)
            Path("kit", f"{stem}.yaml").write_text(text)

    return write


def parity(words):
    return rlxops("parity", "--spec", "kit", *words.split())


def passed(run):
    report = json.loads(run.out)
    cases = report["devices"][0]["cases"]
    assert [(case["rerun"], case["reasons"]) for case in cases if case["status"] != "passed"] == []
    assert run.status == 0 and all(case["checked"] for case in cases)
    return {(case["call"], case["op"], case["scheme"], case["dtype"]) for case in cases}


def test_each_call_of_each_family_passes_in_each_scheme(write_spec):
    write_spec()
    run = parity("--device cpu --dtype float32 --dtype int8 --json")
    floats = {
        *(("unary", "tilt", "old"), ("unary", "tilt", "later"), ("unary", "flip", "old")),
        *(("unary", "capped", "only"), ("binary", "scaled", "only"), ("compare", "above", "only")),
        *(("reduce", "middle", "only"), ("pool", "middle", "only")),
    }
    backward = {(f"{call}_backward", *rest) for call, *rest in floats if call.endswith("nary")}
    assert passed(run) == {
        *((*case, "float32") for case in floats | backward),
        *((*case, "int8") for case in floats if "tilt" not in case),
    }
    assert json.loads(run.out)["ops_not_run"] == {"tray": ["tin"]}


def test_the_headers_are_those_that_gen_writes(write_spec):
    write_spec()
    assert rlxops("gen", "--spec", "kit", "--out", "out").status == 0
    written = {path.parent.name: path.read_text() for path in Path("out").glob("*/*/kit_ops.*")}
    assert len(written) == 7
    assert own_spec.headers_of(own_spec.load(Path("kit"))).texts == written


@pytest.mark.parametrize("device", ["vulkan", "gpu", "oneapi", "metal --as-cpp"])
def test_a_wrong_kernel_is_caught_with_its_input(write_spec, device):
    require_device(device) if device in RUNNABLE else require_program("c++")
    write_spec(WRONG_AT_SEVEN)
    run = parity(f"--device {device} --call unary --op tilt --op flip --dtype float32 --scheme old")
    assert run.status == 1
    assert "unary tilt float32 curve.old\n  at t = 7.25 it gives 0.0, and the true" in run.out
    assert "1 cases passed, 1 failed" in run.out


def test_a_reduction_passes_on_a_shader(write_spec):
    require_device("opengl")
    write_spec()
    assert len(passed(parity("--device opengl --op middle --dtype float32 --json"))) == 2


def test_a_header_that_is_only_compiled_is_no_pass(write_spec):
    require_compiler(nvrtc)
    write_spec()
    run = parity("--device cuda --compile-only --op above --dtype float32")
    assert (run.status, "cuda: 1 cases only compiled, 0 failed" in run.out) == (0, True)


def test_a_kernel_of_another_op_is_named_and_its_rerun_fails(write_spec):
    write_spec({TILT: f"{TILT}\n    kernel: -t"})
    run = parity("--device cpu --call unary --op tilt --dtype float32")
    assert "unary opcode 40 should be tilt but computes flip" in run.out
    again = rlxops(*shlex.split(run.out.split("rerun: rlxops ")[2].partition("\n")[0]))
    assert (again.status, "0 cases passed, 1 failed" in again.out) == (1, True)
    assert "FAILED cpu unary tilt float32 curve.later" in again.out


def test_a_wrong_gradient_kernel_is_caught(write_spec):
    write_spec({TILT: f"{TILT}\n    grad_kernel: unit if t > 0 else 0.25"})
    run = parity("--device cpu --op tilt --dtype float32 --scheme old")
    assert (run.status, "1 cases passed, 1 failed" in run.out) == (1, True)
    assert "lean = 0.3125, unit = 1.625" in run.out


def test_a_language_that_is_not_emitted_is_no_pass(write_spec):
    require_device("vulkan")
    write_spec({"prefix: kit": "prefix: kit\nlanguages: [c]"}, only=["project", "orders", "trays"])
    lack = "vulkan: 0 cases passed, 0 failed; 1 not run, since it lacks the glsl header"
    run = parity("--device cpu,vulkan --dtype float32")
    assert (run.status, lack in run.out) == (0, True)
    assert "in no switch, and so not checked: tin of tray" in run.out
    run = parity("--device vulkan --dtype float32")
    assert (run.status, f"nothing was checked: {lack}" in run.err) == (2, True)


def test_native_math_fails_only_for_another_function(write_spec):
    write_spec(
        NATIVE
        | {TILT: "formula: exp(t)\n    kernel: exp(t) * 1.001"}
        | {"formula: -t": "formula: -t\n    kernel: exp(t)"}
        | {"formula: so_far + item": "formula: so_far + item, residual: lost + 1"}
    )
    run = parity(
        "--device cpu --call unary --call reduce --op tilt --op flip --op middle "
        "--dtype float32 --scheme old --scheme only --json"
    )
    tilt, flip, middle = json.loads(run.out)["devices"][0]["cases"]
    assert (run.status, tilt["status"], tilt["worst"]["bound"]) == (1, "passed", None)
    assert tilt["worst"]["error"] > 1000
    assert flip["reasons"][0] == "unary opcode 2 should be flip but computes tilt"
    assert "it is plainly another function: at t = 0.5" in flip["reasons"][1]
    assert "it is plainly another function: at result" in middle["reasons"][0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--spec nowhere", "there is no spec folder at nowhere"),
        ("--op tin", "tin has ids and no math"),
        ("--op gelu", "unknown op 'gelu'"),
        ("--scheme latter", "unknown scheme 'latter'"),
        ("--op flip --scheme later", "flip has no such call and dtype in that scheme"),
        ("--record", "--spec cannot go with --record"),
        ("--exhaustive", "--spec cannot go with --exhaustive"),
    ],
)
def test_bad_usage_is_named(write_spec, words, cause):
    write_spec(only=["project", "curves", "trays"])
    run = parity(f"--device cpu {words}")
    assert (run.status, run.out, cause in run.err) == (2, "", True)


def test_a_faulty_spec_is_named(write_spec):
    write_spec({"u > v": "u > w"})
    run = parity("--device cpu")
    assert (run.status, "kit/orders.yaml:6:" in run.err) == (2, True)


def test_a_missing_compiler_is_named(write_spec, monkeypatch):
    write_spec()
    monkeypatch.setenv("PATH", "")
    run = parity("--device cpu")
    assert (run.status, "none of cc, gcc, clang is on the PATH" in run.err) == (2, True)
