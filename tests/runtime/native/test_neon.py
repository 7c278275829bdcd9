"""The NEON build gives the host's bits: under emulation, or natively on an aarch64 host."""

import platform
from pathlib import Path

import rlxops as rx
from support.digests import digests, host_driver, link_driver, without_libm
from support.native_builds import build_library, run
from support.tools import require_program


def test_neon_gives_the_same_digests(tmp_path):
    host = host_driver(tmp_path)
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
