"""Results have the pinned bits, on every instruction set and with any number of threads.

After a change that is meant to alter results, pin them anew with `make pin`.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import rlxops as rx
from rlxops.core import native
from support.devices import require_device
from support.tools import missing

PINNED = Path(__file__).with_name("pinned_digests.json")
ADVICE = "if that is meant, run `make pin`"
# Enough for a call to be shared among threads.
COUNT = 1 << 17


def operand(name):
    """Any bits, and sizes from 2^-8 to 2^8. A hash gives the same on every platform and NumPy."""
    bits = np.frombuffer(hashlib.shake_128(name.encode()).digest(4 * COUNT), "<u4").astype("u4")
    bits[::2] = (bits[::2] & 0x87FF_FFFF) + (119 << 23)
    return bits.view(np.float32)


def digest(*arrays):
    """Any NaN equals any NaN."""
    plain = (np.where(np.isnan(array), np.float32("nan"), array).astype("<f4") for array in arrays)
    return hashlib.sha256(b"".join(array.tobytes() for array in plain)).hexdigest()[:12]


def elementwise_digests(device):
    """These are the same on every device with IEEE float32."""
    a, b, dy = map(operand, ("a", "b", "dy"))
    unary, binary = (*rx.Activation, *rx.ElementaryOp, *rx.UnitOp), (*rx.BinaryOp, *rx.PairOp)
    found = {}
    for ops, call, operands in (
        (unary, rx.unary, [a]),
        (unary, rx.unary_backward, [a, dy]),
        (binary, rx.binary, [a, b]),
        (binary, rx.binary_backward, [a, b, dy]),
        (rx.CmpOp, rx.compare, [a, b]),
    ):
        for op in ops:
            results = call(op, *operands, device=device)
            found[f"{call.__name__} {op.name.lower()}"] = digest(np.asarray(results))
    return found


def cpu_digests():
    found = elementwise_digests("cpu")
    x = np.tile(1 + operand("x")[::2] / 4096, 4).reshape(512, -1)
    for op in rx.ReduceOp:
        name = op.name.lower()
        found[f"reduce {name}"] = digest(*(rx.reduce(op, x, n, device="cpu") for n in (None, 0, 1)))
        found[f"pool {name}"] = digest(rx.pool(op, x, (3, 3), 2, 1, device="cpu"))
    return found | row_digests(x * operand("scales")[:1024:2, None])


def row_digests(x):
    """Along memory, across it, and as one long row."""
    found, dy = {}, np.tile(operand("dy")[::2], 4).reshape(x.shape)
    for name in "softmax log_softmax logsumexp layer_norm rms_norm l2_norm var std cumsum".split():
        function = getattr(rx, name)
        results = [function(x, axis=axis, device="cpu") for axis in (1, 0)]
        whole = function(x.ravel(), axis=0, device="cpu")
        seed = dy if results[0].ndim == 2 else dy[:, 0]
        found[f"row {name}"] = digest(*results, whole)
        found[f"row_backward {name}"] = digest(
            function.backward(seed, x, axis=1, device="cpu")["x"]
        )
    target = np.arange(len(x))
    found["row cross_entropy"] = digest(rx.cross_entropy(x, target, reduction="none", device="cpu"))
    return found


def differing(found):
    pinned = json.loads(PINNED.read_text(encoding="utf-8"))
    # An op that was added since has no pin, and needs none to be added.
    assert found.keys() & pinned.keys()
    return [name for name in found if found[name] != pinned.get(name, found[name])]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("isa", rx.cpu.available_isas())
def test_the_cpu_has_the_pinned_bits(isa, threads):
    library = native.library().c
    before = library.rlx_isa(), library.rlx_threads()
    try:
        library.rlx_set_isa(isa.encode())
        library.rlx_set_threads(threads)
        assert (rx.cpu.isa(), rx.cpu.threads()) == (isa, threads)
        assert differing(cpu_digests()) == [], f"these results have changed; {ADVICE}"
    finally:
        library.rlx_set_isa(before[0])
        library.rlx_set_threads(before[1])


def test_opencl_has_the_pinned_bits():
    require_device("oneapi")
    if not rx.describe_device("oneapi").ieee:
        missing("this OpenCL device lacks IEEE float32")
    assert differing(elementwise_digests("oneapi")) == []


if __name__ == "__main__":
    PINNED.write_text(json.dumps(cpu_digests(), indent=1) + "\n", encoding="utf-8")
    print(f"wrote {PINNED}")
