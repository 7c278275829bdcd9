"""Files as the first release wrote them open whole, also from a checkout with CRLF.

Never write the files in format_1/ anew: they stand for those that users have.
"""

import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest

from rlxops_codegen import evidence
from rlxops_codegen.emit import support_page
from rlxops_tools.verify.parity.exhaustive import parts
from rlxops_tools.verify.parity.exhaustive.state import SweepProgress
from support.command import rlxops
from support.spec_folder import REAL, ROOT, SpecFolder, snapshot
from support.tools import require_program

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture(params=[b"\n", b"\r\n"], ids=["LF", "CRLF"])
def enter(request, tmp_path, monkeypatch):
    """Goes into a copy of one folder of fixtures."""

    def enter(name):
        folder = shutil.copytree(FORMAT_1 / name, tmp_path / name)
        for path, data in snapshot(folder).items():
            ending = b"\n" if path.endswith(".sh") else request.param
            (folder / path).write_bytes(data.replace(b"\r\n", b"\n").replace(b"\n", ending))
        monkeypatch.chdir(folder)
        return folder

    return enter


def edit(path, old, new):
    path = Path(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_lock_keeps_all_that_it_had_and_holds_its_ids(enter):
    lock = enter("project") / "spec/opcodes.lock"
    migrated = lock.read_text().replace("version: 1", "version: 2") + "params:\n  curve: 0\n"
    assert rlxops("gen").status == 0 and lock.read_text() == migrated
    edit("spec/curves.yaml", "{old: 2}", "{old: 3}")
    edit("spec/curves.yaml", "[7, 10..12]", "[7]")
    edit("spec/curves.yaml", "retired:\n  tilt: {old: 1}\n", "")
    faults = rlxops("gen").err
    assert all(text in faults for text in ("from 2 to 3", "reserves 10..12", "'tilt') was dropped"))


def test_a_manifest_vouches_for_its_files(enter):
    enter("project")
    edit("spec/project.yaml", "[c, opencl]", "[c]")
    assert "removed generated/toy_tables/opencl/toy_ops.cl\n" in rlxops("gen").out
    assert rlxops("gen", "--check").status == 0


def test_a_manifest_keeps_its_files_from_a_spec_in_another_place(enter):
    folder = enter("project")
    shutil.copytree("spec", "second")
    edit("second/project.yaml", "[c, opencl]", "[c]")
    before, refused = snapshot(folder), rlxops("gen", "--spec", "second")
    assert (refused.status, snapshot(folder)) == (2, before) and "toy_ops.cl" in refused.err


def test_a_manifest_keeps_another_package_out_until_it_takes_over(enter):
    folder = enter("project")
    edit("spec/project.yaml", "toy_tables", "renamed")
    before, refused = snapshot(folder), rlxops("gen")
    assert (refused.status, snapshot(folder)) == (2, before) and "--take-over" in refused.err
    assert rlxops("gen", "--take-over").status == 0
    assert not (folder / "generated/toy_tables").exists()


def test_evidence_is_kept_whole_beside_new_rows(enter):
    folder = enter("evidence")
    text = (folder / evidence.FILE_NAME).read_text()
    cpu, vulkan = runs = evidence.read(folder)
    assert evidence.render(runs) == text
    project = SpecFolder(folder, REAL)
    shutil.copy(folder / evidence.FILE_NAME, project.spec)
    assert rlxops(*"parity --device cpu --op neg --call unary --record".split()).status == 0
    now = {run.key: run for run in evidence.read(project.spec)}
    assert now[vulkan.key] == vulkan and now[cpu.key].exhaustive == cpu.exhaustive
    assert cpu.rows.items() <= now[cpu.key].rows.items()
    # Its hashes leave out much of what ran, so it proves nothing of today's code.
    assert "\n| `gelu` | unproven |" in project.generated(support_page.PATH)


def test_the_state_of_an_exhaustive_run_opens_and_does_not_stand_for_other_code(enter, monkeypatch):
    [path] = enter("exhaustive_state").iterdir()
    stored = json.loads(path.read_bytes())
    passed = SweepProgress(path, stored["subject"]).passed
    assert {str(part): asdict(worst) for part, worst in passed.items()} == stored["passed"]
    assert len(passed) == 32
    monkeypatch.setitem(parts.NUMBERS, 2, range(1))
    words = "parity --device cpu --op atan2 --call binary --dtype float32 --exhaustive --state ."
    assert rlxops(*words.split()).status == 0
    assert list(json.loads(path.read_bytes())["passed"]) == ["0"]


def test_a_kernel_file_gives_the_findings_that_its_baseline_knows(enter):
    baseline = enter("kernels") / "baseline.json"
    before = baseline.read_text()
    words = ("parity", "--kernels", "kernels.yaml")
    known = rlxops(*words, "--baseline", "baseline.json")
    assert known.status == 0 and "2 ops in the scheme relu_first, 1 known finding" in known.out
    assert rlxops(*words, "--write-baseline", "baseline.json").status == 0
    assert baseline.read_text() == before


def test_vectors_pass_and_are_written_the_same(enter, tmp_path):
    folder = enter("vectors")
    before = {path.name: path.read_text() for path in folder.iterdir()}
    build = ["-I", ROOT / "generated/rlxops_generated/c", ROOT / "tests/tools/check_vectors.c"]
    subprocess.run([require_program("cc"), *build, "-o", tmp_path / "check", "-lm"], check=True)
    name = "activation.relu.unary.float32.txt"
    said = subprocess.check_output([tmp_path / "check", "ieee", name], text=True)
    assert said == f"{name}: {before[name].split()[-1]} cases\n"
    words = "parity --export-vectors . --op relu --call unary --dtype float32"
    assert rlxops(*words.split()).status == 0
    assert {path.name: path.read_text() for path in folder.iterdir()} == before


def verdicts(report):
    keys = ("id", "status", "reason", "shrunk", "stdout", "digest", "metrics")
    return [[(cell["outcome"] | cell)[key] for key in keys] for cell in report["cells"]]


@pytest.mark.parametrize("stored", [[], ["--results", "results", "--resume"]])
def test_a_matrix_its_results_and_its_baseline_give_the_same_report(enter, stored):
    folder = enter("sweep")
    then = json.loads((folder / "report.json").read_bytes())
    words = ("sweep", "flags.yaml", "--baseline", "baseline.json", *stored)
    run = rlxops(*words, "--json")
    now = json.loads(run.out)
    assert (run.status, verdicts(now), now["effects"]) == (0, verdicts(then), then["effects"])
    assert (now["baseline"]["known_failures"], now["baseline"]["unrecorded"]) == (
        ["large/CACHE=f16"],
        0,
    )
    assert (folder / "runs.log").exists() != bool(stored)
    before = (folder / "baseline.json").read_text()
    assert rlxops(*words, "--update-baseline").status == 0
    assert (folder / "baseline.json").read_text() == before


def test_a_stored_metric_that_was_cut_does_not_pass(enter):
    [path] = (p for p in enter("sweep").glob("results/*/cells/*") if "150.5" in p.read_text())
    edit(path, "tokens/s: 150.5", "tokens/s: 1,900")
    edit(path, "150.5", "1.0")
    run = rlxops("sweep", "flags.yaml", "--results", "results", "--resume")
    assert "FAILED small/ASYNC=1: the metric speed is cut" in run.out
