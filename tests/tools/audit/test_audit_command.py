import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from rlxops_tools.audit import ignore
from support.command import rlxops
from support.spec_folder import ROOT
from support.tools import require_program

READ = 'getenv("A");'
CATALOG = """version: 1
variables:
  X_VERBOSE: &plain {summary: A test., group: all, type: text}
  X_ALIAS: {<<: *plain, alias_of: X_VERBOSE}
  X_IDLE: *plain
  X_THEIRS: {<<: *plain, status: external}
  X_OURS: {<<: *plain, status: external}
  X_GONE: {<<: *plain, status: removed}
"""


def test_each_status_is_held_to_its_meaning(audit):
    files = {
        "spec/env.yaml": CATALOG,
        "a.sh": "echo $X_VERBOSE $X_VERBOS $X_OURS $HOME\nexport X_THEIRS=1 X_GONE=1 X_LOST=1",
    }
    report = audit(files, "--prefix", "X_")
    assert report["status"] == 1
    assert {finding["name"]: finding["kind"] for finding in report["findings"]} == {
        "X_ALIAS": "unread",
        "X_GONE": "removed",
        "X_IDLE": "unread",
        "X_LOST": "set-unread",
        "X_OURS": "external",
        "X_VERBOS": "unlisted",
    }
    text = rlxops("audit", ".").out
    assert "a.sh:1: error: X_VERBOS is read but not in the catalog; did you mean X_VERBOSE?" in text
    assert "spec/env.yaml:5: error: X_IDLE is in the catalog but never read" in text
    assert audit({"b.c": 'get("X_VERBOSE");'}, "--prefix", "X_ALIAS", "--reader", "get")["ok"]


def test_a_draft_is_accepted_by_gen_and_the_hooks_and_is_never_overwritten(audit):
    assert rlxops("init", ".").status == 0
    assert audit({"a.sh": "echo $X_GPU_A $X_GPU_B $NULL $X_1"})["status"] == 1
    assert audit({}, "--draft")["ok"] and rlxops("gen").status == 0
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    commands = [[*shlex.split(hook["entry"])[1:], *hook.get("args", [])] for hook in hooks]
    assert [rlxops(*words).status for words in commands] == [0, 0]
    Path("spec/env.yaml").write_text("mine")
    assert rlxops("audit", ".", "--draft").status == 2
    assert Path("spec/env.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nowhere", "cannot read nowhere"),
        ("a.c --spec nowhere", "no spec folder"),
        ("a.c --spec bad", "env.yaml:1:"),
        ("a.c --reader f(x)", "expected a name"),
        ("a.c --prefix A_,B_", "repeat it for several"),
        ("a.c --spec bad/env.yaml", "takes the folder"),
        ("bad/env.yaml", "names a known language"),
        ("bad", "no source file"),
    ],
)
def test_bad_input_names_its_cause(audit, words, cause):
    audit({"a.c": READ, "bad/env.yaml": "version: x"})
    done = rlxops("audit", *words.split())
    assert done.status == 2 and cause in done.err


def test_a_variable_set_through_a_wrapper_and_never_read_is_found(audit):
    files = {"a.rs": 'fn f() { env::put("X_LOST", "1"); env::put("X_A", "1"); get(0, "X_A"); }'}
    assert audit(files)["uses"] == []
    audit({}, "--writer", "env::put", "--reader", "get:2", "--draft")
    assert 'readers: ["get:2"]\nwriters: ["env::put"]' in Path("spec/env.yaml").read_text()
    assert [(f["name"], f["kind"]) for f in audit({})["findings"]] == [("X_LOST", "set-unread")]


def test_a_draft_guesses_types_and_defaults(audit):
    files = {
        "a.c": 'void f() {\n char *s = getenv("A");\n int n = s ? atoi(s) : 4;\n'
        ' bool b = getenv("B") != NULL;\n getenv("C_DIR");\n}',
        "a.rs": 'fn f() { env::var("D").ok()\n.and_then(|v| v.parse::<u32>().ok()).unwrap_or(8); }',
        "a.py": "import os\nos.getenv('E', 'fast')\nos.getenv('F', 'a')\nos.getenv('F', 'b')",
        "a.sh": 'echo "${G:-x y}"',
    }
    assert audit(files, "--draft")["ok"]
    variables = yaml.safe_load(Path("spec/env.yaml").read_text())["variables"]
    assert {name: (each["type"], each.get("default")) for name, each in variables.items()} == {
        "A": ("int", "4"),
        "B": ("bool", None),
        "C_DIR": ("path", None),
        "D": ("int", "8"),
        "E": ("text", "fast"),
        "F": ("text", None),
        "G": ("text", "x y"),
    }


def test_a_draft_with_no_project_says_what_gen_needs(audit):
    assert "rlxops init" in audit({"a.c": READ}, "--draft")["notes"][-1]


def test_a_program_is_read_whatever_its_suffix(audit):
    Path("serve.cgi").touch(0o755)
    assert [use["name"] for use in audit({"serve.cgi": "#!/bin/sh\necho $A"})["uses"]] == ["A"]


def test_odd_files_are_read_or_named(audit):
    os.mkfifo("pipe.c")
    os.symlink("loop.c", "loop.c")
    os.symlink(".", "again")
    with open("huge.c", "wb") as file:
        file.truncate(17 << 20)
    readable = {
        f"{code}.c": f"/* é */{READ}".encode(code) for code in ("latin1", "utf-16", "utf-32")
    }
    unmarked = {"unmarked.c": READ.encode("utf-16-be")}
    report = audit({**readable, **unmarked, "data.c": b"\0\0\1\2", "old.py": "print os.environ"})
    assert [use["file"] for use in report["uses"]] == sorted(readable)
    left_out = [gap["path"] for gap in report["left_out"]]
    assert left_out == ["data.c", "huge.c", "loop.c", "old.py", "pipe.c", "unmarked.c"]
    assert "no byte-order mark" in report["left_out"][-1]["reason"]


def test_many_stars_and_brackets_in_a_gitignore_are_no_hang():
    text = "\n".join(["**/a/" * 20 + "x.c", "**/" * 30 + "y.c", "[" * 200_000, "a/**/b/c/**/z.c"])
    rules = list(ignore.parse_rules(text, "/top"))
    paths = ["a/" * 40 + name for name in ("x.c", "y.c", "z.c", "b/b/c/z.c", "b/c/d/z.c")]
    found = [ignore.is_ignored(rules, f"/top/{path}", False) for path in paths]
    assert found == [True, True, False, True, True]


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (
            "/build/\n*.gen.c  \n\\#*\nsrc/**/b[0-9].c\nout/*\n!keep.c\n",
            "!z.*.c\r\n/[!k].c\ndeep/*/keep.c\n",
        ),
        ("*\n!*/\n!a.c\n!b[[:digit:]].c\n", "!*/\n"),
    ],
)
def test_it_ignores_what_git_ignores_with_no_repository(audit, outer, inner):
    folders = ("", "build/", "src/", "src/build/", "src/deep/er/", "out/")
    names = ("a.c", "b1.c", "keep.c", "#x.c", "z.gen.c")
    files = {folder + name: READ for folder in folders for name in names}
    files |= {".gitignore": outer, "src/.gitignore": inner}
    found = {use["file"] for use in audit(files)["uses"]}
    git = [require_program("git"), "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output(
        [*git, "ls-files", "-o", "--exclude-standard", "*.c"], text=True
    )
    assert found == set(listed.split()) and 0 < len(found) < 20
