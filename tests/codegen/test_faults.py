"""What gen says about a faulty spec, and where it points."""

import json

import pytest

from support.spec_folder import REAL, SpecFolder, snapshot

BITS_OF_FLOATS = (
    "'&' takes integers or truths; put each comparison in parentheses; "
    "to truncate floats first, write bit_and(a, b)"
)
TWICE = "would both generate the name"
# (text in curves.yaml, what it becomes, the one fault)
EDITS = [
    ("old: 2,", "old: 1,", "27:16: old id 1 is given to both 'bend' and 'flip'"),
    (
        "old: 2,",
        "old: 4,",
        "27:16: scheme old has a gap: 'flip' has id 4, but no op has 2, 3; "
        "an op that is gone keeps its ids under 'retired'",
    ),
    ("old: 1, ", "", "23:10: 'bend' has no id in scheme old; the free id is 1"),
    ("old: 2,", "old: 2, lator: 1,", "27:19: unknown scheme 'lator'; did you mean 'later'?"),
    ("old: 2,", "old: -1,", "27:16: -1 is outside 0..65535"),
    ("old: 2,", "old: 2.0,", "27:16: expected a whole number, found '2.0'"),
    ("old: 2,", "old: true,", "27:16: expected a whole number, found 'true'"),
    ("old: 2,", "old: ,", "27:15: expected a whole number, found nothing"),
    ("old: 2,", "old: 2, old: 2,", "27:19: duplicate key 'old'"),
    ("formula: -t", "formula: -t\n    formula: t", "29:5: duplicate key 'formula'"),
    ("formula: -t", "fomula: -t", "28:5: unknown key 'fomula'; did you mean 'formula'?"),
    ("    formula: -t\n", "", "27:5: missing key 'formula'"),
    ("formula: -t", "formula: [t]", "28:14: expected an expression, found a list"),
    ("formula: -t", "formula: -tt", "28:15: unknown name 'tt'; did you mean 't'?"),
    ("grow(t)", "gorw(t)", "25:21: unknown function 'gorw'; did you mean 'grow'?"),
    ("formula: -t", "formula: t & 1", f"28:14: type error: {BITS_OF_FLOATS}"),
    ("kind: unary", "kind: unery", "7:9: unknown value 'unery'; did you mean 'unary'?"),
    ("args: [t]", "args: [t, s]", "8:9: a unary family has one argument"),
    (
        "version: 2",
        "version: 3",
        "1:10: format version 3 is unknown, the newest is 2; upgrade rlxops",
    ),
    ("version: 2\n", "", "2:1: missing key 'version'"),
    ("  flip:", "  lambda:", "26:3: 'lambda' is reserved in Python"),
    ("  flip:", "  rare:", "26:3: 'rare' is reserved in the expression language"),
    ("  flip:", "  prim_x:", "26:3: names that start with 'prim_' are reserved for generated code"),
    (
        "  flip:",
        "  Flip-It:",
        "26:3: expected a name of lower-case letters, digits and single underscores, "
        "found 'Flip-It'",
    ),
    ("  flip:", "  ramp_grad:", f"26:3: 'ramp_grad' and 'ramp' {TWICE} toy_ramp_grad"),
    ("  flip:", "  ramp_f64:", f"26:3: 'ramp_f64' and 'ramp' {TWICE} toy_ramp_f64"),
    (
        "  flip:",
        "  parts_result_of:",
        f"26:3: 'parts_result_of' and 'parts' {TWICE} toy_parts_result_of",
    ),
    ("  flip:", "  midway:", "26:3: 'midway' is defined twice"),
    ("enum: Curve", "enum: Blend", f"4:9: family 'curve' and family 'blend' {TWICE} Blend"),
    ("enum: Curve", "enum: None", "5:9: 'None' is reserved in Python"),
    ("enum: Curve", "enum: OpInfo", "5:9: 'OpInfo' is reserved for generated code"),
    ("enum: Curve", "enum: FAMILIES", "5:9: 'FAMILIES' is reserved for generated code"),
    ("attribute: code", "attribute: value", "14:16: the attribute 'value' is taken"),
    ("attribute: code", "attribute: property", "14:16: the attribute 'property' is taken"),
    ("attribute: code", "attribute: opcode_old", "14:16: the attribute 'opcode_old' is taken"),
    (
        "attribute: code",
        "calls: [pool]",
        "14:13: a unary family has no call 'pool'; expected one of: unary, unary_backward",
    ),
    ("{gain: 0.5}", "{gain: 0.5, out: 1}", "24:25: 'out' is reserved for generated code"),
    ("{gain: 0.5}", "{gain: 0.5, dy: 1}", "24:25: 'dy' is reserved for generated code"),
    ("{gain: 0.5}", "{gain: 0.5, t: 1}", "24:25: 't' is already an argument"),
    ("{gain: 0.5}", "{gain: 1e39}", "24:20: 1e+39 is outside the range of float32"),
    ("{gain: 0.5}", "{gain: .inf}", "24:20: expected a finite number, found '.inf'"),
    ("{gain: 0.5}", "{gain: '0,5'}", "24:20: expected a number, found '0,5'"),
    ("integer: -t", "start: 0", "29:5: 'start' does not belong here: this is a unary family"),
    ("integer: -t", "booleans: keep", "29:5: 'booleans' needs an 'integer' body"),
    ("integer: -t", "grad_zero: [0, 2]", "29:16: this interval may be at most 1 wide"),
    ("integer: -t", "grad_zero: [1, 0]", "29:16: expected an interval, [low, high]"),
    ("integer: -t", "limits: {0: 1}", "29:14: expected inf or -inf, found '0'"),
    ("integer: -t", "limits: {inf: 1e300}", "29:19: 1e+300 is outside the range of float32"),
]
REDUCTION = """\
version: 1
family: {name: fold, enum: Fold, kind: reduce, args: [so_far, item]}
schemes: {only: {}}
ops:
  gather:
    ids: {only: 0}
"""


@pytest.mark.parametrize(("old", "new", "fault"), EDITS, ids=[fault for *_, fault in EDITS])
def test_one_mistake_is_one_fault(folder, old, new, fault):
    folder.edit(old, new)
    assert folder.faults() == [f"curves.yaml:{fault}"]


def test_every_fault_of_a_run_is_shown_with_its_line_and_nothing_is_written(folder):
    folder.edit("old: 2,", "old: 1,")
    folder.edit("grow(t)", "grow(s) + nope(t)")
    folder.edit("formula:", "formla:", "blends.yaml")
    before = snapshot(folder.root)
    assert folder.gen() == (
        2,
        "",
        """\
spec/blends.yaml:8:5: error: unknown key 'formla'; did you mean 'formula'?
    8 |     formla: (u + v) * one_half
      |     ^
spec/curves.yaml:25:26: error: unknown name 's'; the variables here are: t, gain
   25 |     formula: gain * grow(s) + nope(t)
      |                          ^
spec/curves.yaml:25:31: error: unknown function 'nope'
   25 |     formula: gain * grow(s) + nope(t)
      |                               ^
spec/curves.yaml:27:16: error: old id 1 is given to both 'bend' and 'flip'
   27 |     ids: {old: 1, later: 1}
      |                ^
spec/curves.yaml:23:16: note: 'bend' has it here; the free id is 2
4 errors; nothing was written.
""",
    )
    assert snapshot(folder.root) == before
    assert not folder.out.exists()


def test_a_fault_leaves_earlier_output_and_the_lock_alone(folder):
    folder.generate().add_op("formula: oops")
    before = snapshot(folder.root)
    assert folder.gen().status == folder.gen("--check").status == 2
    assert snapshot(folder.root) == before


def test_json_lists_the_faults(folder):
    folder.edit("formula: -t", "formula: -tt")
    run = folder.gen("--json")
    message = "unknown name 'tt'; did you mean 't'?"
    assert (run.status, run.err) == (2, "")
    assert json.loads(run.out) == {
        "ok": False,
        "errors": [{"file": "spec/curves.yaml", "line": 28, "column": 15, "message": message}],
        "message": "1 error; nothing was written.",
    }


def test_a_duplicate_op_is_shown_with_both_places(folder):
    folder.add_op("formula: t", name="bend")
    lines = folder.gen().err.splitlines()
    assert lines[0] == "spec/curves.yaml:30:3: error: duplicate key 'bend'"
    assert lines[3] == "spec/curves.yaml:22:3: note: it is first given here"


def test_a_faulty_function_is_not_blamed_on_its_callers(folder):
    folder.edit("rough(t / 65536)", "rough(z)", "math.yaml")
    assert folder.faults() == ["math.yaml:9:24: unknown name 'z'; the variables here are: t"]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (
            "    grad: grow(t)\n",
            "",
            "5:3: 'grow' has no formula to derive from, so it needs a 'grad'",
        ),
        ('    kernel: "y', '    # "y', "5:3: 'grow' needs a 'kernel' or a 'formula' for float32"),
        ("libm: exp", "libm: EXP", "7:11: unknown value 'EXP'; did you mean 'exp'?"),
        ("libm: exp", "libm: pow", "7:11: 'pow' takes 2 arguments and no params"),
        ("[2, 3, 5]", "[2, 3.5]", "21:17: type error: 3.5 is no int"),
        ("[2, 3, 5]", "[0x80000000]", "21:14: type error: 2147483648 is no int"),
        ("[1, 1, 0.5]", "[1, 1, 0.5, 1e-50]", "17:31: 1e-50 is outside the range of float32"),
        ("1 / 2", "1 / 0", "3:13: a constant is made of numbers, operators and sqrt"),
    ],
)
def test_faults_in_math(folder, old, new, fault):
    folder.edit(old, new, "math.yaml")
    assert folder.faults() == [f"math.yaml:{fault}"]


@pytest.mark.parametrize(
    ("formula", "start", "fault"),
    [
        (
            "so_far - item",
            "0",
            "7:14: a reduction's formula must give the same result in any order",
        ),
        ("so_far + item", "1", "8:12: 'start' must leave any total unchanged"),
        ("min(so_far, item)", "1e300", "8:12: 1e+300 is outside the range of float32"),
        ("so_far + item", None, "5:3: missing key 'start'"),
    ],
)
def test_faults_in_a_reduction(folder, formula, start, fault):
    keys = f"    formula: {formula}\n" + (f"    start: {start}\n" if start else "")
    folder.write("folds.yaml", REDUCTION + keys)
    assert folder.faults() == [f"folds.yaml:{fault}"]


@pytest.mark.parametrize("formula", ["2 * t", "damp(-t)", "damp(t, rate=3)"])
def test_an_op_named_after_a_function_must_be_that_function(folder, formula):
    function = "  damp: {args: [t], params: {rate: 2}, formula: t / rate}\n"
    folder.edit("polynomials:", f"{function}polynomials:", "math.yaml")
    folder.add_op(f"formula: {formula}", name="damp")
    message = "'damp' is already a function, so an op of that name must be damp(t)"
    assert folder.faults() == [f"curves.yaml:32:14: {message}"]
    folder.edit(f"formula: {formula}", "formula: damp(t)")
    assert folder.faults() == []


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("prefix: gl", "2:9: names that start with 'gl_' are reserved in GLSL"),
        ("package: import", "3:10: 'import' is reserved in Python"),
    ],
)
def test_a_prefix_or_package_that_a_language_reserves(folder, line, fault):
    old = "prefix: toy" if line.startswith("prefix") else "package: toy_tables"
    folder.edit(old, line, "project.yaml")
    assert folder.faults() == [f"project.yaml:{fault}"]


def test_an_op_may_not_take_a_name_of_the_runtime(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    folder.edit("\n  softsign:", "\n  threads:", "activations.yaml")
    faults = [fault.partition(": ")[2] for fault in folder.faults()]
    assert "'rlx_threads' is reserved: the runtime has that name" in faults


def test_aliases_and_keywords_lead_to_ops(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    folder.edit("arcsin: asin", "arcsin: asine\n  relu: abs", "project.yaml")
    folder.edit(
        "{alpha: scaled_elu}", "{beta: scaled_elu}\n  celu: {form: {a: eluu}}", "project.yaml"
    )
    assert [fault.partition(": ")[2].partition(";")[0] for fault in folder.faults()] == [
        "unknown op 'asine'",
        "the runtime has the name 'relu' already",
        "'scaled_elu' has no param 'beta'",
        "'celu' is no unary op without params",
        "unknown unary op 'eluu'",
    ]


@pytest.mark.parametrize("head", ["args: [t], extends: nothing", "args: [u], extends: curve"])
def test_a_family_extends_only_its_like(folder, head):
    lines = [f"family: {{name: more, enum: More, kind: unary, {head}}}", "schemes: {only: {}}"]
    lines += ["version: 2", "ops: {one: {ids: {only: 0}, formula: '1'}}"]
    folder.write("more.yaml", "\n".join(lines))
    [fault] = folder.faults()
    assert "'extends' takes a unary or binary family with this one's kind and args" in fault
    folder.edit(head, "args: [t], extends: curve", "more.yaml")
    assert folder.faults() == []


def test_a_runtime_needs_a_family_of_each_kind(folder):
    folder.write("project.yaml", folder.read("project.yaml") + "runtime: toy\n")
    assert folder.faults() == [
        f"project.yaml:5:1: a runtime takes exactly one {kind} family, not 0"
        for kind in ("compare", "reduce")
    ]
