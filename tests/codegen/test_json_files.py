"""The JSON Schema and the JSON twin."""

import json
import re

import jsonschema
import pytest
import yaml

from support.spec_folder import FEATURES, REAL, ROOT, SMALL, STRANGER, SpecFolder, snapshot

PACKAGE = ROOT / "generated/rlxops_generated"
SCHEMA = json.loads((PACKAGE / "spec.schema.json").read_text(encoding="utf-8"))
FOLDERS = (REAL, SMALL, FEATURES, STRANGER)
FILES = [path for folder in FOLDERS for path in sorted(folder.glob("*.yaml"))]


def definition_for(document, stem):
    head = document.get("family", {})
    if head.get("ids_only"):
        return "id_family"
    if head.get("kind") in ("row", "pointwise"):
        return "composite_family"
    return stem if stem in SCHEMA["definitions"] else "family"


def errors(document, stem):
    validator = jsonschema.Draft7Validator(SCHEMA["definitions"][definition_for(document, stem)])
    return [error.message for error in validator.iter_errors(document)]


def test_the_schema_is_valid_and_describes_each_key():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    op = SCHEMA["definitions"]["family"]["properties"]["ops"]["additionalProperties"]
    assert {"formula", "kernel", "integer", "grad", "params", "limits"} < op["properties"].keys()
    assert all(key["description"].endswith(".") for key in op["properties"].values())


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_schema_accepts_a_good_file(path):
    document = yaml.safe_load(path.read_text(encoding="utf-8"))
    assert errors(document, path.stem) == []
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(document)


@pytest.mark.parametrize("path", sorted(REAL.glob("*.yaml")), ids=lambda path: path.name)
def test_each_spec_file_points_editors_at_its_definition(path):
    line = r"# yaml-language-server: \$schema=(\S+)#/definitions/(\w+)"
    file, kind = re.match(line, path.read_text(encoding="utf-8")).groups()
    assert (REAL / file).resolve() == PACKAGE / "spec.schema.json"
    assert kind == definition_for(yaml.safe_load(path.read_bytes()), path.stem)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("curves", "formula: -t", "fomula: -t"),
        ("curves", "formula: -t", "formula: [t]"),
        ("curves", "    formula: -t\n", ""),
        ("curves", "attribute: code", "reserved: [5-6]"),
        ("curves", "old: 2", "old: -1"),
        ("curves", "old: 2", "old: 1.5"),
        ("curves", "kind: unary", "kind: ternary"),
        ("curves", "  flip:", "  Flip:"),
        ("curves", "gain: 0.5", "gain: half"),
        ("curves", "version: 2", "version: 3"),
        ("math", "type: int", "type: long"),
        ("project", "prefix: toy\n", ""),
    ],
)
def test_the_schema_rejects_what_the_generator_rejects(folder, name, old, new):
    folder.edit(old, new, f"{name}.yaml")
    assert folder.faults()
    assert errors(yaml.safe_load(folder.read(f"{name}.yaml")), name)


def test_the_twin_is_strict_json_with_typed_values(folder):
    folder.add_op("params: {k: 1e-3}\nformula: 1\nlimits: {inf: -.inf}")
    text = folder.generate().generated("toy_tables/spec.json")
    twin = json.loads(text, parse_constant=pytest.fail)
    assert twin["version"] == 1
    assert list(twin["files"]) == ["blends.yaml", "curves.yaml", "math.yaml", "project.yaml"]
    assert twin["files"]["curves.yaml"]["ops"]["extra"] == {
        "ids": {"old": 3, "later": 3},
        "params": {"k": 0.001},
        "formula": "1",
        "limits": {"inf": "-inf"},
    }


def test_the_twin_is_a_spec_that_generates_the_same_files(tmp_path):
    folder = SpecFolder(tmp_path, REAL)
    for name, document in json.loads((PACKAGE / "spec.json").read_bytes())["files"].items():
        assert errors(document, name.partition(".")[0]) == []
        folder.write(name, json.dumps(document))
    committed = snapshot(ROOT / "generated")
    written = snapshot(folder.generate().out)
    assert [name for name, data in written.items() if committed.get(name) != data] == []
