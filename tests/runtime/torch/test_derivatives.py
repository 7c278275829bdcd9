"""Higher derivatives and forward mode, for built-in, fused and own ops."""

import pytest
import torch
from torch import func
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close

import rlxops as rx
import rlxops.torch as rxt
from rlxops.torch import _operators
from support.torch_cases import CASES, normal

POSITIVE = ("log", "sqrt", "rsqrt")
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def of_leaves(function, inputs):
    """As a function of only those inputs that have gradients."""
    places = [i for i, each in enumerate(inputs) if getattr(each, "requires_grad", False)]

    def bound(*leaves):
        given = dict(zip(places, leaves, strict=True))
        return function(*(given.get(i, each) for i, each in enumerate(inputs)))

    return bound, tuple(inputs[i] for i in places)


def derivative(function, order):
    for _ in range(order):
        function = func.grad(function)
    return func.vmap(function)


@each_case
def test_numerically(case):
    function, leaves = of_leaves(case.ours, case.inputs())
    assert gradcheck(function, leaves, check_forward_ad=True)
    assert gradgradcheck(function, leaves, check_fwd_over_rev=True)


@each_case
def test_tangents_and_hessians_are_pytorchs(case):
    def found(function):
        function, leaves = of_leaves(function, case.inputs())
        tangents = tuple(torch.randn(each.shape, dtype=each.dtype) for each in leaves)
        places = tuple(range(len(leaves)))
        if not all(each.numel() for each in leaves):
            return func.jvp(function, leaves, tangents)
        hessian = func.hessian(lambda *x: function(*x).sin().sum(), places)(*leaves)
        return func.jvp(function, leaves, tangents), hessian

    assert_close(found(case.ours), found(case.theirs))


@pytest.mark.parametrize("op", rx.Activation, ids=lambda op: op.value)
def test_each_activation(op):
    x = torch.linspace(0.13 if op.value in POSITIVE else -4.13, 4.2, 9, dtype=torch.float64)
    assert gradgradcheck(rxt.Function(op), [x.requires_grad_()], check_fwd_over_rev=True)


@pytest.mark.parametrize("op", rx.Activation, ids=lambda op: op.value)
def test_a_second_derivative_in_float32_is_near_that_in_float64_also_far_out(op):
    x = torch.tensor([1e-3, 0.7, 2.5, 9.0, 30.0, 100.0, 1e4, 1e30])
    x = x if op.value in POSITIVE else torch.cat([x, -x])
    narrow, wide = (derivative(rxt.Function(op), 2)(each) for each in (x, x.double()))
    assert_close(narrow, wide.float(), rtol=2e-5, atol=1e-6)
    assert (
        op.value in ("relu", "abs") or derivative(rxt.Function(op), 1)(x * torch.nan).isnan().all()
    )


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize(
    ("text", "theirs"),
    [
        ("tanh(x)", torch.tanh),
        ("sigmoid(x)", torch.sigmoid),
        ("silu(x)", lambda x: x * x.sigmoid()),
        ("mish(x)", lambda x: x * x.exp().log1p().tanh()),
        ("gelu(x)", lambda x: x * (1 + (x / 2**0.5).erf()) / 2),
        ("softplus(x)", lambda x: x.exp().log1p()),
        ("(x - 1) ** 2", lambda x: (x - 1) * (x - 1)),
        ("x ** 5", lambda x: x * x * x * x * x),
        ("hard_swish(x) * x", lambda x: x * x * (x + 3) / 6),
        ("atan2(x, 2) + hypot(x, 2)", lambda x: (x / 2).atan() + (x * x + 4).sqrt()),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_where_a_stable_form_has_a_kink_or_a_slope_is_zero(text, theirs, order):
    x = torch.tensor([-1.5, 0.0, 1.0], dtype=torch.float64)
    assert_close(derivative(rxt.fuse(text), order)(x), derivative(theirs, order)(x))


@pytest.mark.parametrize("b", [-1.0, 0.0, 1.0, 2.0, 3.0, 2.5])
def test_the_mixed_derivative_of_a_power(b):
    point, power = torch.tensor([1.7, b], dtype=torch.float64), rxt.fuse("a ** b")
    assert_close(
        func.hessian(lambda p: power(*p))(point),
        func.hessian(lambda p: (p[1] * p[0].log()).exp())(point),
    )


@pytest.mark.parametrize("x", [[2, 3, -5], [0, 3, -5], [-0.0, 3, -5], [0, 3, 0], [0, 0, 0]])
def test_the_hessian_of_a_product_with_zeros(x):
    x = torch.tensor(x, dtype=torch.float64)
    assert_close(
        func.hessian(rxt.fuse("reduce_prod(x)"))(x), func.hessian(lambda x: x[0] * x[1] * x[2])(x)
    )


def test_a_branch_that_is_not_taken_adds_nothing_at_any_order():
    x = torch.tensor([-1.0, 4.0], dtype=torch.float64)
    for text in ("sqrt(relu(x))", "sqrt(x) if x > 0 else 0", "sqrt(x * (x > 0))"):
        assert derivative(rxt.fuse(text), 2)(x).tolist() == [0, -1 / 32]
        assert func.jvp(rxt.fuse(text), (x,), (x / x,))[1].tolist() == [0, 1 / 4]


def test_an_own_op_with_a_kernel_and_a_grad():
    cube = rxt.define(
        "torch_cube", "k * x ** 3", kernel="k * x * x * x", grad="3 * k * x * x", params={"k": 1}
    )
    x = normal(4, grad=False)
    assert_close(derivative(lambda x: cube(x, k=2), 2)(x), 12 * x)


def test_an_own_op_whose_first_derivative_is_derived_and_has_a_zero():
    op = rxt.define("torch_derived", "hard_swish(x)", kernel="hard_swish(x)")
    assert_close(derivative(op, 2)(torch.tensor([-4, -1.5, 1])), torch.tensor([0, 1 / 3, 1 / 3]))


def test_modes_nest_in_any_order():
    x, expected = normal(3, grad=False), func.hessian(lambda x: functional.gelu(x).prod())
    for outer in (func.jacfwd, func.jacrev):
        for inner in (func.jacfwd, func.jacrev):
            assert_close(outer(inner(lambda x: rxt.gelu(x).prod()))(x), expected(x))


def test_dual_tensors():
    x = normal(3)
    y = rxt.sin(x)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x.detach(), 2 * x.detach())
        assert_close(forward_ad.unpack_dual(rxt.sin(dual)).tangent, 2 * x * x.cos())
        [gradient] = torch.autograd.grad(y, x, dual)
        assert_close(forward_ad.unpack_dual(gradient).tangent, 2 * x * x.cos())


def test_an_operator_by_itself_refuses_forward_mode():
    x = normal(3, grad=False)
    with pytest.raises(rx.ArgumentError, match="no forward-mode derivative"):
        func.jvp(lambda x: _operators.forward([x], "sin", "t", [], []), (x,), (x,))


def test_a_second_derivative_through_the_operators():
    x = normal(3)
    with torch.profiler.profile() as profile:
        assert gradgradcheck(rxt.sin, [x])
    assert {"rlxops::forward", "rlxops::backward"} <= {each.name for each in profile.events()}


SEVERAL = rxt.fuse("h = a * b\nreturn h, tanh(a), reduce_sum(h * h, axis=-1), h > 0")


def several(a, b):
    return a * b, a.tanh(), (a * b).square().sum(-1), a * b > 0


def test_several_results():
    a, b = normal(3), normal(2, 1)
    assert_close(SEVERAL(a, b), several(a, b))
    assert gradcheck(lambda a, b: SEVERAL(a, b)[:3], (a, b), check_forward_ad=True)
    assert gradgradcheck(lambda a, b: SEVERAL(a, b)[:3], (a, b))
    assert_close(func.vmap(SEVERAL, (0, None))(b * a, b), func.vmap(several, (0, None))(b * a, b))
    torch.library.opcheck(_operators.results, ([a, b], SEVERAL.op.recipe, "tt", [], []))


def test_several_results_compile():
    def loss(function):
        return lambda a, b: sum(each.sum() for each in function(a, b)[1:3])

    a, b = normal(3), normal(2, 1)
    compiled = torch.compile(loss(SEVERAL), backend="aot_eager", fullgraph=True)
    assert_close(
        torch.autograd.grad(compiled(a, b), (a, b)),
        torch.autograd.grad(loss(several)(a, b), (a, b)),
    )


def test_a_result_that_is_not_used_adds_nothing():
    x = torch.zeros(2, requires_grad=True)
    rxt.fuse("x * 2, sqrt(x)")(x)[0].sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize("zeros", range(4))
@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
def test_a_third_derivative_of_a_product_is_right_or_not_finite(zeros, outer):
    x = torch.tensor([0.0] * zeros + [2.0, 3.0, 5.0, 7.0][zeros:], dtype=torch.float64)
    found = outer(func.hessian(rxt.fuse("reduce_prod(x)")))(x)
    expected = outer(func.hessian(lambda x: x[0] * x[1] * x[2] * x[3]))(x)
    checked = found.isfinite() | (zeros < 2)
    assert_close(found[checked], expected[checked])


@pytest.mark.parametrize("derivative", [func.jacfwd, func.hessian])
def test_forward_mode_inside_a_compiled_function(derivative):
    x = normal(3, grad=False)
    compiled = torch.compile(derivative(lambda x: rxt.tanh(x)), backend="aot_eager", fullgraph=True)
    assert_close(compiled(x), derivative(torch.tanh)(x))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_the_tangent_of_a_gradient_has_its_dtype(dtype):
    x, f = torch.ones(2, dtype=dtype), rxt.fuse("x * x * y")
    for y in (x, x.double()):
        gradient = func.grad(lambda x, y=y: f(x, y).sum())
        assert_close(func.jvp(gradient, (x,), (x,)), (2 * x, 2 * x))


def test_a_result_that_no_gradient_reaches_needs_none():
    a, b = normal(3), normal(3, grad=False)
    assert [each.requires_grad for each in rxt.fuse("a * 2, b * 2")(a, b)] == [True, False]


def test_linearize():
    x = normal(3, grad=False)
    assert_close(func.linearize(rxt.tanh, x)[1](x), func.linearize(torch.tanh, x)[1](x))
