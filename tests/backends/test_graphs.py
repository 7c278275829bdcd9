"""The graph back ends: MLX as it is, and XLA and Core ML as far as this machine runs them."""

import contextlib
import importlib
import platform

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends import mlx
from rlxops_backends.coreml import mil
from rlxops_backends.graphs import session as graph_session
from rlxops_tools.verify import host_emulation
from support import pool_gradients, row_ops
from support.devices import require_device
from support.tools import missing

X = np.linspace(-3, 3, 24).reshape(2, 3, 4)
PROGRAMS = [
    "gelu(x + 0.5) * sigmoid(x)",
    "x if x > 1 else exp(x) - 1",
    "softmax(x * 2) + cumsum(x)",
    "x / reduce_sum(abs(x), axis=1, keepdims=True)",
    "reduce_max(tanh(x), axis=(0, 2))",
]


def library(name):
    try:
        return mil.tools() if name == "coremltools" else importlib.import_module(name)
    except (ImportError, rx.DeviceUnavailableError) as error:
        if name == "coremltools" and platform.machine() == "aarch64":
            pytest.skip("coremltools has no build for this machine")
        missing(f"{error}; `make test` installs it")


@contextlib.contextmanager
def usable(device):
    library({"mlx": "mlx.core", "tpu": "jax", "ane": "coremltools"}[device])
    with host_emulation.emulation(device) if device != "mlx" else contextlib.nullcontext():
        yield device


@pytest.fixture(params=["mlx", "tpu", "ane"])
def graph(request):
    with usable(request.param) as device:
        yield device


@pytest.fixture
def mx():
    return library("mlx.core")


def executable_of(call, device, monkeypatch):
    made, prepare = [], graph_session.Session.prepare
    monkeypatch.setattr(
        graph_session.Session, "prepare", lambda *a: made.append(prepare(*a)) or made[-1]
    )
    call(device)
    return made[-1]


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_fused_program_and_its_gradient(graph, text):
    f, x = rx.fuse(text), X.astype(np.float16)
    want = f(x)
    np.testing.assert_allclose(f(x, device=graph), want, rtol=1e-3)
    dy = np.ones_like(want)
    got = f.backward(dy, x=x, device=graph)["x"]
    np.testing.assert_allclose(got, f.backward(dy, x=x)["x"], rtol=2e-3, atol=1e-6)


def test_arrays_stay_on_the_device_and_out_replaces_their_values(graph):
    x = rx.to_device(X.astype(np.float16), graph)
    y = rx.relu(x)
    assert rx.add(y, 1, out=y) is y and y.device.label == graph
    np.testing.assert_array_equal(y.numpy(), rx.relu(x.numpy()) + 1)
    assert rx.neg(rx.to_device(np.float16([]), graph)).numpy().shape == (0,)


def test_a_target_out_of_range_is_an_error(graph):
    with pytest.raises(rx.PlaceError, match=f"on {graph}.*out of range"):
        rx.cross_entropy(np.zeros((2, 3), np.float16), np.int32([0, 3]), device=graph)


def test_pools_and_their_gradients(mx):
    for op in ("mean", "max", "prod"):
        for x, window in pool_gradients.random_cases(10, seed=1):
            pool_gradients.check(op, x, window, "mlx")


def test_hard_rows(mx):
    dtypes = require_device("mlx").dtypes
    cases = [
        c for c in row_ops.HARD_CASES if {c["dtype"], c["kwargs"].get("dtype", "bool")} <= dtypes
    ]
    assert len(cases) > 25
    for case in cases:
        row_ops.check_hard_case(case, "mlx")


def test_mlx_arrays_go_in_and_come_out(mx):
    x = mx.array(X.astype(np.float32))
    for dtype in (mx.float32, mx.bfloat16):
        y = rx.fuse("softmax(x * scale)")(x.astype(dtype), 2.0)
        assert isinstance(y, mx.array) and y.dtype == dtype
        np.testing.assert_allclose(np.array(y.astype(mx.float32)), rx.softmax(2 * X), rtol=0.05)
    assert rx.lt(x, 0).dtype == mx.bool_ and rx.reduce_sum(x).shape == ()
    assert isinstance(rx.relu(x, device="cpu"), np.ndarray)
    with pytest.raises(rx.DTypeError, match="mlx has no int8"):
        rx.neg(x.astype(mx.int8))


def test_mlx_does_not_differentiate_the_bit_casts_to_zero(mx):
    with pytest.raises(rx.ArgumentError, match="backward"):
        mx.grad(lambda x: rx.exp(x).sum())(mx.ones(3))


def test_mlx_gives_the_same_bits_when_it_compiles(mx, monkeypatch):
    """As it does on a GPU."""
    x = np.linspace(-20, 20, 101, dtype=np.float32)
    want = rx.exp(x, device="mlx")
    monkeypatch.setattr(mlx, "_is_on_gpu", lambda: True)
    np.testing.assert_array_equal(rx.exp(x[:, None], device="mlx")[:, 0], want)


@pytest.mark.parametrize("text", PROGRAMS)
def test_jax_exports_for_a_tpu(text, monkeypatch):
    with usable("tpu"):
        made = executable_of(lambda d: rx.fuse(text)(X.astype("f4"), device=d), "tpu", monkeypatch)
    jax = library("jax")
    forms = [jax.ShapeDtypeStruct(*form) for form in made.forms]
    exported = importlib.import_module("jax.export").export(jax.jit(made.traced), platforms=["tpu"])
    assert "custom_call" not in (module := exported(*forms)).mlir_module()
    assert module.platforms == ("tpu",) and module.out_avals[0].shape == rx.fuse(text)(X).shape


@pytest.mark.parametrize("text", [*PROGRAMS, "x > 0", "argmax(x)", "layer_norm(x)"])
def test_core_ml_builds_and_saves_a_model(text, monkeypatch, tmp_path):
    with usable("ane"):
        made = executable_of(lambda d: rx.fuse(text)(X.astype("f2"), device=d), "ane", monkeypatch)
    mil.model_of(made.traced, made.forms).save(path := str(tmp_path / "op.mlpackage"))
    [result] = mil.tools().utils.load_spec(path).description.output
    assert list(result.type.multiArrayType.shape) == [rx.fuse(text)(X).size]


def test_core_ml_refuses_by_name():
    with usable("ane"), pytest.raises(rx.UnsupportedError, match="ane cannot compute bit_and"):
        rx.bit_and(np.int32([1]), 1, device="ane")
