"""Whether the machine says that it is slowing down for heat."""

import contextlib
import re
import subprocess
import sys
import time
from pathlib import Path

SYSTEM = Path("/sys")
_WATCH_SECONDS = 0.1
_CPU_COOLERS = re.compile(r"processor|cpufreq|powerclamp", re.IGNORECASE)


def detect() -> str | None:
    """The sign of throttling, if there is one."""
    if sys.platform == "darwin":
        report = subprocess.run(
            ["pmset", "-g", "therm"], capture_output=True, text=True, check=False
        )
        return speed_limit(report.stdout)
    return _active_cooler() or _rising_count()


def speed_limit(report: str) -> str | None:
    match = re.search(r"CPU_Speed_Limit\s*=\s*([0-9]+)", report)
    return f"the CPU is held to {match[1]}%" if match and int(match[1]) < 100 else None


def _number(path: Path) -> int:
    with contextlib.suppress(OSError, ValueError):
        return int(path.read_text())
    return 0


def _active_cooler() -> str | None:
    for kind in sorted(SYSTEM.glob("class/thermal/cooling_device*/type")):
        if _number(kind.with_name("cur_state")) > 0 and _CPU_COOLERS.search(
            name := kind.read_text()
        ):
            return f"the cooling device '{name.strip()}' is active"
    return None


def _rising_count() -> str | None:
    """The counts run from boot, so only a rise says anything about now."""
    counters = list(SYSTEM.glob("devices/system/cpu/cpu*/thermal_throttle/*_throttle_count"))
    before = sum(map(_number, counters))
    time.sleep(_WATCH_SECONDS if counters else 0)
    return (
        "its count of throttling events is rising" if sum(map(_number, counters)) > before else None
    )
