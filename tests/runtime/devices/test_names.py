"""From text to devices. The names are pinned here, apart from the spec."""

import pickle

import pytest

import rlxops as rx
from rlxops import Device, DeviceRef

ALIASES = {
    "cpu": "",
    "metal": "mtl mps",
    "mlx": "",
    "ane": "coreml neural-engine",
    "cuda": "nvidia",
    "rocm": "hip amd",
    "oneapi": "levelzero level-zero l0 intel sycl",
    "gpu": "wgpu wgu",
    "vulkan": "vk",
    "opengl": "gl",
    "directx": "dx12 d3d12",
    "webgpu": "",
    "tpu": "",
    "hexagon": "htp qnn",
}


def test_the_devices_keep_their_order_and_labels():
    assert [kind.label for kind in Device if kind.label in ALIASES] == list(ALIASES)
    renamed = {label: Device(label).bench_label for label in ALIASES}
    assert {label: name for label, name in renamed.items() if name != label} == {"gpu": "wgpu"}


@pytest.mark.parametrize("label", ALIASES)
def test_every_name_parses_in_any_case_with_spaces_around(label):
    for name in (label, *ALIASES[label].split()):
        for text in (name, name.upper(), name.title(), f" \t{name}\r\n", f"\xa0{name} "):
            assert rx.parse_device(text) is Device[label.upper()]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "the device name is empty;"),
        ("  ", "the device name is empty;"),
        (" Cudda", "unknown device ' Cudda' (did you mean 'cuda'?);"),
        ("nvidai", "unknown device 'nvidai' (did you mean 'nvidia'?);"),
        ("abacus", "unknown device 'abacus';"),
        ("auto", "unknown device 'auto';"),
    ],
)
def test_a_bad_name_gets_the_nearest_and_the_valid_ones(text, start):
    with pytest.raises(rx.ParseDeviceError) as raised:
        rx.parse_device(text)
    error = raised.value
    assert str(error) == f"{start} the valid names are: {', '.join(k.label for k in Device)}"
    assert isinstance(error, rx.Error) and isinstance(error, ValueError)
    assert error.input == pickle.loads(pickle.dumps(error)).input == text


@pytest.mark.parametrize("function", [rx.parse_device, rx.parse_device_list, rx.resolve_device])
@pytest.mark.parametrize("value", [0, b"cpu", ["cpu"]])
def test_only_text_is_parsed(function, value):
    with pytest.raises(rx.ArgumentError, match="a device"):
        function(value)


def test_a_kind_has_no_index():
    with pytest.raises(rx.ParseDeviceError, match="resolve_device takes an index"):
        rx.parse_device("cuda:1")


@pytest.mark.parametrize(
    "text", ["mlx,cpu,metal", " MLX ; cpu\tmtl\n", "mlx,,cpu;;mlx\u2003mps,metal,", "mlx cpu mtl"]
)
def test_a_list_keeps_the_order_and_drops_repeats(text):
    assert rx.parse_device_list(text) == [Device.MLX, Device.CPU, Device.METAL]


def test_a_list_takes_indices():
    found = rx.parse_device_list("cuda:1, nvidia:1, cuda, cuda:0")
    assert found == [DeviceRef(Device.CUDA, 1), Device.CUDA]


def test_a_repeat_does_not_narrow_a_whole_kind_to_its_first_device():
    assert rx.parse_device_list("cuda:0, cpu, cuda")[0] is Device.CUDA


@pytest.mark.parametrize("text", ["", " ", ",", " ;,\n"])
def test_an_empty_list_is_refused(text):
    with pytest.raises(rx.ParseDeviceError, match="the device list is empty") as raised:
        rx.parse_device_list(text)
    assert raised.value.input == text


def test_a_list_names_its_bad_entry():
    with pytest.raises(rx.ParseDeviceError, match="did you mean 'vulkan'") as raised:
        rx.parse_device_list("cpu, vulcan")
    assert raised.value.input == "vulcan"


@pytest.mark.parametrize("index", ["", "-1", "+1", "1.0", "x", "0:0", "\u0661", "9" * 5000])
@pytest.mark.parametrize("function", [rx.resolve_device, rx.parse_device_list, rx.is_available])
def test_a_bad_index(function, index):
    with pytest.raises(rx.ParseDeviceError, match="bad index"):
        function(f"cuda:{index}")


def test_a_device_ref_is_a_value():
    first, second = DeviceRef(Device.GPU), DeviceRef(Device.GPU, 1)
    assert first == Device.GPU != second and hash(first) == hash(Device.GPU)
    assert (str(first), second.label, second.bench_label) == ("gpu", "gpu:1", "wgpu:1")
    assert pickle.loads(pickle.dumps(second)) == second
    with pytest.raises(AttributeError):
        second.index = 0
    for kind, index in (("gpu", 0), (Device.GPU, -1), (Device.GPU, True)):
        with pytest.raises(rx.ArgumentError):
            DeviceRef(kind, index)


def test_bench_lists_give_bench_labels(machine):
    machine.add("gpu", "cuda", "cuda")
    assert rx.parse_bench_device_list("GPU; nvidia:1 wgpu,cpu") == ["wgpu", "cuda:1", "cpu"]
    assert rx.parse_bench_device_list("ALL") == ["cpu", "cuda", "wgpu"]
    assert rx.parse_bench_device_list("gpu all") == ["wgpu", "cpu", "cuda"]


def test_apple_silicon_is_what_is_there_sorted_by_bench_label(machine):
    assert rx.parse_bench_device_list("apple-silicon") == ["cpu"]
    machine.add("gpu", "mlx", "metal", "cuda")
    assert rx.parse_bench_device_list("Apple-Silicon") == ["cpu", "metal", "mlx", "wgpu"]


def test_bench_lists_refuse_what_cannot_run(machine):
    with pytest.raises(rx.DeviceUnavailableError, match=r"cuda is not available: .* install"):
        rx.parse_bench_device_list("all, cuda")
    with pytest.raises(rx.ParseDeviceError, match=r"did you mean 'apple-silicon'.*, all, apple"):
        rx.parse_bench_device_list("apple_silicon")
    with pytest.raises(rx.ParseDeviceError, match="empty"):
        rx.parse_bench_device_list(" ")
    machine.set(RLX_DEVICES="cuda")
    with pytest.raises(rx.DeviceUnavailableError, match="no device of 'all' is available"):
        rx.parse_bench_device_list("all")
