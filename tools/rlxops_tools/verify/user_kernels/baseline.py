"""The findings that a project knows of and accepts."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlxops.errors import ArgumentError
from rlxops_tools import outputs
from rlxops_tools.verify.user_kernels.findings import KernelOutcome, Rank

VERSION = 1
# By kernel, op, rank and mark.
_DEPTH = 4
# Marks are stored with few digits, rounded up, so that a last bit of the oracle moves none.
_DIGITS = 3
_ROUNDING_UP = 1 + 10.0 ** (1 - _DIGITS)

Known = dict[str, dict[str, dict[str, dict[str, float]]]]


def read(path: Path, seed: int) -> Known:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        advice = "; --write-baseline records one"
        raise ArgumentError(f"cannot read the baseline {path}: {error.strerror}{advice}") from error
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"the baseline {path} is not JSON: {error}") from error
    version = content.get("version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise ArgumentError(f"the baseline {path} has format version {version}; upgrade rlxops")
    if version != VERSION or not _is_nested(content.get("known"), _DEPTH):
        raise ArgumentError(f"{path} is not a baseline that --write-baseline wrote")
    if content.get("seed") != seed:
        raise ArgumentError(f"the baseline {path} holds for --seed {content.get('seed')} only")
    known: Known = content["known"]
    return known


def _is_nested(value: Any, depth: int) -> bool:
    if not depth:
        return isinstance(value, int | float)
    return isinstance(value, dict) and all(_is_nested(each, depth - 1) for each in value.values())


def _marks(by_rank: dict[str, dict[str, float]], rank: Rank) -> dict[str, float] | None:
    """A mark means the same under any rank, so a baseline holds if a finding is ranked anew."""
    if rank.key in by_rank or rank is not Rank.WRONG:
        return by_rank.get(rank.key)
    return by_rank.get(Rank.SPECIAL.key, {}) | by_rank.get(Rank.PRECISION.key, {}) or None


def apply(known: Known, outcome: KernelOutcome) -> None:
    """Marks the findings that are no worse than recorded."""
    ops = known.get(outcome.kernel.name, {})
    for index, finding in enumerate(outcome.findings):
        if (marks := _marks(ops.get(finding.op, {}), finding.rank)) is not None:
            worse = tuple(k for k, value in finding.marks.items() if not value <= marks.get(k, 0))
            outcome.findings[index] = replace(finding, is_known=not worse, worse=worse)
    outcome.notes += [
        f"the baseline accepts this of {finding.op}: {finding.message}"
        for finding in outcome.findings
        if finding.is_known and finding.rank.is_grave
    ]
    found = {(finding.op, finding.rank.key) for finding in outcome.findings}
    gone = [op for op in outcome.checked if any((op, key) not in found for key in ops.get(op, ()))]
    if gone:
        outcome.notes.append(f"the baseline has findings that were not seen: {', '.join(gone)}")


def recorded(earlier: Known, outcomes: Sequence[KernelOutcome]) -> Known:
    """What was not checked in this run stays as it was."""
    known = dict(earlier)
    for outcome in outcomes:
        ops = {
            op: v
            for op, v in known.get(outcome.kernel.name, {}).items()
            if op not in outcome.checked
        }
        for finding in outcome.findings:
            marks = {name: _stored(value) for name, value in finding.marks.items()}
            ops.setdefault(finding.op, {})[finding.rank.key] = marks
        known[outcome.kernel.name] = ops
    return {name: ops for name, ops in known.items() if ops}


def _stored(value: float) -> float:
    if value == int(value) and value < 2**24:
        return int(value)
    return float(f"{value * _ROUNDING_UP:.{_DIGITS}g}")


def update(path: Path, outcomes: Sequence[KernelOutcome], seed: int) -> None:
    with outputs.taking_turns(path):
        # Read anew, since a run of other kernels may have written meanwhile.
        known = recorded(read(path, seed) if path.exists() else {}, outcomes)
        content = {"version": VERSION, "seed": seed, "known": known}
        outputs.write(path, json.dumps(content, indent=1, sort_keys=True) + "\n")
