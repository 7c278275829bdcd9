"""A spec that takes ops and math from the built-in one."""

import math
import re

import numpy as np
import pytest

import rlxops as rx
from rlxops_codegen.reading.spec import load_built_in, load_spec
from support.spec_folder import NATIVE, SpecFolder, snapshot
from support.switches import AS_C, compile_switches

POINTS = [-np.inf, -90, -2.5, -0.0, 1e-40, 0.3, 4, 1e10, np.inf]


def use_math(folder, source):
    folder.write("project.yaml", folder.read("project.yaml") + f"math: {source}\n")


def compiled(folder):
    [header] = folder.generate().out.glob("*/c/*_ops.h")
    return compile_switches(header, "gcc", AS_C, folder.root)


def test_every_op_computes_the_same_bits_under_another_name_and_id(tmp_path):
    folder = SpecFolder(tmp_path, NATIVE)
    folder.write("project.yaml", "version: 1\nprefix: own\npackage: own\nlanguages: [c]\n")
    for name in ("math", "one", "two", "order", "fold"):
        (folder.spec / f"{name}.yaml").unlink()
    families = {}
    for family in load_built_in().families:
        families.setdefault(family.kind.value, []).extend(
            op for op in family.ops[::-1] if not op.function.params
        )
    for kind, ops in families.items():
        args = "[t]" if kind == "unary" else "[u, v]"
        lines = ["version: 1", "schemes: {only: {}}", "ops:"]
        lines += [
            f"  {kind}{n}: {{from: {op.name}, ids: {{only: {n}}}}}" for n, op in enumerate(ops)
        ]
        lines.append(f"family: {{name: {kind}, enum: {kind.title()}, kind: {kind}, args: {args}}}")
        folder.write(f"{kind}.yaml", "\n".join(lines))
    switches = compiled(folder)
    x, y = np.float32(POINTS), np.float32(POINTS[3:] + POINTS[:3])

    def check(switch, number, expected, *args):
        found = [switches[f"own_{switch}"](number, *row) for row in zip(*args, strict=True)]
        assert repr(found) == repr(np.float32(expected).tolist()), (switch, number)

    for number, op in enumerate(families["unary"]):
        check("unary_only", number, rx.unary(op.name, x, device="cpu"), x)
        check("unary_only_backward", number, rx.unary_backward(op.name, x, y, device="cpu"), x, y)
    for kind in ("binary", "compare"):
        for number, op in enumerate(families[kind]):
            check(f"{kind}_only", number, getattr(rx, kind)(op.name, x, y, device="cpu"), x, y)
    for number, op in enumerate(families["reduce"]):
        total = switches["own_reduce_only_start"](number)
        for item in (3, -1, 4, 2):
            total = switches["own_reduce_only"](number, total, item)
        expected = rx.reduce(op.name, np.float32([3, -1, 4, 2]), device="cpu")
        assert switches["own_reduce_only_finish"](number, total, 4) == expected
    assert not re.search(rb"(?i)rlx(?!ops\b)", b"".join(snapshot(folder.out).values()))


def test_an_op_brings_what_it_needs_and_no_more(folder):
    before = load_spec(folder.spec)
    folder.add_op("from: hard_swish")
    spec = load_spec(folder.spec)
    assert spec.helpers == {"builtin_hard_sigmoid", "builtin_clamp"}
    assert spec.functions.keys() == {*before.functions, "extra", *spec.helpers}
    assert spec.tables == before.tables
    op = spec.families[0].ops[-1]
    assert (op.built_in, op.grad_zero) == ("hard_swish", (-2, -1))
    assert op.summary == "x times its hard sigmoid."
    assert "| `extra`, from `hard_swish` |" in folder.generate().generated("docs/ops.md")


def test_what_comes_along_avoids_the_names_of_the_spec(folder):
    own = "".join(
        f"  {name}: {{args: [t], formula: t + {index}}}\n"
        for index, name in enumerate(["clamp", "builtin_clamp", "hard_sigmoid"])
    )
    taken = "  fence: {from: clamp}\n  gate: {from: hard_swish}\n  gate_too: {from: hard_swish}\n"
    folder.edit("functions:\n", f"functions:\n{own}{taken}", "math.yaml")
    calls = "clamp(t) + builtin_clamp(t) + hard_sigmoid(t) + fence(t, 0, 1) + gate(t) + gate_too(t)"
    folder.add_op(f"formula: {calls}")
    assert compiled(folder)["toy_curve_old"](3, 1.5, 0) == 1.5 + 2.5 + 3.5 + 1 + 2 * 1.125


def test_formulas_call_built_in_math_unless_the_spec_has_the_name(folder):
    use_math(folder, "builtin")
    folder.edit("functions:\n", "functions:\n  log: {args: [t], formula: 7 * t}\n", "math.yaml")
    folder.add_op("formula: exp(t) + log(t) + softplus(t) + t ** 1.5 + sin(t)", name="exp")
    switches = compiled(folder)
    value = math.exp(2) + 14 + math.log1p(math.exp(2)) + 2**1.5 + math.sin(2)
    slope = math.exp(2) + 7 + 1 / (1 + math.exp(-2)) + 1.5 * 2**0.5 + math.cos(2)
    assert switches["toy_curve_old"](3, 2, 0) == pytest.approx(value)
    assert switches["toy_curve_old_backward"](3, 2, 1, 0) == pytest.approx(slope)


def test_a_taken_function_brings_its_operator(folder):
    folder.edit("functions:\n", "functions:\n  rest: {from: remainder}\n", "math.yaml")
    folder.add_op("formula: t % 3")
    assert load_spec(folder.spec).operators["%"] == "rest"


def test_built_in_math_that_is_not_called_changes_no_header(folder):
    before = folder.generate().generated("toy_tables/c/toy_ops.h")
    use_math(folder, "builtin")
    assert folder.generate().generated("toy_tables/c/toy_ops.h") == before


def test_an_op_that_means_one_has_an_id_and_no_math(folder):
    folder.add_op("means: gelu")
    [curves, _] = load_spec(folder.spec).families
    assert (curves.members[-1].built_in, len(curves.ops)) == ("gelu", 3)
    assert math.isnan(compiled(folder)["toy_curve_old"](3, 1, 0))
    header = folder.generated("toy_tables/c/toy_ops.h")
    assert "#define TOY_CURVE_OLD_EXTRA 3" in header and "no math for: extra." in header
    assert "toy_extra" not in header and "builtin" not in header
    assert folder.opcodes()["Curve"].EXTRA.code == 3


def test_native_math_states_no_bound(folder):
    use_math(folder, "native")
    assert folder.generate().opcodes()["FAMILIES"]["curve"].ops["ramp"].ulp is None
    assert "no error bound is promised" in folder.generated("docs/ops.md")
    assert "return exp(t_);" in folder.generated("toy_tables/glsl/toy_ops.glsl")


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("extra", "from: gleu", "there is no built-in unary op 'gleu'; did you mean 'gelu'?"),
        ("extra", "means: max", "there is no built-in unary op 'max'; it is a binary or reduce op"),
        ("extra", "from: gelu\nformula: t", "'formula' does not belong here: 'from' gives it"),
        (
            "extra",
            "means: gelu\nulp: 1",
            "'ulp' does not belong here: an op with 'means' has no math",
        ),
        ("extra", "form: gelu", "unknown key 'form'; did you mean 'from'?"),
        ("extra", "formula: erf(t)", "unknown function 'erf'"),
        ("grow", "from: relu", "'grow' is defined twice"),
    ],
)
def test_a_fault_in_an_op_is_named_once(folder, name, keys, message):
    folder.add_op(keys, name)
    assert [fault.partition(": ")[2] for fault in folder.faults()] == [message]


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        ("own", "{from: expo}", "there is no built-in function 'expo'; did you mean 'exp'?"),
        ("own", "{from: exp, args: [t]}", "'args' does not belong here: 'from' gives it"),
        ("native", "{args: [t], libm: cbrt, grad: 1}", "a language of project.yaml has no cbrt"),
        ("builtin", "{args: [t], kernel: builtin_exp(t)}", "unknown function 'builtin_exp'"),
        ("nativ", "{args: [t], formula: exp(t)}", "unknown value 'nativ'; did you mean 'native'?"),
    ],
)
def test_a_fault_in_math_is_named_once(folder, source, entry, message):
    use_math(folder, source)
    folder.edit("functions:\n", f"functions:\n  extra: {entry}\n", "math.yaml")
    [fault] = folder.faults()
    assert message in fault
