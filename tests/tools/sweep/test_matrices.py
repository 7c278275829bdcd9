"""Matrix files, and the cells that they expand to."""

import itertools
import json
import random

import jsonschema
import pytest
import yaml

from rlxops_codegen.matrix import pairwise
from rlxops_tools.sweep import SweepError, UnknownNameError, load_matrix
from support.command import rlxops
from support.spec_folder import REAL, ROOT, SpecFolder

TENSORSHARP = REAL / "matrices/tensorsharp.yaml"


@pytest.fixture(scope="module")
def tensorsharp():
    return load_matrix(TENSORSHARP)


def test_the_counts_of_tensorsharp(tensorsharp):
    ids = rlxops("sweep", "tensorsharp", "--dry-run").out.splitlines()
    assert (len(tensorsharp.variables), len(ids), len(set(ids))) == (22, 8678, 8678)
    assert sum(each.endswith("/baseline") for each in ids) == 504
    assert ids == [cell.id for cell in tensorsharp.cells()]


def test_a_variable_is_found_by_its_exact_name(tensorsharp):
    found = tensorsharp.variable("MAX_CONTEXT")
    assert (found.category, found.values, found.default) == (
        "Context",
        ("4096", "8192", "16384"),
        None,
    )
    with pytest.raises(UnknownNameError, match="did you mean 'MAX_CONTEXT'"):
        tensorsharp.variable("max_context")


def pairs_of(choices):
    return {
        frozenset(pair) for pair in itertools.combinations(choices, 2) if pair[0][0] != pair[1][0]
    }


def test_pairwise_covers_every_pair_that_can_occur_and_no_other(tensorsharp):
    possible, covered = set(), set()
    alone = itertools.groupby(tensorsharp.cells(), lambda cell: tuple(cell.axes.items()))
    for axes, cells in alone:
        possible |= pairs_of([*axes, *(item for cell in cells for item in cell.env.items())])
    cells = tensorsharp.cells(pairwise=True)
    for cell in cells:
        covered |= pairs_of([*cell.axes.items(), *cell.env.items()])
        assert cell.env.keys() <= {variable.name for variable in tensorsharp.applying(cell.items)}
    assert covered == possible and len(possible) > 1500
    assert len(set(cells)) == len(cells) < 8678 / 20
    assert {cell.baseline for cell in cells} <= set(cells)
    # Unset is none of this variable's values, so it counts as one more.
    long = [c for c in cells if c.axes["feature"] == "long_text" and "MAX_CONTEXT" not in c.env]
    assert {cell.env.get("KV_CACHE_DTYPE") for cell in long} >= {"f32", "f16", "q8_0"}


@pytest.mark.parametrize("seed", range(3))
def test_the_cover_of_random_settings(seed):
    choose = random.Random(seed)
    for _ in range(20):
        levels = {name: list("wxyz"[: choose.randint(1, 4)]) for name in "ABCDEF"}
        settings = [{n: levels[n] for n in levels if choose.random() < 0.5} for _ in range(5)]
        rows = list(pairwise.cover(settings))
        assert all(row.keys() == settings[number].keys() for number, row in rows)
        every = [[(n, level) for n in setting for level in setting[n]] for setting in settings]
        assert {item for _, row in rows for item in row.items()} == set().union(*every)
        assert set().union(*(pairs_of(row.items()) for _, row in rows)) == set().union(
            *map(pairs_of, every)
        )


def test_filters_and_json():
    filters = ["--axis", "backend=mlx", "--axis", "model=qwen35*,gptoss", "--axis", "feature=pp512"]
    filters += ["--variable", "TS_MLX_DEVICE_R*", "--category", "Context"]
    run = rlxops("sweep", "tensorsharp", "--dry-run", "--json", *filters)
    cells = json.loads(run.out)["cells"]
    assert len(cells) == 7 and cells[-1] == {
        "id": "qwen35moe/mlx/pp512/TS_MLX_DEVICE_ROUTER=1",
        "axes": {"model": "qwen35moe", "backend": "mlx", "feature": "pp512"},
        "env": {"TS_MLX_DEVICE_ROUTER": "1"},
    }
    assert (
        "MAX_CONTEXT is left out of 3 of 3 combinations, since it applies where feature.id"
        in run.err
    )


def test_shards_part_the_cells_evenly(bench):
    whole = bench.sweep("--dry-run").out
    parts = [bench.sweep("--dry-run", "--shard", f"{part}/4").out for part in range(1, 5)]
    assert "".join(parts) == whole and {part.count("\n") for part in parts} == {4, 5}


def test_skipped_combinations_have_their_reason(bench):
    bench.extend("skip: [{when: model.size >= 70, reason: It does not fit.}]")
    run = bench.sweep("--dry-run")
    assert "large" not in run.out and "skipped large: It does not fit." in run.err
    assert bench.report()["skipped"] == {"It does not fit.": ["large"]}


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ('m.id == "3.10"', ["3.10"]),
        ("1 < m.size <= 10", ["3.10", "b"]),
        ("m.size not in (9, -1) and not m.fast", ["a"]),
        ('m.kind.upper().endswith(("E", "X")) or false', ["a", "b"]),
        ('"en" in m.kind.lower()', ["a"]),
        ('m.kind in {"9"} or m.fast == true', ["3.10", "b"]),
    ],
)
def test_conditions(bench, condition, ids):
    bench.matrix(f"""
        version: 1
        axes:
          m:
            - {{id: a, size: 1, fast: false, kind: Dense}}
            - {{id: 3.10, size: 9, fast: false, kind: 9}}
            - {{id: b, size: 1e1, fast: true, kind: moe}}
        variables:
          V:
            values: [1]
            applies_to: '{condition}'
    """)
    assert [cell.axes["m"] for cell in load_matrix("flags.yaml").cells() if cell.env] == ids


def test_values_stay_as_written_and_ids_stay_apart(bench):
    bench.matrix('version: 1\nvariables: {V: {values: [on, 010, 1.0, "", "a  b\\n", "1,W=1"]}}')
    cells = load_matrix("flags.yaml").cells()
    assert [cell.env["V"] for cell in cells[1:]] == ["on", "010", "1.0", "", "a  b\n", "1,W=1"]
    assert [cell.id for cell in cells[::3]] == ["baseline", "V=1.0", "V=1%2CW%3D1"]


def test_a_catalog_gives_what_it_can(bench):
    bench.matrix(f"""
        version: 1
        catalog: {REAL / "env.yaml"}
        variables:
          RLX_VERBOSE:
          RLX_POOL_MIB: {{values: [0], category: memory}}
          RLX_METAL_DEQUANT_GPU_DISABLE: {{default: null}}
    """)
    matrix = load_matrix("flags.yaml")
    rows = [(v.category, v.values, v.default) for v in matrix.variables]
    assert rows == [
        ("debug", ("0", "1"), "0"),
        ("memory", ("0",), "256"),
        ("metal", ("0", "1"), None),
    ]
    assert matrix.variables[0].notes.startswith("Prints what")
    assert "RLX_DISABLE_METAL_DEQUANT_GPU" in matrix.cleared


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        (
            "V: {values: [1], applies_to: modle.id == 'a'}",
            "6:32: error: unknown axis 'modle'; did you",
        ),
        (
            "V: {values: [1], applies_to: model.sise > 1}",
            "6:32: error: axis 'model' has no attribute",
        ),
        ("V: {values: [1], applies_to: model.moe}", "the model 'b' has no attribute 'moe'"),
        ("V: {values: [1], applies_to: model == 'a'}", "'model' is an axis; write model.id"),
        ("V: {values: [1], applies_to: model.id == cpu}", 'text is quoted, as "cpu"'),
        ("V: {values: [1], applies_to: model.size == '1'}", "expected a number, found text"),
        ("V: {values: [1], applies_to: model.id < 'b'}", "expected a number, found text"),
        ("V: {values: [1], applies_to: model.id}", "expected a truth, found text"),
        ("V: {values: [1], applies_to: model.id = 'a'}", "equality is written =="),
        ("V: {values: [1], applies_to: model.id.strip()}", "text has only these methods"),
        ("V: {values: [1], applies_to: open('x')}", "cannot be used in a condition"),
        ("V: {values: [1], applies_to: model.id.__class__}", "cannot be used in a condition"),
        ("V: {values: [1, 1]}", "'1' is there twice"),
        ("V: {values: []}", "needs 1 or more items"),
        ("RLX_VERBOS:", "needs 'values': the catalog does not have it; did you mean 'RLX_VERBOSE'"),
        ("RLX_NUM_THREADS:", "the catalog lists none for the type int"),
        ("RLX_NUM_THREADS: {values: [0]}", "is a whole number from 1 to 1024"),
        ("RLX_CPU_ISA: {values: [sse]}", "is one of: avx512"),
        ("{}\ncommand: [run, {model.id}]", "quote what starts with {"),
        ("{}\ncommand: [run, '{model.name}']", "7:16: error: axis 'model' has no attribute 'name'"),
        ("{}\nmetrics: {speed: {pattern: '('}}", "this is no regular expression"),
        ("{}\ntimeout: 0", "a time-out must be above 0"),
    ],
)
def test_a_fault_has_its_line(bench, entry, fault):
    axes = "axes:\n  model: [{id: a, size: 1, moe: true}, {id: b, size: 2}]"
    bench.matrix(f"version: 1\ncatalog: {REAL / 'env.yaml'}\n{axes}\nvariables:\n  {entry}\n")
    run = bench.sweep("--dry-run")
    assert run.status == 2 and fault in run.err and run.err.count(": error: ") == 1


def test_a_newer_format_and_a_missing_file(bench):
    bench.matrix("version: 2\nvariables: {}")
    for name, message in [
        ("flags.yaml", "upgrade"),
        ("no.yaml", "cannot read"),
        ("rlxop", "'rlxops'"),
    ]:
        with pytest.raises(SweepError, match=message):
            load_matrix(name)


def test_the_schema_takes_the_shipped_matrices():
    schema = json.loads((ROOT / "generated/rlxops_generated/spec.schema.json").read_text())
    for name in ("tensorsharp", "rlxops"):
        document = yaml.safe_load((REAL / f"matrices/{name}.yaml").read_text())
        jsonschema.validate(document, schema["definitions"]["matrix"])


def test_gen_checks_and_documents_the_matrices_of_a_spec(tmp_path):
    folder = SpecFolder(tmp_path)
    (folder.spec / "matrices").mkdir()
    text = "version: 1\naxes: {p: [a, b], q: [c, d]}\n"
    text += "variables:\n  V:\n    values: [1]\n    applies_to: "
    folder.write("matrices/own.yaml", text + "p.id == 'a' or q.id == 'c'")
    assert folder.gen().status == 0
    page = (folder.out / "docs/matrices/own.md").read_text()
    assert "| `V`, if p.id == 'a' or q.id == 'c' | all | all | 3 |" in page
    folder.write("matrices/own.yaml", text + "r.id == 'a'")
    assert "own.yaml:6:17: error: unknown axis 'r'" in folder.gen().err
