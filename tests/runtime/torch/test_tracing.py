"""rlxops.torch under PyTorch's compilers, tracers and function transforms."""

import io

import pytest
import torch
from torch import func
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import rlxops as rx
import rlxops.torch as rxt
from rlxops.torch import _operators
from support.torch_cases import CASES, SWIGLU, WAVE, normal, swiglu, view_of, with_gradients

CHEAP_CHECKS = ("test_schema", "test_autograd_registration", "test_faketensor")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_both_operators_pass_opcheck(case):
    tensors, rest = _operators.split(case.ours._key, [*case.inputs(), *case.ours.params.values()])
    given = tensors, *rest
    assert set(torch.library.opcheck(_operators.forward, given).values()) == {"SUCCESS"}
    wanted = [index for index, tensor in enumerate(tensors) if tensor.requires_grad]
    dy = torch.randn_like(_operators.forward(*given))
    given = [tensor.detach() for tensor in tensors], dy, wanted, *rest
    # The check of the forward operator has compiled this one too.
    torch.library.opcheck(_operators.backward, given, test_utils=CHEAP_CHECKS)


LAYOUTS = {
    "dense": lambda dtype: torch.ones(2, 3, 4, dtype=dtype),
    "permuted": lambda dtype: torch.ones(4, 2, 3, dtype=dtype).permute(1, 2, 0),
    "expanded": lambda dtype: torch.ones(4, 2, dtype=dtype).T[:, None].expand(2, 3, 4),
    "windows": lambda dtype: torch.ones(2, 6, dtype=dtype).unfold(1, 4, 1),
    "smaller": lambda dtype: torch.ones(4, 3, dtype=dtype).T,
}


@pytest.mark.parametrize("text", ["a * b", "a / 2.5 < b", "reduce_sum(a * b, 1, True)"])
@pytest.mark.parametrize("dtypes", [(torch.bfloat16, torch.float16), (torch.int8, torch.uint8)])
def test_fake_results_have_the_real_dtypes_and_strides(text, dtypes):
    function = rxt.fuse(text)
    for make_a in LAYOUTS.values():
        for make_b in LAYOUTS.values():
            inputs = make_a(dtypes[0]), make_b(dtypes[1])
            with torch._subclasses.FakeTensorMode() as mode:
                fake = function(*map(mode.from_tensor, inputs))
            real = function(*inputs)
            assert (fake.dtype, fake.shape) == (real.dtype, real.shape)
            assert fake.squeeze().stride() == real.squeeze().stride()


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gelu, self.wave = rxt.Gelu(), rxt.Module(WAVE, rate=3)
        self.loss = rxt.fuse("d = a * k if keep else b\nreduce_sum(d * d / n, -1, dtype='float64')")

    def forward(self, x, bias):
        gated = SWIGLU(self.gelu(x), b=bias) + 1
        return self.loss(self.wave(gated), 0.5, x > 0, rxt.tanh(bias), x.shape[0])


def block_inputs(rows, columns):
    x = view_of(normal(columns, rows, dtype=torch.float32), torch.t)
    return x, normal(columns, dtype=torch.float32)


def test_one_graph_from_inductor_serves_every_size(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    # It would spend most of its time on probing for vector instructions, and on its header.
    options = {"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}
    block = Block()
    compiled = torch.compile(block, fullgraph=True, dynamic=True, options=options)
    for size, stance in (((3, 5), "default"), ((7, 4), "fail_on_recompile")):
        inputs = block_inputs(*size)
        with torch.compiler.set_stance(stance):
            assert_close(with_gradients(compiled, inputs), with_gradients(block, inputs))


def test_autocast_compiles():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), rxt.Gelu())
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    x = normal(3, 4, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        found, expected = with_gradients(compiled, [x]), with_gradients(model, [x])
    assert found[0].dtype == torch.bfloat16
    assert_close(found, expected, rtol=0, atol=0)


def test_a_param_that_changes_is_not_compiled_in():
    x = normal(4)
    compiled = torch.compile(lambda r: WAVE(x, rate=r), backend="aot_eager", fullgraph=True)
    for rate in (1.5, 2.5, 3.5):
        assert_close(compiled(rate), WAVE(x, rate=rate))


def test_an_exported_program_is_saved_and_loaded():
    model, file = torch.nn.Sequential(rxt.Gelu(), rxt.Module(WAVE, rate=3)), io.BytesIO()
    torch.export.save(torch.export.export(model, (normal(3, grad=False),)), file)
    loaded, x = torch.export.load(io.BytesIO(file.getvalue())).module(), normal(3)
    assert_close(with_gradients(loaded, [x]), with_gradients(model, [x]))


@pytest.mark.parametrize(
    "trace",
    [torch.fx.symbolic_trace, lambda model: torch.jit.trace(model, normal(3))],
    ids=["fx", "jit"],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*:DeprecationWarning")
def test_a_trace_holds_the_call_and_not_its_result(trace):
    model, x = torch.nn.Sequential(rxt.Gelu()), normal(3)
    assert_close(trace(model)(x), model(x))


@pytest.mark.parametrize(
    "trace",
    [torch.jit.trace, lambda f, x: make_fx(f)(x), lambda f, x: func.vmap(f)(x)],
    ids=["jit", "make_fx", "vmap"],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*:DeprecationWarning")
def test_a_plain_call_refuses_a_trace_that_would_miss_it(trace):
    with pytest.raises(rx.ArgumentError, match=r"tracing or transforming.*use rlxops\.torch"):
        trace(lambda x: rx.gelu(x) + x, normal(3, grad=False))


def test_a_trace_before_dispatch_holds_the_backward_call():
    def slope(x):
        return torch.autograd.grad(rxt.sin(x).sum(), x)[0]

    x = normal(3)
    assert_close(make_fx(slope, pre_dispatch=True)(x)(2 * x), torch.cos(2 * x))


def test_a_plain_call_breaks_a_compiled_graph():
    def plain(x):
        return rx.gelu(x * 2) + torch.from_dlpack(rx.to_device(x, "cpu"))

    compiled = torch.compile(plain, backend="eager")
    for x in normal(2, 3, grad=False):
        assert_close(compiled(x), plain(x), rtol=0, atol=0)


def test_meta_tensors_give_a_shape():
    y = SWIGLU(torch.empty(3, 1, device="meta"), torch.empty(4, device="meta"))
    assert (y.shape, y.device.type) == ((3, 4), "meta")


def test_a_checkpoint_recomputes():
    inputs = normal(3), normal(3)
    found = with_gradients(lambda *given: checkpoint(SWIGLU, *given, use_reentrant=False), inputs)
    assert_close(found, with_gradients(swiglu, inputs))


@pytest.mark.parametrize("name", ["activation", "broadcast", "number", "condition", "sum", "max"])
def test_vmap_and_reverse_mode_transforms_are_pytorchs(name):
    case = CASES[name]
    inputs = case.inputs()
    places = tuple(i for i, each in enumerate(inputs) if getattr(each, "requires_grad", False))
    # The last of them is batched, on its last axis. The samples share the rest.
    batch = [*inputs]
    batch[places[-1]] = normal(*inputs[places[-1]].shape, 3)
    axes = tuple(-1 if place == places[-1] else None for place in range(len(inputs)))

    def results(function):
        per_sample = func.grad(lambda *given: function(*given).sin().sum(), places)
        return (
            with_gradients(func.vmap(function, axes), batch),
            func.vmap(per_sample, axes)(*batch),
            func.jacrev(function, places)(*inputs),
        )

    assert_close(results(case.ours), results(case.theirs))


def test_per_sample_gradients_compile():
    per_sample, x = func.vmap(func.grad(WAVE)), normal(3, grad=False)
    compiled = torch.compile(per_sample, backend="aot_eager", fullgraph=True)
    assert_close(compiled(x), 1 + torch.cos(2 * x))
