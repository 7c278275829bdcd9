"""A group's results as text."""

from collections.abc import Sequence
from typing import Any

LEGEND = (
    "Times are microseconds a call: the median of the best round. 'spread' is how much slower our\n"
    "worst round was. 'ratio' is the fastest peer's time over ours, so above 1 rlxops is faster."
)

_LABEL_WIDTH, _CELL_WIDTH = 29, 11


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}"


def _line(label: str, cells: Sequence[str]) -> str:
    return f"{label:<{_LABEL_WIDTH}}" + "".join(f"{cell:>{_CELL_WIDTH}}" for cell in cells)


def heading(group: str, columns: Sequence[str]) -> str:
    return f"\n{group}\n{_line('', [*columns, 'spread', 'ratio'])}"


def row(result: dict[str, Any], columns: Sequence[str]) -> str:
    timings = [result["timings"].get(name) for name in columns]
    times = [timing and timing["seconds"] * 1e6 for timing in timings]
    cells = [_number(time, 2 if time and time < 10 else 1) for time in times]
    spread = timings[0]["worst_seconds"] / timings[0]["seconds"] - 1
    text = _line(result["case"], [*cells, f"{spread:.0%}", _number(result["ratio"], 2)])
    if "multiple" in result:
        text += f"  {result['multiple']:.2f} times as long as `import numpy`"
    if errors := result.get("errors"):
        text += "\n" + _line("  worst error, in ULP", [_number(errors.get(c), 2) for c in columns])
    differing = ", ".join(result["disagree"])
    return f"{text}  results differ from {differing}" if differing else text


def footing(summary: dict[str, Any]) -> str:
    if not summary["lowest"]:
        return "no peer has these cases on this device"
    each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in summary["by_peer"].items())
    text = (
        f"geometric mean {summary['geometric_mean']:.2f} ({each}); "
        f"lowest {summary['lowest']['ratio']:.2f}, for {summary['lowest']['case']}"
    )
    share = summary["share_of_copy"]
    return f"{text}; with out=, {share:.0%} of a copy's bandwidth" if share else text
