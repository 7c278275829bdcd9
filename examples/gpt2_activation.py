"""Swaps GPT-2's activation for that of rlxops, and checks that it writes the same text.

Needs `pip install rlxops[torch] transformers`. The first run downloads the model, about 350 MB.
"""

import argparse
import sys
from typing import Any, NamedTuple

import torch

import rlxops.torch as rxt

PROMPTS = ("The key to a fast kernel is", "In 1969, the first", "def fibonacci(n):")


class Comparison(NamedTuple):
    before: list[list[int]]
    after: list[list[int]]
    largest_logit_change: float
    # Calls of our operator that PyTorch's profiler saw, and how many there should be.
    calls: int
    expected_calls: int

    @property
    def holds(self) -> bool:
        return self.before == self.after and self.calls == self.expected_calls


@torch.inference_mode()
def greedy(model: Any, prompt: list[int], count: int) -> tuple[list[int], torch.Tensor]:
    """The likeliest next token, `count` times over, and the logits of each step."""
    tokens, logits = [], []
    for _ in range(count):
        logits.append(model(torch.tensor([prompt + tokens])).logits[0, -1].clone())
        tokens.append(int(logits[-1].argmax()))
    return tokens, torch.stack(logits)


def compare(model: Any, prompts: list[list[int]], count: int, activation: Any) -> Comparison:
    before = [greedy(model, prompt, count) for prompt in prompts]
    for block in model.transformer.h:
        block.mlp.act = activation
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        after = [greedy(model, prompt, count) for prompt in prompts]
    changes = [(old - new).abs().max() for (_, old), (_, new) in zip(before, after, strict=True)]
    return Comparison(
        before=[tokens for tokens, _ in before],
        after=[tokens for tokens, _ in after],
        largest_logit_change=float(max(changes)),
        calls=sum(event.name == "rlxops::forward" for event in profile.events()),
        expected_calls=len(model.transformer.h) * len(prompts) * count,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2's name or folder")
    parser.add_argument("--tokens", type=int, default=20, help="how many to add to each prompt")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be at least 1")
    try:
        from transformers import AutoTokenizer, GPT2LMHeadModel
    except ImportError:
        parser.error("this example needs transformers: pip install transformers")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = GPT2LMHeadModel.from_pretrained(options.model).eval()
    prompts = [tokenizer.encode(prompt) for prompt in PROMPTS]
    # GPT-2 was trained with the tanh form of gelu.
    found = compare(model, prompts, options.tokens, rxt.GeluApprox())

    for prompt, tokens in zip(PROMPTS, found.after, strict=True):
        print(repr(prompt + tokenizer.decode(tokens)))
    print(f"the same tokens: {found.before == found.after}")
    print(f"largest change of a logit: {found.largest_logit_change:.1e}")
    print(f"calls of rlxops::forward: {found.calls} of {found.expected_calls}")
    return 0 if found.holds else 1


if __name__ == "__main__":
    sys.exit(main())
