"""Each deterministic activation of torch.nn.functional, called as PyTorch's is."""

import pickle

import numpy as np
import pytest
import torch
import xarray
from torch.nn import functional

import rlxops as rx
import rlxops.torch as rxt

PLAIN = """relu relu6 elu selu celu leaky_relu gelu logsigmoid hardshrink tanhshrink softsign
    softplus softshrink tanh sigmoid hardsigmoid silu mish hardswish hardtanh glu""".split()
CALLS = [
    *((name, {}) for name in PLAIN),
    ("elu", {"alpha": 0.25}),
    ("celu", {"alpha": 3.0}),
    ("leaky_relu", {"negative_slope": 0.25}),
    ("gelu", {"approximate": "tanh"}),
    ("gelu", {"approximate": "none"}),
    ("hardshrink", {"lambd": 1.5}),
    ("softshrink", {"lambd": 1.5}),
    ("softplus", {"beta": 2.5}),
    ("softplus", {"beta": 0.5, "threshold": 1.0}),
    ("hardtanh", {"min_val": -2.0, "max_val": 0.5}),
    ("threshold", {"threshold": 0.5, "value": -7.0}),
]


@pytest.fixture
def x():
    drawn = torch.randn(40, generator=torch.Generator().manual_seed(0), dtype=torch.float64) * 3
    kinks = torch.tensor([0, 0.5, -0.5, 1, -1, 1.5, -2, 6])
    return torch.cat([drawn, kinks]).reshape(2, 4, 6).requires_grad_()


def assert_agrees(got, wanted, inputs):
    torch.testing.assert_close(got, wanted, rtol=1e-7, atol=1e-12)
    dy = torch.linspace(-1, 2, got.numel(), dtype=got.dtype).reshape(got.shape)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, dy) for y in (got, wanted)))


@pytest.mark.parametrize(("name", "keywords"), CALLS)
def test_values_and_gradients_are_pytorch_s(x, name, keywords):
    wanted = getattr(functional, name)(x, **keywords)
    assert_agrees(got := getattr(rxt, name)(x, **keywords), wanted, x)
    assert torch.equal(getattr(rxt, name)(x, *keywords.values()), got)
    array, listed = x.detach().numpy(), "".join(f", {k}={v!r}" for k, v in keywords.items())
    assert np.array_equal(getattr(rx, name)(array, **keywords), got.detach())
    assert np.array_equal(getattr(rx, name)(array, *keywords.values()), got.detach())
    if name != "glu":
        assert np.array_equal(rx.fuse(f"{name}(x{listed})")(array), got.detach())
        assert np.array_equal(
            rx.fuse(lambda x: getattr(rx, name)(x, **keywords))(array), got.detach()
        )


@pytest.mark.parametrize("name", ["softmin", "softmax", "log_softmax", "glu"])
def test_those_with_an_axis_agree(x, name):
    assert_agrees(getattr(rxt, name)(x, dim=1), getattr(functional, name)(x, dim=1), x)


@pytest.mark.parametrize("slopes", [1, 4])
def test_prelu_learns_a_slope_for_each_channel(x, slopes):
    theirs, ours = torch.nn.PReLU(slopes).double(), rxt.Prelu(slopes).double()
    torch.nn.init.normal_(theirs.weight)
    ours.load_state_dict(theirs.state_dict())
    theirs.weight = ours.weight
    assert_agrees(ours(x), theirs(x), (x, ours.weight))
    assert np.array_equal(
        rx.prelu(x.detach().numpy(), ours.weight.detach().numpy()), ours(x).detach()
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "settings"),
    [
        ("LeakyRelu", "LeakyReLU", (0.25, True)),
        ("Elu", "ELU", (0.5, True)),
        ("Relu6", "ReLU6", (True,)),
        ("Softplus", "Softplus", (2, 3)),
        ("Gelu", "GELU", ("tanh",)),
        ("Hardtanh", "Hardtanh", (-2, 3)),
        ("Threshold", "Threshold", (1, 9)),
        ("Glu", "GLU", (1,)),
    ],
)
def test_a_module_takes_pytorch_s_arguments(x, ours, theirs, settings):
    layer, given = pickle.loads(pickle.dumps(getattr(rxt, ours)(*settings))), x.clone()
    assert_agrees(got := layer(given), getattr(torch.nn, theirs)(*settings)(x.clone()), x)
    assert (got is given) == (settings[-1] is True)


def test_keywords_and_gates_compile_as_one_graph(x):
    model = torch.nn.Sequential(rxt.Elu(0.5), rxt.Gelu("tanh"), rxt.Prelu(4).double(), rxt.Glu())

    def net(x):
        return rxt.leaky_relu(model(rxt.softplus(x, beta=2) - 1), 0.25, True)

    assert_agrees(torch.compile(net, fullgraph=True, backend="aot_eager")(x), net(x), x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rxt.gelu(x, approximate="fast"), "approximate must be 'none' or 'tanh'"),
        (lambda x: rx.gelu(x.numpy(), approximate=True), "approximate must be 'none' or 'tanh'"),
        (lambda x: rx.fuse("gelu(x, approximate='fast')"), "approximate must be 'none' or 'tanh'"),
        (lambda x: rxt.Gelu("fast"), "approximate must be"),
        (lambda x: rxt.Relu(0.2), "True or False for inplace"),
        (lambda x: rxt.elu(x, 1, alpha=2), "'alpha' twice"),
        (lambda x: rxt.elu(x, alpa=2), "did you mean 'alpha'"),
        (lambda x: rxt.glu(x[:, :3], 1), "its length is odd: 3"),
        (lambda x: rx.glu(x.numpy(), 3), "axis 3 is out of range"),
        (lambda x: rx.glu(xarray.DataArray(x.numpy())), "can have no labels"),
        (lambda x: rx.fuse(lambda x: rx.glu(x)), "no shape yet; call sigmoid_gate"),
        (lambda x: rxt.prelu(x, x[0, 0]), "one for each channel on axis 1"),
    ],
)
def test_misuse_is_named(x, call, message):
    with pytest.raises(rx.Error, match=message):
        call(x.detach())


def test_a_predicate_gives_truths_with_no_gradient(x):
    found = rxt.signbit(x)
    assert torch.equal(found, torch.signbit(x)) and not found.requires_grad
