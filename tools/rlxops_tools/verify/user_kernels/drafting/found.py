"""What a source says of one kernel, before anything is guessed from its names."""

from collections.abc import Mapping
from typing import NamedTuple

from rlxops_tools.verify.user_kernels.runners.interfaces import Interface

# In an entry or a define, this stands for what chooses the op.
CHOSEN = "{op}"


class Found(NamedTuple):
    name: str
    entry: str
    interface: Interface
    # The macros that it needs, and that nobody has defined.
    defines: Mapping[str, str] = {}
    # The functions that can stand for CHOSEN.
    choices: tuple[str, ...] = ()
    # Its code, for a few hints.
    text: str = ""
