"""Drivers share the caller's process, and leave it as it was."""

import os
import subprocess

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.hip import compiler as hiprtc
from rlxops_tools.verify import host_emulation
from support.devices import require_compiler, require_device
from support.processes import run_python
from support.tools import require_program

FORK = """
    import atexit, ctypes, signal, sys
    if (child := os.fork()) == 0:
        signal.alarm(20)
        atexit.register(print, "handler")
        ctypes.CDLL(None).printf(b"stream\\n")
        sys.exit(7)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_driver_is_quiet_keeps_the_signals_and_lets_a_child_exit(device):
    program = f"""
    import ctypes
    os.dup2(1, 2)
    del os.environ["XDG_RUNTIME_DIR"]

    def handler(number):
        action = (ctypes.c_void_p * 32)()
        ctypes.CDLL(None).sigaction(number, None, action)
        return action[0]

    before, variables = list(map(handler, range(1, 32))), dict(os.environ)
    x = rx.neg(rx.to_device(np.ones(3, np.float32), "{device}"))
    x.numpy()
    assert list(map(handler, range(1, 32))) == before and os.environ == variables
    """
    assert sorted(run_python(program + FORK).split()) == ["7", "handler", "stream"]


def test_a_child_exits_after_a_probe_that_found_nothing():
    require_device("gpu"), require_device("opengl")
    program = """
    assert not rx.is_available("gpu")
    if (child := os.fork()) == 0:
        os._exit(rx.is_available("opengl"))
    assert os.waitpid(child, 0)[1] == 0
    """
    printed = run_python(program + FORK, VK_ICD_FILENAMES=os.devnull)
    assert sorted(printed.split()) == ["7", "handler", "stream"]


def test_the_callers_float_mode_neither_reaches_a_device_nor_changes(device):
    printed = run_python(f"""
        import ctypes, platform
        libm = ctypes.CDLL("libm.so.6")
        upward = 0x800 if platform.machine() == "x86_64" else 1 << 22
        x = np.linspace(1, 2, 64, dtype=np.float32)
        expected = x * np.float32(0.7)
        libm.fesetround(upward)
        held = rx.to_device(x, "{device}")
        found = [rx.mul(held, 0.7).numpy() for _ in range(2)]
        print(libm.fegetround() == upward, np.array_equal(found, [expected] * 2))
    """)
    assert printed == "True True"


def test_hiprtc_compiles_beside_pocl(tmp_path, monkeypatch):
    require_device("oneapi"), require_compiler(hiprtc)
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path))
    with host_emulation.compile_only("rocm"):
        rx.neg(np.float32([1]), device="rocm")
    assert [path.read_bytes()[32:36] for path in tmp_path.glob("*/*")] == [b"\x7fELF"]
    assert rx.neg(np.float32([1]), device="oneapi") == -1


@pytest.fixture(scope="module")
def hip_with_a_gpu(tmp_path_factory):
    """As the real runtime does where it finds a GPU, this loads HIP's Clang as it starts."""
    require_device("oneapi"), require_compiler(hiprtc)
    folder = tmp_path_factory.mktemp("hip")
    source = """
        #include <dlfcn.h>
        int hipGetDeviceCount(int *count) {
            *count = 0;
            return !dlopen("libamd_comgr.so", RTLD_NOW);
        }
    """
    command = ["-shared", "-fPIC", "-x", "c", "-", "-o", folder / "libamdhip64.so"]
    subprocess.run([require_program("cc"), *command], input=source.encode(), check=True)
    return str(folder)


@pytest.mark.parametrize("order", [("rocm", "oneapi"), ("oneapi", "rocm")], ids="-".join)
def test_two_builds_of_clang_do_not_abort_the_process(hip_with_a_gpu, order):
    program = f"""
        for device in {order}:
            try:
                print(bool(rx.resolve_device(device)))
            except rx.DeviceUnavailableError as error:
                print(error)
    """
    first, second = run_python(program, LD_LIBRARY_PATH=hip_with_a_gpu).splitlines()
    assert first == "True" or first.endswith("HIP has no AMD GPU")
    # Only where the system builds both on one LLVM must the second be refused.
    assert second == "True" or second.endswith("no AMD GPU") or "would abort" in second


def test_no_runtime_folder_is_made_up_for_mesa():
    """Mesa 26 crashes if it cannot make files there."""
    program = """
    from rlxops_backends import _mesa
    del os.environ["XDG_RUNTIME_DIR"]
    with _mesa.starting():
        print(os.environ.get("XDG_RUNTIME_DIR"))
    """
    assert run_python(program) == "None"
