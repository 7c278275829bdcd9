"""With no room for a compiler's files, a call works or goes down the chain."""

import errno

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.hip import compiler as hiprtc
from support.devices import gpu_of, require_compiler, require_device
from support.processes import run_python

PROGRAM = """
    import contextlib, resource
    from rlxops_tools.verify import host_emulation
    os.dup2(1, 2)
    with {setting}:
        rx.is_available("{device}")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        print(rx.neg(np.float32([1]), device="{device}"))
"""


def printed_on_a_full_disk(folder, device, setting="contextlib.nullcontext()"):
    folders = dict.fromkeys(["RLX_CACHE_DIR", "POCL_CACHE_DIR", "TMPDIR"], str(folder))
    program = PROGRAM.format(device=device, setting=setting)
    return run_python(program, RLX_DEVICE_CHAIN="cpu", PYTHONDONTWRITEBYTECODE="1", **folders)


def test_vulkan_compiles_without_files(tmp_path, vulkan):
    printed = printed_on_a_full_disk(tmp_path, vulkan)
    assert printed.endswith("[-1.]") and "in place of" not in printed


def test_pocl_gives_way(tmp_path):
    require_device("oneapi")
    printed = printed_on_a_full_disk(tmp_path, "oneapi")
    assert printed.endswith("[-1.]") and "in place of oneapi: PoCL cannot write" in printed


def test_hiprtc_gives_way(tmp_path):
    require_compiler(hiprtc)
    printed = printed_on_a_full_disk(tmp_path, "rocm", "host_emulation.compile_only('rocm')")
    assert printed.endswith("[-1.]") and "in place of rocm: hiprtc" in printed


@pytest.mark.parametrize("device", ["opengl", "gpu", "vulkan"])
def test_mesa_maps_no_index_that_the_disk_cannot_back(tmp_path, device):
    require_device(device)
    run_python(f"rx.to_device(np.float32(1), '{device}')", MESA_SHADER_CACHE_DIR=str(tmp_path))
    for index in tmp_path.glob("mesa_shader_cache/index"):
        assert index.stat().st_blocks * 512 >= index.stat().st_size
    program = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        print(rx.neg(np.float32([1]), device="{device}"))
    """
    (full := tmp_path / "full").mkdir()
    assert run_python(program, MESA_SHADER_CACHE_DIR=str(full)) == "[-1.]"
    assert list(full.iterdir()) == []


def test_any_drivers_os_error_is_a_device_error(cuda_as_cpp, monkeypatch):
    def full(kernel):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(gpu_of(cuda_as_cpp).driver, "compile", full)
    with pytest.raises(rx.DeviceError, match=r"cannot compile .* No space left"):
        rx.neg(np.float32([1]), device=cuda_as_cpp)
    monkeypatch.setenv("RLX_DEVICE_CHAIN", "cpu")
    assert rx.neg(np.float32([1]), device=cuda_as_cpp) == -1
