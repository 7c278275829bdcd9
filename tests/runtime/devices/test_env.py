"""The catalog of variables, and how values are read. RLX's variables are pinned here."""

import warnings

import numpy as np
import pytest

import rlxops as rx
from rlxops import env
from support.processes import run_python

ACTIVE = {
    "RLX_DEVICE": ("device", "device"),
    "RLX_DEVICE_CHAIN": ("device", "device list"),
    "RLX_DEVICES": ("device", "device list"),
    "RLX_BENCHMARK_PICK": ("device", "int"),
    "RLX_DISPATCH_REPORT": ("debug", "bool"),
    "RLX_VERBOSE": ("debug", "bool"),
    "RLX_ALLOW_THROTTLE": ("debug", "bool"),
}
EXTERNAL = {
    "RLX_DBG_CUSTOM": ("debug", "bool"),
    "RLX_DISABLE_MPSGRAPH": ("metal", "bool"),
    "RLX_METAL_DEQUANT_GPU_DISABLE": ("metal", "bool"),
    "RLX_METAL_DEQUANT_MATMUL_LEGACY": ("metal", "bool"),
    "RLX_MLX_MODE": ("mlx", "choice"),
    "RLX_MLX_GGUF_HOST_FALLBACK": ("mlx", "bool"),
    "RLX_MLX_SDPA_REFERENCE": ("mlx", "bool"),
    "RLX_DISABLE_METAL_DEQUANT_GPU": ("gguf", "bool"),
    "RLX_WGPU_GDN_HOST": ("wgpu", "bool"),
    "RLX_ROCM_PINNED_IO": ("rocm", "bool"),
    "RLX_INDEXING_FULL_ARENA": ("gpu", "bool"),
    "RLX_FFT_FAST": ("gpu", "bool"),
    "RLX_CUDA_CONV_FWD_HOST": ("cuda", "bool"),
    "RLX_CUDA_CONV_BWD_CUDNN": ("cuda", "bool"),
    "RLX_FAST_CONV": ("cpu", "bool"),
    "RLX_NO_IO_PEAKS_OUTPUT": ("compile", "bool"),
    "RLX_COREML_HOST_DEQUANT": ("coreml", "bool"),
}
X = np.array([-1, 2], np.float32)

pytestmark = [pytest.mark.usefixtures("machine"), pytest.mark.filterwarnings("error")]


def test_each_variable_of_rlx_is_declared_once():
    declared = {v.name: (v.group, v.type, v.status) for v in env.CATALOG}
    assert len(declared) == len(env.CATALOG)
    for status, variables in (("active", ACTIVE), ("external", EXTERNAL)):
        for name, facts in variables.items():
            assert declared[name] == (*facts, status)
    assert all(variable.summary.endswith(".") for variable in env.CATALOG)


def test_defaults():
    defaults = {name: env.get(name) for name in ACTIVE | EXTERNAL if env.get(name) is not None}
    assert defaults == {
        "RLX_BENCHMARK_PICK": 0,
        "RLX_DISPATCH_REPORT": False,
        "RLX_VERBOSE": False,
        "RLX_ALLOW_THROTTLE": False,
        "RLX_FFT_FAST": True,
        "RLX_FAST_CONV": True,
    }


def test_a_group_matches_exactly_and_an_empty_one_means_all():
    assert [variable.name for variable in env.catalog_for_group("device")] == list(ACTIVE)[:4]
    assert {variable.group for variable in env.catalog_for_group("gpu")} == {"gpu"}
    assert env.catalog_for_group("dev") == env.catalog_for_group("Device") == []
    assert env.catalog_for_group("") == env.catalog_for_group(None) == list(env.CATALOG)


@pytest.mark.parametrize("group", [None, "", "cpu", "gpu", "dev"])
def test_the_markdown_has_each_heading_and_variable_once(group):
    lines, variables = env.format_catalog(group).splitlines(), env.catalog_for_group(group)
    headings = [line.removeprefix("## ") for line in lines if line.startswith("#")]
    assert headings == list(dict.fromkeys(variable.group for variable in variables))
    rows = [line for line in lines if line.startswith("| `")]
    assert len(rows) == len(variables)
    for variable in variables:
        [row] = [row for row in rows if row.startswith(f"| `{variable.name}` ")]
        assert ("no effect here" in row) == (variable.status == "external")


@pytest.mark.parametrize(("words", "value"), [("1 true on yes", True), ("0 false off no", False)])
def test_one_grammar_for_booleans(machine, words, value):
    for name in [variable.name for variable in env.CATALOG if variable.type == "bool"]:
        for word in words.split():
            for text in (word, word.upper(), f" {word.title()}\r"):
                machine.set(**{name: text})
                assert env.get(name) is value


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("RLX_FAST_CONV", " ", True),
        ("RLX_BENCHMARK_PICK", " 12 ", 12),
        ("RLX_MLX_MODE", "Lazy", "lazy"),
        ("RLX_DEVICE", "AUTO", "auto"),
        ("RLX_DEVICES", "vk;cpu", [rx.Device.VULKAN, rx.Device.CPU]),
    ],
)
def test_a_value_has_its_type(machine, name, text, value):
    machine.set(**{name: text})
    assert env.get(name) == value


@pytest.mark.parametrize(
    ("name", "text", "accepted"),
    [
        ("RLX_VERBOSE", "2", "one of 1, true, on, yes, 0, false, off, no"),
        ("RLX_VERBOSE", "y", "one of 1, true"),
        ("RLX_BENCHMARK_PICK", "-1", "a whole number from 0"),
        ("RLX_BENCHMARK_PICK", "1.5", "a whole number from 0"),
        ("RLX_BENCHMARK_PICK", "on", "a whole number from 0"),
        ("RLX_BENCHMARK_PICK", "9" * 5000, "a whole number from 0"),
        ("RLX_NUM_THREADS", "1025", "a whole number from 1 up to 1024"),
        ("RLX_MLX_MODE", "fast", "one of eager, lazy, compiled"),
        ("RLX_DEVICE", "cdua", "did you mean 'cuda'.*valid names are: cpu, .*, auto"),
        ("RLX_DEVICE", "cuda,cpu", "one device.*RLX_DEVICE_CHAIN"),
        ("RLX_DEVICE_CHAIN", "cuda:", "a number from 0"),
        ("RLX_DEVICES", ",", "the device list is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_value_names_the_variable_and_what_it_accepts(machine, name, text, accepted):
    machine.set(**{name: text})
    with pytest.raises(rx.EnvError, match=f"^{name}\\b.*{accepted}"):
        env.get(name)


def test_a_bad_device_variable_stops_each_call_until_it_is_mended(machine):
    machine.set(RLX_DEVICE="cdua")
    for _ in range(2):
        with pytest.raises(rx.ParseDeviceError, match="RLX_DEVICE") as raised:
            rx.relu(X)
    assert raised.value.input == "cdua"
    machine.set(RLX_DEVICE="cpu")
    assert rx.relu(X).tolist() == [0, 2]


def test_get_knows_the_catalog_only():
    with pytest.raises(rx.EnvError, match=r"not in the catalog \(did you mean 'RLX_VERBOSE'"):
        env.get("rlx_verbos")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("RLX_DEVCE", "RLX_DEVICE"),
        ("RLX_DEVCIE", "RLX_DEVICE"),
        ("RLX_DEVISE", "RLX_DEVICE"),
        ("RLX_DEVICECHAIN", "RLX_DEVICE_CHAIN"),
        ("RLX_NUM_THREAD", "RLX_NUM_THREADS"),
        ("rlx_verbose", "RLX_VERBOSE"),
        ("rlx_devices", "RLX_DEVICES"),
        ("RLX_FFT_FASTT", "RLX_FFT_FAST"),
    ],
)
def test_a_near_miss_warns_once_with_the_right_name(machine, typed, meant):
    machine.set(**{typed: "cuda"})
    with pytest.warns(rx.EnvWarning, match=f"^{typed} .*did you mean {meant}\\?$") as caught:
        for _ in range(2):
            assert rx.relu(X).tolist() == [0, 2]
            env.get("RLX_DEVICE")
    assert [warning.filename for warning in caught] == [__file__]


def test_other_names_are_silent(machine):
    others = ["RLX_CUDA_CONV_BWD_HOST", "RLX_DEVICE_ID", "RLX_ARENA_DEBUG"]
    machine.set(**dict.fromkeys([*others, "XLA_DEVICE"], "1"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rx.relu(X)
    assert caught == []
    assert list(env.strays()) == sorted(others)


def test_an_alias_and_its_variable_are_one(machine):
    name, alias = "RLX_METAL_DEQUANT_GPU_DISABLE", "RLX_DISABLE_METAL_DEQUANT_GPU"
    machine.set(**{alias: "yes"})
    assert env.get(name) is env.get(alias) is True
    machine.set(**{name: "1"})
    assert env.get(name) is True
    machine.set(**{name: "0"})
    with pytest.raises(rx.EnvError, match=f"{name} and {alias} .* their values differ"):
        env.get(name)


def test_external_variables_have_no_effect_whatever_they_hold(machine, capsys):
    machine.set(**dict.fromkeys(EXTERNAL, "anything"))
    assert rx.relu(X).tolist() == [0, 2]
    assert capsys.readouterr() == ("", "")


def test_dispatch_report_shows_each_new_kind_of_call_once(machine, capsys):
    machine.add("vulkan")
    rx.gelu(X)
    assert capsys.readouterr().err == ""
    machine.set(RLX_DISPATCH_REPORT="1")
    for _ in range(2):
        rx.gelu(X), rx.gelu(X, device="vulkan"), rx.unary_backward("gelu", X, X, device="vulkan")
        rx.reduce_max(X), rx.pool_max(X, [2])
    line = "rlxops: device={} kernel={} op={} dtype=float32 scheme={} opcode={}"
    assert capsys.readouterr().err.splitlines() == [
        line.format("cpu", "unary", "gelu", "relu_first", 9),
        line.format("vulkan", "unary", "gelu", "gelu_first", 0),
        line.format("vulkan", "unary_backward", "gelu", "relu_first", 9),
        line.format("cpu", "reduce", "max", "default", 2),
        line.format("cpu", "pool", "max", "pool", 0),
    ]


@pytest.mark.parametrize("verbose", ["on", "off"])
def test_verbose_prints_what_is_loaded_probed_and_chosen_in_a_subprocess(verbose):
    program = """
        import sys
        sys.stderr = sys.stdout
        rx.relu(np.ones(3))
        rx.relu(np.ones(3))
    """
    lines = run_python(program, RLX_VERBOSE=verbose, RLX_DEVICE_CHAIN="tpu,cpu").splitlines()
    assert all(line.startswith("rlxops: ") for line in lines)
    verbs = ["probed", "trying", "probed", "loaded", "trying"] if verbose == "on" else ["trying"]
    assert [line.split()[1] for line in lines] == verbs
