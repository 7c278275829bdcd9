"""What Mesa's drivers need while they start, under Vulkan, wgpu or OpenGL."""

import contextlib
import os
from collections.abc import Iterator

from rlxops import env
from rlxops_backends import _cache_folders, _libraries


@contextlib.contextmanager
def starting() -> Iterator[None]:
    variables = {}
    if not any(os.path.isabs(env.foreign(name)) for name in ("XDG_RUNTIME_DIR", "WAYLAND_DISPLAY")):
        # Drivers look for a Wayland display, and libwayland complains if it has nowhere to look.
        # XDG_RUNTIME_DIR must stay as it is: some builds of Mesa keep their memory's files there.
        variables["WAYLAND_DISPLAY"] = os.devnull
    # Mesa maps its cache's index as a sparse file, so on a full disk a write to it is a SIGBUS.
    try:
        _cache_folders.check_room(
            _cache_folders.folder("MESA_SHADER_CACHE_DIR", "mesa_shader_cache")
        )
    except OSError:
        variables["MESA_SHADER_CACHE_DISABLE"] = "true"
    with env.temporarily(variables):
        yield
    for path in _libraries.mapped_files(r"/mesa_shader_cache\w*/index$"):
        with contextlib.suppress(OSError), open(path, "r+b") as index:
            os.posix_fallocate(index.fileno(), 0, os.path.getsize(path))
