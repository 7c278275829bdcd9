"""Where drivers keep their own compiled kernels. Some end the process if that disk is full."""

import os
import tempfile
from pathlib import Path

from platformdirs.unix import Unix

from rlxops import env

# Several times what one kernel's files take.
_NEEDED_BYTES = 4 << 20
# Freeing a larger block would raise malloc's threshold for mapping, and so the drivers' memory.
_BLOCK = bytes(1 << 16)


def folder(variable: str, name: str) -> Path:
    """The one that the driver's variable names, or else `name` among the user's caches."""
    has_home = any(os.path.isabs(env.foreign(each)) for each in ("XDG_CACHE_HOME", "HOME"))
    # These drivers follow XDG on every system. With no home, PoCL turns to /tmp.
    caches = Unix().user_cache_dir if has_home else "/tmp"
    return Path(env.foreign(variable) or Path(caches, name)).absolute()


def check_room(path: Path) -> None:
    """Raises OSError. It writes, since the free space that a disk reports knows of no quota."""
    existing = next(each for each in (path, *path.parents) if each.exists())
    with tempfile.TemporaryFile(dir=existing) as file:
        file.writelines([_BLOCK] * (_NEEDED_BYTES // len(_BLOCK)))
