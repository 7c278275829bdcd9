"""Faults in a kernel file or in the options, and kernels that follow a user's own spec."""

import pytest

from support.command import rlxops

GOOD = """\
version: 1
kernels:
  act:
    source: k.c
    entry: act
    call: unary
    arguments: [i32: opcode, buffer: input, buffer: output, i32: size]
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "k.c").write_text("this is not C")
    (tmp_path / "kernels.yaml").write_text(GOOD)
    return tmp_path / "kernels.yaml"


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("version: 1", "version: 2", "1:10: error: format version 2 is unknown"),
        ("k.c", "l.c", "4:13: error: there is no file"),
        ("i32: size", "i32: 2 * sise", "7:70: error: unknown name 'sise'; did you mean 'size'?"),
        ("i32: size", "i32: size ** 2", "7:66: error: a rule has numbers, names"),
        ("buffer: output, ", "", "7:5: error: no buffer holds 'output'"),
        ("input, buffer: output", "[input, output]", "the kernel needs output_offset"),
        ("i32: opcode, ", "", "3:3: error: nothing tells the kernel its op"),
        ("i32: size", "{i32: size, u32: size}", "7:61: error: give exactly one of"),
        ("i32: size", "struct: [i32: size]", "a struct in C needs its 'type'"),
        ("unary", "unary\n    scheme: pool", "7:13: error: give a 'scheme' that activation has"),
        ("unary", "unary\n    ops: [relu, gleu]", "7:17: error: activation has no op 'gleu'"),
        ("unary", "unary\n    push: [u32: size]", "7:5: error: 'push' is not for c"),
        ("unary", "unary\n    device: vulkan", "7:13: error: vulkan does not run c; cpu can"),
        ("unary", "binary_backward", "3:3: error: missing key 'by'"),
        ("unary", "pool", "3:3: error: nothing tells the kernel its kernel"),
    ],
)
def test_a_fault_has_its_place(check, path, old, new, fault):
    path.write_text(GOOD.replace(old, new))
    run = check(path)
    assert (run.status, run.out) == (2, "") and fault in run.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--only acts", "has no kernel 'acts'; did you mean 'act'?"),
        ("--op sum", "has no op 'sum'"),
        ("--device vulkan", "no kernel of"),
        ("--device cpu:1", "give an index in a kernel's 'device'"),
        ("--ulp nan", "expected a finite number from 0"),
        ("--exhaustive", "--kernels cannot go with --exhaustive"),
        ("--baseline a --write-baseline b", "cannot go with --baseline"),
    ],
)
def test_bad_options(check, path, words, message):
    run = check(path, *words.split())
    assert run.status == 2 and message in run.err


def test_an_op_of_no_chosen_kernel_is_not_passed_over(check, path):
    other = GOOD.partition("kernels:\n")[2].replace("act", "fold").replace("unary", "reduce")
    path.write_text(GOOD + other)
    run = check(path, "--only", "act", "--op", "relu", "--op", "sum")
    assert (run.status, "--call leave has sum" in run.err) == (2, True)


def test_a_misplaced_file_or_folder_is_named(check, path, tmp_path):
    assert check(tmp_path).err == f"error: there is no file {tmp_path}\n"
    assert rlxops("init", str(tmp_path)).status == 0
    assert f"did you mean {tmp_path / 'spec'}?" in check(path, "--spec", tmp_path).err
    path = path.rename(tmp_path / "spec" / path.name)
    assert "describes kernels, and is no part of a spec" in check(path, "--spec", path.parent).err


def test_its_options_need_a_kernel_file():
    run = rlxops("parity", "--ulp", "0")
    assert (run.status, run.err) == (2, "error: --ulp goes with --kernels only\n")


OWN_SPEC = {
    "project.yaml": "version: 1\nprefix: my\npackage: my_ops\nmath: builtin\n",
    "ids.yaml": """
version: 1
family: {name: act, enum: Act, summary: Ids alone., kind: unary, ids_only: true}
schemes:
  wire: {summary: Ids., attribute: wire, partial: true, reserved: [1]}
  old: {summary: Ids., attribute: old}
ops:
  smooth: {summary: A gelu., means: gelu, ids: {wire: 0, old: 0}}
  flip: {summary: Minus., means: neg, ids: {wire: 7, old: 1}}
  custom: {summary: Unknown., ids: {wire: 2, old: 2}}
  dropped: {summary: Gone., means: relu, ids: {old: 3}}
""",
    "maths.yaml": """
version: 1
family: {name: curve, enum: Curve, summary: With math., kind: unary, args: [t]}
schemes:
  only: {summary: Ids., attribute: id}
ops:
  leaky: {summary: Leaky., ids: {only: 0}, params: {k: 0.25}, formula: t if t > 0 else k * t}
  size: {from: abs, ids: {only: 1}}
""",
}
OWN_SOURCE = """
#include <math.h>
void act(int op, float *x, float *y, int n) {
    for (; n--; x++) *y++ = op ? -*x :
        *x / (1 + expf(-1.5957691f * (*x + .044715f * *x * *x * *x)));
}
void curve(int op, float *x, float *y, int n, float k) {
    for (; n--; x++) *y++ = op ? fabsf(*x) : *x > 0 ? *x : k * *x;
}
"""


def test_an_own_spec_gives_the_ids_and_the_meanings(check, path, tmp_path):
    (spec := tmp_path / "spec").mkdir()
    for name, text in OWN_SPEC.items():
        (spec / name).write_text(text)
    assert "give its 'family', one of: curve, act" in check(path, "--spec", spec).err
    (tmp_path / "k.c").write_text(OWN_SOURCE)
    curve = GOOD.partition("kernels:\n")[2].replace("act", "curve").replace("]", ", f32: param_0]")
    path.write_text(f"{GOOD}    family: act\n{curve}    family: curve\n")
    run = check(path, "--spec", spec)
    lines = [line.partition(", ran on")[0] for line in run.out.splitlines()]
    assert lines[1] == "  act: opcode 0 (smooth): computes the built-in gelu_approx"
    assert lines[4:] == [
        "act: FAILED, 2 ops in the scheme wire, 1 finding",
        "  not checked, for want of a formula: custom",
        "curve: passed, 2 ops in the scheme only",
    ]
