"""`rlxops devices` and `rlxops env`."""

import json

import pytest

import rlxops as rx
from support.command import rlxops
from support.fake_machine import NO_DRIVER

pytestmark = [pytest.mark.usefixtures("machine"), pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize("command", ["devices", "env", "bench"])
def test_help_has_an_example(command):
    run = rlxops(command, "--help")
    assert run.status == 0 and f"rlxops {command}" in run.out.partition("example")[2]


def test_devices_shows_adapters_reasons_and_the_automatic_choice(machine):
    machine.add("cuda", "cuda").add("vulkan", software=True)
    status, out, err = rlxops("devices")
    assert (status, err) == (0, "")
    assert "\ncuda (nvidia)\n    cuda:0  Fake cuda 0\n    cuda:1  Fake cuda 1\n" in out
    assert "\nvulkan (vk)\n    vulkan:0  Fake vulkan 0, a software driver\n" in out
    assert f"\nrocm (hip, amd)\n    rocm is not available: {NO_DRIVER}\n" in out
    assert "\ntpu\n    tpu is not available: its driver is missing" in out
    assert out.endswith("\nauto picks cuda\n")


def test_devices_as_json(machine):
    machine.add("cuda", "cuda", "vulkan").set(RLX_DEVICES="cuda:1,cpu,opengl")
    report = json.loads(rlxops("devices", "--json").out)
    rows = {row["label"]: row for row in report["devices"]}
    assert list(rows) == [kind.label for kind in rx.Device]
    assert (report["version"], report["auto"]) == (1, "cuda:1")
    assert [label for label, row in rows.items() if row["available"]] == ["cpu", "cuda"]
    assert [(each["index"], each["name"]) for each in rows["cuda"]["adapters"]] == [
        (1, "Fake cuda 1")
    ]
    assert (rows["cuda"]["aliases"], rows["cuda"]["reason"]) == (["nvidia"], None)
    assert "not on the allow-list" in rows["vulkan"]["reason"]
    assert NO_DRIVER in rows["opengl"]["reason"]


def test_devices_with_nothing_allowed_or_a_bad_variable(machine):
    machine.set(RLX_DEVICES="tpu")
    assert rlxops("devices").out.endswith("auto picks nothing: no allowed device is available\n")
    machine.set(RLX_DEVICES="tpuu")
    status, out, err = rlxops("devices")
    assert (status, out) == (2, "") and err.startswith("error: RLX_DEVICES: unknown device 'tpuu'")


def test_env_shows_each_value_and_where_it_comes_from(machine):
    machine.set(RLX_DEVICES="VK; cuda:1", RLX_VERBOSE="No", RLX_MLX_MODE="lazy", RLX_DEVICE="")
    status, out, err = rlxops("env")
    assert (status, err) == (0, "")
    assert {
        "  RLX_DEVICE = (unset)  [default]",
        "  RLX_DEVICES = vulkan,cuda:1  [set]",
        "  RLX_BENCHMARK_PICK = 0  [default]",
        "  RLX_VERBOSE = off  [set]",
        "  RLX_MLX_MODE = lazy  [set; has no effect here]",
        "  RLX_FAST_CONV = on  [default; has no effect here]",
    } <= set(out.splitlines())
    externals = [variable for variable in rx.env.CATALOG if variable.status == "external"]
    assert out.count("has no effect here") == len(externals)


def test_env_as_json_for_one_group(machine):
    machine.set(RLX_DEVICE="nvidia:1", RLX_DEVICE_CHAIN="cpu")
    report = json.loads(rlxops("env", "--group", "device", "--json").out)
    assert [(row["name"], row["value"], row["source"]) for row in report["variables"]] == [
        ("RLX_DEVICE", "cuda:1", "set"),
        ("RLX_DEVICE_CHAIN", ["cpu"], "set"),
        ("RLX_DEVICES", None, "default"),
        ("RLX_BENCHMARK_PICK", 0, "default"),
    ]
    assert rlxops("env", "--group", "") == rlxops("env")
    run = rlxops("env", "--group", "dev")
    assert run.status == 2 and "device" in run.err


def test_env_lists_unknown_names(machine):
    machine.set(RLX_DEVCE="cpu", RLX_ARENA_DEBUG="1")
    listing = "\nunknown\n  RLX_ARENA_DEBUG\n  RLX_DEVCE  [did you mean RLX_DEVICE?]\n"
    run = rlxops("env")
    assert run.status == 0 and run.out.endswith(listing)
    assert json.loads(rlxops("env", "--json").out)["unknown"] == [
        {"name": "RLX_ARENA_DEBUG", "did_you_mean": None},
        {"name": "RLX_DEVCE", "did_you_mean": "RLX_DEVICE"},
    ]


def test_env_still_lists_everything_beside_bad_values(machine):
    machine.set(RLX_VERBOSE="loud", RLX_NUM_THREADS="0")
    status, out, err = rlxops("env")
    assert status == 2
    assert "  RLX_VERBOSE = (invalid)  [set]\n" in out and "RLX_POOL_MIB = 256" in out
    assert [line.split()[:2] for line in err.splitlines()] == [
        ["error:", "RLX_VERBOSE"],
        ["error:", "RLX_NUM_THREADS"],
    ]
