"""The C ABI answers a bad call with a status, and writes nothing."""

import numpy as np
import pytest

import rlxops as rx
from rlxops.base.ops import TABLES
from rlxops_backends.cpu.executable import describe

RELU, EXP = rx.Activation.RELU.opcode_relu_first, rx.Activation.EXP.opcode_relu_first
UNTOUCHED = 77


class Abi:
    def __init__(self, library):
        self.library, self.c, self.null, self.keep = library, library.c, library.ffi.NULL, []
        self.outputs = []

    def array(self, *shape, dtype="float32", **changes):
        self.outputs.append(np.full(shape, UNTOUCHED, dtype))
        described = self.library.ffi.new("rlx_array *", describe(self.outputs[-1], self.keep))
        for field, value in changes.items():
            setattr(described, field.removesuffix("_code"), value)
        return described

    def every_call(self, op, x, out):
        c, params = self.c, (self.null, 0)
        return [
            c.rlx_unary(op, x, out, *params),
            c.rlx_unary_backward(op, x, x, out, *params),
            c.rlx_binary(op, x, x, out, *params),
            c.rlx_binary_backward(op, 0, x, x, x, out, *params),
            c.rlx_binary_backward(op, 1, x, x, x, out, *params),
            c.rlx_reduce(op, x, out),
            c.rlx_pool(op, x, out, [(1, 1, 1, 0, 0)], 1, 0),
        ]

    def compare(self, op, x, out, dtype=None):
        code = self.c.RLX_FLOAT32 if dtype is None else dtype
        return self.c.rlx_compare(op, code, x, x, out, self.null, 0)


@pytest.fixture
def abi(library):
    opened = Abi(library)
    yield opened
    assert all((array == np.array(UNTOUCHED, array.dtype)).all() for array in opened.outputs)


@pytest.mark.parametrize("op", [-1, 10_000, 2**31 - 1, -(2**31)])
def test_unknown_opcode(abi, op):
    x, c = abi.array(4), abi.c
    statuses = [*abi.every_call(op, x, abi.array(4)), abi.compare(op, x, abi.array(4, dtype=bool))]
    statuses.append(c.rlx_unary_dense(op, c.RLX_FLOAT32, x.data, x.data, 4))
    statuses += [
        call(op, c.RLX_FLOAT32, x.data, x.data, x.data, 4)
        for call in (c.rlx_binary_dense, c.rlx_compare_dense)
    ]
    assert set(statuses) == {c.RLX_ERROR_OPCODE}


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"dtype_code": -1}, "DTYPE"),
        ({"dtype_code": 13}, "DTYPE"),
        ({"ndim": -1}, "SHAPE"),
        ({"ndim": 65}, "SHAPE"),
        ({"data": None}, "ARGUMENT"),
        ({"shape": None}, "ARGUMENT"),
        ({"strides": None}, "ARGUMENT"),
        (None, "ARGUMENT"),
    ],
    ids=str,
)
def test_malformed_array(abi, changes, status):
    bad = abi.null
    if changes:
        bad = abi.array(4, **{key: value or abi.null for key, value in changes.items()})
    statuses = abi.every_call(0, bad, abi.array(4)) + abi.every_call(0, abi.array(4), bad)
    statuses.append(abi.compare(0, bad, abi.array(4, dtype=bool)))
    assert set(statuses) == {getattr(abi.c, f"RLX_ERROR_{status}")}


def test_shapes_that_do_not_fit(abi):
    negative, overflowing = abi.array(2, 2), abi.array(2, 2)
    for array, extent in ((negative, -1), (overflowing, 2**40)):
        abi.library.ffi.cast("int64_t *", array.shape)[0:2] = [extent, extent]
    statuses = abi.every_call(0, abi.array(2, 4), abi.array(3, 4))
    statuses += abi.every_call(0, negative, negative) + abi.every_call(0, overflowing, overflowing)
    statuses.append(abi.c.rlx_unary_dense(0, abi.c.RLX_INT8, negative.data, negative.data, -1))
    assert set(statuses) == {abi.c.RLX_ERROR_SHAPE}


def test_dtypes_that_an_op_does_not_take(abi):
    floats, whole, c = abi.array(4), abi.array(4, dtype="int32"), abi.c
    statuses = abi.every_call(0, floats, whole)
    statuses += [c.rlx_unary(EXP, whole, whole, abi.null, 0), abi.compare(0, floats, whole)]
    statuses += [abi.compare(0, floats, abi.array(4, dtype=bool), dtype=99)]
    statuses += [c.rlx_unary_dense(RELU, 99, floats.data, floats.data, 4)]
    assert set(statuses) == {c.RLX_ERROR_DTYPE}


@pytest.mark.parametrize(
    "window",
    [
        (0, 1, 1, 0, 0),
        (2, 0, 1, 0, 0),
        (2, 1, 0, 0, 0),
        (2, 1, 1, -1, 0),
        (2, 1, 1, 0, -1),
        (2, 1, 1, 2, 0),
        (2, 4, 1, 0, 9),
        (2, 1, 6, 1, 9),
        (2**63 - 1, 1, 2**63 - 1, 0, 0),
        (2, 2**63 - 1, 1, 2**63 - 1, 0),
    ],
    ids=str,
)
def test_bad_window(abi, window):
    assert abi.c.rlx_pool(0, abi.array(4), abi.array(2), [window], 1, 0) == abi.c.RLX_ERROR_WINDOW


def test_other_bad_arguments(abi):
    x, c, null = abi.array(4), abi.c, abi.null
    assert c.rlx_unary(RELU, x, x, [1.0], 1) == c.RLX_ERROR_PARAMS
    assert c.rlx_reduce(rx.ReduceOp.MAX.opcode, abi.array(0), abi.array(1)) == c.RLX_ERROR_EMPTY
    assert c.rlx_set_isa(b"mmx") == c.rlx_set_isa(null) == c.RLX_ERROR_ISA
    statuses = [c.rlx_binary_backward(0, 2, x, x, x, x, null, 0), c.rlx_pool(0, x, x, null, 1, 0)]
    statuses += [c.rlx_pool(0, x, x, [(1, 1, 1, 0, 0)] * 4, count, 0) for count in (0, 4)]
    statuses += [c.rlx_set_threads(-1), c.rlx_set_threads(1025)]
    assert set(statuses) == {c.RLX_ERROR_ARGUMENT}
    assert c.rlx_available_isa(-1) == c.rlx_allocate(2**64 - 1) == null
    c.rlx_release(null)


def test_every_status_has_its_own_text(library):
    texts = [library.text(library.c.rlx_status_text(status)) for status in range(-1, 10)]
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("step", "program"),
    [
        ({"loop": 10**6}, {}),
        ({"loop": -1}, {}),
        ({"output": 0}, {}),
        ({"output": 2}, {}),
        ({"inputs": [2, -1, -1]}, {}),
        ({}, {"registers": 10**6}),
        ({}, {"widest": 16}),
        ({}, {"result_count": 2}),
        ({}, {"input_count": 64}),
        ({}, {"setup_count": 1}),
    ],
)
def test_a_faulty_program(abi, step, program):
    ffi, c = abi.library.ffi, abi.c

    def statuses(step, program, out):
        steps = ffi.new("rlx_step[]", [{"loop": 0, "output": 1, "inputs": [0, -1, -1], **step}])
        fields = {
            "steps": steps,
            "step_count": 1,
            "registers": 2,
            "input_count": 1,
            "result_count": 1,
        }
        fields |= {"dtypes": ffi.new("int32_t[]", [c.RLX_FLOAT32] * 2), "widest": 4}
        given = abi.array(4)
        return {
            c.rlx_run(
                ffi.new("rlx_program *", fields | {"reduction": op} | program),
                [given[0], out[0]],
                [4],
                1,
            )
            for op in (-1, 0)
        }

    written = np.zeros(4, np.float32)
    assert statuses({}, {}, [describe(written, abi.keep)]) == {c.RLX_OK}
    assert statuses(step, program, abi.array(4)) == {c.RLX_ERROR_ARGUMENT}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_calls_by_id_give_the_bits_of_the_python_calls(library, dtype):
    c, keep, params = library.c, [], (library.ffi.NULL, 0)
    a, b, dy = np.random.default_rng(0).standard_normal((3, 5, 67)).astype(dtype)

    def assert_gives(expected, function, *arguments):
        out = np.empty_like(expected)
        given = [[describe(x, keep)] if isinstance(x, np.ndarray) else x for x in (*arguments, out)]
        assert function(*given, *params) == c.RLX_OK and out.tobytes() == expected.tobytes()

    for op in rx.Activation:
        ids = TABLES["unary"].find(op).opcodes
        assert_gives(rx.unary(op, a), c.rlx_unary, ids["unary"], a)
        assert_gives(
            rx.unary_backward(op, a, dy), c.rlx_unary_backward, ids["unary_backward"], a, dy
        )
    for op in rx.BinaryOp:
        assert_gives(rx.binary(op, a, b[0]), c.rlx_binary, op.opcode, a, b[0])
        for index, gradient in enumerate(rx.binary_backward(op, a, b[0], dy)):
            assert_gives(gradient, c.rlx_binary_backward, op.opcode, index, a, b[0], dy)
    for op in rx.CmpOp:
        assert_gives(rx.compare(op, a, b), c.rlx_compare, op.opcode, library.codes[dtype], a, b)
        whole, large = np.int64([-1, 5, 7]), np.uint64([2**63, 5, 6])
        assert_gives(
            rx.compare(op, whole, large), c.rlx_compare, op.opcode, c.RLX_INT64, whole, large
        )
