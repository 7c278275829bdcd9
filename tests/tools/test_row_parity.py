"""Parity, vectors and `check()` for row ops, and the row kernels that `gen` writes."""

import json
import subprocess

import numpy as np
import pytest

import rlxops as rx
from support.command import rlxops
from support.devices import require_device
from support.spec_folder import REAL
from support.tools import require_program

NEW_OP = """
  gated_unit:
    ids: {default: 2}
    args: [x, gain]
    types: {gain: weight}
    params: {shift: 0.5}
    formula: |
      squashed = tanh(x) + 2
      return prefix_sum(squashed) / row_sum(squashed) * gain + shift
    ulp: 8
    ulp_of: abs(gain) + shift
"""
CALLER = """
#include <stdio.h>
#include "my_ops.h"
#include "my_rows.h"
int main(void) {
    const float x[] = {0, 0, 0, 0}, gain[] = {4, 8};
    float y[4], scratch[4];
    my_row_gated_unit(x, gain, y, scratch, 2, 2, 0.5f);
    printf("%g %g", y[2], y[3]);
}
"""


def cases_of(*options):
    done = rlxops("parity", "--json", *map(str, options))
    [report] = json.loads(done.out)["devices"]
    return {(case["call"], case["op"]): case for case in report["cases"]}


def statuses(*options):
    return {(case["status"], *case["reasons"]) for case in cases_of(*options).values()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    assert rlxops("init", str(root)).status == 0
    with (root / "spec/rows.yaml").open("a") as file:
        file.write(NEW_OP)
    done = rlxops("gen", "--spec", str(root / "spec"), "--out", str(root / "generated"))
    assert done.status == 0, done.err
    return root


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_new_row_op_in_a_fresh_project_runs_with_its_backward(project, device):
    require_device(device)
    options = ("--spec", project / "spec", "--device", device, "--call=row", "--call=row_backward")
    found = cases_of(*options)
    assert ("row_backward", "gated_unit") in found and len(found) == 6
    assert {(case["status"], *case["reasons"]) for case in found.values()} == {("passed",)}


def test_its_kernel_is_called_as_its_comment_says(project, tmp_path):
    (tmp_path / "main.c").write_text(CALLER)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-I", project / "generated/my_generated/c"]
    command = [require_program("cc"), *flags, "main.c", "-lm", "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "main", text=True) == "2.5 8.5"


@pytest.mark.parametrize(
    "way",
    [
        "cpu",
        "gpu",
        "opengl --op layer_norm --op argmax",
        "oneapi --op log_softmax --op cumsum",
        "cuda --as-cpp --op cross_entropy --op cumsum",
        "metal --as-cpp --op rms_norm",
        "directx --emulate --op softmax",
    ],
)
def test_the_generated_kernels_keep_the_bounds(way):
    device, *options = way.split()
    require_program("c++") if "--as-cpp" in options else require_device(
        device.replace("directx", "vulkan")
    )
    calls = ("--call=row", "--call=row_backward")
    assert statuses("--spec", REAL, "--device", device, *options, *calls) == {("passed",)}


def one_pass_variance(x, axis=None, correction=0, out=None, device=None):
    out[...] = (x * x).mean(axis) - x.mean(axis) ** 2


def last_tie(x, axis=None, out=None, device=None):
    out[...] = (x.size if axis is None else x.shape[axis]) - 1 - np.flip(x, axis).argmax(axis)


@pytest.mark.parametrize(("name", "wrong"), [("var", one_pass_variance), ("argmax", last_tie)])
def test_a_usual_mistake_fails(monkeypatch, name, wrong):
    monkeypatch.setattr(rx, name, wrong)
    [case] = cases_of("--device=cpu", "--call=row", "--op", name, "--dtype=float32").values()
    assert case["status"] == "failed" and "the true value is" in case["reasons"][0]


def test_a_wrong_gradient_fails(monkeypatch):
    right = rx.rms_norm.backward

    def wrong(*given, **named):
        return {name: each * 1.00001 for name, each in right(*given, **named).items()}

    monkeypatch.setattr(rx.rms_norm, "backward", wrong)
    found = cases_of("--device=cpu", "--op=rms_norm", "--dtype=float32")
    assert [case["status"] for case in found.values()] == ["passed", "failed"]


def test_check_names_the_row_on_which_an_own_op_fails():
    naive = rx.define("naive_unit", "x / sqrt(row_sum(x * x) + eps)", params={"eps": 1e-6})
    result = naive.check()
    assert not result and "naive_unit FAILED on cpu" in repr(result)
    assert "huge" in result.forward.input or "largest" in result.forward.input
    sound = rx.define("gap_to_top", "gain * (row_max(x) / 2 - x / 2)", params={"gain": 1}).check(
        gain=0.75
    )
    assert sound.passed and list(sound.backward) == ["x"] and "gain=0.75" in sound.forward.input
    with pytest.raises(rx.ArgumentError, match="no param 'epsilon'"):
        naive.check(epsilon=1)


def blocks(path):
    """Each block's params and operands, and its cases as rows of a place and five values."""
    found = []
    for key, *words in map(str.split, path.read_text().splitlines()):
        if key == "shape":
            found.append(({}, {}, []))
        elif key == "param":
            found[-1][0][words[1]] = int(words[2], 16)
        elif key == "operand":
            found[-1][1][words[0]] = words[1], tuple(map(int, words[2:])), (data := [])
        elif key == "data":
            data += (int(word, 16) for word in words)
        elif key == "case":
            found[-1][2].append([int(words[0]), *(int(word, 16) for word in words[2:])])
    return found


def test_vectors_hold_the_operands_and_what_passes(tmp_path):
    options = ["--op=layer_norm", "--dtype=float32"]
    assert rlxops("parity", "--export-vectors", str(tmp_path), *options).status == 0
    for by in ("", "x", "weight", "bias"):
        name = f"row.layer_norm.{f'row_backward.{by}' if by else 'row'}.float32.txt"
        checked = 0
        for params, operands, cases in blocks(tmp_path / name):
            arrays = {
                n: np.uint32(v).view(t).reshape(shape) for n, (t, shape, v) in operands.items()
            }
            arrays["eps"] = float(np.uint32(params["eps"]).view("f4"))
            dy = arrays.pop("dy", None)
            got = rx.layer_norm.backward(dy, **arrays)[by] if by else rx.layer_norm(**arrays)
            for place, *patterns in cases:
                right, low, high, *_ = np.uint32(patterns).view("f4")
                assert low <= got.flat[place] <= high or np.isnan([low, got.flat[place]]).all()
                checked += high - low < 1e-5 * abs(right)
        assert checked > 10
