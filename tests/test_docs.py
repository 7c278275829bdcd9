"""The manual's examples run, and give what they show."""

import doctest
import os
import re
import shlex
import subprocess
import sys
import sysconfig

import pytest

import rlxops as rx
from support.command import rlxops
from support.devices import require_device
from support.native_builds import INCLUDES, run
from support.spec_folder import REAL, ROOT, SpecFolder
from support.tools import require_program


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(f"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(
    "page", [page.name for page in sorted(ROOT.glob("docs/*.md")) if "```pycon" in page.read_text()]
)
def test_python_examples(machine, page):
    if page == "compiling.md":
        # Here it would compile the programs of all earlier tests.
        assert "Test passed" in run(sys.executable, "-m", "doctest", "-v", ROOT / "docs" / page)
        return
    test = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, page, page, 0)
    assert doctest.DocTestRunner().run(test) == (0, len(test.examples))


def test_the_example_of_the_readme():
    names = {}
    exec(*blocks("../README.md", "python"), names)
    assert (names["z"] == rx.silu(names["x"]) * names["y"]).all()


def test_the_examples_of_back_ends():
    for page, device, largest in (("backends.md", "vulkan", 430.7685), ("graphs.md", "mlx", 0.25)):
        require_device(device)
        names = {}
        exec(*blocks(page, "python"), names)
        assert float(names["y"].max()) == pytest.approx(largest, rel=1e-5)


@pytest.mark.parametrize("example", blocks("devices.md", "console"), ids=lambda text: text[2:18])
def test_shell_examples(machine, example):
    command, _, shown = example.partition("\n")
    _, setting, _, *arguments = shlex.split(command)
    variables = {**os.environ, **dict([setting.split("=")])}
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert (done.stderr + done.stdout).decode() == shown


@pytest.mark.parametrize("source", blocks("vendoring.md", "c"), ids=["switches", "rows"])
def test_the_header_examples(tmp_path, source):
    (tmp_path / "main.c").write_text(source)
    run(require_program("cc"), "-Wall", "-Werror", *INCLUDES, "main.c", "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out") == re.search(r" printf\(.*// (.*\n)", source)[1]


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a scratch folder, as a user whose Python has rlxops."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "CFLAGS": "-Wall -Wextra -Werror"}
    return lambda script: run("sh", "-ec", script, cwd=tmp_path, env=variables)


def test_the_library_example_builds_against_the_install_and_needs_no_python(tmp_path, shell):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert shell(blocks("c-library.md", "sh")[0]).endswith("\n5 10\n")
    assert run(tmp_path / "build/example/example", env={}) == "5 10\n"
    libraries = [line.split()[0] for line in shell("ldd build/example/example").splitlines()]
    assert "librlxops.so" in libraries and "python" not in str(libraries)


def test_the_cmake_recipe_regenerates_and_finds_drift(tmp_path, shell):
    assert rlxops("init", str(tmp_path), "--prefix", "acme").status == 0
    (tmp_path / "CMakeLists.txt").write_text(*blocks("ci.md", "cmake"))
    main = '#include "acme_ops.h"\nint main(void) { return 0; }\n'
    (tmp_path / "main.c").write_text(main)
    shell("cmake -S . -B build")
    catalog = "version: 1\nvariables: {ACME_X: {summary: A test., group: all, type: text}}\n"
    (tmp_path / "spec/env.yaml").write_text(catalog)
    (tmp_path / "main.c").write_text('#include "acme_env.h"\n' + main)
    shell("cmake --build build && build/product")
    shell("cmake -S . -B build -DACME_CHECK=ON")
    (tmp_path / "spec/env.yaml").write_text(catalog.replace("ACME_X", "ACME_Y"))
    with pytest.raises(AssertionError, match=r"stale: \S*acme_env.h"):
        shell("cmake -S . -B build")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_names_every_page():
    pages, readme = sorted(ROOT.glob("docs/*.md")), ROOT / "README.md"
    for page in [readme, *pages]:
        text = page.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
    named = re.findall(r"\(docs/([\w-]+\.md)", readme.read_text(encoding="utf-8"))
    assert set(named) == {page.name for page in pages}


def test_spec_examples(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    text, ops = folder.read("activations.yaml"), blocks("expressions.md", "yaml")
    ops += blocks("../README.md", "yaml")
    assert ops[-1] in blocks("spec.md", "yaml")
    for number, op in enumerate(ops, len(rx.Activation)):
        text += re.sub(r"(_first): \d+", rf"\1: {number}", op)
    folder.write("activations.yaml", text)
    assert folder.faults() == []


def test_the_families_that_the_spec_s_page_shows(tmp_path):
    assert rlxops("init", str(tmp_path), "--prefix", "acme").status == 0
    _, rounding, _, statistic, _, pooling = blocks("spec.md", "yaml")
    (tmp_path / "spec/statistic.yaml").write_text(statistic)
    (tmp_path / "spec/pooling.yaml").write_text(pooling)
    with (tmp_path / "spec/activations.yaml").open("a") as family:
        family.write(rounding.replace("default: 7", "default: 4"))
    done = rlxops("gen", "--spec", str(tmp_path / "spec"), "--out", str(tmp_path / "generated"))
    assert done.status == 0, done.err
    assert "acme_round(" in (tmp_path / "generated/acme_generated/c/acme_ops.h").read_text()


def test_the_manual_builds_as_a_site_with_no_broken_link(tmp_path):
    run(sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path, cwd=ROOT)
    pages = {path.stem for path in tmp_path.glob("docs/*.html")}
    assert pages == {path.stem for path in ROOT.glob("docs/*.md")}
    assert (tmp_path / "generated/docs/activation.svg").exists()
