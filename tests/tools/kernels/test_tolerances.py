"""Known imprecision can be accepted, and hides no fault."""

import json

import pytest

SOURCE = """
#include <math.h>
void act(int op, float *x, int n) {
    for (; n--; x++) *x = op == 0 ? RELU : op == 3 ? exp(*x) * EXP : GELU;
}
"""
FIRST = {
    "RELU": "(*x > 0 ? *x : 0)",
    "EXP": "(*x > 2 && *x < 5 ? 1.00001 : 1)",
    "GELU": "*x / 2.0 * erfc(-*x / sqrt(2))",
}
TANH_FORM = "*x / (1 + exp(-1.5957691216 * (*x + 0.044715 * *x * *x * *x)))"
KERNEL = {
    "source": "k.c",
    "entry": "act",
    "call": "unary",
    "ops": ["relu", "exp", "gelu"],
    "in_place": "input",
    "arguments": [{"i32": "opcode"}, {"buffer": "output"}, {"i32": "size"}],
}


@pytest.fixture(scope="module")
def kernels(project):
    return lambda **changes: project(
        {"k.c": SOURCE}, {"act": KERNEL | {"defines": FIRST | changes}}
    )


def kinds(report):
    return [found[:2] for found in report.of("act")]


def test_a_baseline_accepts_what_it_has_seen_and_nothing_worse(check, checked, kernels, tmp_path):
    known = tmp_path / "known.json"
    assert check(kernels(), "--write-baseline", known).status == 0
    recorded = json.loads(known.read_bytes())["known"]["act"]
    assert {op: list(ranks) for op, ranks in recorded.items()} == {
        "relu": ["special"],
        "exp": ["precision"],
        "gelu": ["special"],
    }
    run = check(kernels(EXP="(*x > 2 && *x < 3 ? 1.00001 : 1)"), "--baseline", known)
    assert run.status == 0 and run.out.startswith("act: passed, 3 ops")
    assert "3 known findings" in run.out

    # As large an error as before, but on more inputs; one more special value; and another op.
    worse = kernels(
        EXP="(*x > 2 && *x < 7 ? 1.00001 : 1)",
        RELU="(*x > 0 && *x < INFINITY ? *x : 0)",
        GELU=TANH_FORM,
    )
    report = checked(worse, "--baseline", known)
    assert kinds(report) == [("gelu", "another_op"), ("relu", "special"), ("exp", "precision")]
    assert report.status == 1 and not any(each["known"] for each in report.findings)
    assert report.findings[1]["worse"] == ["at (inf) it gives 0 for inf"]


def test_a_fault_in_the_baseline_stays_in_sight(check, kernels, tmp_path):
    known = tmp_path / "known.json"
    known.write_text('{"version": 1, "seed": 0, "known": {"act": {"exp": {"precision": {}}}}}')
    run = check(kernels(GELU=TANH_FORM), "--write-baseline", known, "--op", "gelu")
    assert run.status == 0 and "the baseline accepts this of gelu: computes gelu_approx" in run.out
    assert list(json.loads(known.read_bytes())["known"]["act"]) == ["exp", "gelu"]


def test_no_tolerance_hides_another_op(check, kernels):
    run = check(kernels(GELU=TANH_FORM), "--ulp", "1e30", "--atol", "1", "--finite-only")
    heading, finding, example, _, summary = run.out.splitlines()
    assert (run.status, heading) == (1, "computes another op (1)")
    assert finding == "  act: opcode 9 (gelu): computes gelu_approx"
    assert example.startswith("    x = ") and ", expected " in example
    assert summary.startswith("act: FAILED, 3 ops in the scheme relu_first, 1 finding, ran on cpu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read the baseline"),
        ("{", "is not JSON"),
        ('{"version": 2}', "upgrade rlxops"),
        ('{"version": 1, "seed": 0, "known": {"act": {"relu": 3}}}', "is not a baseline"),
        ('{"version": 1, "seed": 5, "known": {}}', "holds for --seed 5 only"),
    ],
)
def test_a_bad_baseline_is_refused(check, kernels, tmp_path, text, message):
    if text:
        (tmp_path / "known.json").write_text(text)
    run = check(kernels(), "--baseline", tmp_path / "known.json")
    assert (run.status, run.out) == (2, "") and message in run.err
