"""rlxops.torch in eager mode."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import rlxops as rx
import rlxops.torch as rxt
from support.processes import run_python
from support.torch_cases import CASES, SWIGLU, WAVE, normal, swiglu, with_gradients


@pytest.mark.parametrize("name", [member.value for member in rx.Activation])
def test_each_activation_is_a_function_and_a_module(name):
    function = getattr(rxt, name)
    layer = getattr(rxt, "".join(map(str.capitalize, name.split("_"))))()
    # Inside every op's domain, and away from its steps.
    x = torch.tensor([0.13, 0.37, 0.81], dtype=torch.float64, requires_grad=True)
    assert layer(x).tolist() == function(x).tolist() == rx.unary(name, x.tolist()).tolist()
    assert torch.autograd.gradcheck(function, x)
    assert layer.__doc__ == function.__doc__ == getattr(rx, name).__doc__


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_values_and_gradients_are_pytorchs(case):
    inputs = case.inputs()
    assert_close(with_gradients(case.ours, inputs), with_gradients(case.theirs, inputs))
    assert torch.autograd.gradcheck(case.ours, inputs)


@pytest.mark.parametrize("name", ["channels last", "gaps", "mixed layouts"])
def test_a_result_keeps_the_order_of_axes(name):
    case = CASES[name]
    assert case.ours(*case.inputs()).stride() == case.theirs(*case.inputs()).stride()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_each_gradient_has_its_inputs_dtype(dtype):
    inputs = normal(50, 4, dtype=dtype), normal(4, dtype=torch.float32)
    expected = with_gradients(lambda a, b: swiglu(a.float(), b), inputs)
    assert_close(with_gradients(SWIGLU, inputs), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_result_can_be_changed_in_place(dtype):
    x = torch.tensor([-1, 2], dtype=dtype, requires_grad=True)
    rxt.relu(x).mul_(3).sum().backward()
    assert x.grad.tolist() == [0, 3]


def test_an_input_changed_before_the_backward_is_noticed():
    x = normal(3) * 1
    y = rxt.gelu(x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_truths_and_integers_have_no_gradient():
    x = normal(4)
    assert_close(rxt.fuse("a > 0")(x), x > 0)
    assert_close(rxt.relu(torch.tensor([-1, 2])), torch.tensor([0, 2]))


def test_inference_mode_and_no_grad_record_nothing():
    x = normal(4)
    for mode in (torch.inference_mode, torch.no_grad):
        with mode():
            y = SWIGLU(x, x * 2)
        assert not y.requires_grad
        assert y.is_inference() == (mode is torch.inference_mode)
        assert_close(y, swiglu(x, x * 2))


def test_autocast_keeps_the_dtype_of_the_layer_before():
    linear, x = torch.nn.Linear(4, 8), normal(5, 4, dtype=torch.float32, grad=False)

    def run(activation):
        with torch.autocast("cpu", torch.bfloat16):
            return with_gradients(lambda *_: activation(linear(x)), [linear.weight])

    y, gradient = run(rxt.Silu())
    assert (y.dtype, gradient.dtype) == (torch.bfloat16, torch.float32)
    assert_close((y, gradient), run(torch.nn.SiLU()), rtol=2**-6, atol=2**-7)


def test_params_and_named_inputs():
    x = normal(4)
    expected = with_gradients(lambda x: x + torch.sin(3 * x) / 3, [x])
    for function in (
        lambda x: WAVE(x=x, rate=np.float32(3)),
        rxt.Module("torch_wave", rate=3),
        lambda x: rxt.Module(WAVE, rate=5)(x, rate=3),
    ):
        assert_close(with_gradients(function, [x]), expected)
    assert_close(rxt.Module(rx.fuse("silu(a) * b"))(b=2, a=x), swiglu(x, 2))


def test_load_gives_functions(tmp_path):
    (tmp_path / "ops.yaml").write_text("ops:\n  torch_cube:\n    formula: x * x * x\n")
    [cube], x = rxt.load(tmp_path / "ops.yaml").values(), normal(3)
    assert_close(with_gradients(cube, [x]), with_gradients(lambda x: x**3, [x]))


def test_modules_are_copied_and_saved_with_their_definitions():
    layer = rxt.Module(rxt.define("torch_scale", "k * x", params={"k": 1}), k=3)
    model, x, file = torch.nn.Sequential(rxt.Relu(), layer), normal(6), io.BytesIO()
    torch.save(model, file)
    rx.define("torch_scale", "x - 100")
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    for twin in (loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(twin(x), 3 * x.relu())
        assert list(map(repr, twin)) == ["Relu()", "Module(torch_scale, k=3.0)"]
    assert not model.state_dict()


X = torch.ones(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rxt.gelu(np.ones(2)), "x must be a tensor or a Python number, not numpy.ndarray"),
        (lambda: rxt.gelu(1.0), "gelu needs at least one tensor"),
        (lambda: rxt.silu(X, False, X), r"silu was given too many arguments; it takes \(x\)"),
        (lambda: rxt.gelu(X, out=X), "has no input or param 'out'"),
        (lambda: rxt.gelu(X.cfloat()), "x has dtype complex64"),
        (lambda: rxt.gelu(X.cfloat().to("meta")), "x has dtype complex64"),
        (lambda: rxt.gelu(X.to_sparse()), "x is a sparse_coo tensor"),
        (lambda: SWIGLU(X), r"lacks 'b'; it takes \(a, b\)"),
        (lambda: SWIGLU(X, X, a=X), "was given 'a' twice"),
        (lambda: SWIGLU(X, torch.ones(3)), r"cannot broadcast a \(2,\) and b \(3,\)"),
        (lambda: CASES["condition"].ours(X, X, X), "keep is a condition, so it must be bool"),
        (lambda: WAVE(X, rate=X), "rate is a param of torch_wave, so it is a number"),
        (lambda: rxt.Module(WAVE, rat=1), "no input or param 'rat'.*did you mean 'rate'"),
        (lambda: rxt.Module(WAVE, rate="1"), "rate must be a real number"),
        (lambda: rxt.Module("gelo"), "no activation or own op is named 'gelo'.*'gelu'"),
        (lambda: rxt.Module("silu(a) * b"), "for an expression, use fuse"),
        (lambda: rxt.Module(SWIGLU, c=2), "has no input or param 'c'"),
        (lambda: rxt.Function(9), "expected an Activation.*not int"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(rx.Error, match=message):
        call()


def test_without_pytorch_the_import_names_the_extra():
    code = """
        import sys
        sys.modules["torch"] = None
        try:
            import rlxops.torch
        except ImportError as error:
            print(isinstance(error, rx.Error), error)
    """
    assert run_python(code) == "True rlxops.torch needs PyTorch: install rlxops[torch]"


def test_the_gradient_of_a_product_is_the_product_of_the_others():
    x = torch.tensor([[1e-25, 1e-25, 1], [torch.inf, 2, 3]], requires_grad=True)
    rxt.fuse("reduce_prod(x, axis=1)")(x).backward(torch.ones(2))
    want = torch.tensor([[1e-25, 1e-25, 0], [6, torch.inf, torch.inf]])
    assert_close(x.grad, want, rtol=0, atol=0)
