"""GLSL to SPIR-V, by glslang."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from rlxops.backend import cached
from rlxops.errors import DeviceError, DeviceUnavailableError

_OPTIONS = ("-V", "--target-env", "vulkan1.0")


def program() -> str:
    if path := shutil.which("glslangValidator") or shutil.which("glslang"):
        return path
    raise DeviceUnavailableError(
        "glslangValidator is not on the PATH; install it (on Debian, glslang-tools)"
    )


def _run(*arguments: str, folder: str | None = None) -> str:
    try:
        done = subprocess.run([program(), *arguments], cwd=folder, capture_output=True, text=True)
    except OSError as error:
        raise DeviceError(f"cannot run {program()}: {error}") from error
    if done.returncode:
        raise DeviceError(f"{program()} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@functools.cache
def _version() -> str:
    return _run("--version")


def build(text: str) -> bytes:
    return cached(text, _OPTIONS, _version(), lambda: compile_with(text, _OPTIONS))


def compile_with(text: str, options: tuple[str, ...]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.comp").write_text(text, "utf-8")
        _run(*options, "kernel.comp", "-o", "kernel.spv", folder=folder)
        return Path(folder, "kernel.spv").read_bytes()
