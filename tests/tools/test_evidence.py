"""The evidence file, the support page that is drawn from it, and `--record`."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rlxops_codegen import evidence
from rlxops_codegen.diagnostics import UsageError
from rlxops_codegen.emit import support_page
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.evidence import Row, Run
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.parity.exhaustive import parts
from support.spec_folder import REAL, SpecFolder

ROW = {"kernel": "abc", "error": 1.5, "unit": "ULP", "input": "x = 1.0"}
RUN = {
    "device": "cpu",
    "how": "hardware",
    "adapter": "A CPU",
    "dtypes": [],
    "rows": {"unary a": ROW},
}


def document(*runs):
    return json.dumps({"version": 1, "runs": runs})


def with_row(**changes):
    return document(RUN | {"rows": {"unary a": ROW | changes}})


def test_what_is_written_reads_back(tmp_path):
    rows = {"unary b": Row("1", ("float16",)), "unary a": Row("2", (), 0.0)}
    runs = (
        Run("cpu", "hardware", 'A "CPU"', ("float32",), rows, {"unary a": Row(**ROW)}),
        Run("cuda", "compiled", "A compiler", (), {}, {}),
    )
    assert evidence.read(tmp_path) == ()
    (tmp_path / evidence.FILE_NAME).write_text(evidence.render(reversed(runs)))
    assert evidence.read(tmp_path) == runs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is malformed"),
        ("\xff", "is malformed"),
        ("[" * 100_000, "is malformed"),
        ("[]", "the file must be an object"),
        ('{"runs": []}', "has no 'version'"),
        ('{"version": 2}', "has format version 2, and this rlxops reads version 1"),
        ('{"version": 0}', "there is no version 0"),
        (document(RUN, RUN), "two runs have the same device"),
        (document(RUN | {"how": "dreamt"}), "'how' in run 1 must be one of"),
        (document(RUN | {"dtypes": [1]}), "must be a list of names"),
        (document(RUN | {"exhaustiv": {}}), "unknown key 'exhaustiv'"),
        (document(RUN | {"exhaustive": {"unary a": {}}}), "has no 'kernel'"),
        (with_row(error=float("nan")), "'error' in row 'unary a' of run 1 must be a number"),
        (with_row(fialed=["float32"]), "unknown key 'fialed'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / evidence.FILE_NAME).write_bytes(text.encode("latin-1"))
    with pytest.raises(UsageError) as raised:
        evidence.read(tmp_path)
    assert cause in str(raised.value)
    assert evidence.FILE_NAME in str(raised.value)


def test_gen_reports_a_bad_file_without_a_traceback(tmp_path):
    folder = SpecFolder(tmp_path)
    (folder.spec / evidence.FILE_NAME).mkdir()
    run = folder.gen()
    assert (run.status, "cannot read" in run.err) == (2, True)


@pytest.fixture(scope="module")
def hashes(oracle):
    return kernel_hashes(oracle.spec, "c")


def lines_of(page, op):
    """The op's forward cell for the CPU, and then its forward cell in each table of errors."""
    cells = [line.split(" | ")[1] for line in page.splitlines() if line.startswith(f"| `{op}` ")]
    return [cell.removesuffix(" |") for cell in cells[:1] + cells[2:]]


def page_of(oracle, *runs):
    return dict(support_page.emit(replace(oracle.spec, evidence=runs)))[support_page.PATH]


@pytest.mark.parametrize(
    ("how", "word"),
    [("hardware", "hardware"), ("software", "software"), ("cpp", "C++"), ("compiled", "compiled")],
)
def test_the_page_tells_the_ways_apart(oracle, hashes, how, word):
    rows = {"unary exp": Row(hashes["unary exp"]), "unary log": Row("stale", error=0.0)}
    page = page_of(oracle, Run("cpu", how, "Model 7", ("float32",), rows, {}))
    assert f"| cpu | {evidence.WAYS[how]} | Model 7 |" in page
    assert [lines_of(page, op)[0] for op in ("exp", "log", "sin")] == [
        word,
        "unproven",
        "never run",
    ]


def test_an_exhaustive_row_counts_while_its_kernel_stands(oracle, hashes):
    def row(op, error, *failed):
        return Row(hashes[f"unary {op}"], failed, error, "ULP", f"x = {error}")

    rows = {f"unary {op}": row(op, 1.0) for op in ("exp", "log", "sin")}
    exhaustive = {
        "unary exp": row("exp", 2.0),
        "unary log": replace(row("log", 2.0), kernel="stale"),
        "unary sin": row("sin", 9.0, "float32"),
    }
    page = page_of(oracle, Run("cpu", "hardware", "Model 7", (), rows, exhaustive))
    assert lines_of(page, "exp") == ["hardware", "2 ULP at x = 2.0 (exhaustive)"]
    assert lines_of(page, "log") == ["hardware", "1 ULP at x = 1.0"]
    assert lines_of(page, "sin") == [
        "**failed**",
        "**failed** in float32; 9 ULP at x = 9.0 (exhaustive)",
    ]


def test_a_hash_follows_the_kernel_and_its_callees_only(tmp_path):
    folder = SpecFolder(tmp_path)
    folder.write(
        "math.yaml",
        folder.read("math.yaml").replace(
            "\nfunctions:\n",
            "\nfunctions:\n  helper: {summary: Helps., args: [x], formula: x + 41}\n",
        ),
    )
    folder.add_op("summary: First words.\nformula: helper(t) * t")
    before = kernel_hashes(load_spec(folder.spec), "c")
    folder.edit("First words", "Other words")
    assert kernel_hashes(load_spec(folder.spec), "c") == before
    folder.edit("x + 41", "x + 42", "math.yaml")
    after = kernel_hashes(load_spec(folder.spec), "c")
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"unary extra", "unary_backward extra"}


@pytest.fixture
def project(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    (folder.spec / evidence.FILE_NAME).unlink(missing_ok=True)
    return folder


def test_record_keeps_other_rows_and_leaves_no_drift(parity, plant, project, monkeypatch):
    monkeypatch.setitem(parts.SIZES, 1, 1 << 14)
    monkeypatch.setitem(parts.NUMBERS, 1, [0x4000_0000 >> 14])
    assert parity("--op recip --call unary --exhaustive --record").status == 0
    plant("unary", lambda real, op, x, out, device: np.copyto(out, x))
    assert parity("--op log --call unary --record").status == 1
    [run] = evidence.read(project.spec)
    assert (list(run.rows), list(run.exhaustive)) == (["unary log", "unary recip"], ["unary recip"])
    assert "float32" in run.rows["unary log"].failed
    page = project.generated(support_page.PATH)
    state, error = lines_of(page, "recip")
    assert (state, " ULP at x = " in error, error[-12:]) == ("hardware", True, "(exhaustive)")
    assert lines_of(page, "log")[0] == "**failed**"
    assert project.gen("--check").status == 0

    project.edit("formula: 1 / x\n", "formula: 2 / (x + x)\n", "activations.yaml")
    assert lines_of(project.generate().generated(support_page.PATH), "recip") == [
        "unproven",
        "unproven",
    ]
    refused = parity("--op recip --record")
    assert (refused.status, "is not the spec of the installed" in refused.err) == (2, True)
