"""`rlxops hardware`, on software drivers."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import rlxops as rx
from rlxops_codegen import evidence
from rlxops_tools.hardware import command, report, same_bits, speed, tasks
from rlxops_tools.hardware.tasks import Task
from support.command import rlxops
from support.devices import require_device
from support.spec_folder import ROOT


@pytest.fixture(scope="module")
def first_look(tmp_path_factory):
    """A report of the first stage alone."""
    require_device("opengl")
    path, stages = tmp_path_factory.mktemp("hardware") / "report.json", command._stages
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "_stages", lambda *given: stages(*given)[:1])
        done = rlxops("hardware", "--device", "opengl", "--report", str(path))
    assert done.status == 0 and "parity on opengl: 6 passed" in done.out
    return path


def edited(source, path, change):
    document = json.loads(source.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return str(path)


def test_with_no_gpu_it_says_what_each_back_end_lacks(tmp_path, monkeypatch):
    require_device("vulkan")
    monkeypatch.setenv("RLX_DEVICES", "cpu,vulkan")
    monkeypatch.setattr(rx, "describe_device", lambda _: rx.Adapter("", True, frozenset(), False))
    done = rlxops("hardware", "--report", str(tmp_path / "report.json"))
    assert done.status == 2 and "vulkan has only a software driver" in done.err
    assert not list(tmp_path.iterdir())


def test_a_run_that_is_cut_short_keeps_its_results_and_names_the_rest(first_look, tmp_path):
    path = shutil.copy(first_look, tmp_path)
    done = rlxops("hardware", "--device", "opengl", "--report", path, "--minutes", "0.001")
    assert done.status == 0 and "not finished: parity on opengl, speed on opengl" in done.out
    assert report.read(tmp_path / "report.json").results == report.read(first_look).results


def test_a_later_run_does_only_what_is_missing(first_look, tmp_path):
    path, found = tmp_path / "report.json", []
    edited(first_look, path, lambda document: document["results"].pop(0))
    assert tasks.run([Task("parity", "opengl", sharers=0)], 1, 100, path, 1, found.append) == []
    assert [(each.name, each.status) for each in found] == [("unary sin", "passed")]


def test_a_process_that_dies_is_a_failure(first_look):
    found = []
    tasks.run([Task("parity", "nonsense")], 1, 100, first_look, 1, found.append)
    [failure] = found
    assert failure.status == "failed" and "nonsense" in failure.text


def test_a_report_of_other_code_is_neither_replaced_nor_recorded(first_look, tmp_path):
    def change(document):
        document["about"]["build"] = "other"
        for result in document["results"]:
            result["details"]["evidence"]["rows"][result["name"]]["code"] = "other"

    path = edited(first_look, tmp_path / "report.json", change)
    before = (tmp_path / "report.json").read_bytes()
    for option, cause in (("--device=opengl", "other build"), ("--record", "other code")):
        done = rlxops("hardware", option, "--report", path)
        assert done.status == 2 and cause in done.err
    assert (tmp_path / "report.json").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "is not a report"), ("[]", "is not a report"), ('{"version": 2}', "format version 2")],
)
def test_another_file_is_refused(tmp_path, text, cause):
    (path := tmp_path / "report.json").write_text(text)
    done = rlxops("hardware", "--record", "--report", str(path))
    assert done.status == 2 and cause in done.err


def test_a_report_is_recorded_as_evidence(first_look, tmp_path):
    def change(document):
        for result in document["results"]:
            result["details"]["evidence"] |= {"how": "hardware", "adapter": "A GPU"}

    path = edited(first_look, tmp_path / "report.json", change)
    for folder in ("spec", "generated"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    words = [sys.executable, "-m", "rlxops_tools", "hardware", "--record", "--report", path]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert "recorded 6 rows" in done.stdout, done.stderr
    runs = evidence.read(tmp_path / "spec")
    assert [len(run.rows) for run in runs if run.adapter == "A GPU"] == [6]
    assert len(runs) == len(evidence.read(ROOT / "spec")) + 1
    assert "A GPU" in (tmp_path / "generated/docs/support.md").read_text("utf-8")


def test_one_wrong_bit_among_the_inputs_is_found(monkeypatch):
    require_device("oneapi")
    unary = rx.unary

    def planted(op, x, **where):
        result = unary(op, x, **where)
        if op == "gelu_approx" and where:
            result.view(np.uint32)[1000] ^= 1
        return result

    monkeypatch.setattr(rx, "unary", planted)
    results = same_bits.results(Task("bits", "oneapi"), {}, 4096)
    right, wrong = next(results), next(results)
    assert (right.status, right.text) == ("partial", "4,096 inputs have the CPU's bits")
    assert wrong.status == "failed" and wrong.text.startswith("at x = 0.25 it gives")


def test_without_a_peer_a_speed_is_measured_against_a_copy():
    require_device("vulkan")
    results = speed.results(Task("speed", "vulkan"), {}, 1 << 14)
    small, large = next(results), next(results)
    assert small.status == "measured" and small.details.keys() == {"seconds"}
    assert large.status in ("measured", "missed") and large.details["share"] > 0
