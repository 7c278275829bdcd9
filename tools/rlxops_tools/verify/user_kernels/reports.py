"""The report, for people and for programs."""

from collections.abc import Iterator, Sequence
from typing import Any

from rlxops_codegen.diagnostics import printable
from rlxops_tools.verify.user_kernels.findings import KernelFinding, KernelOutcome, Rank

JSON_VERSION = 1
_HOW = {"hardware": "on", "software": "on a software driver for", "cpp": "as C++ in place of"}
_ERROR_LINES = 30
_WORSE_LISTED = 3


def ranked(outcomes: Sequence[KernelOutcome]) -> list[KernelFinding]:
    findings = (finding for outcome in outcomes for finding in outcome.findings)
    return sorted(findings, key=lambda finding: list(Rank).index(finding.rank))


def text(outcomes: Sequence[KernelOutcome]) -> Iterator[str]:
    new = [finding for finding in ranked(outcomes) if not finding.is_known]
    for rank in Rank:
        causes: dict[tuple[str, str], list[KernelFinding]] = {}
        for finding in (finding for finding in new if finding.rank is rank):
            causes.setdefault((finding.kernel, finding.cause), []).append(finding)
        if found := list(causes.values()):
            yield (
                f"{rank.value} ({len(found)})" + ", which fails nothing" * found[0][0].is_tolerated
            )
            for findings in found:
                yield from finding_lines(*findings)
            yield ""
    for outcome in outcomes:
        yield _summary(outcome)
        yield from (f"  note: {note}" for note in outcome.notes)
        if outcome.meaningless:
            yield f"  not checked, for want of a formula: {', '.join(outcome.meaningless)}"
        for error in outcome.errors:
            first, *rest = error.strip().split("\n")
            yield f"  error: {printable(first)}"
            yield from (f"    {printable(line)}" for line in rest[:_ERROR_LINES])
            if len(rest) > _ERROR_LINES:
                yield f"    and {len(rest) - _ERROR_LINES} more lines, which --json has"


def finding_lines(first: KernelFinding, *alike: KernelFinding) -> Iterator[str]:
    """Findings with one cause are one line, and one example."""
    ops = ", ".join(f"{each.opcode} ({each.op})" for each in (first, *alike))
    message, subject = (first.cause, f"{first.op}: ") if alike else (first.message, "")
    yield f"  {first.kernel}: opcode{'s' * bool(alike)} {ops}: {message}"
    yield f"    {subject}{first.input}: got {first.got}, expected {first.expected}"
    if alike and first.rank is Rank.ANOTHER_OP and first.cause != first.message:
        yield f"    {'; '.join(f'{each.op} {each.message}' for each in (first, *alike))}"
    if worse := [mark for each in (first, *alike) for mark in each.worse]:
        yield f"    worse than the baseline: {'; '.join(worse[:_WORSE_LISTED])}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _summary(outcome: KernelOutcome) -> str:
    kernel, status = outcome.kernel, outcome.status
    known = sum(finding.is_known for finding in outcome.findings)
    parts = [f"{kernel.name}: {status if status == 'passed' else status.upper()}"]
    if outcome.checked:
        parts.append(f"{_counted(len(outcome.checked), 'op')} in {kernel.numbering}")
    if len(outcome.findings) > known:
        parts.append(_counted(len(outcome.findings) - known, "finding"))
    if known:
        parts.append(_counted(known, "known finding"))
    if outcome.about and outcome.checked:
        parts.append(f"ran {_HOW[outcome.about.how]} {kernel.device} ({outcome.about.adapter})")
    return ", ".join(parts)


def as_json(outcomes: Sequence[KernelOutcome], seed: int) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "ok": all(outcome.status == "passed" for outcome in outcomes),
        "seed": seed,
        "kernels": [
            {
                "name": each.kernel.name,
                "status": each.status,
                "language": each.kernel.language,
                "device": each.kernel.device,
                "how": each.about.how if each.about and each.checked else None,
                "adapter": each.about.adapter if each.about else None,
                "call": each.kernel.call,
                "scheme": each.kernel.scheme,
                "checked": each.checked,
                "without_formula": each.meaningless,
                "notes": each.notes,
                "errors": each.errors,
            }
            for each in outcomes
        ],
        "findings": [
            {
                "kind": each.rank.key,
                "kernel": each.kernel,
                "op": each.op,
                "opcode": each.opcode,
                "message": each.message,
                "computes": each.computes,
                "input": each.input,
                "got": each.got,
                "expected": each.expected,
                "cause": each.cause,
                "fails": each.fails,
                "known": each.is_known,
                "worse": list(each.worse),
            }
            for each in ranked(outcomes)
        ],
    }
