import copy
import pickle

import pytest
import torch
from torch import nn
from torch.nn import functional

import rlxops as rx
import rlxops.torch as rxt

TARGET = torch.tensor([2, -100, 0])
# Ours, and PyTorch's. Each takes x of shape (3, 4) and w of shape (4,).
PAIRS = {
    "softmax": (lambda x, w: rxt.softmax(x * w, dim=0), lambda x, w: (x * w).softmax(0)),
    "log_softmax": (lambda x, w: rxt.log_softmax(x + w), lambda x, w: (x + w).log_softmax(-1)),
    "logsumexp": (
        lambda x, w: rxt.logsumexp(x + w, [0, 1], keepdim=True),
        lambda x, w: (x + w).logsumexp((0, 1), True),
    ),
    "layer_norm": (
        lambda x, w: rxt.layer_norm(x, w, w, 0.1),
        lambda x, w: functional.layer_norm(x, (4,), w, w, 0.1),
    ),
    "rms_norm": (rxt.rms_norm, lambda x, w: functional.rms_norm(x, (4,), w, 1e-6)),
    "l2_norm": (lambda x, w: rxt.l2_norm(x + w), lambda x, w: functional.normalize(x + w, dim=-1)),
    "var": (lambda x, w: rxt.var(x * w, 1, correction=1), lambda x, w: (x * w).var(1)),
    "std": (lambda x, w: rxt.std(x * w), lambda x, w: (x * w).std(correction=0)),
    "cross_entropy": (
        lambda x, w: rxt.cross_entropy(x + w, TARGET),
        lambda x, w: functional.cross_entropy(x + w, TARGET),
    ),
    "cumsum": (lambda x, w: rxt.cumsum(x * w, 0), lambda x, w: (x * w).cumsum(0)),
    "where": (lambda x, w: rxt.where(x > 0, x, w), lambda x, w: torch.where(x > 0, x, w)),
    "clamp": (lambda x, w: rxt.clamp(x, max=w), lambda x, w: x.clamp(max=w)),
}


def inputs(dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(s, generator=generator, dtype=dtype).requires_grad_() for s in ((3, 4), 4)]


def with_gradients(function, x, w):
    y = function(x, w)
    return y, *torch.autograd.grad(y.sin().sum(), (x, w))


@pytest.mark.parametrize("name", PAIRS)
def test_values_and_derivatives_of_any_order(name):
    ours, theirs = PAIRS[name]
    torch.testing.assert_close(with_gradients(ours, *inputs()), with_gradients(theirs, *inputs()))
    assert torch.autograd.gradcheck(ours, inputs(), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(ours, inputs())


def test_all_compile_into_one_graph_with_dynamic_shapes():
    def every(x, w):
        return sum(ours(x, w).sum() for ours, _ in PAIRS.values()) + rxt.argmax(x)

    compiled = torch.compile(every, backend="aot_eager", fullgraph=True, dynamic=True)
    torch.testing.assert_close(*(with_gradients(each, *inputs()) for each in (compiled, every)))


def test_vmap_and_meta_tensors():
    x, w = inputs()
    ours, theirs = (torch.func.vmap(torch.func.jacrev(f), (0, None)) for f in PAIRS["rms_norm"])
    torch.testing.assert_close(ours(x, w), theirs(x, w))
    found = rxt.argmin(x.to("meta"), 1, keepdims=True)
    assert (found.shape, found.dtype) == ((3, 1), torch.int64)


def test_a_cast_has_a_gradient_only_to_a_float():
    x, _ = inputs(torch.float32)
    rxt.cast(x, torch.bfloat16).sum().backward()
    assert x.grad.equal(torch.ones(3, 4))
    assert not rxt.cast(x, torch.int8).requires_grad and not rxt.argmax(x).requires_grad


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("LayerNorm", {}),
        ("LayerNorm", {"bias": False, "eps": 0.5}),
        ("LayerNorm", {"elementwise_affine": False}),
        ("RMSNorm", {}),
        ("RMSNorm", {"elementwise_affine": False, "eps": 1e-3}),
    ],
)
def test_a_norm_loads_the_state_dict_of_pytorchs(name, keywords, dtype):
    for shape in (4, (3, 4)):
        theirs, ours = (getattr(each, name)(shape, **keywords, dtype=dtype) for each in (nn, rxt))
        for weight in theirs.parameters():
            nn.init.uniform_(weight, 1, 2)
        ours.load_state_dict(theirs.state_dict())
        x = inputs(dtype)[0].expand(2, 3, 4) / 1000
        for same in (ours, pickle.loads(pickle.dumps(ours))):
            torch.testing.assert_close(same(x), theirs(x))


def test_norms_compile_and_export():
    model, x = nn.Sequential(rxt.LayerNorm(4), rxt.RMSNorm((3, 4))), inputs(torch.float32)[0]
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    for same in (compiled, torch.export.export(model, (x,)).module()):
        assert same(x).equal(model(x))


def test_an_own_row_op_takes_an_axis_and_is_saved_with_its_module():
    centred = rxt.define("centred_in_torch", "x - gain * row_mean(x)", params={"gain": 1})
    layer, (x, _) = rxt.Module(centred, dim=0, gain=2), inputs()
    for same in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        torch.testing.assert_close(same(x), x - 2 * x.mean(0))
    assert torch.autograd.gradcheck(layer, x)
    assert rxt.Module("softmax", axis=0)(x).equal(rxt.softmax(x, 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rxt.softmax(x, 0, dim=0), "was given 'axis' twice"),
        (lambda x: rxt.softmax(x, axes=0), "no argument 'axes'.*axis"),
        (lambda x: rxt.softmax(x, 0.5), "axis is an integer"),
        (lambda x: rxt.softmax(x, 2), "axis 2"),
        (lambda x: rxt.cross_entropy(x), "lacks 'target'"),
        (lambda x: rxt.rms_norm(x, eps=x), "takes a number for 'eps'"),
        (lambda x: rxt.rms_norm(x, [1, 2, 3, 4]), "weight must be a tensor"),
        (lambda x: rxt.LayerNorm(3)(x), r"rows of shape \(3,\), but x has \(3, 4\)"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(rx.Error, match=message):
        call(torch.ones(3, 4))


def test_a_subclass_of_function_keeps_its_own_arguments():
    class Relu(rxt.Function):
        def __init__(self):
            super().__init__("relu")

    assert type(Relu()) is Relu and Relu()(torch.tensor([-1.0, 2.0])).tolist() == [0, 2]
