"""Sets rlxops up beside this Python's own packages, its PyTorch above all, and tries the GPUs.

`hardware.py WHEELS OPTION...` passes the options to `rlxops hardware`. If the folder WHEELS exists,
it installs from there and needs no network.
"""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

import requirements

ROOT = Path(__file__).parents[1]
HOME = ROOT / "build" / "hardware"
PYTHON = HOME / "venv" / "bin" / "python"
PIP = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
# Its own cmake and ninja, where it had to install them, must come first.
VARIABLES = os.environ | {"PATH": f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"}


def create_environment() -> None:
    """A virtual environment cannot inherit from another, so it gets that one's folders by name."""
    venv.create(HOME / "venv", with_pip=not PYTHON.exists(), symlinks=True)
    [own] = (HOME / "venv").glob(
        f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    )
    folders = [*site.getsitepackages(), *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)]
    (own / "inherited.pth").write_text("\n".join(folders) + "\n", "utf-8")


def installs(wanted: Sequence[str], wheels: Path) -> bool:
    offline = ("--no-index", "--find-links", wheels) if wheels.is_dir() else ()
    return not subprocess.run([*PIP, *offline, *wanted], env=VARIABLES).returncode


def cuda_extras() -> list[str]:
    """None without an NVIDIA driver, or where PyTorch has brought all that is needed."""
    probe = [PYTHON, "-c", "from cuda.bindings import nvrtc; nvrtc.nvrtcVersion()"]
    if not shutil.which("nvidia-smi") or not subprocess.run(probe, capture_output=True).returncode:
        return []
    status = subprocess.run(["nvidia-smi"], capture_output=True).stdout
    return ["cuda12" if re.search(rb"CUDA Version: 12\.", status) else "cuda"]


def main(wheels: Path, options: Sequence[str]) -> int:
    create_environment()
    if not installs([*requirements.basics(), *requirements.of_extras(["parity"])], wheels):
        return 2
    for extra in (*cuda_extras(), *requirements.GPU_EXTRAS):
        if not installs(list(requirements.of_extras([extra])), wheels):
            print(f"going on without the extra '{extra}'", file=sys.stderr)
    build = ("--no-build-isolation", "--no-deps", f"-Cbuild-dir={HOME / 'native'}", str(ROOT))
    if not installs(build, wheels):
        return 2
    return subprocess.run([PYTHON, "-m", "rlxops_tools", "hardware", *options]).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
