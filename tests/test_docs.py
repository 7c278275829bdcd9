"""The manual's examples run, and give what they show."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rlxops as rx
from rlxops import _native
from support.native_builds import INCLUDES, run
from support.spec_folder import REAL, ROOT, SpecFolder
from support.tools import require_program


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(f"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(
    "page", ["accuracy.md", "api.md", "devices.md", "fusion.md", "interop.md", "pytorch.md"]
)
def test_python_examples(machine, page):
    test = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, page, page, 0)
    assert doctest.DocTestRunner().run(test) == (0, len(test.examples))


@pytest.mark.parametrize("example", blocks("devices.md", "console"), ids=lambda text: text[2:18])
def test_shell_examples(machine, example):
    command, _, shown = example.partition("\n")
    _, setting, _, *arguments = shlex.split(command)
    variables = {**os.environ, **dict([setting.split("=")])}
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert (done.stderr + done.stdout).decode() == shown


@pytest.mark.parametrize("page", ["c-library.md", "vendoring.md"])
def test_c_examples(tmp_path, page):
    [source] = blocks(page, "c")
    (tmp_path / "main.c").write_text(source)
    library = Path(_native.find_library())
    linked = [library, f"-Wl,-rpath,{library.parent}", "-lm"]
    run(require_program("cc"), "-Wall", "-Werror", *INCLUDES, "main.c", *linked, cwd=tmp_path)
    assert run(tmp_path / "a.out") == re.search(r" printf\(.*// (.*\n)", source)[1]


def test_spec_examples(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    text, ops = folder.read("activations.yaml"), blocks("expressions.md", "yaml")
    for number, op in enumerate(ops, len(rx.Activation)):
        text += re.sub(r"(_first): \d+", rf"\1: {number}", op)
    folder.write("activations.yaml", text)
    assert folder.faults() == []
