"""The main job: add ops to the spec, generate, build a wheel, and call them from that wheel."""

import importlib
import inspect
import math
import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from support import feature_ops, walkthrough
from support.devices import RUNNABLE, require_device
from support.spec_folder import FEATURES, ROOT, python_without_hooks, snapshot
from support.tools import require_program

LEAKY_RELU = {
    "summary": "A relu that lets a little of the negative side through.",
    "params": {"slope": 0.01},
    "formula": "x if x > 0 else slope * x",
}
CANCELLING = {"squareplus": {"formula": "(x + sqrt(x * x + 4)) / 2"}}
# These need the project's own math, which the feature spec does not have.
LIBRARY_CALLS = {
    "probe_hypot": ("hypot(x, 3)", lambda x: math.hypot(x, 3), lambda x: x / math.hypot(x, 3)),
    "probe_erfc": (
        "erfc(x / 8)",
        lambda x: math.erfc(x / 8),
        lambda x: -math.exp(-x * x / 64) / 4 / math.sqrt(math.pi),
    ),
    "probe_log1p": ("log1p(x * x)", lambda x: math.log1p(x * x), lambda x: 2 * x / (1 + x * x)),
    "probe_expm1": ("expm1(x)", math.expm1, math.exp),
    "probe_operators": (
        "x ** 3 + x % 7",
        lambda x: x**3 + x % 7,
        lambda x: 3 * x * x + 1,
    ),
}
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "dist", "tests", "__pycache__")
X = np.array(feature_ops.FLOATS, np.float32)

# Evaluates pickled (expression, names) requests, so that one process serves many tests.
SERVER = """
import inspect, pickle, sys
import rlxops as rx
while sys.stdin.buffer.peek():
    expression, names = pickle.load(sys.stdin.buffer)
    try:
        answer = eval(expression, {"rx": rx, "inspect": inspect, "sys": sys, **names})
    except Exception as error:
        answer = RuntimeError(repr(error))
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
"""


def load(path):
    # Every scalar stays text, as the generator reads it.
    return yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader)


def add_ops(path, ops):
    document = load(path)
    holders = [*(op["ids"] for op in document["ops"].values())]
    holders += (document.get("retired") or {}).values()
    for offset, (name, op) in enumerate(ops.items()):
        ids = {s: sum(s in held for held in holders) + offset for s in document["schemes"]}
        document["ops"][name] = {**op, "ids": ids}
    path.write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def leaky():
    name, taken = "leaky_ramp", load(ROOT / "spec/activations.yaml")
    while name in taken["ops"] or name in (taken.get("retired") or ()):
        name += "_again"
    return name


@pytest.fixture(scope="module")
def project(tmp_path_factory, leaky):
    folder = tmp_path_factory.mktemp("new_op") / "project"
    shutil.copytree(ROOT, folder, ignore=NOT_SOURCE)
    spec = folder / "spec"
    calls = {name: {"formula": formula} for name, (formula, *_) in LIBRARY_CALLS.items()}
    add_ops(spec / "activations.yaml", {leaky: LEAKY_RELU, **calls, **CANCELLING})
    for name in ("activations.yaml", "binary.yaml", "compare.yaml", "reduce.yaml"):
        add_ops(spec / name, load(FEATURES / name)["ops"])
    library = load(spec / "math.yaml")
    for section, entries in load(FEATURES / "math.yaml").items():
        if section != "version":
            library[section] |= entries
    (spec / "math.yaml").write_text(yaml.safe_dump(library, sort_keys=False), encoding="utf-8")
    python, variables = python_without_hooks(folder / "codegen")
    run([*python, "-B", "-m", "rlxops_codegen"], cwd=folder, env=variables)
    return folder


@pytest.fixture(scope="module")
def installed(project):
    """The unpacked wheel. `build` makes the sdist first, and the wheel from that."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check"]
    # Optimizing would take most of the time, and every other test runs an optimized build.
    command.append("-Ccmake.build-type=Unoptimized")
    log = run(command, cwd=project, env={**os.environ, "PATH": path})
    assert "warning:" not in log, log
    [wheel] = (project / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(project.parent / "site")
    return project.parent / "site"


@pytest.fixture(scope="module")
def start(installed):
    """Starts a process that has imported the wheel, and gives a function that asks it."""
    processes = []

    def start(**settings):
        python, variables = python_without_hooks(installed)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [*python, "-B", "-c", SERVER]
        process = subprocess.Popen(command, cwd=installed.parent, env=variables | settings, **pipes)
        processes.append(process)

        def ask(expression, **names):
            pickle.dump((expression, names), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
            if isinstance(answer, Exception):
                raise answer
            return answer

        return ask

    yield start
    for process in processes:
        process.communicate()


@pytest.fixture(scope="module")
def ask(start):
    return start()


def assert_close(found, expected, label=""):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-30, err_msg=label)


def test_the_subprocess_imports_the_wheel_only(ask, installed):
    files = ask("[m.__file__ for n, m in sys.modules.items() if n.startswith('rlxops')]")
    assert len(files) > 2
    assert all(Path(file).is_relative_to(installed) for file in files)


def test_the_new_op_is_a_typed_function(ask, leaky):
    slope = ask(f"inspect.signature(rx.{leaky}).parameters['slope']")
    assert (slope.kind, slope.default) == (inspect.Parameter.POSITIONAL_OR_KEYWORD, 0.01)
    assert slope.annotation is float
    assert ask(f"rx.{leaky}.__doc__") == LEAKY_RELU["summary"]
    assert ask(f"rx.Activation.{leaky.upper()}.value") == leaky


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_new_op_and_its_backward_take_the_param(ask, leaky, dtype):
    x, dy = X.astype(dtype), np.full(X.shape, 4, dtype)
    computed = np.float64 if dtype is np.float64 else np.float32
    for keyword, slope in (("", computed(0.01)), ("slope=0.2", computed(0.2))):
        factor = np.where(x > 0, 1, slope)
        y = ask(f"rx.{leaky}(x, {keyword})", x=x)
        np.testing.assert_array_equal(y, (factor * x).astype(dtype), strict=True)
        dx = ask(f"rx.unary_backward('{leaky}', x, dy, {keyword})", x=x, dy=dy)
        np.testing.assert_array_equal(dx, (factor * dy).astype(dtype), strict=True)


def test_the_new_op_is_a_pytorch_function_and_module(start, leaky):
    ask, layer = start(), leaky.title().replace("_", "")
    ask("__import__('rlxops.torch') and None")
    x = "(x := sys.modules['torch'].tensor([-4.0, 2.0], requires_grad=True))"
    for call, slope in (
        (leaky + "({})", 0.01),
        (leaky + "({}, slope=0.5)", 0.5),
        (layer + "(slope=0.25)({})", 0.25),
    ):
        y = f"(y := rx.torch.{call.format(x)})"
        found = ask(f"{y}.sum().backward() or (y.tolist(), x.grad.tolist())")
        assert_close(found, [[-4 * slope, 2], [slope, 1]])


@pytest.mark.parametrize("device", RUNNABLE)
def test_the_new_op_runs_on_every_device(ask, leaky, device):
    require_device(device)
    factor = np.where(X > 0, 1, np.float32(0.2))
    assert_close(ask(f"rx.{leaky}(x, slope=0.2, device=d)", x=X, d=device), factor * X)
    backward = f"rx.unary_backward('{leaky}', x, 4, slope=0.2, device=d)"
    assert_close(ask(backward, x=X, d=device), factor * 4)


# Between them, every spelling that the C++ builds of the headers do not check.
@pytest.mark.parametrize("device", ["opengl", "gpu"])
def test_every_feature_computes_in_a_shader(ask, device):
    require_device(device)
    for _, op, rows, expected in feature_ops.float_cases():
        args = np.array(rows, np.float32).T
        assert_close(ask(f"rx.{op}(*args, device=d)", args=args, d=device), expected, op)
    for _, op, rows, expected in feature_ops.integer_cases("i32"):
        args = np.array(rows, np.int32).T
        assert ask(f"rx.{op}(*args, device=d)", args=args, d=device).tolist() == expected, op
    x = np.arange(-700, 300, dtype=np.float32)
    assert_close(ask("rx.reduce_probe_damped(x, device=d)", x=x, d=device), x.sum() / 1001)


def test_parity_catches_a_new_op_that_cancels(installed):
    require_device("vulkan")
    python, variables = python_without_hooks(installed)
    options = ["--device", "cpu,vulkan", "--op", "squareplus", "--call", "unary"]
    command = [*python, "-B", "-m", "rlxops_tools", "parity", *options, "--dtype", "float32"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    for device in ("cpu", "vulkan"):
        assert f"FAILED {device} unary squareplus float32" in done.stdout


def test_the_new_op_has_a_doc_row_and_a_locked_id(project, leaky):
    row = (
        f"| `{leaky}` | {LEAKY_RELU['summary']} | `x if x > 0 else slope * x`, `slope=0.01` "
        "| `1 if x > 0 else slope` | to float | 4 |"
    )
    assert row in (project / "generated/docs/ops.md").read_text(encoding="utf-8").splitlines()
    ids = load(project / "spec/activations.yaml")["ops"][leaky]["ids"]
    locked = load(project / "spec/opcodes.lock")["ids"]["activation"]
    assert {scheme: ops[leaky] for scheme, ops in locked.items()} == ids


def test_the_wheel_carries_the_spec_and_the_headers(project, installed, leaky):
    assert snapshot(installed / "rlxops/spec") == snapshot(project / "spec")
    package = snapshot(installed / "rlxops_generated")
    assert package == snapshot(project / "generated/rlxops_generated")
    for header in ("c/rlx_ops.h", "cuda/rlx_ops.cuh", "glsl/rlx_ops.glsl", "msl/rlx_ops.metal"):
        assert f"rlx_{leaky}(".encode() in package[header]


def test_the_wheel_generates_the_same_files_from_its_own_spec(project, installed, tmp_path):
    python, variables = python_without_hooks(installed)
    folders = ["--spec", installed / "rlxops/spec", "--out", tmp_path]
    run([*python, "-B", "-m", "rlxops_tools", "gen", *folders], cwd=installed.parent, env=variables)
    written, expected = (
        snapshot(out / "rlxops_generated") for out in (tmp_path, project / "generated")
    )
    assert written == expected


def test_the_tutorial_works_where_pip_has_installed_the_wheel(project, installed, tmp_path):
    require_program("glslangValidator")
    home, work = tmp_path / "venv", tmp_path / "work"
    venv.create(home, symlinks=True)
    [wheel] = (project / "dist").glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", home, "--disable-pip-version-check"]
    run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel])
    # Only what the generator needs, so the tutorial would fail if it imported NumPy or cffi.
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    for name in ("yaml", "jinja2", "markupsafe", "tree_sitter"):
        (site / name).symlink_to(Path(importlib.import_module(name).__file__).parent)
    work.mkdir()
    variables = {"PATH": os.pathsep.join([str(home / "bin"), os.environ["PATH"]])}
    walkthrough.follow(ROOT / "docs/tutorial.md", work, variables)
    assert (work / "activation.spv").stat().st_size


def test_every_feature_computes_float32(ask):
    for _, op, rows, expected in feature_ops.float_cases():
        assert_close(ask(f"rx.{op}(*args)", args=np.array(rows, np.float32).T), expected, op)


@pytest.mark.parametrize("element", feature_ops.INTEGER_TYPES)
def test_integer_bodies_compute_every_width(ask, element):
    dtype = np.dtype(f"{element[0]}{int(element[1:]) // 8}")
    for _, op, rows, expected in feature_ops.integer_cases(element):
        assert ask(f"rx.{op}(*args)", args=np.array(rows, dtype).T).tolist() == expected, op


def test_float64_computes_the_formula_and_not_the_kernel(ask):
    assert ask("rx.probe_exact(x)", x=np.float64([2**-30])) == 1 + 5 * 2**-30


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", LIBRARY_CALLS)
def test_calls_of_math_functions_bring_their_derivatives(ask, op, dtype):
    _, value, slope = LIBRARY_CALLS[op]
    x = X.astype(dtype)
    assert_close(ask(f"rx.{op}(x)", x=x), [value(at) for at in X.tolist()])
    found = ask(f"rx.unary_backward('{op}', x, x * 0 + 1)", x=x)
    assert_close(found, [slope(at) for at in X.tolist()])


def test_params_reach_every_kind_of_op(ask):
    a, b = X, X[::-1]
    assert_close(ask("rx.probe_affine(a, shift=1, gain=-4)", a=a), 1 - 4 * a)
    assert_close(ask("rx.probe_caller(a, factor=5)", a=a), 5 * a + 2 * a * a - 1)
    assert_close(
        ask("rx.unary_backward('probe_caller', a, b, factor=5)", a=a, b=b), b * (5 + 4 * a)
    )
    assert_close(ask("rx.probe_between(a, b, weight=2)", a=a, b=b), 2 * b - a)
    assert_close(ask("rx.binary_backward('probe_between', a, b, a, weight=3)", a=a, b=b)[0], -2 * a)
    assert_close(ask("rx.binary_backward('probe_joined', a, b, b)", a=a, b=b), [2 * a * b, b])
    assert_close(ask("rx.probe_close(a, b, tolerance=4)", a=a, b=b), abs(a - b) <= 4)


def test_new_reductions_reduce_and_pool(ask):
    x = (np.arange(2 * 3 * 400) % 101 - 70).reshape(2, 3, 400)
    for values in (x.astype(np.float32), x.astype(np.int16)):
        assert_close(ask("rx.reduce_probe_peak(x, axis=1)", x=values), abs(x).max(axis=1))
        assert_close(ask("rx.reduce_probe_damped(x, axis=2)", x=values), x.sum(axis=2) / 401)
    windows = x.reshape(2, 3, 100, 4)
    assert_close(ask("rx.pool_probe_peak(x, 4)", x=x * 1.0), abs(windows).max(axis=3))
    assert_close(ask("rx.pool_probe_damped(x, 4)", x=x * 1.0), windows.sum(axis=3) / 5)


def test_vector_and_portable_builds_give_the_same_bits(ask, start, leaky):
    random = np.random.default_rng(0)
    patterns = random.integers(0, 2**32, 5000, np.uint32).view(np.float32)
    edges = [*feature_ops.FLOATS, *feature_ops.WHOLE_FLOATS, -0.0, math.inf, -math.inf, math.nan]
    a = np.concatenate([patterns, random.normal(0, 12, 5003), edges * 40], dtype=np.float32)
    b = random.permutation(a)
    unary = [leaky, *LIBRARY_CALLS, *feature_ops.FLOAT32["activation"]]
    calls = [f"rx.{op}(a)" for op in unary] + [f"rx.unary_backward('{op}', a, b)" for op in unary]
    for op in feature_ops.FLOAT32["binary"]:
        calls += [f"rx.{op}(a, b)", *(f"rx.binary_backward('{op}', a, b, a)[{i}]" for i in "01")]
    calls += [f"rx.{op}(a, b)" for op in feature_ops.FLOAT32["compare"]]
    calls += [f"rx.reduce_{op}(a[5000:10000])" for op in ("probe_peak", "probe_damped")]

    def results(isa):
        ask_isa = start(RLX_CPU_ISA=isa)
        assert ask_isa("rx.cpu.isa()") == isa
        return [ask_isa(f"{call}.tobytes()", a=a, b=b) for call in calls]

    portable = results("portable")
    vector_isas = [isa for isa in ask("rx.cpu.available_isas()") if isa != "portable"]
    if not vector_isas:
        pytest.skip("this CPU runs the portable build only")
    for isa in vector_isas:
        pairs = zip(calls, results(isa), portable, strict=True)
        assert [call for call, found, wanted in pairs if found != wanted] == [], isa
