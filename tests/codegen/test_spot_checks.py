"""A kernel or an integer body that is not its op's formula is refused."""

import pytest

NOT_THE_KERNEL = "this kernel is not the formula of 'extra': "


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        (
            "kernel: t * t * t\nformula: t * t",
            f"32:13: {NOT_THE_KERNEL}at t = 0.0371 it gives 5.106481e-05, "
            "and the formula is 0.00137641",
        ),
        ("kernel: 1.001 * t\nformula: t", f"32:13: {NOT_THE_KERNEL}at t = 0.6829"),
        ("kernel: 2e-20 * t\nformula: 1e-20 * t", f"32:13: {NOT_THE_KERNEL}"),
        ("kernel: t if t < 20 else 0\nformula: t", f"32:13: {NOT_THE_KERNEL}at t = 23.719"),
        ("kernel: sqrt(t) * sqrt(t)\nformula: t", "it gives nan"),
        ("kernel: t\nformula: k * t\nparams: {k: 1}", "k = 0.85"),
        ("kernel: from_bits(bits(t) ^ 0x80000000)\nformula: abs(t)", NOT_THE_KERNEL),
        ("kernel_f64: from_bits(bits(t) ^ 1 << 63)\nformula: abs(t)", f"32:17: {NOT_THE_KERNEL}"),
        ("kernel_f64: from_bits(bits(t) & 0x7FFFFFFF)\nformula: abs(t)", NOT_THE_KERNEL),
        ("kernel_f64: float(int(t))\nformula: trunc(t)", "whole numbers through bits()"),
        ("kernel_f64: rough(t)\nformula: grow(t)", "'rough' has no 'kernel_f64'"),
        ("smooth_grad: t\nformula: t * t", "this is not the derivative of 'extra'"),
        (
            "grad_kernel: t\nformula: t * t",
            "32:18: this kernel is not the derivative of 'extra': at t = 0.0371 it gives 0.0371",
        ),
        (
            "integer: t + t\nformula: t * t",
            "32:14: this integer body is not the formula of 'extra': at t = -5 it gives -10, "
            "and the formula is 25",
        ),
    ],
)
def test_another_function_is_refused(folder, keys, fault):
    folder.add_op(keys)
    [found] = folder.faults()
    assert fault in found
    assert folder.gen().status == 2


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param("formula: 1\nkernel: (t + 1e6) - (t + 999999)", id="float32 cancels"),
        pytest.param(
            "formula: (grow(t - 40) + 1 - 1) * 1e17\nkernel: grow(t - 40) * 1e17",
            id="float64 cancels",
        ),
        pytest.param("formula: t\nkernel: 1.001 * t\nulp: 20000", id="promises less"),
        pytest.param("formula: sqrt(t)\nkernel: sqrt(abs(t))", id="outside the domain"),
        pytest.param("formula: abs(t)\nkernel: from_bits(bits(t) & 0x7FFFFFFF)", id="bits"),
        pytest.param("formula: t / 2\ninteger: t >> 1", id="a fraction"),
    ],
)
def test_the_same_function_in_another_form_is_taken(folder, keys):
    folder.add_op(keys)
    assert folder.faults() == []


ROW_FAMILY = """version: 2
family: {name: row, enum: Row, kind: row}
schemes: {default: {}}
ops:
  centred:
    ids: {default: 0}
    params: {gain: 1}
    formula: (x - row_mean(x)) * gain
    stable: x * gain - row_mean(x) * gain
    backward: (dy - row_mean(dy)) * gain
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("row_mean(x) * gain", "row_mean(x)", "this is not the formula of 'centred': at x = ["),
        ("(dy - row_mean(dy))", "dy", "this is not the gradient of 'centred': at x = ["),
    ],
)
def test_a_row_op_that_disagrees_with_its_formula_is_refused(folder, old, new, message):
    folder.write("project.yaml", folder.read("project.yaml") + "math: builtin\n")
    folder.write("rows.yaml", ROW_FAMILY)
    folder.generate()
    folder.edit(old, new, "rows.yaml")
    assert message in str(folder.faults())
