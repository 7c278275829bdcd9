"""The report as JUnit XML: a suite for each kernel, and a case for each of its ops."""

from collections.abc import Sequence

from rlxops_tools import junit
from rlxops_tools.verify.user_kernels import reports
from rlxops_tools.verify.user_kernels.findings import KernelOutcome


def as_junit(outcomes: Sequence[KernelOutcome]) -> str:
    suites = {
        outcome.kernel.name: [
            junit.JUnitCase(outcome.kernel.name, member.name, _verdict(outcome, member.name))
            for member in outcome.kernel.members
        ]
        for outcome in outcomes
    }
    return junit.document("rlxops parity --kernels", suites)


def _verdict(outcome: KernelOutcome, op: str) -> junit.Verdict | None:
    if new := [each for each in outcome.findings if each.op == op and each.fails]:
        lines = [line for each in new for line in reports.finding_lines(each)]
        return junit.Verdict("failure", lines[0].strip(), "\n".join(lines))
    if op in outcome.checked:
        return None
    if op in outcome.meaningless and outcome.checked:
        return junit.Verdict("skipped", "it has no formula")
    errors = "\n".join(outcome.errors).strip()
    return junit.Verdict("error", errors.partition("\n")[0], errors)
