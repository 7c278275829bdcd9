"""What the CPU back end is using."""

from typing import Any

from rlxops._binding import front
from rlxops.core import native
from rlxops.core.policy import CPU
from rlxops.core.sessions import session_for


def isa() -> str:
    """The instruction set in use. RLX_CPU_ISA picks another."""
    library = native.library()
    return library.text(library.c.rlx_isa())


def available_isas() -> list[str]:
    """The instruction sets that this machine can run, best first."""
    return native.library().available_isas()


def threads() -> int:
    """How many threads a large call uses. RLX_NUM_THREADS sets it, or else OMP_NUM_THREADS."""
    return int(native.library().c.rlx_threads())


def has_compiled_front() -> bool:
    """Whether a repeated call skips Python. An install that lacked Python's headers has none."""
    return bool(front.compiled)


def compile_programs() -> None:
    """Compiles each program that has run so far, however little, and waits for that."""
    session: Any = session_for(CPU)
    session.compile_programs()


def pooled_bytes() -> int:
    """The memory of freed outputs that is kept for new ones."""
    return int(native.library().c.rlx_pooled_bytes())
