"""Modules that learn, work in place, and leave PyTorch as ONNX."""

import copy
import pickle

import numpy as np
import onnxruntime
import pytest
import torch

import rlxops as rx
import rlxops.torch as rxt

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@rx.fuse
def snake(x, alpha=1.0):
    return np.where(x > -2, x + np.sin(alpha * x) ** 2 / alpha, rx.gelu(x))


def network():
    torch.manual_seed(0)
    learnt = rxt.Module(snake, alpha=torch.nn.Parameter(torch.ones(8)))
    layers = [torch.nn.Linear(3, 8), learnt, rxt.LayerNorm(8), rxt.Mish(), torch.nn.Linear(8, 5)]
    return torch.nn.Sequential(*layers, rxt.Module("softmax"))


def exported(model, x, **options):
    proto = torch.onnx.export(model.eval(), (x,), verbose=False, **options).model_proto
    assert {node.domain for node in proto.graph.node} == {""} and not proto.functions
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return lambda x: session.run(None, {session.get_inputs()[0].name: x.numpy()})


def test_a_learnt_activation_trains_and_gives_the_same_in_onnx_runtime():
    model, x = network(), torch.randn(32, 3)
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.03), []
    for _ in range(40):
        optimizer.zero_grad()
        losses.append(-model(x)[torch.arange(32), x.argmax(1)].log().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 4 and (model.state_dict()["1.alpha"] != 1).all()
    fresh = network()
    fresh.load_state_dict(model.state_dict())
    for other in (fresh, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert torch.equal(other(x), model(x))
    run = exported(model, x, dynamic_shapes=({0: "batch"},))
    for given in (x, 3 * torch.randn(7, 3)):
        np.testing.assert_allclose(run(given)[0], model(given).detach(), rtol=1e-4, atol=1e-6)


EXPORTED = [op.value for op in (*rx.Activation, *rx.ElementaryOp, *rx.UnitOp)] + ["glu", "isinf"]


class Every(torch.nn.Module):
    def forward(self, x):
        return [getattr(rxt, name)(x) for name in EXPORTED]


def test_each_activation_exports():
    x = torch.tensor([-20, -3.5, -1, -1e-3, 0.25, 1.5, 2.5, 20])
    for op, got, expected in zip(EXPORTED, exported(Every(), x)(x), Every()(x), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-9, err_msg=op)


def test_an_open_length_cannot_be_reduced():
    with pytest.raises(Exception, match="fixed length"):
        exported(rxt.Module("softmax"), torch.ones(2, 5), dynamic_shapes=(({1: "n"},),))


def test_a_module_holds_numbers_and_buffers():
    layer = rxt.Module(rx.fuse("x * scale + shift"), scale=2, shift=torch.ones(2))
    assert layer(torch.ones(2)).tolist() == [3, 3] and list(layer.state_dict()) == ["shift"]
    assert list(layer.parameters()) == [] and layer.double().shift.dtype == torch.float64
    assert rxt.Function(snake)(torch.zeros(1)).item() == 0


def test_in_place():
    leaf = torch.tensor([-1.0, 2.0], requires_grad=True)
    x, twin = leaf * 1, leaf * 1
    assert rxt.Silu(inplace=True)(x) is x
    expected = torch.nn.functional.silu(twin)
    torch.testing.assert_close(x, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), leaf) for y in (x, expected)))
    with pytest.raises(RuntimeError, match="leaf"):
        rxt.relu(leaf, inplace=True)
    with pytest.raises(rx.DTypeError, match="cannot hold"):
        rxt.exp(torch.ones(2, dtype=torch.int32), inplace=True)
