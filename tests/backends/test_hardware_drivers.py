"""The drivers that need hardware, over mocks. CUDA's goes through NVIDIA's own bindings."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.tools import require_program

MOCKS = Path(__file__).with_name("mocks")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("mock") / "libcuda.so.1"
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{path.name}"]
    subprocess.run([require_program("cc"), *flags, MOCKS / "driver.c", "-o", path], check=True)
    return path


@pytest.mark.parametrize("device", ["cuda", "rocm", "metal"])
def test_upload_launch_and_download(library, device):
    require_program("c++")
    variables = os.environ | {"LD_LIBRARY_PATH": str(library.parent), "RLX_DEVICE_POOL_MIB": "0"}
    command = [sys.executable, MOCKS / "use_driver.py", device, library]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == ["OutOfMemoryError", "[-1000500.0, -500.0, 999500.0]"]
