"""Specs, own-op files and pickles of format 1 give the results that the first release gave."""

import json
import pickle
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

import rlxops as rx
from rlxops.base.ops import own_ops
from support import released_cases
from support.spec_folder import SpecFolder
from support.switches import AS_C, compile_switches

STORED = Path(__file__).parent / "format_1"
X = np.float32([3])


def stored(name):
    data = (STORED / name).read_bytes()
    return pickle.loads(data) if name.endswith(".pickle") else json.loads(data)


@pytest.fixture(autouse=True)
def no_own_ops():
    with mock.patch.dict(own_ops, clear=True):
        yield


@pytest.mark.parametrize("heading", ["", "version: 1\n"])
def test_an_own_op_file(tmp_path, heading):
    (tmp_path / "ops.yaml").write_text(heading + (STORED / "own_ops/ops.yaml").read_text())
    ops = rx.load(tmp_path / "ops.yaml")
    for name, expected in stored("own_ops/results.json").items():
        assert released_cases.results(ops[name]) == expected, name
    assert rx.fuse("wrapped(x) + x % 3")(-X - 1).tolist() == [-1 + 2]


def test_an_op_that_was_wrong_all_along_is_refused_when_it_is_called():
    ops = rx.load(STORED / "own_ops/ops.yaml")
    fused, square, cube = stored("pickles/functions.pickle")["wrong"]
    for power in (ops["square"], ops["twice_square"], rx.fuse("square(x) + 1"), square, fused):
        with pytest.raises(rx.ExpressionError, match=r"for a power, write '\*\*'"):
            power(X)
    for op in (ops["cube_by_mistake"], cube):
        with pytest.raises(rx.ExpressionError, match="not the formula of 'cube_by_mistake'"):
            op.check()
    assert fused(np.int8([3])).tolist() == [1]


def test_pickles():
    held, expected = stored("pickles/functions.pickle"), stored("pickles/results.json")
    for function in held["sound"]:
        for copy in (function, pickle.loads(pickle.dumps(function))):
            assert released_cases.results(copy) == expected[repr(function)], function
    assert held["others"] == [rx.Activation.GELU, rx.gelu]
    wrapped, gelu = stored("pickles/modules.pickle")
    assert wrapped(torch.tensor([-4.0])).tolist() == [-1]
    assert gelu(torch.from_numpy(X)).tolist() == rx.gelu(X).tolist()


def test_a_spec(tmp_path):
    folder = SpecFolder(tmp_path, STORED / "spec").generate()
    switches = compile_switches(folder.out / "old_tables/c/old_ops.h", "gcc", AS_C, tmp_path)
    assert released_cases.switch_results(switches) == stored("spec_results.json")
    assert folder.read("pairs.yaml") == (STORED / "spec/pairs.yaml").read_text()


def test_a_switch_that_took_params_keeps_them_when_an_op_brings_more(tmp_path):
    folder = SpecFolder(tmp_path, STORED / "spec")
    op = "  line: {ids: {only: 5}, params: {m: 2, c: 3}, formula: m * a + c * b}\n"
    folder.write("pairs.yaml", folder.read("pairs.yaml") + op)
    switches = compile_switches(
        folder.generate().out / "old_tables/c/old_ops.h", "gcc", AS_C, tmp_path
    )
    assert released_cases.switch_results(switches) == stored("spec_results.json")
    assert switches["old_pair_only"](5, 1, 10, 7) == 37
    assert switches["old_pair_only_params2"](5, 1, 10, 7, 5) == 57


@pytest.mark.parametrize(
    ("keys", "message"),
    [("formula: a^2", "for a power, write '**'"), ("formula: a, kernel: b", "is not the formula")],
)
def test_gen_reports_an_op_that_was_wrong_all_along(tmp_path, keys, message):
    folder = SpecFolder(tmp_path, STORED / "spec")
    folder.write("pairs.yaml", folder.read("pairs.yaml") + f"  new: {{ids: {{only: 5}}, {keys}}}\n")
    run = folder.gen()
    assert run.status == 2 and message in run.err
