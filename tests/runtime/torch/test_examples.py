"""The examples pass, and their checks can fail."""

import runpy
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import rlxops.torch as rxt
from support.spec_folder import ROOT


def example(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / name)))


def test_both_networks_learn_along_the_same_curve(capsys):
    assert example("train_network.py").main() == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:-1]]
    assert float(rows[-1][2]) < float(rows[0][2]) / 10


class SmallLanguageModel(nn.Module):
    """Random weights, with the attributes of transformers' GPT-2 that the example uses."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(50, 16), nn.Linear(16, 50)
        self.transformer = nn.ModuleDict({"h": nn.ModuleList()})
        for _ in range(2):
            mlp = nn.ModuleDict({"dense": nn.Linear(16, 16), "act": nn.GELU("tanh")})
            self.transformer.h.append(nn.ModuleDict({"mlp": mlp}))

    def forward(self, tokens):
        hidden = self.embedding(tokens).cumsum(1)
        for block in self.transformer.h:
            hidden = block.mlp.act(block.mlp.dense(hidden))
        return SimpleNamespace(logits=self.head(hidden))


@pytest.mark.parametrize(
    ("activation", "same_tokens", "calls"),
    [(rxt.GeluApprox(), True, 32), (rxt.Cos(), False, 32), (nn.GELU("tanh"), True, 0)],
    ids=["ours", "another op", "not ours"],
)
def test_the_swap_holds_only_for_our_op_and_the_same_tokens(activation, same_tokens, calls):
    torch.manual_seed(0)
    found = example("gpt2_activation.py").compare(
        SmallLanguageModel(), [[1, 2], [7]], 8, activation
    )
    assert (found.before == found.after, found.calls) == (same_tokens, calls)
    assert found.holds == (same_tokens and calls == 32)


def test_the_swap_of_norms_leaves_the_stock_model_and_its_results():
    stock = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.LayerNorm(4, 0.1), nn.SiLU()))
    nn.init.uniform_(stock[1][0].weight)
    ours, count = example("language_model_speed.py").swapped(stock)
    assert count == 2 and list(map(type, ours[1])) == [rxt.LayerNorm, rxt.Silu]
    assert type(stock[1][0]) is nn.LayerNorm and ours[0].weight is stock[0].weight
    torch.testing.assert_close(ours(torch.eye(4)), stock(torch.eye(4)))
