"""The runtime's tests pass on a library built with AddressSanitizer and UBSan."""

import os
import sys
from pathlib import Path

from support.native_builds import REPOSITORY, build_library, run
from support.tools import missing, require_program

RUNTIME = REPOSITORY / "tests/runtime"
FLAGS = "-O0 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# These load another library, or take minutes without optimization and reach no other code.
LEFT_OUT = [
    "test_sanitizers",
    "test_neon",
    "test_valgrind",
    "test_float64",
    "test_loading",
    "in_a_subprocess",
    "counts_every_element",
    "reaches_the_last_position",
    "test_every_16_bit_float",
    "test_16_bit_floats",
    "float_mode",
    "defining_again",
    "without_end",
]


def test_the_runtime_tests_pass_under_sanitizers():
    compiler = require_program("gcc")
    runtime = run(compiler, "-print-file-name=libasan.so").strip()
    if not Path(runtime).is_absolute():
        missing("gcc has no libasan.so")
    library = build_library(
        "sanitized",
        f"-DCMAKE_C_COMPILER={compiler}",
        "-DCMAKE_BUILD_TYPE=Sanitized",
        f"-DCMAKE_C_FLAGS={FLAGS}",
    )
    assert b"__asan_report" in library.read_bytes() and b"__ubsan_handle" in library.read_bytes()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment |= {
        # The sanitizer looks for C++'s `throw` at its start, and probing a device may use that.
        "LD_PRELOAD": f"{runtime} {run(compiler, '-print-file-name=libstdc++.so.6').strip()}",
        # Python leaves memory to the end of the process.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=0"
        ":quarantine_size_mb=32",
        "PYTHONPATH": str(REPOSITORY / "tests"),
        "SANITIZED_LIBRARY": str(library),
    }
    # With --capture=sys, a sanitizer's report reaches stderr although the process dies.
    options = ["-q", "-x", "--capture=sys", "-p", "support.sanitized_plugin", "-pno:cacheprovider"]
    options += ["-k", f"not ({' or '.join(LEFT_OUT)})"]
    # Other folders test Python code only.
    options += ["--assert=plain", *sorted(RUNTIME.glob("test_*.py")), RUNTIME / "native"]
    options += [RUNTIME / "fusion/test_fuse.py", RUNTIME / "fusion/test_own_ops.py"]
    options += [RUNTIME / "rows/test_values.py"]
    printed = run(sys.executable, "-m", "pytest", *options, cwd=REPOSITORY, env=environment)
    assert " passed" in printed
