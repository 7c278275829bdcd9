"""`rlxops init` writes a spec that works, and touches nothing that is there."""

import json
import re
import shlex
import subprocess

import jsonschema
import pytest
import yaml

from support.command import rlxops
from support.spec_folder import snapshot
from support.tools import require_program


def test_the_printed_command_generates_from_the_new_spec(tmp_path):
    folder = tmp_path / "a new/runtime"
    run = rlxops("init", str(folder), "--prefix", "no")
    _, *command = shlex.split(run.out.rpartition("Next, run:")[2])
    assert (run.status, rlxops(*command).status, rlxops(*command, "--check").status) == (0, 0, 0)
    assert b"float no_swish(float x_)" in snapshot(folder)["generated/no_generated/c/no_ops.h"]

    schema = folder / "spec/rlxops.schema.json"
    written = schema.read_bytes()
    schema.write_bytes(written.replace(b'"from"', b'"of an older release"'))
    assert (rlxops(*command, "--check").status, rlxops(*command).status) == (1, 0)
    assert schema.read_bytes() == written


def test_a_clone_with_autocrlf_passes_the_check(tmp_path, monkeypatch):
    def git(*words):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run([require_program("git"), *settings, *words], check=True, capture_output=True)

    assert rlxops("init", str(tmp_path / "first")).status == 0
    monkeypatch.chdir(tmp_path / "first")
    assert rlxops("gen").status == 0
    for words in ("init", "add .", "commit -m start", "clone -c core.autocrlf=true . ../clone"):
        git(*words.split())
    monkeypatch.chdir(tmp_path / "clone")
    assert b"\r\n" in snapshot(tmp_path / "clone")["generated/manifest.txt"]
    assert rlxops("gen", "--check", "--against", "HEAD") == (0, "generated matches spec.\n", "")


def test_a_drafted_catalog_becomes_part_of_the_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main.c").write_text('char *f(void) { return getenv("MY_THREADS"); }')
    assert [rlxops(*words).status for words in (["audit", ".", "--draft"], ["init", "."])] == [0, 0]
    assert rlxops("gen").status == 0
    files = snapshot(tmp_path / "generated")
    assert b"MY_THREADS" in files["docs/environment.md"] and "docs/support.md" not in files


def test_each_hint_leads_to_a_schema_that_accepts_its_file(tmp_path):
    rlxops("init", str(tmp_path))
    paths = list(tmp_path.glob("spec/*.yaml"))
    assert len(paths) == 5
    for path in paths:
        text = path.read_text(encoding="utf-8")
        hint = re.match(r"# yaml-language-server: \$schema=(\S+)#/definitions/(\w+)\n", text)
        schema = json.loads((path.parent / hint[1]).read_bytes())["definitions"][hint[2]]
        jsonschema.Draft7Validator(schema).validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("existing", "prefix", "message"),
    [
        ("spec/project.yaml", "my", "is not empty (it holds project.yaml)"),
        ("spec/other.yml", "my", "is not empty (it holds other.yml)"),
        ("spec", "my", "spec is a file"),
        ("README", "My-Ops", "--prefix: expected a name of lower-case letters"),
        ("README", "gl", "reserved in GLSL"),
        ("README", "new", "cannot name a namespace"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, existing, prefix, message):
    (tmp_path / existing).parent.mkdir(exist_ok=True)
    (tmp_path / existing).write_text("mine")
    run = rlxops("init", str(tmp_path), "--prefix", prefix)
    assert (run.status, run.out) == (2, "") and message in run.err
    assert snapshot(tmp_path) == {existing: b"mine"}
