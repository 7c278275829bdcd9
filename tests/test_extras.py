"""One use of each extra. `make oldest` runs these with the oldest releases that they allow."""

import subprocess
import sys

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_tools import cli
from rlxops_tools.bench import chart
from support.devices import require_compiler, require_device

X = np.linspace(-3, 3, 12, dtype=np.float32).reshape(3, 4)
FEW = ["--op=sin", "--op=sum", "--op=softmax", "--dtype=bfloat16"]


@pytest.mark.parametrize("device", ["cpu", "gpu", "opengl", "oneapi"])
def test_parity_on_each_driver(device, capsys):
    require_device(device)
    assert cli.main(["parity", "--device", device, *FEW]) == 0, capsys.readouterr().out


def test_cuda_compiles(capsys):
    require_compiler(nvrtc)
    assert cli.main(["parity", "--device=cuda", "--compile-only", *FEW]) == 0, (
        capsys.readouterr().out
    )


def test_dask():
    import dask.array as da

    lazy = rx.reduce_sum(rx.gelu(da.from_array(X, (2, 3))), 0)
    np.testing.assert_allclose(lazy.compute(), rx.gelu(X).sum(0), 1e-6)


def test_torch():
    import torch

    import rlxops.torch as rxt

    x = torch.tensor(X, requires_grad=True)
    ours, theirs = rxt.softmax(rxt.gelu(x))[0, 0], torch.nn.functional.gelu(x).softmax(-1)[0, 0]
    torch.testing.assert_close(*(torch.autograd.grad(each, x) for each in (ours, theirs)))
    torch.testing.assert_close(rx.neg(x.detach().bfloat16()), -x.detach().bfloat16())


def test_chart(tmp_path):
    case = {"case": "gelu", "ratio": 2.0, "ratios": {"NumPy": 2.0}}
    group = {"suite": "activations", "name": "few", "by_peer": ["NumPy"], "cases": [case]}
    chart.draw(path := tmp_path / "speed.svg", {"adapter": "a processor", "groups": [group]})
    assert "gelu" in path.read_text("utf-8")


def test_the_generator(tmp_path):
    for command in (["init", "."], ["gen"], ["gen", "--check"]):
        subprocess.run([sys.executable, "-m", "rlxops_tools", *command], cwd=tmp_path, check=True)
    assert (tmp_path / "generated" / "manifest.txt").is_file()
