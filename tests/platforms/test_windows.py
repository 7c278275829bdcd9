"""The library and the Python package, cross-built for Windows and run under wine."""

import shutil

import pytest

import rlxops as rx
from support.digests import digests, host_driver, link_driver, parsed, without_libm
from support.native_builds import build_library, cmake, run
from support.spec_folder import ROOT
from support.tools import require_program

MINGW = "x86_64-w64-mingw32-gcc-posix"
CALLS = """
import ctypes, signal, threading, numpy as np, rlxops as rx, rlxops._front
x = np.linspace(-3, 3, 1 << 22, dtype=np.float32)
shares = rx.fuse("softmax(gelu(x) * 2)")(x)
assert rx.cpu.threads() == 4 and abs(shares.sum(dtype=float) - 1) < 1e-6
assert rx.Device.CPU in rx.available_devices()

FLUSHES, MASK = 0x01000000, 0x03000000
ctypes.CDLL("ucrtbase")._controlfp(FLUSHES, MASK)
tiny = rx.fuse("x * 1e-40")(np.float32([1]))
assert ctypes.CDLL("ucrtbase")._controlfp(0, 0) & MASK == FLUSHES and tiny.view("u4")[0]

threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    rx.reduce_sum(np.broadcast_to(np.float32([1, 2]), (1 << 40, 2)))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture(scope="module")
def with_mingw(windows_python, tmp_path_factory):
    """As a wheel's build has it. A script answers for the Python that cannot run here."""
    home, answer = windows_python.parent, windows_python.with_name("headers")
    answer.write_text(
        f"#!/bin/sh\nprintf '{home}/include;{home}/Lib/site-packages/numpy/_core/include'"
    )
    answer.chmod(0o755)
    settings = ["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={require_program(MINGW)}"]
    return build_library("mingw", *settings, "-DSKBUILD=2", f"-DPython_EXECUTABLE={answer}")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_dll_gives_the_same_digests(compiler, request, zig, wine, tmp_path):
    if compiler == "gcc":
        library = request.getfixturevalue("with_mingw")
    else:
        library = build_library("windows-clang", *zig("Windows", "x86_64-windows-gnu"))
    library = tmp_path / shutil.copy(library, tmp_path)
    guest = link_driver(require_program(MINGW), library, tmp_path / "guest.exe")
    want = without_libm(digests(host_driver(tmp_path), "portable"))
    for isa in rx.cpu.available_isas():
        assert without_libm(parsed(wine(guest, isa))) == want, isa


def test_the_package_installs_with_no_compiler_and_runs_with_the_dll(
    with_mingw, wine, windows_python, tmp_path
):
    site, project = tmp_path / "site", tmp_path / "project"
    tools = windows_python.with_name("Lib") / "site-packages"
    path = ";".join(f"Z:{tools / each}" for each in ("cmake/data/bin", "bin", "Scripts"))
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--disable-pip-version-check"]
    wine(windows_python, "-m", "pip", "install", *offline, "--target", site, ROOT, WINEPATH=path)

    def python(*arguments, **more):
        return wine(windows_python, *arguments, cwd=project, PYTHONPATH=f"Z:{site}", **more)

    project.mkdir()
    for command in (["init", "."], ["gen"], ["gen", "--check"]):
        python("-m", "rlxops_tools", *command)
    assert "needs a 64-bit GCC" in python("-c", "import rlxops; rlxops.relu([1.0])", status=1)

    (site / "rlxops/unbuilt.txt").unlink()
    run(cmake(), "--install", with_mingw.parent, "--prefix", site)
    assert python("-c", CALLS, RLX_NUM_THREADS="4").strip() == "interrupted"
    assert ", 0 failed" in python("-m", "rlxops_tools", "parity", "--device", "cpu")
    assert "directx" in python("-m", "rlxops_tools", "devices")
