"""The command as a process: its statuses, its independence, and the same bytes on every run."""

import json
import re
import shutil
import subprocess

import pytest

from rlxops_codegen.emit.all_files import emit_all
from rlxops_codegen.expr.primitives import PRIMITIVES
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools import cli
from support.spec_folder import FEATURES, REAL, ROOT, SpecFolder, python_without_hooks, snapshot

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_the_committed_output_comes_from_the_generator_alone(tmp_path):
    """With no generated/ and nothing compiled. The other sources are there only to be hashed."""
    for name in ("codegen", "runtime", "backends", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    folder = SpecFolder(tmp_path, REAL)
    python, variables = python_without_hooks(tmp_path / "codegen")
    command = [*python, "-X", "importtime", "-m", "rlxops_codegen"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert set(re.findall(r"\| +(rlxops\w*|numpy)", done.stderr)) == {"rlxops_codegen"}
    committed = snapshot(ROOT / "generated")
    written = snapshot(folder.out)
    assert len(written) > 10
    assert [name for name, data in written.items() if committed.get(name) != data] == []


def test_output_is_the_same_for_any_hash_seed_locale_or_folder(tmp_path):
    settings = [
        {"PYTHONHASHSEED": "1", **ASCII_LOCALE},
        {"PYTHONHASHSEED": "2", "LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo"},
        {"PYTHONHASHSEED": "3", "LC_ALL": "tr_TR.ISO-8859-9", "PYTHONOPTIMIZE": "2"},
    ]
    results = []
    for index, variables in enumerate(settings):
        folder = SpecFolder(tmp_path / f"ö {index}", FEATURES)
        folder.edit("  probe_close:\n", "  probe_close:\n    summary: İ ≈ é\n", "compare.yaml")
        elsewhere = ["--spec", folder.spec, "--out", folder.out] if index != 1 else []
        run = folder.gen_in_subprocess(*elsewhere, cwd=tmp_path if elsewhere else None, **variables)
        assert run.status == 0, run.err
        results.append(snapshot(folder.root))
    assert results[0] == results[1] == results[2]
    assert not any(b"\r" in data or bytes(tmp_path) in data for data in results[0].values())


def test_a_diff_prints_in_an_ascii_locale(folder):
    folder.generate().edit("Rises", "Rísés")
    run = folder.gen_in_subprocess("--check", **ASCII_LOCALE)
    assert (run.status, run.err) == (1, "")
    assert "R\\xeds\\xe9s" in run.out


def test_a_fault_exits_with_2_and_no_traceback(folder):
    folder.add_op("formula: é")
    run = folder.gen_in_subprocess(**ASCII_LOCALE)
    assert run.status == 2
    assert run.err.endswith("^\n1 error; nothing was written.\n")


def test_rlxops_gen_is_the_same_command(folder, capsys):
    arguments = ["gen", "--spec", str(folder.spec), "--out", str(folder.out)]
    statuses = [cli.main([*arguments, *more]) for more in (["--check"], [], ["--check"])]
    assert statuses == [1, 0, 0]
    assert folder.gen("--check").status == 0
    with pytest.raises(SystemExit, match="0"):
        cli.main(["gen", "--help"])
    assert "\n  rlxops gen --check --against origin/main" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        cli.main(["gen", "--chekc"])


def test_bad_folders_are_bad_usage(folder):
    message = "error: there is no spec folder at nowhere; name one with --spec"
    assert folder.gen("--spec", "nowhere") == (2, "", f"{message}\n")
    run = folder.gen("--spec", "nowhere", "--json")
    assert json.loads(run.out) == {"ok": False, "errors": [], "message": message}
    assert folder.gen("--out", "x" * 5000).status == 2
    folder.write("curves.yml", "")
    assert "spec/curves.yaml and spec/curves.yml have the same name" in folder.gen().err
    (folder.spec / "curves.yml").unlink()
    (folder.spec / "more.yaml").mkdir()
    assert folder.faults() == ["more.yaml:1:1: cannot read the file: Is a directory"]
    (folder.spec / "project.yaml").unlink()
    assert folder.gen().err.startswith("error: spec has no project.yaml")


def test_an_output_folder_that_links_to_itself_is_bad_usage(folder):
    folder.out.symlink_to(folder.out)
    run = folder.gen()
    assert (run.status, run.err[:7]) == (2, "error: ")


def test_the_generator_knows_no_name_of_the_project(stranger):
    ours = load_spec(REAL)
    names = {variable.name for variable in ours.variables}
    names |= {name for device in ours.devices.devices for name in (device.label, *device.aliases)}
    for family in ours.families:
        names |= {family.enum, *(each.name for each in (*family.schemes, *family.ops))}
    # The generator has these words for itself: primitives, calls, and what compiles a language.
    names -= {
        *PRIMITIVES,
        *"add sub mul div neg eq ne lt le gt ge shl shr default pool mod".split(),
    }
    names -= {*LANGUAGES, "metal"}
    assert {"gelu", "relu_first", "ReduceOp", "vulkan", "RLX_DEVICE", "mean"} < names
    files = snapshot(stranger.generate().out)
    assert {name.split("/")[1] for name in files if name.count("/") == 2} > {*LANGUAGES, "rust"}
    for name, data in files.items():
        if not name.endswith("schema.json"):
            code = re.sub(r"//.*", "", data.decode())
            assert names.intersection(re.findall(r"\w+", code)) == set(), name
    text = b"".join(files.values()).decode().lower()
    assert re.findall(r"rlx_|rlxops_|relu|gelu|activation|sigmoid", text) == []


class TestBuildHash:
    @pytest.fixture
    def folder(self, tmp_path):
        folder = SpecFolder(tmp_path, FEATURES)
        folder.write("project.yaml", folder.read("project.yaml") + "runtime: toy\n")
        return folder

    def digest(self, folder):
        files = emit_all(load_spec(folder.spec))
        both = files["toy_tables/abi.py"] + files["toy_tables/native/toy_hash.h"]
        in_python, in_c = re.findall(r'BUILD_HASH[ =]+"([0-9a-f]{64})"', both)
        assert in_python == in_c
        return in_c

    @pytest.mark.parametrize(
        ("name", "old", "new"),
        [
            ("activations.yaml", "gain * x + shift", "gain * x - shift"),
            ("activations.yaml", "factor: 3", "factor: 4"),
            ("math.yaml", "7, -9", "7, -8"),
            ("binary.yaml", "div(rest, 3)", "div(rest, 4)"),
            ("reduce.yaml", "ulp: 0", "allows_empty: false\n    ulp: 0"),
        ],
    )
    def test_it_changes_with_the_generated_c(self, folder, name, old, new):
        before = self.digest(folder)
        folder.edit(old, new, name)
        assert self.digest(folder) != before

    def test_it_changes_with_the_ids(self, folder):
        before = self.digest(folder)
        swapped = re.sub(
            r"only: (\d)", lambda m: f"only: {1 - int(m[1])}", folder.read("reduce.yaml")
        )
        folder.write("reduce.yaml", swapped)
        assert self.digest(folder) != before

    def test_it_ignores_edits_that_leave_the_c_alone(self, folder):
        before = self.digest(folder)
        folder.edit(
            "gain * x + shift", "(gain*x) + shift  # affine\n    ulp: 9", "activations.yaml"
        )
        folder.edit("enum: CmpOp", "enum: Test, summary: Tests.", "compare.yaml")
        folder.edit("runtime:", "languages: [c]\nruntime:", "project.yaml")
        folder.edit("interval: [0, 1]", "interval: [0, 2]", "math.yaml")
        assert self.digest(folder) == before
