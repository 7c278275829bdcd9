"""What is to be checked, and what came of it."""

import enum
import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlxops_codegen import evidence
from rlxops_codegen.model import (
    Composite,
    CompositeFamily,
    Family,
    Kind,
    Member,
    Numbering,
    Op,
    Role,
    Spec,
)
from rlxops_tools.verify.oracle import formats

_EXHAUSTIVE_DTYPES = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class AnyCase:
    family: Numbering
    op: Member
    call: str
    dtype: str
    seed: int
    # Every input of a unary op, or dense samples for a binary one.
    is_exhaustive: bool = False
    # The scheme whose switch is run. With none, it is the one that the device uses.
    scheme: str = ""

    @property
    def coverage(self) -> str:
        """A word for the inputs of an exhaustive case, and none for another."""
        kind = self.family.kind
        return evidence.coverage(kind.arity) if self.is_exhaustive and kind else ""

    @property
    def is_backward(self) -> bool:
        return self.call.endswith("_backward")

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.call, self.op.name, self.dtype, self.variant)))

    @property
    def switch(self) -> str:
        return f"{self.family.name}.{self.scheme}" if self.scheme else ""

    @property
    def variant(self) -> str:
        return self.coverage or self.switch

    def generator(self) -> np.random.Generator:
        """The same on every device and in every scheme, whichever other cases run."""
        name = replace(self, scheme="").name
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def _share(self, turn: int, peers: int, count: int, least: int) -> list[int]:
        each = min(max(least, -(-count // peers)), count)
        return [(turn * each + step) % count for step in range(each)]


@dataclass(frozen=True)
class Case(AnyCase):
    family: Family
    op: Op

    @property
    def sampled(self) -> "Case":
        return replace(self, is_exhaustive=False)

    def share(self, count: int, least: int) -> list[int]:
        """This op's part of `count` layouts. Indexing is common to all ops, so they take turns."""
        peers = [
            op.name for op in self.family.ops if _takes(self.family, op, self.call, self.dtype)
        ]
        return self._share(peers.index(self.op.name), len(peers), count, least)


@dataclass(frozen=True)
class CompositeCase(AnyCase):
    family: CompositeFamily
    op: Composite

    def share(self, count: int, least: int) -> list[int]:
        """Likewise. The dtypes take turns too."""
        peers, dtypes = [op.name for op in self.family.composites], dtypes_of(self.op, self.call)
        turn = dtypes.index(self.dtype) * len(peers) + peers.index(self.op.name)
        return self._share(turn, len(peers) * len(dtypes), count, least)


def dtypes_of(op: Composite, call: str) -> tuple[str, ...]:
    """An op that promotes its operands runs one of its float cases for an integer."""
    promotes = any(each.role in (Role.FLOAT, Role.WEIGHT) for each in op.operands)
    return formats.FLOATS if promotes or call.endswith("_backward") else formats.NAMES


def _takes(family: Family, op: Op, call: str, dtype: str) -> bool:
    """An elementwise op with no integer body promotes, and so runs one of its float cases."""
    if dtype == "bool" and op.booleans == "refuse":
        return False
    if dtype in formats.FLOATS or family.kind is Kind.REDUCE:
        return True
    return op.function.integer is not None and not call.endswith("_backward")


def all_cases(spec: Spec, seed: int) -> Iterator[Case]:
    for family in spec.families:
        for call in family.kind.calls:
            for op in family.ops:
                for dtype in formats.NAMES:
                    if _takes(family, op, call, dtype):
                        yield Case(family, op, call, dtype, seed)


def composite_cases(spec: Spec, seed: int) -> Iterator[CompositeCase]:
    for family in spec.composite_families:
        for call in family.calls_of_ops:
            for op in (op for op in family.composites if call in op.calls):
                for dtype in dtypes_of(op, call):
                    yield CompositeCase(family, op, call, dtype, seed)


def in_each_scheme(cases: Sequence[Case]) -> list[Case]:
    """A header has every switch for every scheme, whichever calls the scheme is meant for."""
    found = []
    for _, group in itertools.groupby(cases, lambda case: (case.family.name, case.call)):
        alike = list(group)
        for scheme in alike[0].family.schemes:
            numbered = (case for case in alike if scheme.name in case.op.ids)
            found += [replace(case, scheme=scheme.name) for case in numbered]
    return found


def exhaustive_cases(cases: Sequence[Case]) -> list[Case]:
    return [
        replace(case, is_exhaustive=True)
        for case in cases
        if case.family.kind in (Kind.UNARY, Kind.BINARY) and case.dtype in _EXHAUSTIVE_DTYPES
    ]


class Status(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    # None of these is a pass.
    COMPILED = "compiled"
    LACKING = "lacking"
    REFUSED = "refused"

    @property
    def was_tried(self) -> bool:
        return self not in (Status.LACKING, Status.REFUSED)


@dataclass(frozen=True)
class Worst:
    error: float
    bound: float
    # "ULP", "relative", or "" where any difference is a fault.
    unit: str
    input: str
    got: str
    expected: str

    @property
    def passed(self) -> bool:
        return self.error <= self.bound

    @property
    def share(self) -> float:
        """Of its bound."""
        return self.error / (self.bound or math.ulp(1))

    def complaint(self) -> str:
        text = f"at {self.input} it gives {self.got}, and the true value is {self.expected}"
        if not self.bound:
            return f"{text}; it must be exact"
        return (
            f"{text}: an error of {self.error:.3g} {self.unit}, over the bound of {self.bound:.3g}"
        )


@dataclass(frozen=True)
class Outcome:
    case: AnyCase
    status: Status
    checked: int = 0
    worst: Worst | None = None
    # Why it failed, the most telling reason first; or what the device lacks.
    reasons: tuple[str, ...] = ()
    seconds: float = 0.0


def judged(
    case: AnyCase, checked: int, worst: Worst, diagnosis: Sequence[str], faults: Sequence[str] = ()
) -> Outcome:
    beyond = [] if worst.passed else [worst.complaint()]
    reasons = (*diagnosis, *beyond, *faults)
    return Outcome(case, Status.FAILED if reasons else Status.PASSED, checked, worst, reasons)
