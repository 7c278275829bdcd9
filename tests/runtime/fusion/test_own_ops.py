"""Ops that are defined at run time."""

import cProfile
import pickle
import pstats
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import yaml

import rlxops as rx
from rlxops.base.ops import own_ops
from support.processes import run_python
from support.spec_folder import REAL

X = np.linspace(-4, 4, 1501, dtype=np.float32)


def hard_inputs(seed):
    generator = np.random.default_rng(seed)
    patterns = generator.integers(0, 2**32, 2000, np.uint32).view(np.float32)
    special = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 2], np.float32)
    return np.concatenate([generator.permutation(X), patterns, generator.choice(special, 200)])


def entries(file, section):
    return yaml.safe_load((REAL / file).read_text())[section]


def own_copy(name, entry):
    keys = ("args", "params", "formula", "kernel", "integer", "limits", "grad", "grad_kernel")
    entry = {key: entry[key] for key in (*keys, "grad_limits") if key in entry}
    entry.setdefault("formula", f"{name}({', '.join(entry.get('args', ()))})")
    return rx.define(f"own_{name}", **entry)


@pytest.mark.parametrize("family", ["activations.yaml", "binary.yaml"])
def test_a_copy_of_each_built_in_op_has_its_bits(family):
    """The steps then do what the compiler did: blocks, loops, tables and bit casts."""
    math = entries("math.yaml", "functions")
    for name, entry in entries(family, "ops").items():
        own = own_copy(name, math.get(name, entry))
        args = [hard_inputs(seed) for seed in range(len(own.inputs))]
        assert own(*args).tobytes() == getattr(rx, name)(*args).tobytes(), name
        backward = rx.unary_backward if len(args) == 1 else rx.binary_backward
        expected = np.reshape(backward(name, *args, 1.0), (len(args), -1))
        gradients = np.array([*own.backward(1.0, *args).values()])
        assert gradients.tobytes() == expected.tobytes(), name


def test_params_are_keywords_here_and_inside_fuse():
    leaky = rx.define("leaky", formula="x if x > 0 else slope * x", params={"slope": 0.01})
    assert (repr(leaky), leaky.params) == ("<rlxops op leaky(x, slope=0.01)>", {"slope": 0.01})
    np.testing.assert_array_equal(leaky(X), np.where(X > 0, X, np.float32(0.01) * X))
    np.testing.assert_array_equal(leaky(x=X, slope=0.5), np.where(X > 0, X, X / 2))
    assert leaky.backward(2.0, [-1.0, 1.0], slope=3)["x"].tolist() == [6, 2]
    assert rx.fuse("leaky(a) + leaky(a, slope=s)")(-100.0, 0.5) == -51
    assert leaky(np.float16(-60000), slope=1e-9) == np.float16(-6e-5)
    assert leaky(np.int8(-1)) == -0.01
    with pytest.raises(rx.ArgumentError, match=r"no param 'slop'.*did you mean 'slope'"):
        leaky(X, slop=1)
    with pytest.raises(rx.ArgumentError, match="slope must be a real number"):
        leaky(X, slope=X)
    assert rx.fuse("leaky(a, slope=s)").backward(1.0, [-2.0, 1.0], 3.0)["s"] == -2
    rx.define(
        "leaky", "x if x > 0 else slope * x", grad="1 if x > 0 else slope", params={"slope": 1}
    )
    with pytest.raises(rx.ArgumentError, match=r"for 's': a param of 'leaky' .*wrt="):
        rx.fuse("leaky(a, slope=s)").backward(1.0, X, X)


def test_the_arguments_are_x_or_a_and_b_or_as_listed():
    assert rx.define("gap", formula="abs(b - a)").inputs == ("a", "b")
    lerp = rx.define("lerp", formula="p + t * (q - p)", args=["p", "q", "t"])
    assert lerp(1.0, 3.0, 0.25) == 1.5
    assert lerp.backward(1.0, 1.0, 3.0, 0.25) == {"p": 0.75, "q": 0.25, "t": 2}


def test_float32_takes_the_kernel_and_float64_the_formula():
    marked = rx.define("marked", formula="x", kernel="x + 2 ** -20", grad_kernel="1 + 2 ** -20")
    assert (marked(np.float32(0)), marked(np.float64(0))) == (2**-20, 0)
    slopes = [marked.backward(1.0, kind(0))["x"] for kind in (np.float32, np.float64)]
    assert slopes == [1 + 2**-20, 1]


def test_integer_bodies_comparisons_and_booleans():
    text = """
        n = abs(x)
        count = 0
        for i in range(64):
            if n == 0: break
            n >>= 1
            count += 1
        return count
    """
    length = rx.define("length_in_bits", formula="log(abs(x) + 1) / ln2", integer=text)
    assert length(np.array([0, 1, 255, 2**62])).tolist() == [0, 1, 8, 63]
    near = rx.define("near", formula="abs(a - b) < 1")
    assert near([0.0, 2.0], 0.5).tolist() == [True, False]
    assert rx.fuse("a if near(a, 0) else 9")([0.5, 2.0]).tolist() == [0.5, 9]
    for formula in ("far = not near(x, 0)\nreturn far", "gt(x, 1)"):
        assert rx.define("is_far", formula)([0.5, 2.0]).tolist() == [False, True]
    either = rx.define("either", formula="a + b", integer="a + b", booleans="keep")
    assert either([True, True, False], [True, False, False]).tolist() == [True, True, False]


def test_defining_again_changes_only_what_is_made_later():
    rx.define("base", formula="x + 1")
    caller, earlier = rx.define("caller", formula="10 * base(x)"), rx.fuse("base(x)")
    rx.define("base", formula="x + 2")
    both = rx.fuse("base(x) + caller(x)")
    assert (earlier(0.0), caller(0.0), both(0.0)) == (1, 10, 12)
    script = (
        "import pickle, sys; f, g = pickle.load(sys.stdin.buffer); print(f(0.0), g.name, g(1.0))"
    )
    data = pickle.dumps((both, caller))
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True)
    assert done.stdout.split() == [b"12.0", b"caller", b"20.0"], done.stderr


def test_load(tmp_path):
    path = tmp_path / "my_ops.yaml"
    path.write_text(
        "ops:\n"
        "  twice_snake:\n    formula: 2 * plain_snake(x, rate=3)\n"
        "  plain_snake:\n    params: {rate: 1}\n    formula: x + sin(rate * x) ** 2\n"
    )
    ops = rx.load(path)
    assert list(ops) == ["twice_snake", "plain_snake"]
    np.testing.assert_allclose(ops["twice_snake"](X), 2 * (X + np.sin(3 * X) ** 2), atol=1e-5)
    assert rx.fuse("plain_snake(x)")(0.0) == 0


def test_an_op_may_have_a_name_from_numpy(tmp_path):
    path = tmp_path / "my_ops.yaml"
    path.write_text("ops:\n  halved:\n    formula: mean(x, 0)\n  mean: {formula: (a + b) / 2}\n")
    assert rx.load(path)["halved"](3.0) == 1.5


@mock.patch.dict(own_ops, clear=True)
def test_an_own_name_wins_over_a_built_in():
    earlier = rx.fuse("gelu(x)")
    for name, formula in [("gelu", "2 * gelu(x)"), ("abs", "abs(x) + 1"), ("pow", "a - b")]:
        rx.define(name, formula)
    assert rx.fuse("gelu(x)")(X).tolist() == (2 * earlier(X)).tolist() == (2 * rx.gelu(X)).tolist()
    assert rx.fuse("abs(x) + pow(x, 3) + x ** 3")(-2.0) == 3 - 5 - 8
    assert rx.define("lifted", "lift * pi", args=["lift", "pi"])(2.0, 3.0) == 6


def test_the_work_for_a_file_grows_no_faster_than_the_file(tmp_path):
    def calls_made(count):
        ops = (f"  op{n}_of_{count}: {{formula: x * {n} + exp(x)}}\n" for n in range(count))
        (tmp_path / "many.yaml").write_text("version: 2\nops:\n" + "".join(ops))
        with cProfile.Profile() as profile:
            loaded = rx.load(tmp_path / "many.yaml")
            assert [op(0.0) for op in loaded.values()] == [1] * count
        assert max(len(op.recipe) for op in loaded.values()) < 200
        return pstats.Stats(profile).total_calls

    calls_made(1)
    assert calls_made(40) < 4.2 * calls_made(10)


def test_a_file_with_a_fault_defines_nothing(tmp_path):
    path = tmp_path / "my_ops.yaml"
    path.write_text("ops:\n  sound: {formula: x}\n  faulty:\n    formula: x + y\n    ids: {a: 1}\n")
    with pytest.raises(rx.ExpressionError) as caught:
        rx.load(str(path))
    assert f"{path}:4:18: error: unknown name 'y'" in str(caught.value)
    assert f"{path}:5:5: error: unknown key 'ids'" in str(caught.value)
    with pytest.raises(rx.ExpressionError, match="unknown function 'sound'"):
        rx.fuse("sound(x)")
    with pytest.raises(rx.ExpressionError, match="cannot read the file"):
        rx.load(tmp_path / "absent.yaml")
    for text, message in (("version: 3\nops: {}", "upgrade rlxops"), ("ops: {}", "at least one")):
        path.write_text(text)
        with pytest.raises(rx.ExpressionError, match=message):
            rx.load(path)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("lambda", {"formula": "x"}, "'lambda' is reserved in Python"),
        ("fresh", {"formula": "x^2"}, r"for a power, write '\*\*'"),
        ("fresh", {"formula": "x*x", "kernel": "x*x*x"}, "kernel is not the formula of 'fresh'"),
        ("fresh", {"formula": "x*x", "grad_kernel": "x"}, "not the derivative of 'fresh'"),
        ("fresh", {"formula": "x*x", "integer": "x+x"}, "integer body is not the formula of"),
        ("Bad Name", {"formula": "x"}, "lower-case letters"),
        ("fresh", {}, "missing key 'formula'"),
        ("fresh", {"formula": "x + z"}, "<fresh.formula>:1:5: error: unknown name 'z'"),
        ("fresh", {"formula": "fresh(x)"}, "calls itself"),
        ("fresh", {"formula": "x * x", "grad": "x"}, "this is not the derivative of 'fresh'"),
        ("fresh", {"formula": "x", "kernal": "x"}, "did you mean 'kernel'"),
        ("fresh", {"formula": "x * k", "params": {"k": "big"}}, "expected a number"),
        ("fresh", {"formula": "x * k", "params": {"k": np.nan}}, "expected a number"),
        ("fresh", {"formula": lambda x: x}, "formula is text .* for a Python function, use fuse"),
        ("fresh", {"formula": "reduce_sum(x, 0)"}, "1:1: error: in an op, write row_sum"),
        ("fresh", {"formula": "x", "kernel": "reduce_max(x, 0)"}, "unknown function 'reduce_max'"),
        ("fresh", {"formula": "2 * np.tanh(x)"}, r"1:5: error: there are no modules.*tanh\("),
        ("fresh", {"formula": "p", "args": ["p", "p"]}, "'p' is already an argument"),
    ],
)
def test_faults(name, keys, message):
    with pytest.raises(rx.ExpressionError, match=message):
        rx.define(name, **keys)


def test_a_kernel_that_unrolls_without_end_is_refused():
    loops = "y = x\nfor i in range(1024):\n  for j in range(1024):\n    y = y * y\ny"
    with pytest.raises(rx.ExpressionError, match="'endless' is too large for the CPU"):
        rx.define("endless", formula="x", kernel=loops)(X)


def test_no_result_depends_on_the_instruction_set_or_the_threads(library):
    rx.define(
        "own_tan", formula="tan(x)", kernel=entries("math.yaml", "functions")["tan"]["kernel"]
    )
    chain = rx.fuse("own_tan(a) * erfc(b) if isnan(a * b) or a < b else hypot(a, trunc(b))")
    total = rx.fuse("reduce_sum(expm1(a) * b, axis=0)")
    a, b = np.tile(hard_inputs(1), (20, 1)), hard_inputs(2)
    results = set()
    for threads, isa in enumerate(rx.cpu.available_isas(), 1):
        assert library.c.rlx_set_isa(isa.encode()) == library.c.rlx_set_threads(threads) == 0
        results.add(chain(a, b).tobytes() + total(a, b).tobytes())
    assert len(results) == 1


def test_a_child_that_is_forked_during_a_definition_can_define_in_a_subprocess():
    program = """
        import itertools, signal, threading, time
        def keep_defining():
            for number in itertools.count():
                rx.define("busy", f"sin(x) + {number}", kernel=f"{number} + sin(x)")
        rx.define("first", "x + 1")
        threading.Thread(target=keep_defining, daemon=True).start()
        for _ in range(4):
            time.sleep(0.05)
            if not (child := os.fork()):
                signal.alarm(20)
                rx.define("second", "x + 2")
                os._exit(0)
            print(os.waitpid(child, 0)[1])
    """
    assert run_python(program).split() == ["0"] * 4
