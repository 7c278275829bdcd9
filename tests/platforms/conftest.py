import os
import subprocess
import sys

import pytest

from support.spec_folder import ROOT
from support.tools import require_program


@pytest.fixture(scope="session")
def zig():
    """CMake's settings for building with Zig's Clang, for a target."""

    def settings(system, target):
        command = [sys.executable, "-m", "ziglang", "cc", "-target", target]
        return f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_C_COMPILER={';'.join(command)}"

    return settings


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    """Runs a Windows program, and gives what it printed."""
    settings = {
        "WINEPREFIX": str(tmp_path_factory.mktemp("wine")),
        "WINEDEBUG": "-all",
        # NumPy needs more of the C library than wine's own has.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d",
    }

    def run(*command, status=0, cwd=None, **variables):
        done = subprocess.run(
            [require_program("wine"), *map(str, command)],
            input="",
            capture_output=True,
            text=True,
            cwd=cwd,
            env=os.environ | settings | variables,
        )
        assert done.returncode == status, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
        return done.stdout + done.stderr * bool(status)

    run("winecfg", "-v", "win10")
    return run


@pytest.fixture(scope="session")
def windows_python():
    return ROOT / "build/windows/python.exe"
