"""A sweep's summary for the terminal, as JSON, as Markdown and as JUnit XML.

A command's output is never trusted: it cannot steer a terminal, or become markup.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rlxops_codegen.printing.text import markdown as escaped
from rlxops_tools import junit
from rlxops_tools.junit import visible
from rlxops_tools.sweep import Cell
from rlxops_tools.sweep.baselines import Changes
from rlxops_tools.sweep.judging import CellStatus, Result
from rlxops_tools.sweep.summary import Summary, not_applying

JSON_VERSION = 1

_SHOWN_NAMES = 5
_SHOWN_LINES = 5
# So that the page still opens when everything fails. JUnit and JSON have them all.
_DETAILED_FAILURES = 100


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
    return ", ".join(names[:_SHOWN_NAMES]) + more


def skip_lines(grouped: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"skipped {_some(names)}: {reason}" for reason, names in grouped.items()]


def _blame(result: Result) -> str:
    assert result.shrunk is not None
    settings = " ".join(f"{name}={value}" for name, value in result.shrunk.env.items())
    if result.shrunk == result.cell:
        return "to run it"
    return f"it still fails with only {settings}" if settings else "its baseline fails too"


def _change_lists(changes: Changes) -> dict[str, list[str]]:
    lists = {
        "new failure": changes.new_failures,
        "regression": list(map(str, changes.regressions)),
        "fixed": changes.fixes,
        "no longer run": changes.newly_skipped,
    }
    return {title: lines for title, lines in lists.items() if lines}


def _change_counts(changes: Changes) -> str:
    return (
        f"new failures {len(changes.new_failures):,}, known failures "
        f"{len(changes.known_failures):,}, fixes {len(changes.fixes):,}, regressions "
        f"{len(changes.regressions):,}, cells that it lacks {changes.unrecorded:,}"
    )


def failure_text(result: Result) -> str:
    assert result.outcome is not None
    said = result.difference or result.outcome.stderr.strip() or result.outcome.stdout.strip()
    last = [f"    | {line[:200]}" for line in visible(said).split("\n")[-_SHOWN_LINES:] if said]
    lines = [f"FAILED {result.cell.id}: {result.reason}", *last]
    return visible("\n".join([*lines, f"  {_blame(result)}:", f"    {result.command}"]))


def closing_text(summary: Summary) -> str:
    lines = [*skip_lines(summary.skips()), *(f"note: {note}" for note in summary.notes())]
    if summary.changes:
        for title, entries in _change_lists(summary.changes).items():
            lines += [f"{title}: {entry}" for entry in entries]
        lines.append(f"against the baseline file: {_change_counts(summary.changes)}")
    return visible("\n".join([*lines, summary.headline]))


def cell_json(cell: Cell) -> dict[str, Any]:
    return {"id": cell.id, "axes": cell.axes, "env": dict(cell.env)}


def as_json(summary: Summary) -> dict[str, Any]:
    def row(result: Result) -> dict[str, Any]:
        verdict = {"status": result.status, "reason": result.reason}
        shrunk = result.shrunk and {**cell_json(result.shrunk), "command": result.command}
        outcome = result.outcome and asdict(result.outcome)
        return {**cell_json(result.cell), **verdict, "shrunk": shrunk, "outcome": outcome}

    changes = summary.changes and {
        **vars(summary.changes),
        "regressions": [each._asdict() for each in summary.changes.regressions],
        "within_spread": [each._asdict() for each in summary.changes.within_spread],
    }
    return {
        "version": JSON_VERSION,
        "matrix": summary.matrix.name,
        "counts": {status: len(summary.having(status)) for status in CellStatus},
        "cells": list(map(row, summary.results)),
        "skipped": summary.skips(),
        "effects": [effect._asdict() for effect in summary.effects()],
        "baseline": changes,
        "notes": summary.notes(),
    }


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{visible(text).rstrip()}\n{fence}"


def _bullets(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield title
        yield "\n".join(f"- {_inline(line)}" for line in lines)


def _inline(text: str) -> str:
    # Forges would make a link of a bare address, and call whoever follows an @.
    return re.sub(
        r"(?<=:)//|(?<=www)\.|@", lambda m: f"<!---->{m[0]}<!---->", escaped(visible(text))
    )


def _effects_table(summary: Summary) -> str:
    metrics = [metric.name for metric in summary.matrix.metrics]
    rows = [["variable", "value", "cells", "failures that need it", "outputs changed"]]
    rows[0] += map(_inline, metrics)
    for effect in summary.effects():
        counts = (effect.cells, effect.failures, effect.changed_outputs)
        changes = [f"{effect.metrics[m]:+.1f}%" if m in effect.metrics else "" for m in metrics]
        rows.append([*map(_inline, (effect.variable, effect.value)), *map(str, counts), *changes])
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _failure_markdown(result: Result) -> Iterator[str]:
    assert result.outcome is not None
    yield f"### {_inline(result.cell.id)}"
    yield f"It failed: {_inline(result.reason)}."
    texts = {
        _blame(result): result.command,
        "the difference": result.difference,
        "its standard output": result.outcome.stdout,
        "its standard error": result.outcome.stderr,
    }
    for title, text in texts.items():
        if text:
            yield from (f"{_inline(title[0].upper() + title[1:])}:", _fenced(text))


def as_markdown(summary: Summary) -> str:
    parts = [f"# Sweep of {_inline(summary.matrix.name)}", f"{summary.headline}."]
    parts += _bullets("## Notes", summary.notes())
    if summary.changes:
        parts += [
            "## Against the baseline file",
            f"{_change_counts(summary.changes).capitalize()}.",
        ]
        for title, entries in _change_lists(summary.changes).items():
            parts += _bullets(f"{title.capitalize()}:", entries)
    legend = "Outputs and metrics are compared with each cell's baseline; a change is the median."
    if any(len(result.cell.env) > 1 for result in summary.results):
        legend += " With several variables set, a change or an unshrunk failure may be another's."
    parts += ["## Each variable's effect", legend, _effects_table(summary)]
    if failures := summary.having(CellStatus.FAILED):
        parts.append("## Failures")
        parts += [p for each in failures[:_DETAILED_FAILURES] for p in _failure_markdown(each)]
        rest = [f"{each.cell.id}: {each.reason}" for each in failures[_DETAILED_FAILURES:]]
        parts += _bullets("### The other failures", rest)
    skips = [f"{', '.join(names)}: {reason}" for reason, names in summary.skips().items()]
    parts += _bullets("## Not run", [*skips, *not_applying(summary.matrix)])
    return "\n\n".join(parts) + "\n"


def as_junit(summary: Summary) -> str:
    """A regression fails its cell. A failure that the baseline file knows is still a failure."""
    regressions: dict[str, list[str]] = {}
    for each in summary.changes.regressions if summary.changes else ():
        regressions.setdefault(each.cell, []).append(str(each))

    def case(result: Result) -> junit.JUnitCase:
        verdict = None
        if result.status is CellStatus.FAILED:
            detail = f"{_blame(result)}:\n{result.command}\n{result.difference}"
            verdict = junit.Verdict("failure", result.reason, detail)
        elif result.status is CellStatus.SKIPPED:
            verdict = junit.Verdict("skipped", result.reason)
        elif result.cell.id in regressions:
            verdict = junit.Verdict("failure", "; ".join(regressions[result.cell.id]))
        judged, ran = junit.JUnitCase(summary.matrix.name, result.cell.id, verdict), result.outcome
        if ran is None:
            return judged
        return judged._replace(seconds=ran.seconds, stdout=ran.stdout, stderr=ran.stderr)

    return junit.document("rlxops sweep", {summary.matrix.name: map(case, summary.results)})
