"""What can be wrong with an op of a kernel, and what came of checking a kernel."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from rlxops_tools.verify.user_kernels.model import UserKernel
from rlxops_tools.verify.user_kernels.runners import RunnerInfo


class Rank(enum.Enum):
    """The gravest comes first."""

    ANOTHER_OP = "computes another op"
    MISTAKE = "makes a usual mistake"
    NOT_HANDLED = "opcode not handled"
    CRASH = "crashes or hangs"
    STRAY_WRITE = "writes outside its output"
    WRONG = "wrong values"
    SPECIAL = "special values"
    PRECISION = "precision"

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def is_grave(self) -> bool:
        return self not in (Rank.SPECIAL, Rank.PRECISION)


@dataclass(frozen=True)
class KernelFinding:
    rank: Rank
    kernel: str
    op: str
    opcode: int
    message: str
    input: str
    got: str
    expected: str
    # How bad each part of it is. A baseline covers it if none of these is new or has grown.
    marks: Mapping[str, float]
    # The name of what it computes in place of the op.
    computes: str | None = None
    # What it may share with other findings of its rank, as a report says it.
    cause: str = ""
    is_known: bool = False
    # Whether `--fail-on` leaves its rank out.
    is_tolerated: bool = False
    # The marks that a baseline with this finding does not cover.
    worse: tuple[str, ...] = ()

    @property
    def fails(self) -> bool:
        return not (self.is_known or self.is_tolerated)


@dataclass
class KernelOutcome:
    kernel: UserKernel
    about: RunnerInfo | None = None
    checked: list[str] = field(default_factory=list)
    # The ops that the spec gives an id and no math.
    meaningless: list[str] = field(default_factory=list)
    findings: list[KernelFinding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why it, or some op of it, did not run.
    errors: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        if any(finding.fails for finding in self.findings):
            return "failed"
        return "not run" if self.errors else "passed"
