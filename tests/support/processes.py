"""Runs code in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap


def run_python(code, **variables):
    """What the code prints, with `np`, `os` and `rx` imported and no inherited RLX_ setting."""
    environment = {
        key: value
        for key, value in os.environ.items()
        if key == "RLX_CACHE_DIR" or not key.startswith(("RLX_", "OMP_"))
    }
    environment |= {"OPENBLAS_NUM_THREADS": "1", **variables}
    program = f"import os\nimport numpy as np\nimport rlxops as rx\n{textwrap.dedent(code)}"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
