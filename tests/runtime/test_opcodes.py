"""The ids never change, so they are pinned here, apart from the spec and its lock."""

import pickle

import numpy as np
import pytest

import rlxops as rx
from support import references, ulp

RELU_FIRST = """relu sigmoid tanh exp log sqrt rsqrt neg abs gelu silu gelu_approx round sin cos tan
    atan recip floor ceil sign softplus elu erf hard_swish hard_sigmoid mish softsign log_sigmoid"""
GELU_FIRST = """gelu gelu_approx silu relu sigmoid tanh exp log sqrt rsqrt neg abs sin cos tan atan
    round recip floor ceil sign softplus elu erf hard_swish hard_sigmoid mish softsign
    log_sigmoid"""
BINARY = "add sub mul div max min pow mod bit_and bit_or bit_xor shl shr atan2"
SCHEMES = [
    (rx.Activation, "opcode_relu_first", RELU_FIRST),
    (rx.Activation, "opcode_gelu_first", GELU_FIRST),
    (rx.BinaryOp, "opcode", BINARY),
    (rx.CmpOp, "opcode", "eq ne lt le gt ge"),
    (rx.ReduceOp, "opcode", "sum mean max min prod"),
    (rx.ReduceOp, "pool_opcode", "max mean sum min prod"),
]
FAMILIES = {
    rx.Activation: references.ACTIVATIONS,
    rx.BinaryOp: references.BINARY,
    rx.CmpOp: references.COMPARISONS,
    rx.ReduceOp: references.REDUCTIONS,
}


@pytest.mark.parametrize(
    ("enum", "attribute", "names"), SCHEMES, ids=[f"{e.__name__}.{a}" for e, a, _ in SCHEMES]
)
def test_ids(enum, attribute, names):
    ids = [getattr(enum[name.upper()], attribute) for name in names.split()]
    assert ids == list(range(len(ids)))


@pytest.mark.parametrize("enum", FAMILIES)
def test_enum_order(enum):
    names = [member.name.lower() for member in enum]
    assert tuple(name for name in names if name in FAMILIES[enum]) == FAMILIES[enum]


@pytest.mark.parametrize("enum", FAMILIES)
def test_members_are_not_ints(enum):
    with pytest.raises(TypeError):
        int(next(iter(enum)))


def test_member_name_and_function_are_one_op():
    a, b = np.float32([[0.5, 2.25, 7]]), np.float32([[3, 2.25, 1]])
    for enum, call, prefix, args in [
        (rx.Activation, rx.unary, "", [a]),
        (rx.BinaryOp, rx.binary, "", [a, b]),
        (rx.CmpOp, rx.compare, "", [a, b]),
        (rx.ReduceOp, rx.reduce, "reduce_", [a, 1, True, "float64"]),
        (rx.ReduceOp, rx.pool, "pool_", [a, [2], 3, 2, 2, True, True]),
    ]:
        for name in FAMILIES[enum]:
            want = call(name, *args)
            ulp.assert_same(call(enum[name.upper()], *args), want)
            ulp.assert_same(getattr(rx, prefix + name)(*args), want)


def test_functions_and_members_pickle():
    for thing in (rx.gelu, rx.reduce_max, rx.unary, rx.Activation.GELU):
        assert pickle.loads(pickle.dumps(thing)) is thing
