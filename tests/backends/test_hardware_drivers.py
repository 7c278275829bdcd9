"""The drivers that need hardware, over mocks. CUDA's goes through NVIDIA's own bindings."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import rlxops as rx
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.opencl import driver as opencl
from rlxops_backends.vulkan import api as vulkan_api
from rlxops_backends.vulkan import driver as vulkan_driver
from support.devices import require_compiler
from support.tools import missing, require_program

MOCKS = Path(__file__).with_name("mocks")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("mock") / "libcuda.so.1"
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{path.name}"]
    subprocess.run([require_program("cc"), *flags, MOCKS / "driver.c", "-o", path], check=True)
    return path


def printed_by(script, *arguments, **variables):
    require_program("c++")
    variables = os.environ | {"LD_LIBRARY_PATH": str(arguments[1].parent), **variables}
    command = [sys.executable, MOCKS / script, *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("device", ["cuda", "rocm", "metal"])
def test_upload_launch_and_download(library, device):
    printed = printed_by("use_driver.py", device, library, RLX_DEVICE_POOL_MIB="0")
    assert printed == ["OutOfMemoryError", "[-1000500.0, -500.0, 999500.0]"]


def checks_in(script):
    return re.findall(r"^def (check_\w+)", (MOCKS / script).read_text(), re.MULTILINE)


@pytest.mark.parametrize(("device", "release"), [("cuda", 13000), ("cuda", 12020), ("rocm", 0)])
def test_memory_is_shared_in_order(library, device, release):
    checks = checks_in("share_memory.py")
    assert checks and printed_by("share_memory.py", device, library, str(release)) == checks


@pytest.mark.parametrize("device", ["cuda", "rocm"])
def test_tensors_stay_in_pytorchs_stream_and_memory(library, device):
    checks = checks_in("use_tensors.py")
    assert checks and printed_by("use_tensors.py", device, library) == checks


@pytest.mark.parametrize(
    ("release", "capability", "driver", "outcome"),
    [
        ((12, 9), 90, 12020, "sm_90"),
        ((12, 9), 90, 13000, "sm_90"),
        ((13, 0), 88, 13000, "sm_86"),
        ((13, 0), 140, 13010, "compute_120"),
        ((13, 0), 90, 12080, "runs CUDA 12.8 at most.*NVRTC 13.0.*'cuda12', or update the driver"),
        ((12, 9), 90, 11080, "runs CUDA 11.8 at most.*; update the driver"),
        ((13, 0), 70, 13000, "capability is 7.0, and NVRTC 13.0 compiles for 7.5 and later"),
        ((13, 2), 140, 13000, "only PTX for compute capability 14.0.*update the driver"),
    ],
)
def test_what_nvrtc_builds_for_a_gpu(monkeypatch, release, capability, driver, outcome):
    monkeypatch.setattr(nvrtc, "release", lambda: release)
    monkeypatch.setattr(nvrtc, "capabilities", lambda: [75, 80, 86, 89, 90, 120])
    if " " not in outcome:
        assert nvrtc.architecture_for(capability, driver) == outcome
    else:
        with pytest.raises(rx.DeviceUnavailableError, match=outcome):
            nvrtc.architecture_for(capability, driver)


def test_nvrtc_gives_ptx_for_a_gpu_that_it_does_not_know():
    require_compiler(nvrtc)
    architecture = nvrtc.architecture_for(990, 99000)
    image = nvrtc.build('extern "C" __global__ void compute() {}', architecture)
    assert b".entry compute" in image and image.endswith(b"\0")


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("capability = 35", "capability is 3.5"), ("release = 11080", "runs CUDA 11.8 at most")],
)
def test_the_probe_refuses_what_nvrtc_cannot_serve(library, setting, reason):
    require_compiler(nvrtc)
    name, value = setting.split(" = ")
    script = f"""
import ctypes, sys
from rlxops_tools import cli
ctypes.c_int.in_dll(ctypes.CDLL({str(library)!r}), "mock_{name}").value = {value}
sys.exit(cli.main(["parity", "--device", "cuda"]))
"""
    variables = os.environ | {"LD_LIBRARY_PATH": str(library.parent)}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.returncode == 2
    assert b"cannot use Mock 0" in done.stderr and reason.encode() in done.stderr


def test_an_emulated_fpga_is_software():
    pyopencl = opencl._opencl()
    kind = pyopencl.device_type.ACCELERATOR
    assert opencl._is_software(SimpleNamespace(type=kind, name="Intel(R) FPGA Emulation Device"))
    assert not opencl._is_software(SimpleNamespace(type=kind, name="Agilex 7"))


def test_a_vulkan_driver_that_is_a_portability_layer_is_found(vulkan, tmp_path):
    manifest = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*"), None)
    if manifest is None:
        missing("lavapipe is not installed")
    described = json.loads(manifest.read_text()) | {"file_format_version": "1.0.1"}
    described["ICD"]["is_portability_driver"] = True
    (path := tmp_path / "icd.json").write_text(json.dumps(described))
    script = "import numpy as np, rlxops as rx; print(rx.neg(np.float32([2]), device='vulkan'))"
    variables = os.environ | {"VK_ICD_FILENAMES": str(path)}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.stdout == b"[-2.]\n", done.stderr


def test_a_vulkan_device_is_created_with_its_subset_extension(vulkan, monkeypatch):
    """No driver here is a subset, so one of its own extensions takes that name's place."""
    create, enabled = vulkan_api.Api.create, []

    def noted(self, type, *parents, **fields):
        names = fields.get("ppEnabledExtensionNames", ())
        enabled.extend(self.ffi.string(name).decode() for name in names if type == "Device")
        return create(self, type, *parents, **fields)

    monkeypatch.setattr(vulkan_api.Api, "create", noted)
    for subset in ("VK_KHR_portability_subset", "VK_KHR_maintenance1"):
        monkeypatch.setattr(vulkan_driver, "_SUBSET", subset)
        vulkan_driver.connect(vulkan, 0)
    assert enabled == ["VK_KHR_maintenance1"]
