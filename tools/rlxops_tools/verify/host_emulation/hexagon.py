"""Stands in for a Hexagon: kernels on the C header, cross-built by Zig's Clang, under qemu."""

import functools
import importlib.util
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import numpy as np

import rlxops as rx
from rlxops.backend import ALL_DTYPES, Bytes
from rlxops_backends import shaders
from rlxops_backends.disk_cache import cached
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.session import Session
from rlxops_tools.verify.host_emulation import compilers
from rlxops_tools.verify.host_emulation.host_driver import HostDriver, Program

# qemu 7.2 stops at v67.
_OPTIONS = "cc -target hexagon-linux-musl -mcpu=hexagonv67 -O2 -ffp-contract=off -s -w".split()


@functools.cache
def _tools() -> tuple[str, str]:
    package, qemu = importlib.util.find_spec("ziglang"), shutil.which("qemu-hexagon")
    if not (package and package.origin and qemu):
        raise rx.DeviceUnavailableError(
            "emulating hexagon needs a cross-compiler (pip install ziglang) and qemu-hexagon "
            "(on Debian, qemu-user)"
        )
    return str(Path(package.origin).with_name("zig")), qemu


@functools.cache
def _version() -> str:
    zig, qemu = _tools()
    clang, emulator = (compilers.run([*c, "--version"]).split() for c in ([zig, "cc"], [qemu]))
    return f"Clang {clang[2]} -O2 for v67, under qemu {emulator[2]}"


def under_qemu(device: rx.DeviceRef) -> tuple[rx.Adapter, Session]:
    adapter, builds = rx.Adapter(_version(), True, ALL_DTYPES, True), _Builds()
    driver = HostDriver(builds.program, group_size=1)
    # Kernels for each layout would each need a build.
    driver.limits = driver.limits._replace(wide_from=1 << 62, invocations=1)
    return adapter, Session(device, driver)


class _Builds:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="rlxops-")
        self._paths: dict[Kernel, Path] = {}

    def program(self, kernel: Kernel) -> Program:
        # The opcode comes at run time, so that one build serves a whole switch.
        shared = kernel._replace(opcode=0, fixed=())
        if shared not in self._paths:
            self._paths[shared] = self._built(shared)
        return functools.partial(_launch, self._paths[shared], kernel.opcode, len(kernel.written))

    def _built(self, kernel: Kernel) -> Path:
        main = (resources.files(__package__) / "piped_launch.h").read_text("utf-8")
        text = shaders.source("shaders/c", "c", kernel, 1, "opcode") + main
        path = Path(self._folder.name, str(len(self._paths)))

        def build() -> bytes:
            path.with_suffix(".c").write_text(text, "utf-8")
            compilers.run([_tools()[0], *_OPTIONS, f"{path}.c", "-o", str(path)])
            return path.read_bytes()

        path.write_bytes(cached(text, _OPTIONS, _version(), build))
        path.chmod(0o700)
        return path


def _launch(
    path: Path, opcode: int, written: int, buffers: Sequence[Bytes], arguments: bytes, groups: int
) -> None:
    head = [opcode, groups, written, 1 + len(buffers), len(arguments), *map(len, buffers)]
    given = b"".join([np.array(head, "<u4").data, arguments, *(each.data for each in buffers)])
    done = subprocess.run([_tools()[1], path], input=given, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace")
        raise rx.DeviceError(f"under qemu, a kernel ended with status {done.returncode}: {reason}")
    results = np.frombuffer(done.stdout, np.uint8)
    for buffer in buffers[:written]:
        buffer[:], results = results[: len(buffer)], results[len(buffer) :]
