"""The release workflow cannot run here, so it is only read."""

import sys

import pytest

from support.native_builds import run
from support.spec_folder import ROOT


def test_the_workflow_passes_actionlint():
    workflow = ROOT / ".github/workflows/release.yml"
    assert run(ROOT / "build/actionlint/bin/actionlint", workflow) == ""


@pytest.mark.parametrize(
    ("platform", "processor", "wheel"),
    [
        ("linux", "x86_64", "cp311-manylinux_x86_64"),
        ("linux", "aarch64", "cp311-manylinux_aarch64"),
        ("macos", "arm64", "cp311-macosx_arm64"),
        ("windows", "AMD64", "cp311-win_amd64"),
    ],
)
def test_each_runner_builds_one_wheel(platform, processor, wheel):
    options = ["--print-build-identifiers", "--platform", platform, "--archs", processor]
    assert run(sys.executable, "-m", "cibuildwheel", *options, cwd=ROOT).split() == [wheel]
