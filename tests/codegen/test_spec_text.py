"""Text from a spec stays text in comments, strings and tables."""

import json
import re

import pytest

from support.switches import AS_C, compile_switches

TEXTS = {
    "block-comment": "*/ #error out /* in",
    "line-splice": "ends with a backslash \\",
    "trigraph": "ends with a trigraph ??/",
    "newlines": "one\n#error two\r#error three\u2028four\x85five",
    "docstring": '"""; raise SystemExit; """ \\N{x} \\x "',
    "template": "{{ 7 * 7 }} {% raw %} {0} %s",
    "markdown": "a | b `c` <script> [d](e) *f* \\| &amp;",
    "unicode": "é 漢 😀 \u202e \x00 \x1b[31m",
}


def with_text(folder, text):
    quoted = json.dumps(text, ensure_ascii=False).encode("ascii", "backslashreplace").decode()
    for old in ("Functions of one number.", "The first numbering.", "Rises from zero."):
        folder.edit(old, quoted)
    folder.edit("    type: int", f"    summary: {quoted}\n    type: int", "math.yaml")
    folder.edit("    libm:", f"    summary: {quoted}\n    libm:", "math.yaml")
    return folder.generate()


def without_comments(header):
    return [line for line in header.splitlines() if not line.startswith("//")]


def cells(row):
    return re.split(r"(?<!\\)\|", row)[1:-1]


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_summary_changes_only_the_comments_of_a_header(folder, text):
    names = ["toy_tables/c/toy_ops.h", "toy_tables/glsl/toy_ops.glsl"]
    plain = [without_comments(folder.generate().generated(name)) for name in names]
    with_text(folder, text)
    assert [without_comments(folder.generated(name)) for name in names] == plain
    assert all(re.fullmatch(r"[ -~\n]*", folder.generated(name)) for name in names)
    switches = compile_switches(folder.out / names[0], "gcc", AS_C, folder.root)
    assert switches["toy_curve_old"](0, 2, 0) == 2


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_summary_reads_back_from_python_and_json(folder, text):
    curve = with_text(folder, text).opcodes()["Curve"]
    line = " ".join(text.split())
    shown = re.sub("[\0\x1b\u202e]", lambda match: f"<U+{ord(match[0]):04X}>", line)
    assert curve.__doc__ == curve.opcode_old.__doc__ == shown
    twin = json.loads(folder.generated("toy_tables/spec.json"))
    assert twin["files"]["curves.yaml"]["ops"]["ramp"]["summary"] == line


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_summary_stays_in_its_table_cell(folder, text):
    with_text(folder, text)
    for page in ("docs/ops.md", "docs/opcodes.md"):
        for block in folder.generated(page).split("\n\n"):
            assert len({len(cells(row)) for row in block.splitlines()}) == 1, block


def test_markup_in_a_summary_is_escaped(folder):
    escaped = r"a \| b \`c\` &lt;script&gt; \[d\](e) \*f\* \\\| &amp;amp;"
    page = with_text(folder, TEXTS["markdown"]).generated("docs/ops.md")
    assert f"| `ramp` | {escaped} |" in page


@pytest.mark.parametrize(
    ("code", "cell"),
    [
        ("int(t) | 1", r"`int(t) \| 1`"),
        ("|\n  s = t  # a `b` | c\n\n  return s", "`s = t; return s`"),
        ('"t  # \\u2028` <b>bold</b> `"', "`t`"),
        (
            "|\n  s = max(t,  # (\n      1)\n  return s + \\\n      2",
            "`s = max(t, 1); return s + 2`",
        ),
    ],
)
def test_a_formula_is_one_code_span(folder, code, cell):
    folder.add_op(f"formula: {code}")
    page = folder.generate().generated("docs/ops.md")
    [row] = [line for line in page.splitlines() if line.startswith("| `extra`")]
    assert cells(row)[2].strip() == cell


def test_a_message_cannot_steer_the_terminal(folder):
    folder.add_op('"\\e[2J\\u202e": 1  # \u202e\nformula: t')
    run = folder.gen()
    assert "error: unknown key ' [2J '" in run.err
    assert run.err.isascii()
    assert "\x1b" not in run.err


def test_half_a_surrogate_pair_is_refused(folder):
    folder.edit("Rises from zero.", r'"\ud83d"')
    message = "this text holds half of a surrogate pair; write the character itself"
    assert folder.faults() == [f"curves.yaml:19:14: {message}"]
