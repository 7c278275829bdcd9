"""The drivers that need hardware, over mocks. CUDA's goes through NVIDIA's own bindings."""

import os
import re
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


def printed_by(script, *arguments, **variables):
    require_program("c++")
    variables = os.environ | {"LD_LIBRARY_PATH": str(arguments[-1].parent), **variables}
    command = [sys.executable, MOCKS / script, *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("device", ["cuda", "rocm", "metal"])
def test_upload_launch_and_download(library, device):
    printed = printed_by("use_driver.py", device, library, RLX_DEVICE_POOL_MIB="0")
    assert printed == ["OutOfMemoryError", "[-1000500.0, -500.0, 999500.0]"]


def test_cuda_memory_is_shared_in_order(library):
    checks = re.findall(r"^def (check_\w+)", (MOCKS / "share_memory.py").read_text(), re.MULTILINE)
    assert checks and printed_by("share_memory.py", library) == checks
