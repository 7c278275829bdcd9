"""The `init` command."""

import argparse
import importlib.resources
import re
import shlex
import string
import sys
import tempfile
from pathlib import Path

from rlxops_codegen import lock
from rlxops_codegen.diagnostics import SpecError, UsageError, printable
from rlxops_codegen.emit import json_files
from rlxops_codegen.files import remove_leftovers, write_together
from rlxops_codegen.reading import names
from rlxops_codegen.reading.formats import NAME_PATTERN, NAME_RULE
from rlxops_codegen.reading.spec import load_built_in, load_spec
from rlxops_tools import init_from

SUMMARY = "Write a small working spec in DIR/spec. No file is ever overwritten."
EXAMPLES = """\
examples:
  rlxops init . --prefix acme --from src/ops.rs
  rlxops init my-runtime --prefix acme
  cd my-runtime && rlxops gen
"""
_HINT = f"yaml-language-server: $schema={json_files.SCHEMA_COPY}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it is not there")
    parser.add_argument("--prefix", default="my", help="starts every generated name; default: my")
    parser.add_argument(
        "--from",
        dest="hosts",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="take the families and their ids from these files' enums, matches and switches",
    )


def run(options: argparse.Namespace) -> int:
    folder = options.folder / "spec"
    try:
        files = _files(options.prefix)
        files = _from_hosts(files, options.hosts) if options.hosts else files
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
    values = {"prefix": prefix, "hint": _HINT}
    files = {
        path.name: string.Template(path.read_text(encoding="utf-8")).substitute(values)
        for path in sorted(templates.iterdir(), key=lambda path: path.name)
    }
    return files | {json_files.SCHEMA_COPY: json_files.schema_text()}


def _from_hosts(sample: dict[str, str], paths: list[Path]) -> dict[str, str]:
    """The hosts' families in place of the sample's, and a lock that holds their ids."""
    drafted = init_from.families(paths, load_built_in(), _HINT)
    files = {
        name: sample[name] for name in ("project.yaml", json_files.SCHEMA_COPY)
    } | drafted.files
    if drafted.spellings:
        listed = "".join(f"  {op}: {variant}\n" for op, variant in drafted.spellings.items())
        files["project.yaml"] += f"# As your enums spell them.\nspellings:\n{listed}"
    with tempfile.TemporaryDirectory(prefix="rlxops-") as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text, "utf-8")
        try:
            files[lock.FILE_NAME] = lock.render(load_spec(Path(scratch)))
        except SpecError as error:
            drafted.notes.append(
                f"there is no lock yet, since {error.faults[0].message}; mend what gen reports"
            )
    for note in drafted.notes:
        print(printable(f"note: {note}"), file=sys.stderr)
    return files


def _check_is_free(folder: Path) -> None:
    """Any YAML file that is there would become part of the spec, as audit's draft should."""
    for place in (folder, *folder.parents):
        if place.is_file():
            raise UsageError(f"cannot make the folder {folder}: {place} is a file")
    if found := sorted({path.name for path in folder.glob("[!.]*")} - {"env.yaml"}):
        raise UsageError(f"{folder} is not empty (it holds {found[0]}); nothing was written")
