"""The `init` command."""

import argparse
import importlib.resources
import re
import shlex
import string
import sys
from pathlib import Path

from rlxops_codegen.diagnostics import UsageError
from rlxops_codegen.emit import json_files
from rlxops_codegen.files import remove_leftovers, write_together
from rlxops_codegen.reading import names
from rlxops_codegen.reading.formats import NAME_PATTERN, NAME_RULE

SUMMARY = "Write a small working spec in DIR/spec. No file is ever overwritten."
EXAMPLES = """\
example:
  rlxops init my-runtime --prefix acme
  cd my-runtime && rlxops gen
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it is not there")
    parser.add_argument("--prefix", default="my", help="starts every generated name; default: my")


def run(options: argparse.Namespace) -> int:
    folder = options.folder / "spec"
    try:
        files = _files(options.prefix)
        remove_leftovers(folder)
        _check_is_free(folder)
        write_together({folder / name: text.encode() for name, text in files.items()})
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for name in files:
        print("wrote", folder / name)
    command = ["rlxops", "gen"]
    if options.folder != Path():
        command += ["--spec", str(folder), "--out", str(options.folder / "generated")]
    print("Next, run:", shlex.join(command))
    return 0


def _files(prefix: str) -> dict[str, str]:
    if not re.fullmatch(NAME_PATTERN, prefix):
        raise UsageError(f"--prefix: expected {NAME_RULE}, found '{prefix}'")
    if fault := names.prefix_fault(prefix, ["cpp"]):
        raise UsageError(f"--prefix: {fault}")
    templates = importlib.resources.files("rlxops_tools") / "init_spec"
    values = {"prefix": prefix, "hint": f"yaml-language-server: $schema={json_files.SCHEMA_COPY}"}
    files = {
        path.name: string.Template(path.read_text(encoding="utf-8")).substitute(values)
        for path in sorted(templates.iterdir(), key=lambda path: path.name)
    }
    return files | {json_files.SCHEMA_COPY: json_files.schema_text()}


def _check_is_free(folder: Path) -> None:
    """Any YAML file that is there would become part of the spec, as audit's draft should."""
    for place in (folder, *folder.parents):
        if place.is_file():
            raise UsageError(f"cannot make the folder {folder}: {place} is a file")
    if found := sorted({path.name for path in folder.glob("[!.]*")} - {"env.yaml"}):
        raise UsageError(f"{folder} is not empty (it holds {found[0]}); nothing was written")
