"""The Rust and C++ enums give the spec's ids, and keep the schemes apart."""

import subprocess

import pytest

import rlxops as rx
from support.native_builds import run
from support.spec_folder import ROOT, STRANGER, SpecFolder
from support.tools import require_program

OURS = ROOT / "generated/rlxops_generated"
WARNINGS = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]

CPP = """
#include "{ours}/cpp/rlx_ids.hpp"
#include "{theirs}/cpp/oven_ids.hpp"
#include "{ours}/c/rlx_devices.h"
using namespace oven;
static_assert(number(rlx::opcode_gelu_first(rlx::Activation::GeluApprox)) == {gelu_approx});
static_assert(rlx::parse_device(" NVIDIA\\n") == rlx::Device::Cuda);
static_assert(number(code(Glaze::ByHand)) == 6 && !opcode_rear(Glaze::Cubed));
static_assert(op(*from_number<GlazeRearId>(40)) == Glaze::TwiceOver);
static_assert(!from_number<GlazeFrontId>(3) && !from_number<GlazeFrontId>(7));
static_assert(from_name<Tray>("sheet") == tray_ops[1] && !from_name<Tray>("Sheet"));
static_assert(parse_device("Gas-Ring") == Device::Hob && !parse_device(" ") && !parse_device("ho"));
static_assert(label(device_auto_order[0]) == "grill" && bench_label(Device::Hob) == "stove");
constexpr unsigned launch_pool(rlx::ReduceOpPoolId id) {{ return number(id); }}
static_assert(launch_pool({argument}) == {max_in_pool});
"""
RUST = """
#[path = "{ours}/rust/rlx_ids.rs"]
mod rlx;
include!("{theirs}/rust/oven_ids.rs");
fn launch_pool(id: rlx::ReduceOpPoolId) -> u32 {{ id.number() }}
fn main() {{
    assert_eq!(rlx::Activation::GeluApprox.opcode_gelu_first().number(), {gelu_approx});
    assert_eq!(rlx::Device::parse(" NVIDIA\\n"), Some(rlx::Device::Cuda));
    assert_eq!((Glaze::ByHand.code().number(), Glaze::Cubed.opcode_rear()), (6, None));
    assert_eq!(GlazeRearId::from_number(40).map(GlazeRearId::op), Some(Glaze::TwiceOver));
    assert_eq!(GlazeFrontId::from_number(3).or(GlazeFrontId::from_number(7)), None);
    assert_eq!((Tray::from_name("sheet"), Tray::from_name("Sheet")), (Some(Tray::ALL[1]), None));
    assert_eq!((Device::parse("Gas-Ring"), Device::parse(" ")), (Some(Device::Hob), None));
    assert_eq!((Device::AUTO_ORDER[0].label(), Device::Hob.bench_label()), ("grill", "stove"));
    assert_eq!(launch_pool({argument}), {max_in_pool});
    print!("checked");
}}
"""


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    folder = SpecFolder(tmp_path_factory.mktemp("enums"), STRANGER).generate()
    return {
        "ours": OURS,
        "theirs": folder.out / "oven_tables",
        "gelu_approx": rx.Activation.GELU_APPROX.opcode_gelu_first,
        "max_in_pool": rx.ReduceOp.MAX.pool_opcode,
    }


def refusal(*command, source, cwd=None):
    done = subprocess.run(command, input=source, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_takes_a_pool_id_and_refuses_a_reduce_id(values, compiler):
    command = [require_program(compiler), *WARNINGS, "-fsyntax-only", "-x", "c++", "-"]
    run(*command, input=CPP.format(**values, argument="pool_opcode(rlx::ReduceOp::Max)"))
    errors = refusal(*command, source=CPP.format(**values, argument="opcode(rlx::ReduceOp::Max)"))
    assert "ReduceOpDefaultId" in errors and "ReduceOpPoolId" in errors


def test_rust_takes_a_pool_id_and_refuses_a_reduce_id(values, tmp_path):
    command = [require_program("rustc"), "-D", "warnings", "-o", "main", "-"]
    source = RUST.format(**values, argument="rlx::ReduceOp::Max.pool_opcode()")
    run(*command, input=source, cwd=tmp_path)
    assert run(tmp_path / "main") == "checked"
    source = RUST.format(**values, argument="rlx::ReduceOp::Max.opcode()")
    errors = refusal(*command, source=source, cwd=tmp_path)
    assert "E0308" in errors and "ReduceOpDefaultId" in errors
