"""A folder of output belongs to one spec."""

import shutil

import pytest

from support.spec_folder import SMALL, snapshot


def second_spec(folder, source, package):
    shutil.copytree(source, folder.root / "second")
    path = folder.root / "second/project.yaml"
    path.write_text(path.read_text().replace("toy_tables", package).replace(", glsl", ""))


@pytest.mark.parametrize("package", ["toy_tables", "other_tables"])
@pytest.mark.parametrize("out", ["generated", "link", "second/../generated/."])
def test_a_second_spec_is_refused(folder, package, out):
    second_spec(folder.generate(), folder.spec, package)
    (folder.root / "link").symlink_to("generated")
    before = snapshot(folder.root)
    for more in ([], ["--check"], ["--accept-breaking"]):
        run = folder.gen("--spec", "second", "--out", out, *more)
        assert run.status == 2 and f"holds the files of the spec in {folder.spec};" in run.err
    assert snapshot(folder.root) == before


def test_take_over_hands_the_folder_to_the_second_spec(folder):
    second_spec(folder.generate(), SMALL, "other_tables")
    assert folder.gen("--spec", "second", "--take-over").status == 0
    assert not (folder.out / "toy_tables").exists()
    assert (folder.gen("--spec", "second", "--check").status, folder.gen().status) == (0, 2)


def test_a_link_to_the_spec_is_the_same_spec(folder):
    (folder.generate().root / "link").symlink_to("spec")
    assert folder.gen("--spec", "link", "--check").status == 0


def test_a_spec_that_has_moved_goes_on(folder):
    folder.generate().spec.rename(folder.root / "new home é")
    assert folder.gen("--spec", "new home é").out == "wrote generated/manifest.txt\n"
    assert folder.gen("--spec", "new home é", "--check").status == 0


@pytest.mark.parametrize(
    ("package", "cause"), [("other_tables", "is not other_tables"), ("toy_tables", "opcodes.lock")]
)
def test_a_stranger_does_not_pass_for_a_spec_that_has_moved(folder, package, cause):
    second_spec(folder.generate(), SMALL, package)
    folder.spec.rename(folder.root / "moved")
    run = folder.gen("--spec", "second")
    assert run.status == 2 and cause in run.err and "--take-over" in run.err


def test_output_never_goes_into_the_spec(folder):
    (folder.root / "link").symlink_to("spec")
    before = snapshot(folder.root)
    assert "is the spec's own folder" in folder.gen("--out", "link").err
    assert snapshot(folder.root) == before
    folder.edit("toy_tables", "spec", "project.yaml")
    assert "which holds the spec" in folder.gen("--out", ".").err
    assert folder.gen("--out", "spec/generated").status == 0


def test_a_newer_manifest_is_refused(folder):
    text = folder.generate().generated("manifest.txt")
    (folder.out / "manifest.txt").write_text(text.replace("version 1.", "version 2."))
    assert "has format version 2, above 1; upgrade rlxops" in folder.gen().err
