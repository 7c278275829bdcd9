"""The enums and the catalog compile in each host language, and give the spec's ids and texts."""

import os
import shutil

import pytest

from support.native_builds import run
from support.spec_folder import ROOT, STRANGER, SpecFolder
from support.tools import require_program

OURS = ROOT / "generated/rlxops_generated"
SUMMARY = 'Say "hot" \\(x) ${y} é \U0001f525 */'
# An id, a missing id, an op from a number, a device from an alias, a default, and the summary.
WANTED = f"6 none twice_over stove 180 {SUMMARY}\n"

CSHARP = """
using Oven;
class Program { static void Main() {
    System.Console.OutputEncoding = new System.Text.UTF8Encoding(false);
    var heat = EnvVariable.Catalog[0];
    System.Console.WriteLine(string.Join(" ",
        GlazeMethods.FromName("by_hand").Value.Code().Number(),
        Glaze.CubED.OpcodeRear() == null && GlazeMethods.ToGlazeFrontId(3) == null ? "none" : "",
        GlazeMethods.ToGlazeRearId(40).Value.Op().Name(),
        DeviceMethods.Parse(" Gas-Ring").Value.BenchLabel(),
        heat.Name == Env.OVEN_HEAT ? heat.DefaultValue : "", heat.Summary));
} }
"""
TYPESCRIPT = """
import * as oven from "./oven_ids";
const heat = oven.envCatalog[0];
console.log(oven.glazeCode[oven.glazeFromName("by_hand")!] + "",
    oven.glazeOpcodeRear[oven.Glaze.CubED] ?? oven.glazeFromCode(3) ?? "none",
    oven.glazeFromOpcodeRear(40), oven.deviceBenchLabel[oven.parseDevice(" Gas-Ring")!],
    heat.name === oven.Env.OVEN_HEAT && heat.defaultValue, heat.summary);
"""
GO = """package main

import "fmt"
import "example/oven"

func main() {
	code, _ := oven.GlazeByHand.Code()
	_, isNumbered := oven.GlazeCubED.OpcodeRear()
	op, _ := oven.GlazeRearId(40).Op()
	device, _ := oven.ParseDevice(" Gas-Ring")
	heat := oven.EnvCatalog()[0]
	none := map[bool]string{true: "none"}[!isNumbered && heat.Name == oven.Env_OVEN_HEAT]
	fmt.Println(code, none, op, device.BenchLabel(), heat.DefaultValue, heat.Summary)
}
"""
SWIFT = """
let heat = EnvVariable.catalog[0]
print(Glaze(rawValue: "by_hand")!.code.rawValue, Glaze.cubED.opcodeRear == nil ? "none" : "",
    GlazeRearId(rawValue: 40)!.op.rawValue, Device(parsing: " Gas-Ring")!.benchLabel,
    heat.name == Env.OVEN_HEAT ? heat.defaultValue! : "", heat.summary)
"""
RUST = """
mod oven_ids;
use oven_ids::*;
fn main() {
    let (heat, cubed) = (ENV_CATALOG[0], Glaze::CubED.opcode_rear());
    assert!(cubed.is_none() && heat.name == env_names::OVEN_HEAT);
    let op = GlazeRearId::from_number(40).unwrap().op().name();
    let device = Device::parse(" Gas-Ring").unwrap().bench_label();
    print!("{} none {op} {device} ", Glaze::ByHand.code().number());
    println!("{} {}", heat.default_value.unwrap(), heat.summary);
}
"""


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    folder = SpecFolder(tmp_path_factory.mktemp("hosts"), STRANGER)
    more = "rust, csharp, typescript, swift, go]\nrelease: 1.4.0\nspellings: {cubed: CubED}"
    folder.edit("rust]", more, "project.yaml")
    folder.edit("How hot.", f"'{SUMMARY}'", "env.yaml")
    return folder.generate()


def copied(spec, language, folder):
    [ours], [theirs] = ((out / language).iterdir() for out in (OURS, spec.out / "oven_tables"))
    assert "// The spec's version: 1.4.0\n" in theirs.read_text("ascii")
    return ours, shutil.copy(theirs, folder)


def test_csharp(spec, tmp_path):
    (tmp_path / "main.cs").write_text(CSHARP)
    sources = ["main.cs", *copied(spec, "csharp", tmp_path)]
    run(require_program("mcs"), "-warnaserror", "-langversion:6", *sources, cwd=tmp_path)
    assert run(require_program("mono"), tmp_path / "main.exe") == WANTED


def test_typescript(spec, tmp_path):
    (tmp_path / "main.ts").write_text(TYPESCRIPT)
    shutil.copy(copied(spec, "typescript", tmp_path)[0], tmp_path)
    run(require_program("tsc"), "--strict", "main.ts", "rlx_ids.ts", cwd=tmp_path)
    assert run(require_program("node"), tmp_path / "main.js") == WANTED


def test_go(spec, tmp_path):
    (tmp_path / "oven").mkdir()
    (tmp_path / "go.mod").write_text("module example\n\ngo 1.16\n")
    (tmp_path / "main.go").write_text(GO)
    ours, theirs = copied(spec, "go", tmp_path / "oven")
    where = {"cwd": tmp_path, "env": os.environ | {"GOCACHE": str(tmp_path / "cache")}}
    assert run(require_program("gofmt"), "-d", ours, theirs) == ""
    run(require_program("go"), "build", ours, **where)
    assert run("go", "run", ".", **where) == WANTED


@pytest.mark.skipif(not shutil.which("swiftc"), reason="Debian 12 and conda-forge have no Swift")
def test_swift(spec, tmp_path):
    (tmp_path / "main.swift").write_text(SWIFT)
    ours, theirs = copied(spec, "swift", tmp_path)
    run("swiftc", "-warnings-as-errors", "-typecheck", ours)
    run("swiftc", "-warnings-as-errors", "main.swift", theirs, "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == WANTED


def test_rust_passes_rustfmt_and_clippy(spec, tmp_path):
    (tmp_path / "main.rs").write_text(RUST)
    ours, theirs = copied(spec, "rust", tmp_path)
    run(require_program("rustfmt"), "--check", ours, theirs)
    clippy = [require_program("clippy-driver"), "--edition=2021", "-Dwarnings"]
    run(*clippy, "--crate-type=lib", "--emit=metadata", ours, cwd=tmp_path)
    run(*clippy, "main.rs", cwd=tmp_path)
    assert run(tmp_path / "main") == WANTED


def test_rust_takes_more_derives(tmp_path):
    folder = SpecFolder(tmp_path, STRANGER)
    folder.edit("rust]", "rust]\nrust_derives: [Hash, serde::Serialize]", "project.yaml")
    text = (folder.generate().out / "oven_tables/rust/oven_ids.rs").read_text()
    assert "Ord, Hash, serde::Serialize)]\npub enum Glaze {" in text


def test_a_spelling_needs_its_op(tmp_path):
    folder = SpecFolder(tmp_path, STRANGER)
    folder.edit("rust]", "rust]\nspellings: {cubd: Cubd}", "project.yaml")
    assert "no op or device 'cubd'; did you mean 'cubed'?" in str(folder.faults())
