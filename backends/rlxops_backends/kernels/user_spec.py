"""Lets a call run a switch from the headers of another spec than the installed one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


# Compared by identity, since it is part of a kernel's key.
@dataclass(frozen=True, eq=False)
class Headers:
    prefix: str
    # By language.
    texts: Mapping[str, str]
    # By language: each text's definitions and what they use, as the generator lists them.
    indexes: Mapping[str, Mapping[str, Any]]


class OwnSwitch(NamedTuple):
    """What takes the place of the one op in a pass."""

    headers: Headers
    # The scheme's forward switch in float32, with its prefix.
    name: str
    opcode: int
    args: tuple[str, ...]
    param_slots: int
    linear: str = ""
