"""Clang keeps the sign of a zero, however a select is spread over names and functions."""

import numpy as np
import pytest

import rlxops as rx
from rlxops._binding.bind import bind
from rlxops_backends.kernels.functions import SYMBOL, function_for
from support.native_builds import GENERATED, run
from support.spec_folder import ROOT, SpecFolder
from support.tools import require_program

HELPERS = """
  floored: {args: [t, low], formula: low if t < 0 else t}
  is_below: {args: [t, low], kernel: t < low}
"""


def at_both_zeros(folder, text, function):
    calls = f"{function}(n - 1), {function}(-(n - 1.f))"
    main = f'int main(int n, char **) {{ printf("%g %g", {calls}); }}'
    (folder / "a.cpp").write_text(f"#include <stdio.h>\n{text}\n{main}\n")
    compiler = require_program("clang")
    run(compiler, "-std=c++20", "-O2", "-ffp-contract=off", "a.cpp", "-lm", cwd=folder)
    return run(folder / "a.out")


def as_cpp(header):
    prelude = ROOT / "tools/rlxops_tools/verify/host_emulation/cuda.h"
    return f'#include "{prelude}"\n#include "{GENERATED / header}"\n'


@pytest.mark.parametrize(
    "keys",
    [
        "formula: floored(t, -0.0)",
        "formula: |\n  is_low = t < 0\n  return -0.0 if is_low else t",
        "formula: |\n  low = -0.0\n  return low if t < 0 else t",
        "formula: -0.0 if t < 0 else t\nkernel: -0.0 if is_below(t, 0) else t",
    ],
)
def test_in_an_op_of_a_spec(tmp_path, keys):
    folder = SpecFolder(tmp_path)
    folder.edit("functions:\n", f"functions:{HELPERS}", "math.yaml")
    folder.add_op(keys)
    header = folder.generate().generated("toy_tables/c/toy_ops.h")
    assert at_both_zeros(tmp_path, header, "toy_extra") == "0 -0"


def test_in_the_cuda_header(tmp_path):
    assert at_both_zeros(tmp_path, as_cpp("cuda/rlx_ops.cuh"), "rlx_gelu") == "0 -0"


def test_in_a_fused_kernel(tmp_path):
    binding, _ = bind(rx.fuse("-0.0 if x < 0 else x")._forward, [np.ones(3, np.float32)])
    bound = binding.dispatch.bound
    program = function_for(bound.work.namespace, bound.passes[0].graph, "")
    text = as_cpp("cuda/rlx_ops.cuh") + program.source("hip", ())
    assert at_both_zeros(tmp_path, text, SYMBOL) == "0 -0"
