"""Prints an audit as text or as JSON."""

import dataclasses
import json
from collections.abc import Sequence

from rlxops_codegen.diagnostics import printable
from rlxops_tools.audit.catalog import Catalog
from rlxops_tools.audit.findings import Finding
from rlxops_tools.audit.survey import Survey
from rlxops_tools.audit.uses import Use

REPORT_VERSION = 1
_PLACES_SHOWN = 5


def print_json(
    found: Survey, catalog: Catalog, findings: Sequence[Finding], notes: Sequence[str]
) -> None:
    report = {
        "version": REPORT_VERSION,
        "ok": not findings,
        "catalog": str(catalog.path) if catalog.path else None,
        "findings": [
            {
                "kind": finding.kind,
                "name": finding.name,
                "message": f"{finding.name} {finding.message}",
                "places": [{"file": path, "line": line} for path, line in finding.places],
            }
            for finding in findings
        ],
        "uses": [_row(use, name=use.name) for use in found.uses if use.name],
        "computed": [_row(use, expression=use.expression) for use in found.uses if not use.name],
        "left_out": list(map(dataclasses.asdict, found.gaps)),
        "counts": found.counts,
        "notes": notes,
    }
    print(json.dumps(report, indent=2))


def _row(use: Use, **what: str) -> dict[str, object]:
    return {"file": use.path, "line": use.line, "access": use.access.value, **what}


def print_text(found: Survey, findings: Sequence[Finding], notes: Sequence[str]) -> None:
    lines = [f"{gap.path}: note: left out: {gap.reason}" for gap in found.gaps]
    lines += [
        f"{use.path}:{use.line}: note: {use.access}s a name computed at run time: {use.expression}"
        for use in found.uses
        if not use.name
    ]
    for finding in sorted(findings, key=lambda finding: finding.places[0]):
        first, *others = (f"{path}:{line}" for path, line in finding.places)
        lines.append(f"{first}: error: {finding.name} {finding.message}")
        lines += [f"{place}: note: also here" for place in others[:_PLACES_SHOWN]]
        if len(others) > _PLACES_SHOWN:
            lines[-1] += f", and in {_count(len(others) - _PLACES_SHOWN, 'more place')}"
    counts, names = found.counts, {use.name for use in found.uses if use.name}
    lines.append(
        f"{_count(len(findings), 'finding')}; {_count(len(names), 'variable')} in "
        f"{_count(counts['files'], 'file')} ({_count(counts['lines'], 'line')}). "
        f"Not read: {counts['ignored']} ignored by git, {counts['other_files']} in no known "
        f"language, {len(found.gaps)} left out."
    )
    print(*map(printable, [*lines, *notes]), sep="\n")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
