"""Adding an op never changes the signature of a function that callers already have."""

import re

from support.spec_folder import REAL, SpecFolder
from support.switches import AS_C, compile_switches

HEADER = "toy_tables/c/toy_ops.h"
LEAKY_RELU = """
  leaky_ramp:
    ids: {relu_first: 29, gelu_first: 29}
    params: {slope: 0.01}
    formula: x if x > 0 else slope * x
"""


def signatures(folder, pattern="*/*/*_ops.*"):
    texts = (path.read_text() for path in folder.out.glob(pattern))
    return {line for text in texts for line in re.findall(r"(?m)^\w.*\(.*\).* \{$", text)}


def test_the_first_op_with_a_param_gets_switches_of_its_own(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    before = signatures(folder.generate())
    folder.write("activations.yaml", folder.read("activations.yaml") + LEAKY_RELU)
    after = signatures(folder.generate())
    assert before < after
    assert "fn rlx_activation_relu_first_params1(op: u32, x_: f32, param_0_: f32) -> f32 {" in after
    assert folder.gen("--check").status == 0


def test_params_beyond_those_of_a_switch_have_their_defaults(folder):
    before = signatures(folder.generate())
    folder.add_op("params: {p: 2, q: 3, r: 4}\nformula: p * t + q + r")
    assert before < signatures(folder.generate())
    switches = compile_switches(folder.out / HEADER, "gcc", AS_C, folder.root)
    assert switches["toy_curve_old"](3, 1, 100) == 107
    assert switches["toy_curve_old_params2"](3, 1, 100, 20) == 124
    assert switches["toy_curve_old_params3_backward"](3, 1, 2, 100, 0, 0) == 200


def test_retiring_an_op_keeps_the_switches(folder):
    plain = folder.generate().read("curves.yaml")
    folder.add_op("params: {p: 2, q: 3}\nformula: p * t + q")
    before = {line for line in signatures(folder.generate()) if "toy_extra" not in line}
    folder.write("curves.yaml", plain + "retired: {extra: {old: 3, later: 3}}\n")
    assert signatures(folder.generate()) == before
