"""A wheel that is built where the native library cannot be."""

import os
import subprocess
import sys
import zipfile

from support.spec_folder import ROOT


def test_everything_works_but_calling_an_op(tmp_path):
    build = ["-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "-w", tmp_path, ROOT]
    subprocess.run([sys.executable, *build], env=os.environ | {"CC": "false"}, check=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    # Without `site`, whose hook would find the checkout.
    path = os.pathsep.join([str(site), *(each for each in sys.path if "site-packages" in each)])

    def python(*words):
        return subprocess.run(
            [sys.executable, "-S", *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )

    for command in (["init", "."], ["gen"], ["gen", "--check"], ["env"]):
        assert python("-m", "rlxops_tools", *command).returncode == 0
    done = python("-c", "import rlxops as rx; print(rx.Activation.GELU.name); rx.gelu([1.0])")
    assert done.stdout == "GELU\n"
    assert "LibraryError: this rlxops cannot run ops: librlxops needs a 64-bit GCC" in done.stderr
