"""Draws each activation's ratio to the fastest peer."""

import io
from pathlib import Path
from typing import Any

from rlxops.errors import ArgumentError
from rlxops_tools import outputs

_FORMATS = (".svg", ".png", ".pdf")
_COLORS = ("#8fb8de", "#1f4e79", "#e09f3e", "#9e2a2b")


def check(path: Path) -> None:
    """Before the run, so that no measurement is lost to a bad name."""
    if path.suffix not in _FORMATS or path.is_dir() or not path.parent.is_dir():
        raise ArgumentError(f"--chart takes a {', '.join(_FORMATS)} file in an existing folder")
    outputs.claim([("--chart", path)])
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ArgumentError("--chart needs matplotlib, which rlxops[chart] brings") from error


def draw(path: Path, device: dict[str, Any]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    groups = [group for group in device["groups"] if group["suite"] == "activations"]
    names = [row["case"] for row in groups[0]["cases"]]
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes, width = figure.add_subplot(), 0.8 / len(groups)
    for index, group in enumerate(groups):
        places = [place - 0.4 + width * (index + 0.5) for place in range(len(names))]
        heights = [(row["ratio"] or 1) - 1 for row in group["cases"]]
        color = _COLORS[index % len(_COLORS)]
        axes.bar(places, heights, width, bottom=1, color=color, label=group["name"])
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}x")
    axes.use_sticky_edges = False
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set_ylabel("fastest peer's time over ours")
    peers = ", ".join(groups[0]["by_peer"])
    axes.set_title(f"rlxops against the fastest of {peers}, on {device['adapter']}", fontsize=10)
    figure.legend(loc="outside lower center", ncols=len(groups), frameon=False)
    drawn = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rlxops"}):
        metadata = {"Date": None} if path.suffix == ".svg" else None
        figure.savefig(drawn, format=path.suffix[1:], metadata=metadata)
    outputs.write(path, drawn.getvalue())
