"""Turns a hand-written CUDA file into C++ that runs a block's threads in turns on the host."""

import re
from importlib import resources
from pathlib import Path

from rlxops.errors import DeviceError

_TOOLKIT_HEADERS = """
    cuda.h cuda_bf16.h cuda_fp16.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h
    math_constants.h
""".split()
_END_OF_PRELUDE = "rlxops_end_of_prelude"
_LINE_MARKER = re.compile(r'^(# \d+ ".*".*)$', re.MULTILINE)
_DYNAMIC = re.compile(
    r"(?:extern\s+__shared__|__shared__\s+extern)\s+(?:__attribute__\(\(.*?\)\)\)\s*)?"
    r"([^;]+?)\s*\b(\w+)\s*\[\s*\]\s*;"
)
_STATIC = re.compile(r"(?:static\s+)?__shared__(?:\s+static\b)?")
_LAUNCH = re.compile(r"<<<[^;]*?>>>")


def options(scratch: Path) -> list[str]:
    """For the preprocessor. The prelude stands for the toolkit's headers, so those are empty."""
    folder = scratch / "cuda"
    folder.mkdir(exist_ok=True)
    for name in _TOOLKIT_HEADERS:
        (folder / name).touch()
    for name in ("turns.h", "cuda_blocks.h"):
        (folder / name).write_bytes((resources.files(__package__) / name).read_bytes())
    return [f"-I{folder}", "-include", str(folder / "cuda_blocks.h")]


def as_cpp(preprocessed: str) -> str:
    """Rewrites what no macro can: shared memory, and the launches in host code."""
    prelude, mark, text = preprocessed.partition(_END_OF_PRELUDE)
    own = _outside_system_headers(text)
    if "__shared__" in own and re.search(r"\bvolatile\b", own) and "__syncwarp" not in own:
        raise DeviceError(
            "it has volatile and shared memory but no __syncwarp, so it may count on a warp's "
            "threads running in step, which they do not as C++; it needs a GPU"
        )
    text = _DYNAMIC.sub(r"\1 *const \2 = (\1 *)rlxops_blocks::shared;", text)
    text = _LAUNCH.sub(lambda found: "\n" * found[0].count("\n"), _STATIC.sub("static", text))
    return prelude + mark + text


def _outside_system_headers(text: str) -> str:
    _, *parts = _LINE_MARKER.split(text)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return "".join(part for marker, part in pairs if "3" not in marker.rpartition('"')[2])
