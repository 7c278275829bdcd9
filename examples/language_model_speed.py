"""Swaps a language model's activations and norms for those of rlxops, and times it both ways.

Needs `pip install rlxops[torch] transformers`. The first run downloads the model.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

import rlxops.torch as rxt

PROMPT = "The key to a fast kernel is to read each row of the array from memory only once, and "


def replacement(module: Any) -> nn.Module | None:
    """By the names of transformers' classes."""
    name = type(module).__name__
    if name == "LayerNorm":
        ours = rxt.LayerNorm(module.normalized_shape, module.eps)
    elif name.endswith("RMSNorm"):
        ours = rxt.RMSNorm(module.weight.shape, module.variance_epsilon)
    else:
        classes = {
            "NewGELUActivation": rxt.GeluApprox,
            "SiLUActivation": rxt.Silu,
            "SiLU": rxt.Silu,
        }
        return classes[name]() if name in classes else None
    ours.load_state_dict(module.state_dict())
    return ours


def swapped(model: Any) -> tuple[Any, int]:
    """A copy that shares the weights, and the number of its modules that are ours."""
    ours, count = copy.deepcopy(model, {id(each): each for each in model.parameters()}), 0
    for parent in list(ours.modules()):
        for name, module in parent.named_children():
            if (new := replacement(module)) is not None:
                setattr(parent, name, new)
                count += 1
    return ours, count


def greedy(model: Any, prompt: list[int]) -> Iterator[tuple[int, float]]:
    """Each next token, and the seconds that it took. The first one's are the prefill."""
    given, cache = prompt, None
    while True:
        started = time.perf_counter()
        found = model(torch.tensor([given]), past_key_values=cache, logits_to_keep=1)
        given, cache = [int(found.logits[0, -1].argmax())], found.past_key_values
        yield given[0], time.perf_counter() - started


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--rounds", type=int, default=12, choices=range(1, 1000), metavar="N")
    options = parser.parse_args()
    try:
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ImportError:
        parser.error("this example needs transformers: pip install transformers")

    stock = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).eval()
    ours, count = swapped(stock)
    prompt = AutoTokenizer.from_pretrained(options.model).encode(PROMPT * 14)[:256]
    ratios: dict[str, list[float]] = {"prefill": [], "decoding": []}
    is_same = True
    for turn in range(options.rounds):
        # They take turns on each token, and at going first.
        way = 1 if turn % 2 else -1
        writers = [greedy(model, prompt) for model in (stock, ours)[::way]]
        for step in range(32):
            (wanted, theirs), (token, own) = [next(each) for each in writers][::way]
            ratios["decoding" if step else "prefill"].append(theirs / own)
            is_same &= token == wanted
    print(f"{count} modules swapped; the same tokens: {is_same}")
    for name, found in ratios.items():
        print(f"{name}: {statistics.median(found):.2f} of the stock model's speed")
    return 0 if is_same and count else 1


if __name__ == "__main__":
    sys.exit(main())
