"""The library builds for Apple's processors. Nothing here can run it."""

import struct

from support.native_builds import build_library

MACH_O, ARM64, DYNAMIC_LIBRARY = 0xFEEDFACF, 0x0100000C, 6


def test_the_library_links_for_arm64(zig):
    # CMake would otherwise look for Apple's own SDK and tools.
    tools = ["-DCMAKE_OSX_SYSROOT=", "-DCMAKE_INSTALL_NAME_TOOL=true"]
    built = build_library("macos", *zig("Darwin", "aarch64-macos"), *tools).read_bytes()
    magic, processor, _, kind = struct.unpack_from("<4I", built)
    assert (magic, processor, kind) == (MACH_O, ARM64, DYNAMIC_LIBRARY)
    assert b"_rlx_run\0" in built and b"neon\0" in built
