"""`rlxops parity` on every back end, in the strongest way that needs no GPU."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

import rlxops as rx
from rlxops.backend import SHADER_DTYPES
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.hip import compiler as hiprtc
from rlxops_tools import cli
from support.devices import RUNNABLE, require_compiler, require_device
from support.spec_folder import ROOT
from support.tools import missing, require_program

VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
    "VK_LOADER_DEBUG": "layer",
}
HALVES = {
    "activations": ["--call=unary", "--call=unary_backward"],
    "the rest": [f"--call={c}" for c in ("binary", "binary_backward", "compare", "reduce", "pool")],
}
COMPOSITES = [f"--call={kind}{end}" for kind in ("row", "pointwise") for end in ("", "_backward")]


def run_parity(*options, **variables):
    command = [sys.executable, "-m", "rlxops_tools", "parity", *options]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr[-3000:]
    return done


def assert_all(status, *options):
    """Each case has that status, but for those in dtypes that a shader device need not have."""
    [report] = json.loads(run_parity("--json", *options).stdout)["devices"]
    assert [(c["rerun"], c["reasons"]) for c in report["cases"] if c["status"] == "failed"] == []
    assert any(case["status"] == status for case in report["cases"])
    for case in report["cases"]:
        if case["status"] != status:
            assert case["status"] == "lacking"
            assert not set(case["reasons"]) & SHADER_DTYPES


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("device", ["oneapi", "gpu", "opengl"])
def test_every_op_passes(device, half):
    require_device(device)
    assert_all("passed", "--device", device, *HALVES[half])


@pytest.mark.parametrize(
    "way",
    [
        "gpu --dtype=float32 --dtype=int32",
        "opengl --dtype=float16 --dtype=uint32",
        # PoCL is slow to compile a kernel that has barriers.
        "oneapi --dtype=bfloat16 --op=layer_norm --op=cross_entropy --op=cumsum --op=argmin",
    ],
)
def test_row_ops_pass(way):
    require_device(way.split()[0])
    assert_all("passed", "--device", *way.split(), *COMPOSITES)


def test_vulkan_passes_and_is_clean_under_the_validation_layer(vulkan):
    done = run_parity("--device", vulkan, **VALIDATION)
    if 'Insert instance layer "VK_LAYER_KHRONOS_validation"' not in done.stderr:
        missing("the validation layer did not load; install vulkan-validationlayers")
    for complaint in ("VUID-", "SYNC-HAZARD", "Validation Error", "Validation Warning"):
        assert complaint not in done.stdout + done.stderr
    assert ", 0 failed" in done.stdout, done.stdout.partition("\nFAILED")[2]


def test_all_means_each_back_end_that_runs():
    for device in RUNNABLE:
        require_device(device)
    options = ["--device", "all", "--op", "relu", "--call", "unary", "--dtype", "float32", "--json"]
    reports = json.loads(run_parity(*options).stdout)["devices"]
    assert {"cpu", *RUNNABLE} <= {report["device"] for report in reports}


# The test under fast math has Metal's float32. Each other dtype is much like one of these.
@pytest.mark.parametrize("way", ["metal float16 int32 bool", "cuda float32 float64 int8 uint64"])
def test_every_op_passes_as_cpp(way):
    require_program("c++")
    device, *dtypes = way.split()
    assert_all("passed", "--device", device, "--as-cpp", *(f"--dtype={each}" for each in dtypes))


def test_every_op_passes_on_mlx():
    require_device("mlx")
    assert_all("passed", "--device", "mlx")


def test_hlsl_passes_on_vulkan(vulkan):
    """`make platforms` has the other dtypes."""
    assert_all("passed", "--device=directx", "--emulate", "--dtype=float32", "--dtype=int32")


def test_each_kind_of_op_passes_on_xla():
    """XLA takes a second for each case, and what it gets differs from MLX's only by its table."""
    ops = [f"--op={op}" for op in "sin round shr div lt prod logsumexp cumsum argmax".split()]
    assert_all("passed", "--device=tpu", "--emulate", "--dtype=float32", "--dtype=int32", *ops)


@pytest.mark.skipif(platform.machine() == "aarch64", reason="coremltools has no build for it")
def test_core_ml_passes_or_refuses():
    [report] = json.loads(run_parity("--json", "--device=ane", "--emulate").stdout)["devices"]
    ops = {status: set() for status in report["counts"]}
    for case in report["cases"]:
        ops[case["status"]].add(case["op"])
    assert report["how"] == "emulated" and not ops["failed"] and len(ops["passed"]) > 60
    refused = {(c["op"], c["dtype"]) for c in report["cases"] if c["status"] == "refused"}
    lacking = {"mod", "atan2", "bit_and", "bit_or", "bit_xor", "shl", "shr"}
    lacking |= {"remainder", "floor_divide", "copysign", "signbit"}
    assert {op for op, dtype in refused if dtype != "int32"} == lacking
    assert ops["refused"] - lacking == {"div", "pow", "cast"}


def test_emulation_is_only_for_what_cannot_run_and_makes_nothing_available(vulkan, capsys):
    few = ["--emulate", "--json", "--op=relu", "--call=unary", "--dtype=float32"]
    assert cli.main(["parity", "--device=vulkan,cuda,tpu", *few]) == 0
    reports = json.loads(capsys.readouterr().out)["devices"]
    assert [each["how"] for each in reports] == ["software", "cpp", "emulated"]
    assert not rx.is_available("tpu") and rx.pick_auto_device().label == "cpu"


def test_the_bounds_hold_under_fast_math():
    """Clang 22 is the first that sees through a fence with no unknown zero in it."""
    recent = ROOT / "build/clang/bin/clang++"
    script = Path(__file__).with_name("fast_math.py")
    calls = [*HALVES["activations"], *HALVES["the rest"], "--call=row", "--call=pointwise"]
    command = [sys.executable, script, recent if recent.exists() else require_program("clang++")]
    done = subprocess.run([*command, "--dtype=float32", *calls], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout.partition("\nFAILED")[2] + done.stderr


def test_every_float32_kernel_compiles_through_nvrtc():
    require_compiler(nvrtc)
    assert_all("compiled", "--device", "cuda", "--compile-only", "--dtype", "float32")


@pytest.mark.parametrize(("device", "compiler"), [("cuda", nvrtc), ("rocm", hiprtc)])
def test_each_kind_of_kernel_compiles(device, compiler):
    require_compiler(compiler)
    ops = [f"--op={op}" for op in ("abs", "pow", "lt", "prod", "argmax", "cumsum")]
    dtypes = [f"--dtype={dtype}" for dtype in ("float32", "float64", "int8", "int64")]
    assert_all("compiled", "--device", device, "--compile-only", *ops, *dtypes)
