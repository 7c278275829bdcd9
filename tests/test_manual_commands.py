"""The manual's `rlxops` commands run as printed, in a small runtime's tree."""

import glob
import re
import shlex
from pathlib import Path

import pytest

import rlxops as rx
from support.command import rlxops
from support.devices import require_device
from support.spec_folder import ROOT

TREE = {
    "include/row.h": "#define FOR_EACH(i, n) for (int i = 0; i < (n); i++)\n",
    "shaders/relu.comp": """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform P { uint n; };
void main() {
    const uint i = gl_GlobalInvocationID.x;
    if (i < n) y[i] = x[i] < 0 ? 0 : x[i];
}""",
    "cuda/norm.cu": """#include "row.h"
__global__ void rms_norm(const float *x, float *dst, int ncols, float eps) {
    x += blockIdx.x * ncols, dst += blockIdx.x * ncols;
    if (threadIdx.x) return;
    double sum = 0;
    FOR_EACH(i, ncols) sum += x[i] * x[i];
    FOR_EACH(i, ncols) dst[i] = x[i] * rsqrtf(sum / ncols + eps);
}""",
    "src/host.rs": 'fn is_fast() -> bool { env::flag("ACME_FAST") }\n',
    "src/ops.rs": "pub enum Act { Relu, Gelu }\n",
    "src/pool.rs": "pub enum Pool { Max, Mean }\n",
    "serve": "#!/bin/sh\necho generated; echo tokens/s: 5\n",
    "bench": "#!/bin/sh\n",
}
# By a word of the command: the options that keep it short, or None where it cannot run here.
NARROWED = {
    "--record": None,  # It writes to the checkout.
    "--chart": ["--suite=activations", "--op=relu", "--size=64", "--rounds=1"],
    "call": ["--rounds=1", "--quick"],
    "bench": ["--rounds=1"],
    "tensorsharp": [],
    "--draft": [],
    "--kernels": [],
    "gelu": ["--dtype=float16"],
    "swish": [],
    "parity": ["--op=relu", "--call=unary", "--dtype=float32"],
}
PAGES = {
    page.name: [
        line
        for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
        for line in block.splitlines()
        if line.startswith("rlxops ")
    ]
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The benchmark would compile the programs of all earlier tests.
    monkeypatch.setattr(rx.cpu, "compile_programs", lambda: None)
    for name, text in TREE.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    Path("docs").mkdir()
    Path("examples").symlink_to(ROOT / "examples")
    matrix = re.search("```yaml\n(.*?)```", (ROOT / "docs/sweep.md").read_text(), re.S)[1]
    Path("flags.yaml").write_text(matrix)


@pytest.mark.parametrize("page", [page for page, lines in PAGES.items() if lines])
def test_each_command_runs(tree, page):
    require_device("vulkan")
    if any("--spec spec" in line for line in PAGES[page]):
        assert rlxops("init", ".", "--prefix", "acme").status == 0
        project = Path("spec/project.yaml")
        project.write_text(project.read_text().replace("[c, glsl,", "[c, msl, glsl,"))
    for line in PAGES[page]:
        command, _, output = line.partition(" > ")
        _, *words = shlex.split(command, comments=True)
        words = [each for word in words for each in (glob.glob(word) if "*" in word else [word])]
        narrowing = next((options for word, options in NARROWED.items() if word in words), [])
        if narrowing is None:
            assert "usage:" in rlxops(*words, "--help").out
            continue
        done = rlxops(*words, *narrowing)
        # The example kernels have faults, to show what a report is like.
        assert done.status == ("examples/kernels" in line), f"{line}\n{done.out}{done.err}"
        if output:
            Path(output).write_text(done.out)
