"""`rlxops parity --export-vectors` writes files that a C program can hold a header to."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.command import rlxops
from support.spec_folder import ROOT
from support.tools import require_program

HEADERS = ROOT / "generated/rlxops_generated/c"
CHOICES = (
    "--op silu --op log --op div --op lt --op mean --dtype float32",
    "--op gelu --op max --call unary --call pool --dtype float32",
    "--op div --dtype int32",
)


def export(folder, words):
    return rlxops("parity", "--export-vectors", str(folder), *words.split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors")
    assert [export(path, words).status for words in CHOICES] == [0, 0, 0]
    return path


def check(folder, headers, scratch, *modes):
    source, program = Path(__file__).with_name("check_vectors.c"), scratch / "check"
    flags = ["-std=c99", "-ffp-contract=off", "-I", headers]
    subprocess.run([require_program("cc"), *flags, source, "-o", program, "-lm"], check=True)
    names = sorted(path.name for path in folder.glob("*32.txt"))
    return [
        subprocess.run([program, mode, *names], cwd=folder, capture_output=True, text=True)
        for mode in modes
    ]


def cases(path, dtype="float32"):
    """By the first input's bits, the values after the `=`."""
    rows = (line.split() for line in path.read_text().splitlines() if line.startswith("case "))
    unsigned = f"u{np.dtype(dtype).itemsize}"
    found = {}
    for row in rows:
        patterns = [int(word, 16) for word in row[row.index("=") + 1 :]]
        found.setdefault(row[1], np.array(patterns, unsigned).view(dtype))
    return found


def test_the_generated_header_passes(folder, tmp_path):
    for done in check(folder, HEADERS, tmp_path, "ieee", "shader"):
        assert (done.returncode, "FAILED" in done.stdout) == (0, False), done.stdout
        counts = [int(line.split()[1]) for line in done.stdout.splitlines()]
        assert len(counts) == 13 and min(counts) > 400


def test_planted_faults_are_caught(folder, tmp_path):
    text = (HEADERS / "rlx_ops.h").read_text()
    for old, new in (
        ("GELU: return rlx_gelu(x_);", "GELU: return rlx_gelu_approx(x_);"),
        ("#define RLX_REDUCE_POOL_MAX 0", "#define RLX_REDUCE_POOL_MAX 2"),
        ("#define RLX_REDUCE_POOL_SUM 2", "#define RLX_REDUCE_POOL_SUM 0"),
        ("LOG: return rlx_log(x_);", "LOG: return rlx_log(x_) * 1.0000007f;"),
    ):
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "rlx_ops.h").write_text(text)
    ieee, shader = (
        {line.split()[1].partition(".float32")[0] for line in lines if line.startswith("FAILED")}
        for done in check(folder, tmp_path, tmp_path, "ieee", "shader")
        for lines in [done.stdout.splitlines()]
    )
    assert shader == {"activation.gelu.unary", "reduce.max.pool"}
    # This one is off by more than 4 ULP, and by less than 16.
    assert ieee == {*shader, "activation.log.unary"}


def test_the_ranges_are_the_bounds(folder):
    logs = cases(folder / "activation.log.unary.float32.txt")
    right, *ends = logs["40400000"].astype(float)
    assert right == np.float32(math.log(3))
    for end, bound in zip(ends, (-4, 4, -16, 16), strict=True):
        assert 0 <= (bound - (end - math.log(3)) * 2**23) * np.sign(bound) < 1
    assert np.isnan(logs["bf800000"]).all() and (logs["00000000"] == -np.inf).all()
    # A shader may read the least subnormal as zero.
    assert logs["00000001"][0] == np.float32(-149 * math.log(2))
    assert logs["00000001"][5:].tolist() == [-np.inf, -np.inf]
    # A zero has its sign on an IEEE device, and in a shader an error under 2^-110 is none.
    quotients = (folder / "binary.div.binary.float32.txt").read_text()
    assert "\ncase 80000000 3f000000 = 80000000 80000000 80000000 887fffff 087fffff\n" in quotients


def test_the_bound_is_absolute_around_a_gradients_zero(folder):
    path = folder / "activation.silu.unary_backward.x.float32.txt"
    assert f"\nabsolute ieee {2.0**-22} -1.8 -0.8\n" in path.read_text()
    _, low, high, *_ = cases(path)["bf800000"].astype(float)
    assert high - low == pytest.approx(2 * 2.0**-22, rel=0.05)


def test_an_own_spec_has_its_ids_params_and_settled_values(tmp_path):
    shutil.copytree(ROOT / "tests/codegen/specs/small", tmp_path / "spec")
    curves = tmp_path / "spec/curves.yaml"
    curves.write_text(curves.read_text().replace("gain * grow(t)", "gain * (grow(t) - 1)"))
    words = f"--spec {tmp_path / 'spec'} --op bend --call unary --dtype float16 --dtype float64"
    files = json.loads(export(tmp_path, f"{words} --json").out)["files"]
    names = ["curve.bend.unary.float64.txt", "curve.bend.unary.float16.txt"]
    assert [Path(file).name for file in files] == names
    index = ["rlxops-vectors 1", *(f"file {name}" for name in names), "end 2"]
    assert (tmp_path / "index.txt").read_text().splitlines() == index
    lines = (tmp_path / names[1]).read_text().splitlines()
    assert {"id old 1", "id later 0", "param 0 gain 3f000000"} <= set(lines)
    assert cases(tmp_path / names[1], "float16")["3c00"][0] == np.float16(math.expm1(1) / 2)
    # In float64 itself the formula gives 0 here.
    assert cases(tmp_path / names[0], "float64")["0010000000000000"][0] == 2.0**-1023


def test_an_op_without_math_has_the_vectors_of_what_it_means(tmp_path):
    assert rlxops("init", str(tmp_path)).status == 0
    ids = tmp_path / "spec/reductions.yaml"
    ids.write_text(ids.read_text().replace("  max:", "  largest:"))
    words = f"--spec {tmp_path / 'spec'} --op largest --op relu --dtype int8 --json"
    names = [Path(file).name for file in json.loads(export(tmp_path, words).out)["files"]]
    stems = ["activation.relu.unary", "reduction.largest.reduce", "reduction.largest.pool"]
    assert names == [f"{stem}.int8.txt" for stem in stems]
    text = (tmp_path / names[1]).read_text()
    assert "\nid reduce 2\nid pool 0\n" in text
    rows = [line.split() for line in text.split("\nshape ")[1].splitlines()]
    shape, axes = (tuple(map(int, words)) for words in (rows[0], rows[1][1:]))
    data = bytes.fromhex("".join(word for row in rows if row[0] == "data" for word in row[1:]))
    right = bytes.fromhex("".join(row[3] for row in rows if row[0] == "case"))
    assert right and right == np.frombuffer(data, np.int8).reshape(shape).max(axes).tobytes()


def test_a_spec_in_this_folder_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert rlxops("init", ".").status == 0
    run = export(tmp_path, "--op neg --dtype int8")
    assert (run.status, "for the one here, add --spec spec" in run.err) == (0, True)


def test_a_settled_subnormal_is_rounded_once(oracle):
    [div] = [op for family in oracle.spec.families for op in family.ops if op.name == "div"]
    for a in (2.0**-1022, -(2.0**-1022)):
        assert oracle.settle(div.function, [a, 1.5]) == a / 1.5


def test_a_file_has_the_same_bytes_on_every_run_and_beside_any_others(folder, tmp_path):
    name, words = "activation.log.unary.float32.txt", "--op log --call unary --dtype float32"
    for seed, is_same in ((1, False), (0, True)):
        assert export(tmp_path, f"{words} --seed {seed}").status == 0
        assert ((tmp_path / name).read_bytes() == (folder / name).read_bytes()) == is_same


@pytest.mark.parametrize("name", ["index.txt", "activation.neg.unary.int8.txt"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    run = export(tmp_path, "--op neg --dtype int8")
    assert (run.status, f"rlxops did not write {name}" in run.err) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--op neg", "cannot write vectors to"),
        ("--device cpu", "the same for every device"),
        ("--record", "cannot go with --record"),
        ("--kernels mine.yaml", "--kernels cannot go with --export-vectors"),
    ],
)
def test_bad_usage_is_named(tmp_path, words, cause):
    (tmp_path / "file").touch()
    run = export(tmp_path / "file", words)
    assert (run.status, run.out, cause in run.err) == (2, "", True)


def test_a_result_follows_the_nan_that_is_written(tmp_path):
    assert export(tmp_path, "--op copysign --call binary --dtype float32").status == 0
    [path] = tmp_path.glob("*copysign*")
    rows = [line.split() for line in path.read_text().splitlines() if line.startswith("case ")]
    found = {right[0] for _, a, b, _, right, *_ in rows if b == "7fc00000" != a}
    assert found and found <= set("01234567")
