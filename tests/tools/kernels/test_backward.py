"""A kernel that writes both gradients of a binary op, and the report for CI servers."""

from xml.etree import ElementTree

import pytest

SOURCE = """
void back(int op, float *a, float *b, float *dy, float *da, float *db, int n) {
    while (n--) {
        da[n] = op == 0 ? dy[n] : dy[n] * b[n];
        db[n] = op == 0 ? dy[n] : op == 1 ? -dy[n] : dy[n] * b[n];
    }
}
"""


def kernel(by, *gradients, **more):
    buffers = [{"buffer": name} for name in ("a", "b", "dy", *gradients)]
    arguments = [{"i32": "opcode"}, *buffers, {"i32": "size"}]
    head = {"source": "k.c", "entry": "back", "call": "binary_backward", "by": by}
    return head | {"ops": ["add", "sub", "mul"], "arguments": arguments} | more


@pytest.fixture(scope="module")
def path(project):
    kernels = {
        "da": kernel("a", "output", "scratch"),
        "db": kernel("b", "scratch", "output"),
        "lost": kernel("a", "output", "scratch", entry="absent", ops="add"),
    }
    return project({"k.c": SOURCE}, kernels)


@pytest.fixture(scope="module")
def report(checked, path):
    return checked(path, "--finite-only", "--junit", path.with_name("junit.xml"))


def test_each_gradient_is_judged_and_the_other_is_left_alone(report):
    assert report.of("da") == [("sub", "another_op", "computes mul")]
    assert report.of("db") == [("mul", "another_op", "computes the gradient of mul by a")]


def test_junit_has_a_case_for_each_op(report, path):
    root = ElementTree.parse(path.with_name("junit.xml")).getroot()
    counts = [[suite.get(key) for key in ("name", "tests", "failures", "errors")] for suite in root]
    assert counts == [["da", "3", "1", "0"], ["db", "3", "1", "0"], ["lost", "1", "0", "1"]]
    failure = root.find("*/*[@name='sub']/failure")
    assert failure.get("message") == "da: opcode 1 (sub): computes mul"
    assert ", expected " in failure.text and "absent" in root.find("*/*/error").text
