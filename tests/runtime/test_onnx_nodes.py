"""ONNX's node tests, for every operator that maps onto our ops. The manual has the counts."""

import collections
import importlib
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_tests

import rlxops as rx
from support.onnx_operators import EXTRA, LOSS, OPERATORS, InapplicableError
from support.spec_folder import ROOT

BUILT_IN = "pass, on built-in ops"
FUSED = "pass, through `fuse` or `define`"
EXPANDED = "repeat another test's data on a graph of the operator's body; rlxops runs no graphs"
OVERHANG = (
    "with `ceil_mode` and `count_include_pad`, the divisor here is PyTorch's and leaves out what "
    "overhangs the padding; with that as padding, the means agree"
)
# ONNX's other cases with an overhang expect PyTorch's divisor.
OVERHANGING = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def node_cases():
    """By operator. Importing a module computes its cases, so only those that name one are read."""
    named = re.compile(f"[\"']({'|'.join(OPERATORS)})[\"']")
    state = np.random.get_state()
    with warnings.catch_warnings(action="ignore"):
        for path in Path(node_tests.__file__).parent.glob("[a-z]*.py"):
            if named.search(path.read_text(encoding="utf-8")):
                importlib.import_module(f"{node_tests.__name__}.{path.stem}")
    np.random.set_state(state)
    cases = {case.name: case for case in node_tests._NodeTestCases}
    found = collections.defaultdict(list)
    for name, case in cases.items():
        nodes = cases[name.partition("_expanded")[0]].model.graph.node
        if nodes[0].op_type in OPERATORS:
            found[nodes[0].op_type].append(case)
    return found


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def assert_agrees(result, expected, case):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(result, expected)
    else:
        wide = (np.asarray(array, np.float64) for array in (result, expected))
        np.testing.assert_allclose(*wide, rtol=case.rtol, atol=case.atol)


def outcome(case):
    """How it passed, or why it does not apply. Any other difference raises."""
    if "_expanded" in case.name:
        return EXPANDED
    [node], [(inputs, outputs)] = case.model.graph.node, case.data_sets
    given = map(as_array, inputs)
    arrays = [next(given) if name else None for name in node.input]
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    keywords = {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}
    fused_calls, call = [], rx.Fused.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rx.Fused, "__call__", lambda *a, **k: fused_calls.append(a) or call(*a, **k))
        try:
            result, reason = OPERATORS[node.op_type](*arrays, **keywords), None
        except InapplicableError as error:
            result, reason = error.result, error.reason
    if case.name == OVERHANGING and not np.allclose(result, outputs[0], case.rtol, case.atol):
        result = OPERATORS[node.op_type](*arrays, **keywords, pads=[0, 0, 0, 1, 1, 1])
        reason = OVERHANG
    results = result if isinstance(result, tuple) else (result,)
    for each, expected in zip(results, outputs, strict=False):
        if each is not None or not reason:
            assert_agrees(each, as_array(expected), case)
    if len(outputs) > len(results):
        return {"LayerNormalization": EXTRA, "SoftmaxCrossEntropyLoss": LOSS}[node.op_type]
    return reason or (FUSED if fused_calls else BUILT_IN)


def release(version):
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


# One test, since each worker that took a part would compute all the cases again.
def test_each_case_passes_or_has_a_reason_and_the_manual_has_the_counts():
    cases, counts, failures = node_cases(), collections.Counter(), {}
    assert set(cases) == {name for name in OPERATORS if onnx.defs.has(name)}
    for case in (case for group in cases.values() for case in group):
        try:
            counts[outcome(case)] += 1
        except (AssertionError, TypeError, rx.Error) as error:
            failures[case.name] = str(error)
    assert not failures, "\n".join(f"{name}: {error}" for name, error in failures.items())

    section = (ROOT / "docs/evidence.md").read_text(encoding="utf-8").partition("## ONNX")[2]
    rows = {what: int(count) for count, what in re.findall(r"^\| (\d+) \| (.*) \|$", section, re.M)}
    version, total, operators = re.search(
        r"onnx (\S+) has (\d+) node tests for the (\d+) operators", section
    ).groups()
    assert (int(total), int(operators)) == (sum(rows.values()), len(OPERATORS))
    if release(onnx.__version__) == release(version):
        assert dict(counts) == rows
    # Another release has other cases, but may bring no new excuse, and a later one loses no pass.
    assert set(counts) <= set(rows)
    if release(onnx.__version__) > release(version):
        assert counts[BUILT_IN] + counts[FUSED] >= rows[BUILT_IN] + rows[FUSED]


def test_a_wrong_op_is_a_failure(monkeypatch):
    node = onnx.helper.make_node("Relu", ["x"], ["y"])
    model = onnx.helper.make_model(onnx.helper.make_graph([node], "relu", [], []))
    data = [([np.float32([-1, 2])], [np.float32([0, 2])])]
    case = node_tests.TestCase("test_relu", "relu", None, None, model, data, "node", 1e-3, 1e-7)
    assert outcome(case) == BUILT_IN
    for wrong in (rx.abs, lambda x: rx.relu(x).astype(np.float64), lambda x: rx.relu(x)[None]):
        monkeypatch.setitem(OPERATORS, "Relu", wrong)
        with pytest.raises(AssertionError):
            outcome(case)
