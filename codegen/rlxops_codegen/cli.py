"""The `gen` command."""

import argparse
import contextlib
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from rlxops_codegen import code_hashes, console, lock, output
from rlxops_codegen.diagnostics import Fault, SpecError, UsageError
from rlxops_codegen.emit import json_files
from rlxops_codegen.emit.all_files import emit_all
from rlxops_codegen.model import Spec
from rlxops_codegen.output import Change, State
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spec import load_spec

SUMMARY = "Generate Python tables, switch headers and docs from a spec."
EXAMPLES = """\
examples:
  rlxops gen                                 after editing ./spec
  rlxops gen --check --against origin/main   in CI
"""
_DEFAULT_SPEC = Path("spec")
_DEFAULT_OUT = Path("generated")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--spec", type=Path, default=_DEFAULT_SPEC, metavar="DIR", help="default: ./spec")
    add("--out", type=Path, default=_DEFAULT_OUT, metavar="DIR", help="default: ./generated")
    add("--check", action="store_true", help="write nothing; fail if the output has drifted")
    add("--against", metavar="GIT_REF", help="with --check: hold ids to the lock at this ref too")
    add("--accept-breaking", action="store_true", help="let locked ids change or go")
    add("--take-over", action="store_true", help="replace another spec's files in --out")
    add("--json", action="store_true", help="report as JSON")


def run(options: argparse.Namespace) -> int:
    try:
        if options.against is not None and not options.check:
            raise UsageError("--against goes with --check")
        spec = lock.with_signatures(load_spec(options.spec), _lock(options))
        if not options.accept_breaking and (breaks := _lock_breaks(spec, options)):
            advice = "Ids are a promise to their users. To break it, pass --accept-breaking."
            return _fail(options, SpecError(breaks).faults, advice, status=1)
        files = emit_all(spec, code_hashes.of_checkout(spec, options.spec))
        changes = output.plan(
            options.out, files, spec.project.package, options.spec, takes_over=options.take_over
        )
        locked = options.spec / lock.FILE_NAME
        locked = locked.resolve() if locked.is_symlink() else locked
        changes += output.compare(locked, lock.render(spec))
        if (schema := options.spec / json_files.SCHEMA_COPY).exists():
            changes += output.compare(schema, json_files.schema_text())
        return _report_drift(changes, options) if options.check else _write(changes, options)
    except SpecError as error:
        count = len(error.faults)
        advice = f"{count} error{'s' * (count != 1)}; nothing was written."
        return _fail(options, error.faults, advice, status=2)
    except UsageError as error:
        return _fail(options, [], f"error: {error}", status=2)
    except OSError as error:
        return _fail(options, [], f"error: {console.explained(error)}", status=2)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rlxops_codegen",
        description=SUMMARY,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_arguments(parser)
    words = list(sys.argv[1:] if arguments is None else arguments)
    words = words[1:] if words[:1] == ["gen"] else words
    return console.guarded(lambda: run(parser.parse_args(words)))


def _lock(options: argparse.Namespace) -> Fields | None:
    """--accept-breaking also replaces a lock that cannot be read."""
    with contextlib.suppress(*[SpecError] * options.accept_breaking):
        return lock.read(options.spec)
    return None


def _lock_breaks(spec: Spec, options: argparse.Namespace) -> list[Fault]:
    locks = [lock.read(options.spec)]
    if options.against is not None:
        locks.append(lock.read_at(options.spec, options.against))
        if locks[-1] is None:
            print(
                f"note: {options.against} has no {lock.FILE_NAME} to compare with", file=sys.stderr
            )
    found = [fault for locked in locks if locked for fault in lock.breaks(spec, locked)]
    return list({fault.message: fault for fault in found}.values())


def _fail(options: argparse.Namespace, faults: Sequence[Fault], advice: str, status: int) -> int:
    if options.json:
        errors = [
            {
                "file": fault.location.source.path,
                "line": fault.location.line,
                "column": fault.location.column,
                "message": fault.message,
            }
            for fault in faults
        ]
        print(json.dumps({"ok": False, "errors": errors, "message": advice}, indent=2))
    else:
        print(*faults, advice, sep="\n", file=sys.stderr)
    return status


def _fixes(changes: Sequence[Change], options: argparse.Namespace) -> list[str]:
    command = ["rlxops", "gen"]
    command += ["--spec", str(options.spec)] * (options.spec != _DEFAULT_SPEC)
    command += ["--out", str(options.out)] * (options.out != _DEFAULT_OUT)
    command += ["--accept-breaking"] * options.accept_breaking
    command += ["--take-over"] * options.take_over
    commands = [command] * any(change.automatic for change in changes)
    commands += [["rm", str(change.path)] for change in changes if not change.automatic]
    return [shlex.join(words) for words in commands]


def _as_json(changes: Sequence[Change]) -> dict[str, list[str]]:
    return {state.value: [str(c.path) for c in changes if c.state is state] for state in State}


def _report_drift(changes: Sequence[Change], options: argparse.Namespace) -> int:
    fixes = _fixes(changes, options)
    if options.json:
        print(json.dumps({"ok": not changes, **_as_json(changes), "fix": fixes}, indent=2))
    elif changes:
        for change in changes:
            print(change.diff(), end="\n\n")
        for change in changes:
            print(f"{change.state.value}: {change.path}")
        print("To fix this, run:", *fixes, sep="\n  ")
    else:
        print(f"{options.out} matches {options.spec}.")
    return 1 if changes else 0


def _write(changes: Sequence[Change], options: argparse.Namespace) -> int:
    applied = [change for change in changes if change.automatic]
    kept = [str(change.path) for change in changes if not change.automatic]
    output.apply(changes, options.out, options.spec)
    if options.json:
        print(json.dumps({"ok": True, **_as_json(applied), "kept": kept}, indent=2))
        return 0
    for change in applied:
        print("removed" if change.state is State.ORPHANED else "wrote", change.path)
    for path in kept:
        print(f"kept {path}: the spec does not produce it, but it is not as gen wrote it")
    if not changes:
        print(f"{options.out} is up to date.")
    return 0
