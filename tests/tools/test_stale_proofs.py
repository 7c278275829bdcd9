"""A proof goes stale with the code that it ran, and with no other."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from rlxops_codegen import code_hashes, evidence
from rlxops_codegen.emit import support_page
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.parity import installed_code
from support.spec_folder import REAL, ROOT, SpecFolder, python_without_hooks

BACKENDS = "backends/rlxops_backends"
GPUS = {"metal", "cuda", "rocm", "oneapi", "gpu", "vulkan", "opengl", "directx", "webgpu"}
GRAPHS = {"mlx", "tpu", "ane"}
ALL = {"cpu", "hexagon", *GPUS, *GRAPHS}


def copy_sources(root, *names):
    for name in names:
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def checkout(tmp_path):
    copy_sources(tmp_path, "runtime", "backends", "codegen", "tools")
    folder = SpecFolder(tmp_path, REAL)
    (folder.spec / evidence.FILE_NAME).unlink()
    return folder


def add_to(path, text="changed\n"):
    with path.open("a") as file:
        file.write(text)


def test_each_source_counts_for_the_devices_that_run_it(oracle, checkout):
    stale_for = {
        "runtime/native/kernels/simd.h": ALL,
        "runtime/native/CMakeLists.txt": ALL,
        "runtime/rlxops/_new_step.py": ALL,
        "tools/rlxops_tools/verify/oracle/bounds.py": ALL,
        "tools/rlxops_tools/verify/parity/exhaustive/screen.c": ALL,
        "tools/rlxops_tools/verify/host_emulation/metal_stdlib": ALL,
        "codegen/rlxops_codegen/program/pullback.py": ALL,
        f"{BACKENDS}/cpu/programs.py": {"cpu"},
        f"{BACKENDS}/graphs/session.py": GRAPHS,
        f"{BACKENDS}/kernels/session.py": GPUS,
        f"{BACKENDS}/shaders/reduce.j2": GPUS,
        f"{BACKENDS}/vulkan/api.h": {"vulkan"},
        f"{BACKENDS}/cuda/kernel.j2": {"cuda", "rocm"},
        f"{BACKENDS}/vulkan/driver.py~": set(),
        "runtime/rlxops/torch/__init__.py": set(),
        "tools/rlxops_tools/verify/user_op_check/search.py": set(),
        "tools/rlxops_tools/sweep/store.py": set(),
    }
    found, before = {}, code_hashes.of_checkout(oracle.spec, checkout.spec)
    assert before == installed_code.hashes(oracle.spec), "run `make`"
    for name in stale_for:
        add_to(checkout.root / name)
        after = code_hashes.of_checkout(oracle.spec, checkout.spec)
        found[name], before = {device for device in after if after[device] != before[device]}, after
    assert found == stale_for
    for path in checkout.root.rglob("*.[chj]*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert code_hashes.of_checkout(oracle.spec, checkout.spec) == before


def test_each_part_of_the_generator_counts_for_its_languages(tmp_path):
    copy_sources(tmp_path, "codegen")
    folder = SpecFolder(tmp_path)
    python, variables = python_without_hooks(tmp_path / "codegen")
    program = (
        "import pathlib, rlxops_codegen.emit.kernel_hashes as h, rlxops_codegen.reading.spec as r\n"
        "spec = r.load_spec(pathlib.Path('spec'))\n"
        "print(*(h.kernel_hashes(spec, name)['unary flip'] for name in ('c', 'glsl')))"
    )

    def hashes():
        return subprocess.check_output([*python, "-c", program], cwd=folder.root, env=variables)

    before = hashes().split()
    for name, old, new, changes in [
        ("templates/headers/helpers.j2", "a != a", "a == a", [True, True]),
        ("templates/headers/helpers.j2", "0x7F800000u", "0x7F000000u", [False, True]),
        ("templates/headers/helpers.j2", "// NaN wins", "// A NaN wins", [False, False]),
        ("templates/native/map_loops.j2", "TIMES(", "PLUS(", [True, True]),
        ("emit/switches.py", '"mul"', '"add"', [True, True]),
    ]:
        path = tmp_path / "codegen/rlxops_codegen" / name
        path.write_text(path.read_text().replace(old, new))
        after = hashes().split()
        assert [a != b for a, b in zip(before, after, strict=True)] == changes, (name, old)
        before = after


def test_a_new_op_with_a_param_and_a_table_leaves_the_others_proven(oracle, checkout):
    table = "\ntables:\n  new_table: {summary: A test., type: float, values: [1, 2]}\n"
    checkout.edit("\ntables:\n", table, "math.yaml")
    number = len(oracle.spec.families[0].schemes[0].slots)
    ids = f"{{relu_first: {number}, gelu_first: {number}}}"
    op = f"  new_op: {{ids: {ids}, params: {{p: 1, q: 2}}, formula: p * x + q}}\n"
    add_to(checkout.spec / "activations.yaml", op)
    spec = load_spec(checkout.spec)
    assert kernel_hashes(oracle.spec, "wgsl").items() < kernel_hashes(spec, "wgsl").items()
    assert code_hashes.of_checkout(spec, checkout.spec) == installed_code.hashes(oracle.spec)


def test_a_tighter_bound_is_not_proven(oracle):
    family, *others = oracle.spec.families
    members = tuple(replace(op, ulp=1) if op.name == "exp" else op for op in family.members)
    spec = replace(oracle.spec, families=(replace(family, members=members), *others))
    before, after = (kernel_hashes(each, "c") for each in (oracle.spec, spec))
    assert {name.split()[1] for name in before if before[name] != after[name]} == {"exp"}


def test_the_page_follows_the_native_sources_and_record_wants_them_built(parity, checkout):
    def state():
        lines = checkout.generated(support_page.PATH).splitlines()
        return next(line for line in lines if line.startswith("| `neg` ")).split(" | ")[1]

    assert parity("--op neg --call unary --record").status == 0
    assert (state(), checkout.gen("--check").status) == ("hardware", 0)
    add_to(checkout.root / "runtime/native/map.c")
    checkout.generate()
    assert state() == "unproven"
    refused = parity("--op neg --call unary --record")
    assert refused.status == 2 and "run `make` first" in refused.err


def test_record_wants_the_generated_code_current(parity, checkout, monkeypatch):
    monkeypatch.setattr(installed_code, "generated", lambda spec: {"c/rlx_ops.h": b"older"})
    assert "run `make` first" in parity("--op neg --record").err
