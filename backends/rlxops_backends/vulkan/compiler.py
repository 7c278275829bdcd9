"""GLSL or HLSL to SPIR-V, by glslang."""

import functools
import shutil
import subprocess
import sys

from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_backends.disk_cache import cached

_OPTIONS = ("-V", "--target-env", "vulkan1.0")
# No files: on a full disk glslang cuts its output short, and reports success. Its messages take
# the standard output.
_PIPES = ("--stdin", "-S", "comp", "-o", "/dev/stderr")
HLSL = ("-D", "-e", "main")
_SPIRV_MAGIC = b"\x03\x02\x23\x07"


def program() -> str:
    if sys.platform == "win32":
        raise DeviceUnavailableError("on Windows, rlxops cannot run glslang; use directx or gpu")
    if path := shutil.which("glslangValidator") or shutil.which("glslang"):
        return path
    raise DeviceUnavailableError(
        "glslangValidator is not on the PATH; install it (on Debian, glslang-tools)"
    )


def _run(*arguments: str, text: str = "") -> subprocess.CompletedProcess[bytes]:
    try:
        done = subprocess.run([program(), *arguments], input=text.encode(), capture_output=True)
    except OSError as error:
        raise DeviceError(f"cannot run {program()}: {error}") from error
    if done.returncode:
        reason = (done.stdout + done.stderr).decode(errors="replace")
        raise DeviceError(f"{program()} failed:\n{reason}")
    return done


@functools.cache
def _version() -> str:
    return _run("--version").stdout.decode()


def build(text: str, *more: str) -> bytes:
    options = _OPTIONS + more
    return cached(text, options + _PIPES, _version(), lambda: compile_with(text, options))


def compile_with(text: str, options: tuple[str, ...]) -> bytes:
    noise, magic, rest = _run(*options, *_PIPES, text=text).stderr.partition(_SPIRV_MAGIC)
    if not magic:
        raise DeviceError(f"{program()} gave no SPIR-V:\n{noise.decode(errors='replace')}")
    return magic + rest
