"""The caller's OpenGL context is current again after anything that we do."""

import os
import subprocess

import pytest

from support.devices import require_device
from support.processes import run_python
from support.tools import require_program

PROGRAM = """
    import atexit, ctypes, gc, moderngl
    context = moderngl.create_context(standalone=True, **{settings})
    buffer = context.buffer(b"none")

    def check(step):
        buffer.write(step)
        print(buffer.read().decode(), moderngl.get_context() is context)

    atexit.register(check, b"exit")
    rx.is_available("{device}")
    check(b"find")
    x = rx.to_device(np.float32([1, 2]), "{device}")
    assert rx.neg(x).numpy().tolist() == [-1, -2]
    check(b"call")
    del x
    check(b"free")
"""
STEPS = [f"{step} True" for step in ("find", "call", "free", "exit")]


@pytest.fixture(scope="module")
def display():
    reading, writing = os.pipe()
    command = [require_program("Xvfb"), "-displayfd", str(writing), "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
        os.close(writing)
        with open(reading) as pipe:
            number = int(pipe.readline())
        yield f":{number}"
        server.terminate()


@pytest.mark.parametrize("device", ["opengl", "gpu"])
def test_on_egl(device):
    require_device("opengl"), require_device(device)
    program = PROGRAM.format(device=device, settings={"backend": "egl"})
    assert run_python(program, RLX_DEVICE_POOL_MIB="0").splitlines() == STEPS


@pytest.mark.parametrize("device", ["opengl", "gpu"])
def test_on_glx(device, display):
    require_device("opengl"), require_device(device)
    program = PROGRAM.format(device=device, settings={"libgl": "libGL.so.1"})
    assert run_python(program, RLX_DEVICE_POOL_MIB="0", DISPLAY=display).splitlines() == STEPS


def test_no_finalizer_of_the_callers_runs_in_our_context_and_its_api_stays():
    require_device("opengl")
    printed = run_python("""
        import ctypes, gc
        egl, seen = ctypes.CDLL("libEGL.so.1"), set()
        api = egl.eglQueryAPI()

        class Garbage:
            def __init__(self):
                self.cycle = self

            def __del__(self):
                seen.add(egl.eglGetCurrentContext())
                if gc.get_threshold()[0] == 1:
                    Garbage()

        x = rx.neg(rx.to_device(np.float32([1]), "opengl"))
        gc.collect()
        gc.set_threshold(1, 1, 1)
        gc.freeze()
        Garbage()
        rx.neg(x).numpy()
        gc.set_threshold(700)
        print(seen, egl.eglQueryAPI() == api, gc.isenabled())
    """)
    assert printed == "{0} True True"
