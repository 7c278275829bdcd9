"""Families of ids alone, partial schemes and reserved numbers."""

import math

import pytest

from support.spec_folder import FEATURES, SpecFolder, snapshot
from support.switches import AS_C, compile_switches


def test_a_number_without_an_op_gives_nan(stranger):
    header = stranger.generate().out / "oven_tables/c/oven_ops.h"
    switches = compile_switches(header, "gcc", AS_C, stranger.root)

    def results(scheme):
        found = {number: switches[f"oven_glaze_{scheme}"](number, 3) for number in range(50)}
        return {number: value for number, value in found.items() if not math.isnan(value)}

    assert results("front") == {0: 6, 2: 27, 6: 1.5}
    assert results("rear") == {7: 1.5, 40: 6}
    assert math.isnan(switches["oven_taste_unused"](0, 3, 1))
    assert not [name for name in switches if "tray" in name]
    text = header.read_text(encoding="ascii")
    assert "#define OVEN_TRAY_SHELF_TIN 2" in text and "REAR_CUBED" not in text
    assert "// It has no id for: cubed." in text and "// Reserved: 1, 3..5." in text


def test_enums_docs_and_lock_show_them(stranger):
    tables = stranger.generate().opcodes()
    assert [(op.code, op.opcode_rear) for op in tables["Glaze"]] == [(0, 40), (2, None), (6, 7)]
    assert {op.value: op.opcode_shelf for op in tables["Tray"]} == {"tin": 2, "sheet": 1}
    page = stranger.generated("docs/opcodes.md")
    assert "| `cubed` | 2 | none |" in page and "numbers are reserved: 1, 3..5." in page
    assert (
        stranger.read("opcodes.lock")
        .partition("params:")[0]
        .endswith(
            "  tray:\n    shelf:\n      sheet: 1\n      tin: 2\n"
            "reserved:\n  glaze:\n    front: [1, 3..5]\n  tray:\n    shelf: [0]\n"
        )
    )
    assert stranger.gen("--check").status == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("glazes", "3..5]", "4], partial: true", "glaze front no longer reserves 3, 5"),
        ("glazes", ", rear: 40", "", "glaze rear id 40 ('twice_over') was dropped"),
        (
            "trays",
            "shelf: 2",
            "shelf: 3}}\n  pan: {ids: {shelf: 2",
            "id of 'tin' changed from 2 to 3",
        ),
    ],
)
def test_the_lock_holds_them(stranger, name, old, new, message):
    stranger.generate().edit("2}, summary: A deep one.}", "2}}", "trays.yaml")
    stranger.edit(old, new, f"{name}.yaml")
    run = stranger.gen()
    assert run.status == 1 and message in run.err
    assert stranger.gen("--accept-breaking").status == 0


def test_an_op_may_join_and_leave_a_partial_scheme_without_a_break(stranger):
    stranger.generate().edit("{front: 2}", "{front: 2, rear: 0}", "glazes.yaml")
    stranger.edit(", rear: 40", "", "glazes.yaml")
    stranger.edit("retired:\n", "retired:\n  twice_over: {rear: 40}\n", "glazes.yaml")
    stranger.edit("3..5]", "3..4, 4..5, 0x10..31]", "glazes.yaml")
    glaze = stranger.generate().opcodes()["Glaze"]
    assert [op.opcode_rear for op in glaze] == [None, 0, 7]
    assert "front: [1, 3..5, 16..31]" in stranger.read("opcodes.lock")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("glazes", "[1, 3..5]", "[1..5]", "front id 2 is reserved, so 'cubed' cannot have it"),
        (
            "glazes",
            "[1, 3..5]",
            "[3..5]",
            "scheme front has a gap: 'burnt' has id 7, but no op has 1",
        ),
        ("glazes", "3..5", "5..3", "the range 5..3 is empty; write 3..5"),
        ("glazes", "3..5", "3-5", "expected a whole number, or a range such as 8..15, found '3-5'"),
        ("glazes", "3..5", "3..70000", "70000 is outside 0..65535"),
        ("glazes", "partial: true", "partial: yes", "expected true or false, found 'yes'"),
        ("glazes", "rear: 40", "rear: 7", "rear id 7 is given to both 'twice_over' and 'by_hand'"),
        ("trays", "summary: A deep one.", "formula: x", "unknown key 'formula'"),
        ("trays", "summary: A deep one.", "means: relu", "'means' needs the family's 'kind'"),
        ("trays", "[0]", "[0], calls: [pool]", "'calls' needs the family's 'kind'"),
        ("trays", "ids_only: true", "ids_only: 1", "expected true or false, found '1'"),
        (
            "trays",
            "enum: Tray",
            "enum: Device",
            "in Rust and C++ this would be Device, which is taken",
        ),
        ("trays", "  tin:", "  a1: {ids: {shelf: 3}}\n  a_1:", "two things would be A1"),
        ("trays", "  tin:", "  self:", "in Rust and C++ this would be Self, which is taken"),
        ("glazes", "attribute: code", "attribute: type", "'type' is taken in Rust or C++"),
        ("project", "prefix: oven", "prefix: std", "'std' cannot name a namespace in C++"),
    ],
)
def test_a_fault_is_named_once(stranger, name, old, new, message):
    stranger.edit(old, new, f"{name}.yaml")
    [fault] = stranger.faults()
    assert fault.startswith(f"{name}.yaml:") and message in fault


def test_a_runtime_takes_none_of_them(stranger):
    stranger.write("project.yaml", stranger.read("project.yaml") + "runtime: oven\nmath: native\n")
    assert {fault.partition(": ")[2] for fault in stranger.faults()} == {
        "a runtime promises bounds, which native math lacks",
        "a runtime's schemes have every op and no gap",
        "a runtime needs math for 'tin'",
        "a runtime needs math for 'sheet'",
    }


def test_a_spec_that_names_no_language_gets_no_rust_or_cpp(tmp_path):
    files = snapshot(SpecFolder(tmp_path, FEATURES).generate().out)
    folders = {name.split("/")[1] for name in files if name.count("/") == 2}
    assert folders == {"c", "cuda", "hip", "glsl", "msl", "wgsl", "opencl"}
