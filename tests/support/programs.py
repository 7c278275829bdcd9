"""Programs with several results, and a look at the passes that a call runs."""

import numpy as np

import rlxops as rx
from rlxops._binding.dispatch import Dispatch
from support.caches import forget_calls

ADAMW = rx.fuse("""
    m2 = b1 * m + (1 - b1) * g
    v2 = b2 * v + (1 - b2) * g * g
    step = m2 / (1 - b1 ** t) / (sqrt(v2 / (1 - b2 ** t)) + 1e-8)
    return p - lr * (step + decay * p), m2, v2
""")


def adamw(p, m, v, g, lr, b1, b2, t, decay):
    m, v = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g * g
    step = m / (1 - b1**t) / (np.sqrt(v / (1 - b2**t)) + 1e-8)
    return p - lr * (step + decay * p), m, v


def passes_of(monkeypatch, work):
    passes, run = [], Dispatch.run
    forget_calls()
    with monkeypatch.context() as patch:
        patch.setattr(
            Dispatch, "run", lambda self, *a: passes.extend(self.bound.passes) or run(self, *a)
        )
        work()
    return passes
