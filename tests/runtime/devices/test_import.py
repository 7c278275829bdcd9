"""Importing rlxops, and using the CPU, loads little."""

import sys

from support.processes import run_python

GPU_PACKAGES = "rlxops_backends.kernels cuda wgpu moderngl pyopencl Metal".split()
TOOL_PACKAGES = (
    "rlxops_codegen.reading rlxops_tools yaml jinja2 scipy mpmath torch ml_dtypes".split()
)
SLOW_PACKAGES = "cffi pycparser logging difflib subprocess json".split()
DRIVERS = "libcuda libnvrtc libvulkan libOpenCL libEGL libGL libamdhip libwgpu".split()

REPORT = """
import sys
print(*sys.modules)
if sys.platform == "linux":
    print(open("/proc/self/maps").read())
"""


def loaded_by(code):
    modules, _, libraries = run_python(code + REPORT).partition("\n")
    assert sys.platform != "linux" or "_multiarray_umath" in libraries
    return set(modules.split()), libraries


def test_import_loads_no_driver_no_library_and_nothing_slow_in_a_subprocess():
    modules, libraries = loaded_by("rx.parse_device('cuda'); rx.env.format_catalog()")
    assert "rlxops" in modules
    assert modules.isdisjoint([*GPU_PACKAGES, *TOOL_PACKAGES, *SLOW_PACKAGES])
    assert [name for name in (*DRIVERS, "librlxops") if name in libraries] == []


def test_a_call_on_the_cpu_loads_no_driver_in_a_subprocess():
    modules, libraries = loaded_by("rx.gelu(np.ones(3)); rx.reduce_sum([1.0], device='cpu')")
    assert modules.isdisjoint([*GPU_PACKAGES, *TOOL_PACKAGES])
    assert [name for name in DRIVERS if name in libraries] == []


def test_a_first_fused_call_parses_no_yaml_and_no_c_in_a_subprocess():
    modules, _ = loaded_by("x = np.ones(3); rx.fuse('silu(a) * b ** 3')(x, x); rx.gelu(x)")
    readers = "yaml jinja2 cffi pycparser rlxops_codegen.reading rlxops_codegen.matrix".split()
    slow = "logging difflib decimal fractions hashlib importlib.resources".split()
    assert "rlxops_generated.library" in modules
    assert modules.intersection([*readers, *slow]) == set()
