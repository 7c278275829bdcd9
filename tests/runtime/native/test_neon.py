"""The NEON build gives the host's bits: under emulation, or natively on an aarch64 host."""

import platform
from pathlib import Path

import rlxops as rx
from rlxops.core import native
from support.native_builds import INCLUDES, build_library, run
from support.tools import require_program

DRIVER = Path(__file__).with_name("digests.c")
# In float64 these call the platform's hypot, whose last bits may differ.
WITH_LIBM = {(call, rx.BinaryOp.ATAN2.opcode, "float64") for call in ("backward_a", "backward_b")}


def link_driver(compiler, library, program):
    flags = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", *INCLUDES]
    run(
        compiler,
        *flags,
        DRIVER,
        library,
        f"-Wl,-rpath,{Path(library).parent}",
        "-lm",
        "-o",
        program,
    )
    return program


def digests(*command):
    rows = map(str.split, run(*command).splitlines())
    return {(call, int(op), dtype): digest for call, op, dtype, digest in rows}


def without_libm(found):
    return {key: digest for key, digest in found.items() if key not in WITH_LIBM}


def test_neon_gives_the_same_digests(tmp_path):
    host = link_driver(require_program("cc"), native.find_library(), tmp_path / "host")
    want = digests(host, rx.cpu.available_isas()[0])
    assert len({key for key in want if key[::2] == ("unary", "float16")}) >= 29
    assert len({call for call, _, _ in want}) == 11 and len({key[2] for key in want}) == 13
    if platform.machine() in ("aarch64", "arm64"):
        assert digests(host, "neon") == digests(host, "portable")
        return
    compiler, emulator = map(require_program, ("aarch64-linux-gnu-gcc", "qemu-aarch64"))
    system = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    library = build_library("aarch64", *system, f"-DCMAKE_C_COMPILER={compiler}")
    loader = Path(run(compiler, "-print-file-name=ld-linux-aarch64.so.1").strip()).resolve()
    guest = (emulator, "-L", loader.parents[1], link_driver(compiler, library, tmp_path / "guest"))
    neon = digests(*guest, "neon")
    assert without_libm(neon) == without_libm(want)
    assert neon == digests(*guest, "portable")
