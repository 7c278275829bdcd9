"""opcodes.lock: every id and switch ever given, and the edits that would break a user of one."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rlxops_codegen import yaml_nodes
from rlxops_codegen.diagnostics import Fault, Report, UsageError
from rlxops_codegen.model import Family, Scheme, Slot, Spec
from rlxops_codegen.reading.formats import ID, NAME, SPANS
from rlxops_codegen.reading.schemes import numbers_in, spans
from rlxops_codegen.reading.shapes import Fields, Key, MapOf, Record, Span, Version, span_text

FILE_NAME = "opcodes.lock"
LOCK_VERSION = 2

_FORMAT = Record(
    {
        "version": Key(Version(LOCK_VERSION), "The version of this format.", required=True),
        "ids": Key(
            MapOf(NAME, MapOf(NAME, MapOf(NAME, ID))), "By family and scheme.", required=True
        ),
        "reserved": Key(MapOf(NAME, MapOf(NAME, SPANS)), "The numbers that no op may have."),
        "params": Key(MapOf(NAME, Span(ID)), "How many params each family's switches take."),
    }
)
_HEADING = "# Every id ever given, by family and scheme. `rlxops gen` writes this file; commit it."


def render(spec: Spec) -> str:
    lines = [_HEADING, f"version: {LOCK_VERSION}", "ids:"]
    for family in spec.numberings:
        lines.append(f"  {_key(family.name)}:")
        for scheme in family.schemes:
            lines.append(f"    {_key(scheme.name)}:")
            for slot in scheme.slots:
                lines.append(f"      {_key(slot.op)}: {slot.id}{'  # retired' * slot.retired}")
    reserved = []
    for family in spec.numberings:
        if schemes := [scheme for scheme in family.schemes if scheme.reserved]:
            reserved.append(f"  {_key(family.name)}:")
        for scheme in schemes:
            listed = ", ".join(map(span_text, scheme.reserved))
            reserved.append(f"    {_key(scheme.name)}: [{listed}]")
    params = [f"  {_key(f.name)}: {span_text(f.switch_params)}" for f in spec.families]
    lines += ["reserved:"] * bool(reserved) + reserved + ["params:"] * bool(params) + params
    return "\n".join(lines) + "\n"


def with_signatures(spec: Spec, locked: Fields | None) -> Spec:
    """The spec, with switches that its users' calls still fit."""
    if locked is None:
        return spec
    families = (replace(f, locked_params=_locked_params(f, locked)) for f in spec.families)
    return replace(spec, families=tuple(families))


def _locked_params(family: Family, locked: Fields) -> range | None:
    schemes = locked.section("ids").section(family.name)
    if locked["version"] > 1 or not schemes:
        return locked.section("params").get(family.name)
    # Format 1 does not say, but its switches took as many as its ops had.
    known = (op for op in family.ops if any(op.name in ids for ids in schemes.values()))
    most = max((len(op.function.params) for op in known), default=0)
    return range(most, most + 1)


def _key(name: str) -> str:
    """Quoted where a YAML 1.1 reader would see a value."""
    is_value = name in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return json.dumps(name) if is_value else name


def read(folder: Path) -> Fields | None:
    path = folder / FILE_NAME
    if not path.exists():
        return None
    report = Report()
    return _document(yaml_nodes.load_file(path, report), report)


def read_at(folder: Path, ref: str) -> Fields | None:
    """The lock as a git commit has it, or None if that commit has none."""

    def git(*args: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", "-C", str(folder), *args], capture_output=True, check=False
            )
        except OSError as error:
            raise UsageError(f"--against needs git: {error.strerror}") from error

    found = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode:
        reason = found.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UsageError(f"--against: git finds no commit '{ref}' for {folder} ({reason})")
    commit = found.stdout.decode().strip()
    listed = git("ls-tree", commit, "--", FILE_NAME)
    if not listed.returncode and not listed.stdout:
        return None
    shown = git("show", f"{commit}:./{FILE_NAME}")
    if shown.returncode:
        raise UsageError(f"--against: {shown.stderr.decode(errors='replace').strip()}")
    report = Report()
    return _document(yaml_nodes.load_bytes(shown.stdout, f"{ref}:{FILE_NAME}", report), report)


def _document(node: yaml_nodes.Node | None, report: Report) -> Fields:
    document = _FORMAT.read(node, report) if node else None
    report.raise_faults()
    assert document is not None
    return document


def breaks(spec: Spec, locked: Fields) -> Iterator[Fault]:
    current = {
        (family.name, scheme.name): scheme
        for family in spec.numberings
        for scheme in family.schemes
    }
    for family, schemes in locked.section("ids").items():
        for scheme, ids in schemes.items():
            if (family, scheme) in current:
                now, name = current[family, scheme], f"{family} {scheme}"
                yield from _scheme_breaks(name, ids, now.slots)
                yield from _freed(name, locked.section("reserved").section(family), now)
            else:
                yield Fault(ids.location, f"the locked scheme {scheme} of {family} is gone")
    for each in spec.families:
        then, taken = locked.section("params").get(each.name), each.switch_params
        if then and (then.start != taken.start or then.stop > taken.stop):
            message = f"the switches of {each.name} took {span_text(then)} params, and now take"
            yield Fault(locked.section("params").at(each.name), f"{message} {span_text(taken)}")


def _freed(name: str, reserved: Fields, scheme: Scheme) -> Iterator[Fault]:
    """Someone else may be using a number that was reserved."""
    if freed := numbers_in(reserved.get(scheme.name, ())) - numbers_in(scheme.reserved):
        message = f"{name} no longer reserves {', '.join(map(span_text, spans(freed)))}"
        yield Fault(scheme.location, message, ((reserved.at(scheme.name), "it is locked here"),))


def _scheme_breaks(scheme: str, ids: Fields, slots: tuple[Slot, ...]) -> Iterator[Fault]:
    by_op = {slot.op: slot for slot in slots}
    by_id = {slot.id: slot for slot in slots}
    for op, number in ids.items():
        note = ((ids.at(op), f"it is locked to '{op}' here"),)
        if op in by_op and by_op[op].id != number:
            message = f"{scheme} id of '{op}' changed from {number} to {by_op[op].id}"
            yield Fault(by_op[op].location, message, note)
        elif op not in by_op and number in by_id:
            message = f"{scheme} id {number} was '{op}' and is now '{by_id[number].op}'"
            yield Fault(by_id[number].location, message, note)
        elif op not in by_op:
            message = f"{scheme} id {number} ('{op}') was dropped; list '{op}' under 'retired'"
            yield Fault(ids.at(op), message)
