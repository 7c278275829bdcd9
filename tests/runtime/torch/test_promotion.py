"""rlxops.torch promotes as PyTorch does."""

import random

import numpy as np
import pytest
import torch

import rlxops as rx
import rlxops.torch as rxt
from support import random_text

DTYPES = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64".split()


def tensor(generator, name, count):
    values = random_text.small(generator, name.replace("bfloat", "float"), count)
    return torch.from_numpy(np.asarray(values)).to(getattr(torch, name))


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_on_mixed_dtypes(seed):
    choose, generator = random.Random(seed), np.random.default_rng(seed)
    inputs = {name: tensor(generator, choose.choice(DTYPES), 24) for name in "abc"}
    inputs |= {"s": tensor(generator, choose.choice(DTYPES), 1)[0], "n": 3, "r": 1.5}
    for text, expected in random_text.formulas(choose, inputs, 50, torch.where):
        f = rxt.fuse(text)
        found = f(*(inputs[name] for name in f.inputs))
        assert (found.dtype, found.tolist()) == (expected.dtype, expected.tolist()), text


def test_a_mask_of_integers_leaves_the_floats_as_they_are():
    x, mask = torch.ones(3, dtype=torch.bfloat16, requires_grad=True), torch.tensor([1, 0, 2])
    f = rxt.fuse("x * m")
    for run in (f, torch.compile(f, backend="aot_eager", fullgraph=True)):
        result = run(x, mask)
        [gradient] = torch.autograd.grad(result.sum(), x)
        assert (result.dtype, gradient.tolist()) == (torch.bfloat16, [1, 0, 2])


@pytest.mark.parametrize("default", [torch.float32, torch.float64])
def test_integers_become_the_default_dtype(default):
    whole, before = torch.tensor([1, 200], dtype=torch.uint8), torch.get_default_dtype()
    torch.set_default_dtype(default)
    try:
        for ours, theirs in [
            (rxt.log, torch.log),
            (rxt.relu, torch.relu),
            (rxt.fuse("sqrt(x)"), torch.sqrt),
            (rxt.define("third", "x / 3"), lambda x: x / 3),
            (rxt.fuse("reduce_sum(x)"), torch.sum),
            (rxt.fuse("reduce_mean(x)"), lambda x: torch.mean(x * 1.0)),
        ]:
            torch.testing.assert_close(ours(whole), theirs(whole))
            assert ours(whole.to("meta")).dtype == theirs(whole).dtype
    finally:
        torch.set_default_dtype(before)


def test_under_vmap_a_tensor_with_no_axes_promotes_as_it_does_alone():
    f, rows, scale = rxt.fuse("x * s"), torch.ones(4, 3), torch.tensor(2.0, dtype=torch.float64)
    assert torch.vmap(f, (0, None))(rows, scale).dtype == torch.float32
    assert torch.vmap(torch.vmap(f, (0, None)), (0, None))(rows[None], scale).dtype == torch.float32
    slopes = torch.vmap(torch.func.grad(lambda x: f(x, scale).sum()))(rows)
    torch.testing.assert_close(slopes, 2 * rows)


def test_a_flat_piece_stops_an_infinite_gradient_from_pytorchs_own_op():
    x = torch.tensor([-1.0, 4.0], requires_grad=True)
    assert torch.autograd.grad(torch.sqrt(rxt.relu(x)).sum(), x)[0].tolist() == [0, 0.25]


def test_narrow_integers_are_not_taken_for_bytes_after_a_call_on_those():
    as_bytes = torch.ones(3, dtype=torch.uint8)
    rxt.neg(as_bytes)
    with pytest.raises(rx.DTypeError):
        rxt.neg(as_bytes.view(torch.uint4))
