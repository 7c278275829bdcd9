"""What a user reads after a mistake in fused text, or in a call of it."""

import pickle

import numpy as np
import pytest

import rlxops as rx


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("a + gelo(b)", 1, 5, "unknown function 'gelo'; did you mean 'gelu'?"),
        ("a +* b", 1, 4, "syntax error"),
        ("  ", 1, 1, "expected an expression, found nothing"),
        ("é + a @ b", 1, 5, "'a @ b' is not in the expression language"),
        ("t = a\nt + max(a)", 2, 5, "'max' takes 2 arguments, not 1"),
        ("a if 1 else 0", 1, 6, "expected bool, found number"),
        ("reduce_sum()", 1, 1, "takes an expression"),
        ("reduce_sum(a, axis=b)", 1, 20, "axis must be a whole number"),
        ("reduce_sum(a, axis=True)", 1, 20, "axis must be a whole number"),
        ("reduce_sum(a, 0, axis=0)", 1, 23, "'axis' is given twice"),
        ("reduce_sum(a, axes=0)", 1, 20, "did you mean 'axis'?"),
        ("reduce_sum(a, keepdims=1)", 1, 24, "keepdims must be True or False"),
        ("a + out", 1, 5, "calls take 'out' themselves"),
        ("1 + 2", 1, 1, "1 to 24 inputs, not 0"),
        ("a, " * 25, 1, 1, "at most 24 results, not 25"),
        ("bits(a)", 1, 1, "'bits' can be used in a kernel"),
        ("a + __import__('os').getpid()", 1, 5, "is not in the expression language"),
        ("gelu", 1, 1, "'gelu' is a function; call it as gelu(x)"),
        ("a.sum()", 1, 1, "this reduction is written reduce_sum(...)"),
        ("a * torch.exp(a)", 1, 5, "there are no modules or methods; write exp(...)"),
        ("a - a[0]", 1, 5, "'a' cannot be indexed here"),
        pytest.param("exp(" * 70 + "a" + ")" * 70, 1, 1, "64 levels", id="deep"),
        pytest.param("a" + " + a" * 1001, 1, 1, "1,000 operators in a row", id="long"),
    ],
)
def test_a_fault_points_at_its_column(text, line, column, message):
    with pytest.raises(rx.ExpressionError) as caught:
        rx.fuse(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (line, column)
    assert f"<expression>:{line}:{column}: error: " in str(error) and message in str(error)


F = "silu(a) * gate"
X = np.ones((2, 3))
SHAPES = r"dy has shape \(3,\), but the result has shape \(2,\)$"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: rx.Fused(F), rx.ArgumentError, "this is no recipe"),
        (lambda: rx.unary(rx.fuse(F), X), rx.UnknownOpError, "call what define or fuse gave"),
        (lambda: rx.fuse(7), rx.ArgumentError, "takes the text of an expression"),
        (lambda: rx.fuse(F)(a=X), rx.ArgumentError, "lacks 'gate'; its inputs are: a, gate"),
        (lambda: rx.fuse(F)(X, gat=X), rx.ArgumentError, "no input 'gat'.*did you mean 'gate'"),
        (lambda: rx.fuse(F)(X, X, a=X), rx.ArgumentError, "was given 'a' twice"),
        (lambda: rx.fuse(F)(X, X, X), rx.ArgumentError, "was given 3 arrays"),
        (lambda: rx.fuse(F)(X, X.T), rx.ShapeError, r"a \(2, 3\) and gate \(3, 2\)"),
        (lambda: rx.fuse(F)(X, X * 1j), rx.DTypeError, "gate has dtype complex128"),
        (lambda: rx.fuse(F)(X, {"gate": X}), rx.DTypeError, "gate is a dict object, not an array"),
        (lambda: rx.fuse(F)(X, X, out=X[0]), rx.ShapeError, "out has shape"),
        (lambda: rx.fuse(F).backward(X.T, X, X), rx.ShapeError, r"dy has shape \(3, 2\)"),
        (lambda: rx.fuse(F).backward(X, X, X, wrt="b"), rx.ArgumentError, "are: a, gate"),
        (lambda: rx.fuse("a < 1").backward(X, X), rx.ArgumentError, "its result is a truth"),
        (lambda: rx.fuse("reduce_sum(a, 2)")(X), rx.AxisError, "axis 2 is out of range"),
        (lambda: rx.fuse("reduce_sum(a, 1)").backward(X[0], X), rx.ShapeError, SHAPES),
        (lambda: rx.fuse("reduce_sum(a)").backward([[1.0]], X), rx.ShapeError, r"shape \(\)$"),
        (lambda: rx.fuse("reduce_sum(a, 2)").backward([1], X[None]), rx.ShapeError, "dy has shape"),
        (lambda: rx.fuse(F).backward(a=X, gate=X), rx.ArgumentError, "backward takes dy"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
