"""The example kernels: each fault is caught and named, and each twin passes."""

import json

import jsonschema
import numpy as np
import pytest
import yaml

from rlxops_backends.cuda import compiler as nvrtc
from rlxops_tools.verify.user_kernels.memory import StagedTrial, Trial
from rlxops_tools.verify.user_kernels.reader import load_kernels
from rlxops_tools.verify.user_kernels.runners.cuda import cubin
from support.devices import RUNNABLE, require_compiler, require_device
from support.spec_folder import ROOT

EXAMPLES = ROOT / "examples/kernels/kernels.yaml"
LOOSE = ("--ulp", "64", "--atol", "1e-4", "--finite-only")
FIVE = ["hard_swish", "hard_sigmoid", "mish", "softsign", "log_sigmoid"]
UNHANDLED = [(op, "not_handled", "returns its input") for op in FIVE]
TANH_FORM = [("gelu", "another_op", "computes gelu_approx")]
SWAPPED = [("max", "another_op", "computes sum"), ("sum", "another_op", "computes max")]


@pytest.fixture(scope="module")
def report(checked):
    for device in RUNNABLE:
        require_device(device)
    return checked(EXAMPLES, "--as-cpp", *LOOSE)


@pytest.mark.parametrize(
    ("kernel", "faults"),
    [
        ("c", UNHANDLED),
        ("cuda", TANH_FORM),
        ("vulkan", TANH_FORM + UNHANDLED),
        ("wgsl", SWAPPED),
        ("opencl", SWAPPED),
    ],
)
def test_each_fault_is_named_and_nothing_else(report, kernel, faults):
    assert report.of(f"faulty.{kernel}") == faults
    assert report.kernels[f"faulty.{kernel}"]["status"] == "failed"


def test_the_twins_pass(report):
    sound = {name: each for name, each in report.kernels.items() if name.startswith("sound.")}
    assert {each["language"] for each in sound.values()} == {"c", "cuda", "glsl", "wgsl", "opencl"}
    for name, each in sound.items():
        assert (each["status"], report.of(name)) == ("passed", [])
        assert len(each["checked"]) == (29 if each["call"] == "unary" else 5)


def test_the_report_ranks_and_says_how_each_ran(report):
    assert report.status == 1
    assert [each["kind"] for each in report.findings] == ["another_op"] * 6 + ["not_handled"] * 10
    assert all(each["input"] and each["got"] != each["expected"] for each in report.findings)
    assert [report.kernels[name]["how"] for name in ("sound.c", "sound.cuda")] == [
        "hardware",
        "cpp",
    ]
    assert report.kernels["faulty.wgsl"]["notes"] == [
        "its ids match the scheme default, and not pool"
    ]


def test_the_schema_accepts_the_file():
    schema = json.loads((ROOT / "generated/rlxops_generated/spec.schema.json").read_bytes())
    validator = jsonschema.Draft7Validator(schema["definitions"]["kernels"])
    document = yaml.safe_load(EXAMPLES.read_bytes())
    assert validator.is_valid(document)
    document["kernels"]["sound.c"]["call"] = "ternary"
    assert not validator.is_valid(document)


def test_a_template_compiles_for_a_gpu(oracle, tmp_path):
    require_compiler(nvrtc)
    kernels = load_kernels(EXAMPLES, oracle.spec, tmp_path)
    [kernel] = (each for each in kernels if each.name == "sound.reduce")
    trial = Trial({"input": np.ones(2, "f4")}, {"outer": 1, "length": 2, "inner": 1}, 1)
    build = StagedTrial(kernel, "sum", {"opcode": 0}, trial).build(kernel.passes[0])
    image, symbol = cubin(build, "sm_90", tmp_path)
    assert symbol == b"_Z6reduceILi2EEvPKfPfiii" and symbol in image
