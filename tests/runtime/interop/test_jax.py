import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rlxops as rx
import rlxops.jax as rxj

X = jnp.linspace(-2.9, 3, 12).reshape(3, 4)
W = jnp.linspace(0.5, 2, 4)
close = lambda got, expected: jax.tree.map(  # noqa: E731
    lambda a, b: np.testing.assert_allclose(a, b, rtol=2e-4, atol=2e-5), got, expected
)


def snake(x, alpha=0.5, *, numpy=np):
    return x + numpy.sin(alpha * x) ** 2 / alpha


PAIRS = {
    "gelu": (lambda x, w: rxj.gelu(x) * w, lambda x, w: jax.nn.gelu(x, approximate=False) * w),
    "function": (rxj.fuse(snake), lambda x, w: snake(x, w, numpy=jnp)),
    "row": (
        lambda x, w: rxj.rms_norm(x, w, eps=0.25),
        lambda x, w: x / jnp.sqrt((x * x).mean(-1, keepdims=True) + 0.25) * w,
    ),
    "total": (rxj.fuse("reduce_sum(tanh(x) * w, axis=0)"), lambda x, w: (jnp.tanh(x) * w).sum(0)),
}


def summed(function):
    return lambda x, w: (function(x, w) ** 2).sum()


TRANSFORMS = {
    "jit": jax.jit,
    "grad": lambda f: jax.jit(jax.grad(summed(f), (0, 1))),
    "jvp": lambda f: lambda x, w: jax.jvp(f, (x, w), (x + 1, -w)),
    "grad of vmap": lambda f: jax.grad(
        lambda x, w: jax.vmap(summed(f), (1, None))(jnp.stack([x, -x], 1), w).sum(), 1
    ),
    "hessian": lambda f: jax.jit(jax.hessian(summed(f), 1)),
    "twice in reverse": lambda f: jax.jit(jax.jacrev(jax.grad(summed(f), 1), 1)),
}


@pytest.mark.parametrize(
    ("name", "transform"),
    [("function", each) for each in TRANSFORMS]
    + [("gelu", "hessian"), ("row", "grad"), ("total", "grad of vmap"), ("total", "jvp")],
)
def test_it_agrees_with_jax(name, transform):
    close(*(TRANSFORMS[transform](each)(X, W) for each in PAIRS[name]))


def test_each_op_is_there_and_takes_what_it_takes_in_rlxops():
    close(jax.jit(lambda x: rxj.pool_max(x, [2]))(X), rx.pool_max(np.asarray(X), [2]))
    assert rxj.argmax(X, axis=1).tolist() == [3, 3, 3] and rxj.lt(X, 0).dtype == bool
    assert rxj.reduce_sum(jnp.arange(4)).item() == 6
    assert rxj.mul(X.astype(jnp.bfloat16), 0.5).dtype == jnp.bfloat16
    close(jax.jit(PAIRS["function"][0])(X, 2.0), snake(X, 2.0, numpy=jnp))


def test_a_place_out_of_range_gives_nan():
    loss = jax.jit(rxj.cross_entropy)
    assert np.isfinite(loss(X, jnp.array([0, 3, 1]))) and np.isnan(loss(X, jnp.array([0, 4, 1])))


def test_float64_is_refused():
    with jax.enable_x64(), pytest.raises(rx.DTypeError, match="float64"):
        rxj.exp(jnp.zeros(2, "float64"))
