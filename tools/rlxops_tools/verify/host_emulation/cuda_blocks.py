"""Turns a hand-written CUDA file into C++ that runs a block's threads in turns on the host."""

import re
from importlib import resources
from pathlib import Path

from rlxops.errors import DeviceError
from rlxops_tools.verify.host_emulation import reaching

_TOOLKIT_HEADERS = """
    cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/memcpy_async.h cub/cub.cuh
    cublas.h cublas_v2.h cublasLt.h cuda.h cuda_bf16.h cuda_fp4.h cuda_fp8.h cuda_fp16.h
    cuda_pipeline.h cuda_runtime.h cuda_runtime_api.h cudnn.h cufft.h curand.h curand_kernel.h
    cusolverDn.h cusparse.h device_functions.h device_launch_parameters.h driver_types.h
    math_constants.h mma.h nccl.h nvrtc.h vector_functions.h vector_types.h
""".split()
_STANDARD_HEADERS = "array cfloat climits cmath cstddef cstdint limits type_traits utility".split()
_DYNAMIC = re.compile(
    r"(?:extern\s+__shared__|__shared__\s+extern)\s+(?:__attribute__\(\(.*?\)\)\)\s*)?"
    r"([^;]+?)\s*\b(\w+)\s*\[\s*\]\s*;"
)
_STATIC = re.compile(r"(?:static\s+)?__shared__(?:\s+static\b)?")
_LAUNCH = re.compile(r"<<<[^;]*?>>>")
# A mark that lasts until the unreached code is gone.
_SHARED = "rlxops_in_shared_memory"


def options(folder: Path) -> list[str]:
    """For the preprocessor. The prelude stands for the toolkit's headers, so those are empty."""
    for name in _TOOLKIT_HEADERS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "cuda/std").mkdir(parents=True, exist_ok=True)
    for name in _STANDARD_HEADERS:
        (folder / "cuda/std" / name).write_text(f"#include <{name}>\n", "utf-8")
    for name in ("turns.h", "narrow_floats.h", "cuda_halves.h", "cuda_blocks.h"):
        (folder / name).write_bytes((resources.files(__package__) / name).read_bytes())
    return ["-isystem", str(folder), "-include", "cuda_blocks.h"]


def as_cpp(preprocessed: str, entry: str) -> str:
    """Rewrites what no macro can: shared memory, and the launches in host code."""
    text = _DYNAMIC.sub(rf"[[{_SHARED}]] \1 *const \2 = (\1 *)rlxops_blocks::shared;", preprocessed)
    text = _STATIC.sub(f"[[{_SHARED}]] static", text)
    text, own = reaching.reached_by(_LAUNCH.sub(lambda m: "\n" * m[0].count("\n"), text), entry)
    if _SHARED in own and re.search(r"\bvolatile\b", own) and "__syncwarp" not in own:
        raise DeviceError(
            "it has volatile and shared memory but no __syncwarp, so it may count on a warp's "
            "threads running in step, which they do not as C++; it needs a GPU"
        )
    return text.replace(f"[[{_SHARED}]]", "")
