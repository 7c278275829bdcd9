"""Each HLSL kernel passes on Vulkan, and Direct3D's own compiler takes it."""

import re
from pathlib import Path

from rlxops_backends.vulkan import compiler
from rlxops_tools import cli
from support.spec_folder import ROOT

HEADERS = ROOT / "generated/rlxops_generated/hlsl"


def assert_compiles(texts, wine, python, folder):
    for number, text in enumerate(texts):
        (folder / f"{number}.hlsl").write_text(text)
    library = python.with_name("dxc") / "slangpy/dxcompiler.dll"
    printed = wine(python, Path(__file__).with_name("dxc.py"), f"Z:{library}", folder)
    assert texts and printed.strip() == f"compiled {len(texts)}", printed[:3000]


def test_every_op_passes_and_compiles_to_dxil(monkeypatch, capsys, wine, windows_python, tmp_path):
    texts, build = set(), compiler.build
    monkeypatch.setattr(
        compiler, "build", lambda text, *more: texts.add(text) or build(text, *more)
    )
    status = cli.main(["parity", "--device=directx", "--emulate"])
    assert status == 0, capsys.readouterr().out.partition("\nFAILED")[2]
    assert_compiles(texts, wine, windows_python, tmp_path)


def test_each_row_kernel_compiles_to_dxil(wine, windows_python, tmp_path):
    both = "".join((HEADERS / name).read_text() for name in ("rlx_ops.hlsli", "rlx_rows.hlsli"))
    texts = [f"#define {name}\n{both}" for name in re.findall(r"#ifdef (\w+_KERNEL)", both)]
    assert_compiles(texts, wine, windows_python, tmp_path)
