"""A scratch copy of a spec that a test edits and generates from."""

import contextlib
import io
import os
import runpy
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen import cli
from rlxops_codegen.diagnostics import SpecError
from rlxops_codegen.reading.spec import load_spec

ROOT = Path(__file__).resolve().parents[2]
REAL = ROOT / "spec"
SMALL = ROOT / "tests/codegen/specs/small"
FEATURES = ROOT / "tests/codegen/specs/features"
NATIVE = ROOT / "tests/codegen/specs/native"
STRANGER = ROOT / "tests/codegen/specs/stranger"


class Run(NamedTuple):
    status: int
    out: str
    err: str


class SpecFolder:
    def __init__(self, root, source=SMALL):
        self.root = root
        self.spec = root / "spec"
        self.out = root / "generated"
        shutil.copytree(source, self.spec)

    def write(self, name, text):
        (self.spec / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.spec / name).read_text(encoding="utf-8")

    def edit(self, old, new, name="curves.yaml"):
        text = self.read(name)
        assert text.count(old) == 1, f"{old!r} is in {name} {text.count(old)} times"
        self.write(name, text.replace(old, new))

    def add_op(self, keys, name="extra"):
        """A fourth curve of the small spec. Its keys start at line 32, column 5."""
        entry = f"  {name}:\n    ids: {{old: 3, later: 3}}\n{textwrap.indent(keys, '    ')}\n"
        self.write("curves.yaml", self.read("curves.yaml") + entry)

    def gen(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            status = cli.main(arguments)
        return Run(status, out.getvalue(), err.getvalue())

    def generate(self):
        run = self.gen()
        assert run.status == 0, run.err
        return self

    def gen_in_subprocess(self, *arguments, cwd=None, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "rlxops_codegen", *map(str, arguments)],
            cwd=cwd or self.root,
            env={**os.environ, "PYTHONPATH": str(ROOT / "codegen"), **variables},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def faults(self):
        """Each fault as `file:line:column: message`."""
        try:
            load_spec(self.spec)
        except SpecError as error:
            return [f"{Path(str(f.location)).name}: {f.message}" for f in error.faults]
        return []

    def generated(self, name):
        return (self.out / name).read_text(encoding="utf-8")

    def opcodes(self):
        """The names in the generated opcodes.py of a fixture spec."""
        return runpy.run_path(str(*self.out.glob("*/opcodes.py")))


def snapshot(folder):
    """The bytes of every file under `folder`, by relative path."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def python_without_hooks(*folders):
    """A Python command and its environment that see the dependencies and `folders` only.

    -S skips the .pth files, one of which makes an editable install import from the checkout.
    """
    dependencies = [p for p in sys.path if Path(p).name in ("site-packages", "dist-packages")]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RLX_")}
    variables["PYTHONPATH"] = os.pathsep.join([*map(str, folders), *dependencies])
    return [sys.executable, "-S"], variables
