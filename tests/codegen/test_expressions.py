"""What the expression language refuses, and how. test_headers.py runs what it accepts."""

import bisect
import textwrap

import pytest

from support.switches import AS_C, compile_switches

OUTSIDE = "is not in the expression language"
ON_FLOATS = "takes integers or truths; to truncate floats first, write"
LOOP = "a loop is 'for i in range(N):' with N in 1..1024"
TOO_LARGE = "a body is limited to 20,000 characters and 64 levels, with 1,000 operators in a row"
FORMULAS = {
    "t +": "syntax error: invalid syntax",
    "# nothing": "expected an expression, found only a comment",
    "t.real": f"'t.real' {OUTSIDE}",
    "t // 2": "no function in math.yaml has the operator '//'",
    "mod(t, 2)": "no function in math.yaml is C's fmod",
    "t ^ 2": "type error: '^' is the exclusive or of integers; for a power, write '**'",
    "~t": f"type error: '~' {ON_FLOATS} bit_xor(a, -1)",
    "1 << 0.5": f"type error: '<<' {ON_FLOATS} shl(a, b)",
    "'t'": f"''t'' {OUTSIDE}",
    "1j": f"'1j' {OUTSIDE}",
    "(lambda: t)()": f"'(lambda: t)()' {OUTSIDE}",
    "(s := t)": f"'s := t' {OUTSIDE}",
    "max(*t, t)": f"'*t' {OUTSIDE}",
    "open(3)": "unknown function 'open'",
    "import os\nt": f"this statement {OUTSIDE}",
    "grow": "'grow' is a function; call it as grow(...)",
    "grow(t, t)": "'grow' takes 1 argument, not 2",
    "max(t)": "'max' takes 2 arguments, not 1",
    "abs(t, by=1)": "'abs' takes no keywords",
    "bend(t, gian=1)": "'bend' has no param 'gian'; did you mean 'gain'?",
    "bend(t, gain=1, gain=2)": "'gain' is given twice",
    "bend(t, gain=t)": "a param of 'bend' depends on an argument; give a 'grad'",
    "extra(t)": "'extra' calls itself: extra -> extra",
    "t ** 3": "no function in math.yaml has the operator '**'",
    "int(t) + uint(t > 0)": "type error: cannot mix int and uint",
    "1 if t else 0": "type error: expected bool, found float",
    "1 if +(t > 0) else 0": "type error: expected bool, found float",
    "float(int(t) + 2 ** 31)": "type error: 2147483648 is no int",
    "float(uint(int(t)))": "type error: convert between float and uint through int()",
    "t * 1e999": "this number is too large; write inf for infinity",
    "t * 1e39": "1e+39 is outside the range of float32",
    "t * 1e-50": "1e-50 is outside the range of float32",
    "t, t": "expected 1 result, not 2",
    "s = t": "a body ends with its result: an expression, or 'return'",
    "return t\nt": "the result must be the last statement",
    "t = 1\nt": "'t' cannot be assigned; use a new name",
    "s = t > 0\ns = t\ns": "type error: expected bool, found float",
    "dy = t\ndy": "'dy' is reserved for generated code",
    "one_half = t\none_half": "'one_half' is a constant of math.yaml",
    "if t > 0: s = t\nt": "a formula has no blocks; write 'a if condition else b'",
    "rounded(t)": "'rounded' can be used in a kernel, not in a formula",
    "float(primes[0])": "a table can be used in a kernel, not in a formula",
    "rough(t)": "'rough' has no formula, so only a kernel can call it",
}
WHOLE_QUOTIENT = (
    "type error: '/' of integers would give a float; "
    "write '//' to floor the quotient, or div(a, b) to truncate it"
)
KERNELS = {
    "t + int(t)": "type error: cannot mix float and int",
    "t * (t > 0)": "type error: cannot mix float and bool",
    "float(int(t) + 0.5)": "type error: 0.5 is no int",
    "sqrt(int(t))": "type error: expected float, found int",
    "float(int(t) / 2)": WHOLE_QUOTIENT,
    "parts(t)": "'parts' has 2 results; unpack them",
    "a, b, c = parts(t)\nt": "cannot unpack 2 into 3 names",
    "a, b = t, t\nt": "only a call with several results can be unpacked",
    "float(primes[t])": "type error: expected int, found float",
    "float(prime[0])": "unknown table 'prime'; did you mean 'primes'?",
    "1 if rare(t > 0) else 0": "rare() marks a block: write 'if rare(condition):'",
    "if t > 0: s = t\nt": "write 'a if condition else b', or 'if rare(condition):'",
    "if rare(t > 0): zz = t\nzz": "unknown name 'zz'; the variables here are: t",
    "if rare(t > 0): return 0\nt": "the result must be the last statement",
    "while t > 0: s = t\nt": f"this statement {OUTSIDE}",
    "for i in range(1025): s = t\nt": LOOP,
    "for i in range(0): s = t\nt": LOOP,
    "for i in range(True): s = t\nt": LOOP,
    "for i in range(1, 4): s = t\nt": LOOP,
    "for i in range(4, step=2): s = t\nt": LOOP,
    "for i in range(int(t)): s = t\nt": LOOP,
    "for i in range(4): i = 1\nt": "'i' cannot be assigned; use a new name",
    "for i in range(4):\n  s = t\n  if s > 0: break\nt": (
        "'if condition: break' must be the first statement of a loop"
    ),
    "for i in range(4):\n  if i > 1: break\nt": "the test for 'break' cannot use the counter",
}
INTEGER_BODIES = {
    "t / 2": WHOLE_QUOTIENT,
    "t * (7 / 2)": WHOLE_QUOTIENT,
    "t * 0.5": "type error: 0.5 is no integer",
    "sqrt(t)": "type error: 'sqrt' is not defined on integers",
    "ramp(t)": "type error: 'ramp' is not defined on integers",
    "int(t)": "an integer body has one type, so 'int' has no use in it",
    "t > 0": "type error: expected integer, found bool",
}
CASES = [
    (key, code, message)
    for key, cases in (("formula", FORMULAS), ("kernel", KERNELS), ("integer", INTEGER_BODIES))
    for code, message in cases.items()
]
# Each wraps a float expression once more.
NESTINGS = {
    "sum": "t + ({})",
    "quotient": "t / ({})",
    "max": "max({}, t)",
    "call": "grow({})",
    "bits": "bit_xor({}, 1)",
    "chain": "float(0 < {} < 1)",
}


def messages(folder, key, code):
    folder.add_op(f"{key}: |\n{textwrap.indent(code, '  ')}" + "\nformula: t" * (key != "formula"))
    return [fault.partition(": ")[2] for fault in folder.faults()]


@pytest.mark.parametrize(("key", "code", "message"), CASES, ids=[code for _, code, _ in CASES])
def test_refused(folder, key, code, message):
    assert messages(folder, key, code) == [message]


def test_params_do_not_go_with_an_integer_body(folder):
    folder.add_op("params: {k: 1}\nformula: t + 0 * k\ninteger: t")
    message = "params are floats, so they cannot go with an integer body"
    assert folder.faults() == [f"curves.yaml:34:5: {message}"]


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("t" + " " * 20_000 + "+ t", id="long"),
        pytest.param("-" * 5000 + "t", id="signs"),
        pytest.param("t" + " + t" * 1001, id="sum"),
        pytest.param("t" + " + t" * 4000, id="longer sum"),
        pytest.param("float(0 < " * 18 + "t" + " < 1)" * 18, id="doubling"),
    ],
)
def test_a_body_past_a_limit_is_refused(folder, code):
    assert messages(folder, "formula", code) == [TOO_LARGE]


@pytest.mark.parametrize("nesting", NESTINGS.values(), ids=NESTINGS)
def test_the_deepest_body_that_is_accepted_generates(folder, nesting):
    plain, codes = folder.read("curves.yaml"), ["t"]
    for _ in range(70):
        codes.append(nesting.format(codes[-1]))

    def faults(code):
        folder.write("curves.yaml", plain)
        return messages(folder, "formula", code)

    first_refused = bisect.bisect(codes, False, key=lambda code: bool(faults(code)))
    assert faults(codes[first_refused]) == [TOO_LARGE]
    assert faults(codes[first_refused - 1]) == []
    assert folder.gen().status == 0


@pytest.mark.parametrize("order", [list, reversed], ids=["callees-first", "callers-first"])
def test_a_very_long_chain_of_calls_is_a_fault(folder, order):
    links = [f"  f{i + 1}: {{args: [t], formula: f{i}(t)}}\n" for i in range(150)]
    first = "  f0: {args: [t], formula: t}\n"
    folder.edit("polynomials:", f"{first}{''.join(order(links))}polynomials:", "math.yaml")
    folder.add_op("formula: f150(t)\ngrad: 1")
    found = {fault.partition(": ")[2] for fault in folder.faults()}
    assert found == {"its calls are nested too deeply"}


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("t - (t - 1)", 1),
        ("12 / (t * 2)", 2),
        ("12 / t / 2", 2),
        ("- -t", 3),
        ("-t ** 2", -9),
        ("t - -1", 4),
        ("t * (1 / 2)", 1.5),
        ("t * 2 ** -2", 0.75),
        ("t + 0x10 + 1_000", 1019),
        ("(1 if t > 0 else 2) + 4", 5),
        ("1 if (t > 5 if t > 0 else t < 5) else 2", 2),
        ("float((t > 0 or t > 9) and t > 9)", 0),
        ("float(not (t > 0 and t > 9))", 1),
        ("float(int(t) & 1 == 1)", 1),
        ("float((int(t) | 4) & 6)", 6),
        ("float(int(t) << 1 + 1)", 12),
        ("float(div(int(-t), 2)) + float(mod(int(-t), 2)) / 2", -1.5),
        ("float(int(-t) // 2) + float(int(-t) % 2) / 2", -1.5),
        ("float(int(t) // -2) + float(int(t) % -2) / 4", -2.25),
        ("shl(t, 2.9)", 12),
        ("t * (9 / 5 * 10) + 7 // -2 + -7 % 3 + 4 ** 0.5 + 2 ** -1", 54.5),
        ("float((t > 0) & (t < 2) | ~(t > 5) ^ (t > 9))", 1),
        pytest.param("t" + " + t" * 1000, 3003, id="sum"),
        pytest.param(f"float({' and '.join(['t > 0'] * 300)})", 1, id="and"),
        pytest.param(f"float({' <= '.join('t' * 400)})", 1, id="chain"),
        ("round(t - 0.5) + round(t + 0.5)", 6),
        ("s = t\ns *= s\ns -= 1\ns", 8),
        ("unused = t\nreturn 7", 7),
        ("bend(0, gain=t) + flip(t) * midway(t, 1)", -3),
    ],
)
def test_c_keeps_the_meaning_of_python_syntax(folder, code, value):
    assert at_3(folder, f"formula: nan\nkernel: |\n{textwrap.indent(code, '  ')}") == value


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("(t > 0) * t + (t > 1) + (t > 5)", 4),
        ("int(t) / 2 + int(t) * 0.5", 3),
        ("int(t) / int(t - 1)", 1.5),
        ("t > 0", 1),
        ("(t > 0) << 2 | (t > 1)", 5),
        ("(int(-t) < uint(int(t))) + (int(t) < 2 ** 40)", 2),
    ],
)
def test_in_a_formula_each_operation_promotes_its_operands(folder, code, value):
    assert at_3(folder, f"formula: {code}") == value


def at_3(folder, keys):
    folder.add_op(keys)
    header = folder.generate().out / "toy_tables/c/toy_ops.h"
    return compile_switches(header, "gcc", AS_C, folder.root)["toy_curve_old"](3, 3, 0)


def test_generated_code_keeps_the_local_names_and_only_useful_parentheses(folder):
    folder.add_op(
        "summary: Tidy.\nformula: |\n  scaled = ((t * 2)) + (1)\n  return (scaled) / (t + 1)"
    )
    expected = """
// Tidy. Within 4 ULP.
static inline float toy_extra(float t_) {
    float scaled_ = t_ * 2.0f + 1.0f;
    return scaled_ / (t_ + 1.0f);
}
"""
    assert expected in folder.generate().generated("toy_tables/c/toy_ops.h")
