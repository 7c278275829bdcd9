"""`gen --check`, and which files gen may touch."""

import json
import shlex

import pytest

from support.spec_folder import snapshot

HEADER = "generated/toy_tables/c/toy_ops.h"
SHADER = "generated/toy_tables/glsl/toy_ops.glsl"


def stamps(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*")}


def check(folder, *arguments):
    before = snapshot(folder.root), stamps(folder.root)
    run = folder.gen("--check", *arguments)
    assert (snapshot(folder.root), stamps(folder.root)) == before
    return run


def drop_glsl(folder):
    folder.edit("[c, glsl]", "[c]", "project.yaml")


def test_fresh_output_passes_and_is_not_written_again(folder):
    assert f"wrote {HEADER}\n" in folder.gen().out
    assert check(folder) == (0, "generated matches spec.\n", "")
    before = stamps(folder.root)
    assert folder.gen() == (0, "generated is up to date.\n", "")
    assert stamps(folder.root) == before


def test_check_makes_no_folder_and_no_lock(folder):
    run = check(folder)
    assert run.status == 1
    assert {f"missing: {HEADER}", "missing: spec/opcodes.lock"} <= set(run.out.splitlines())


def test_a_spec_edit_shows_as_a_diff_with_the_fix(folder):
    folder.generate().edit("formula: gain * grow(t)", "formula: gain + grow(t)")
    run = check(folder)
    assert run.status == 1
    assert f"--- {HEADER}\n+++ {HEADER} (from the spec)\n" in run.out
    assert "\n-    return gain_ * toy_grow(t_);\n+    return gain_ + toy_grow(t_);\n" in run.out
    assert f"\nstale: {HEADER}\n" in run.out
    assert run.out.endswith("To fix this, run:\n  rlxops gen\n")


def test_stale_missing_and_orphaned_files_are_listed_together(folder):
    drop_glsl(folder.generate())
    (folder.out / "docs/ops.md").unlink()
    (folder.root / HEADER).write_text("// edited\n")
    report = json.loads(check(folder, "--json").out)
    assert report == {
        "ok": False,
        "stale": [HEADER, "generated/toy_tables/spec.json", "generated/manifest.txt"],
        "missing": ["generated/docs/ops.md"],
        "orphaned": [SHADER],
        "fix": ["rlxops gen"],
    }
    assert f"\norphaned: {SHADER}\n" in check(folder).out
    del report["fix"]
    assert json.loads(folder.gen("--json").out) == {**report, "ok": True, "kept": []}
    assert not (folder.root / SHADER).exists()
    assert check(folder).status == 0


def test_the_printed_command_fixes_the_drift(folder):
    folder.spec.rename(folder.root / "my spec")
    options = ["--spec", "my spec", "--out", "it's out"]
    [fix] = json.loads(check(folder, "--json", *options).out)["fix"]
    assert shlex.split(fix) == ["rlxops", "gen", *options]
    assert folder.gen(*shlex.split(fix)[1:]).status == check(folder, *options).status == 0


def test_a_checkout_with_crlf_has_not_drifted_and_its_orphans_go(folder):
    folder.write("rlxops.schema.json", "")
    for name, data in snapshot(folder.generate().root).items():
        (folder.root / name).write_bytes(data.replace(b"\n", b"\r\n"))
    assert check(folder) == (0, "generated matches spec.\n", "")
    assert folder.gen().out == "generated is up to date.\n"
    folder.write("project.yaml", folder.read("project.yaml").replace("[c, glsl]", "[c]"))
    assert f"removed {SHADER}\n" in folder.gen().out
    assert check(folder).status == 0


def test_other_line_endings_are_named(folder):
    header = folder.generate().root / HEADER
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r"))
    assert check(folder).out.startswith(f"only the line endings differ\n\nstale: {HEADER}\n")


def test_a_diff_shows_every_kind_of_difference(folder):
    header = folder.generate().root / HEADER
    header.write_bytes(header.read_bytes().replace(b"#include <math.h>\n", b"#include <math.h>\f"))
    assert "\n+#include <math.h>\n" in check(folder).out


def test_other_files_are_left_alone(folder):
    folder.generate()
    others = [folder.out / name for name in ("NOTES.md", "docs/mine.md", "own/x.h", ".keep")]
    others.append(folder.out / "toy_tables/__pycache__/opcodes.pyc")
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert check(folder).status == 0
    folder.edit("toy_tables", "renamed", "project.yaml")
    folder.generate()
    assert [path.read_text() for path in others] == ["mine"] * len(others)
    assert list(snapshot(folder.out / "toy_tables")) == ["__pycache__/opcodes.pyc"]


def test_a_folder_that_gen_empties_goes_too(folder):
    folder.generate().edit("toy_tables", "renamed", "project.yaml")
    # An empty folder would still import, as a namespace package.
    assert not (folder.generate().out / "toy_tables").exists()


def test_a_stray_file_in_the_package_is_reported_and_kept(folder):
    stray = folder.generate().out / "toy_tables/my notes.py"
    stray.write_text("mine")
    report = json.loads(check(folder, "--json").out)
    assert report["fix"] == ["rm 'generated/toy_tables/my notes.py'"]
    assert json.loads(folder.gen("--json").out)["kept"] == report["orphaned"]
    assert stray.read_text() == "mine"


def test_an_orphan_that_was_edited_is_kept_and_stays_reported(folder):
    shader = folder.generate().root / SHADER
    shader.write_text(shader.read_text() + "// mine\n")
    drop_glsl(folder)
    kept = f"kept {SHADER}: the spec does not produce it, but it is not as gen wrote it\n"
    assert folder.gen().out.endswith(kept)
    assert shader.read_text().endswith("// mine\n")
    assert check(folder).out.endswith(f"orphaned: {SHADER}\nTo fix this, run:\n  rm {SHADER}\n")


@pytest.mark.parametrize("name", ["docs/ops.md", "manifest.txt"])
def test_a_file_that_gen_did_not_write_is_never_replaced(folder, name):
    (folder.out / "docs").mkdir(parents=True)
    (folder.out / name).write_text("mine")
    before = snapshot(folder.root)
    message = f"error: generated/{name} is not a generated file; move it out of the way\n"
    assert folder.gen() == (2, "", message)
    assert snapshot(folder.root) == before


def test_the_manifest_cannot_point_outside_the_folder(folder):
    folder.generate()
    outside = folder.root / "copy.h"
    outside.write_bytes((folder.root / HEADER).read_bytes())
    (folder.out / "up").symlink_to(folder.root)
    manifest = folder.generated("manifest.txt")
    [digest] = [line[:16] for line in manifest.splitlines() if line.endswith("toy_ops.h")]
    lines = [f"{digest}  {name}\n" for name in ("../copy.h", outside, "up/copy.h")]
    (folder.out / "manifest.txt").write_text(manifest + "".join(lines))
    assert folder.generate().generated("manifest.txt") == manifest
    assert outside.exists()


def test_a_link_is_replaced_and_not_written_through(folder):
    target = folder.generate().root / "target.h"
    target.write_text("mine")
    (folder.root / HEADER).unlink()
    (folder.root / HEADER).symlink_to(target)
    assert check(folder.generate()).status == 0
    assert target.read_text() == "mine"


@pytest.mark.parametrize("manifest", [None, "<<<<<<< ours\n{0}=======\n{0}>>>>>>> theirs\n"])
def test_gen_mends_a_lost_or_conflicted_manifest(folder, manifest):
    good = folder.generate().generated("manifest.txt")
    (folder.out / "manifest.txt").unlink()
    if manifest:
        (folder.out / "manifest.txt").write_text(manifest.format(good))
    folder.edit("formula: gain * grow(t)", "formula: gain + grow(t)")
    assert check(folder.generate()).status == 0


def test_a_file_or_folder_in_the_way_is_named(folder):
    folder.out.write_text("")
    assert folder.gen() == (
        2,
        "",
        "error: cannot make the folder generated: a file is in the way\n",
    )
    folder.out.unlink()
    (folder.root / HEADER).mkdir(parents=True)
    message = f"error: {HEADER} is a folder, and a generated file belongs there\n"
    assert folder.gen() == (2, "", message)
    assert snapshot(folder.out) == {}
